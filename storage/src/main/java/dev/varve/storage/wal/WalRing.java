package dev.varve.storage.wal;

import static java.util.Objects.requireNonNull;

import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.DiskFile;
import dev.varve.storage.disk.IoTask;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.List;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongConsumer;

/**
 * The write-ahead log's file: frames in a ring, and zeros everywhere else. Every write overwrites blocks that are on the
 * disk already, so its fsync has no file metadata to store.
 *
 * <p>Thread-safe. Each write is synced under the lock, because the kernel reports a failed write-back to only one fsync.
 */
final class WalRing implements Closeable {
    /** Where a frame lies. One whose write failed has one too, since a part of it may be on the disk. */
    private record Extent(long sequence, int position, int length) {
        int end() {
            return position + length;
        }
    }

    final long id;
    private final DiskFile file;
    private final WalLimits limits;
    private final ByteBuffer zeros;
    /** Fair, or a checkpoint's many writes would keep a frame waiting. */
    private final ReentrantLock lock = new ReentrantLock(true);

    private final ArrayDeque<Extent> extents = new ArrayDeque<>();
    private final AtomicInteger capacity = new AtomicInteger();
    private final AtomicInteger usedBytes = new AtomicInteger();
    private long nextSequence;

    private WalRing(long id, DiskFile file, WalLimits limits) {
        this.id = id;
        this.file = file;
        this.limits = limits;
        this.zeros = ByteBuffer.allocate(limits.maxFrameBytes());
    }

    /** Durably makes an empty ring, in place of any file of that name. */
    static WalRing create(Disk disk, Path path, long id, WalLimits limits) throws IOException {
        WalRing ring = new WalRing(id, disk.create(path), limits);
        try {
            ring.growTo(limits.initialBytes());
            disk.syncDirectory(requireNonNull(path.getParent()));
            return ring;
        } catch (IOException e) {
            ring.close();
            throw e;
        }
    }

    int capacity() {
        return capacity.get();
    }

    boolean isHalfFull() {
        return usedBytes.get() >= capacity() / 2;
    }

    /**
     * Writes and syncs one frame, and returns false if there is no room for it.
     *
     * @param onPlaced gets the frame's sequence before any of it is written
     */
    boolean write(List<WalFrame.Entry> entries, long timeMs, LongConsumer onPlaced) throws IOException {
        int length = limits.inBlocks(WalFrame.sizeOf(entries));
        return locked(() -> {
            OptionalInt position = placeFor(length);
            if (position.isEmpty()) {
                return false;
            }
            Extent extent = new Extent(nextSequence++, position.getAsInt(), length);
            extents.addLast(extent);
            usedBytes.addAndGet(length);
            onPlaced.accept(extent.sequence());
            overwrite(new WalFrame(id, extent.sequence(), timeMs, entries).encode(length), extent.position());
            return true;
        });
    }

    private OptionalInt placeFor(int length) {
        if (extents.isEmpty()) {
            return OptionalInt.of(0);
        }
        int oldest = extents.getFirst().position();
        int head = extents.getLast().end();
        boolean wrapped = head <= oldest;
        if (head + length <= (wrapped ? oldest : capacity())) {
            return OptionalInt.of(head);
        }
        return !wrapped && length <= oldest ? OptionalInt.of(0) : OptionalInt.empty();
    }

    /** That of the newest frame, if there is any. */
    OptionalLong lastSequence() throws IOException {
        return locked(() -> extents.isEmpty()
                ? OptionalLong.empty()
                : OptionalLong.of(extents.getLast().sequence()));
    }

    /** Overwrites the oldest frames with zeros, up to and including one. A crash leaves the later ones in sequence. */
    void eraseThrough(long sequence) throws IOException {
        for (boolean more = true; more; ) {
            more = locked(() -> eraseSome(sequence));
        }
    }

    private boolean eraseSome(long lastSequence) throws IOException {
        int frames = 0;
        int length = 0;
        for (Extent extent : extents) {
            if (extent.sequence() > lastSequence
                    || extent.position() != extents.getFirst().position() + length
                    || length + extent.length() > limits.maxFrameBytes()) {
                break;
            }
            frames++;
            length += extent.length();
        }
        if (frames > 0) {
            overwrite(zeros.slice(0, length), extents.getFirst().position());
            usedBytes.addAndGet(-length);
        }
        for (int erased = 0; erased < frames; erased++) {
            extents.removeFirst();
        }
        return frames > 0;
    }

    void growTo(int bytes) throws IOException {
        while (capacity() < bytes) {
            locked(() -> {
                overwrite(zeros.duplicate(), capacity());
                capacity.addAndGet(limits.maxFrameBytes());
                return true;
            });
        }
    }

    private void overwrite(ByteBuffer bytes, int position) throws IOException {
        file.write(bytes, position);
        file.sync();
    }

    private <T> T locked(IoTask<T> task) throws IOException {
        lock.lock();
        try {
            return task.run();
        } finally {
            lock.unlock();
        }
    }

    @Override
    public void close() throws IOException {
        file.close();
    }
}
