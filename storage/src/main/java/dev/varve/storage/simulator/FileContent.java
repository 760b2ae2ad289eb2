package dev.varve.storage.simulator;

import dev.varve.storage.disk.TornWrite;
import java.io.EOFException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.random.RandomGenerator;

/** A simulated file's bytes, in the page cache and on the disk. */
final class FileContent {
    long modifiedMs;

    private byte[] cached = new byte[0];
    private int size;
    private byte[] durable = new byte[0];

    /** The page cache may have been written back after any of these. */
    private final List<Integer> unsyncedWriteEnds = new ArrayList<>();

    /** As on Linux, what a failed fsync did not write stays readable, and no later fsync writes it. */
    private final BitSet neverWritten = new BitSet();

    private final BitSet dirty = new BitSet();

    int size() {
        return size;
    }

    ByteBuffer range(long position, int length) throws EOFException {
        if (position + length > size) {
            throw new EOFException("the file ends at byte " + size);
        }
        return ByteBuffer.wrap(cached).slice((int) position, length);
    }

    void write(ByteBuffer source, int position) {
        int end = position + source.remaining();
        if (end > cached.length) {
            cached = Arrays.copyOf(cached, 2 * end);
        }
        source.get(cached, position, source.remaining());
        size = Math.max(size, end);
        neverWritten.clear(position, end);
        dirty.set(position, end);
        unsyncedWriteEnds.add(end);
    }

    void truncate(int newSize) {
        size = Math.min(size, newSize);
        Arrays.fill(cached, size, cached.length, (byte) 0);
        neverWritten.clear(size, Integer.MAX_VALUE);
        dirty.clear(size, Integer.MAX_VALUE);
    }

    void sync() {
        byte[] written = Arrays.copyOf(cached, size);
        neverWritten.stream().forEach(at -> written[at] = durableAt(at));
        durable = written;
        dirty.clear();
        unsyncedWriteEnds.clear();
    }

    private byte durableAt(int position) {
        return position < durable.length ? durable[position] : 0;
    }

    void failSync() {
        neverWritten.set(Math.min(size, durable.length), size);
        neverWritten.or(dirty);
        dirty.clear();
    }

    void rot(int position, int bits) {
        cached[position] ^= (byte) bits;
        if (position < durable.length) {
            durable[position] ^= (byte) bits;
        }
    }

    void dropUnsynced() {
        cached = durable.clone();
        size = durable.length;
        neverWritten.clear();
        dirty.clear();
        unsyncedWriteEnds.clear();
    }

    void cutPower(RandomGenerator random) {
        neverWritten.stream().forEach(at -> cached[at] = durableAt(at));
        neverWritten.clear();
        int newSize = switch (random.nextInt(3)) {
            case 0 -> durable.length;
            case 1 -> size;
            default -> random.nextInt(Math.min(size, durable.length), Math.max(size, durable.length) + 1);
        };
        byte[] survivor = Arrays.copyOf(durable, newSize);
        int writtenBack = unsyncedWriteEnds.isEmpty() || random.nextBoolean()
                ? size
                : unsyncedWriteEnds.get(random.nextInt(unsyncedWriteEnds.size()));
        int limit = Math.min(newSize, Math.min(size, writtenBack));
        boolean inOrder = random.nextBoolean();
        for (int sector = 0; sector < limit; sector += TornWrite.SECTOR_BYTES) {
            if (inOrder || random.nextInt(4) > 0) {
                ByteBuffer.wrap(survivor).put(sector, cached, sector, Math.min(TornWrite.SECTOR_BYTES, limit - sector));
            }
        }
        cached = survivor;
        size = newSize;
        sync();
    }
}
