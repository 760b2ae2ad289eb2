package dev.varve.replication.state;

import dev.varve.replication.core.Room;
import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.DiskFile;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Keeps a data directory from filling up completely. A ballast file holds a reserve that no other program can take.
 * When less than that much is free, the ballast goes, and the room serves votes, metadata and deletions. Thread-safe.
 */
public final class Space {
    public static final String FILE_NAME = "varve.reserve";
    private static final int PIECE_BYTES = 64 << 10;

    private final Disk disk;
    private final Path directory;
    private final long reserveBytes;

    /** What may be written before the file system is asked again. */
    private final AtomicLong allowance = new AtomicLong();

    private volatile Room room = Room.PLENTY;
    private volatile boolean hasBallast = true;
    private volatile long freeBytes;
    private volatile long totalBytes;

    public Space(Disk disk, Path directory, long reserveBytes) {
        this.disk = disk;
        this.directory = directory;
        this.reserveBytes = reserveBytes;
    }

    public Room room() {
        return room;
    }

    /** As last seen. */
    public long freeBytes() {
        return freeBytes;
    }

    /** The size of the file system, as last seen. */
    public long totalBytes() {
        return totalBytes;
    }

    /** The free bytes at which a full directory takes records again. */
    public long resumeBytes() {
        return 3 * reserveBytes;
    }

    /** Call it before a write. It seldom asks the file system, and never writes. */
    public void take(int bytes) throws IOException {
        if (allowance.addAndGet(-bytes) < 0) {
            measure(disk.usableBytes(directory) - bytes);
        }
    }

    /** Lets the ballast go if the disk is full, and writes nothing. */
    public void measure() throws IOException {
        hasBallast = true;
        measure(disk.usableBytes(directory));
    }

    /** Notices what others have written or freed, and makes the ballast where there is room. For one thread at a time. */
    public void refresh() throws IOException {
        Path ballast = directory.resolve(FILE_NAME);
        long usable = disk.usableBytes(directory);
        boolean whole = disk.exists(ballast) && disk.size(ballast) == reserveBytes;
        if (whole || usable < resumeBytes()) {
            hasBallast = whole;
            measure(usable);
            return;
        }
        try (DiskFile file = disk.create(ballast)) {
            // Random, for a file system that compresses would keep no room for zeros.
            byte[] noise = new byte[(int) Math.min(PIECE_BYTES, reserveBytes)];
            for (int at = 0, state = 1; at < noise.length; at++, state = state * 1_103_515_245 + 12_345) {
                noise[at] = (byte) (state >> 16);
            }
            for (long at = 0; at < reserveBytes; at += PIECE_BYTES) {
                file.write(ByteBuffer.wrap(noise, 0, (int) Math.min(PIECE_BYTES, reserveBytes - at)), at);
            }
        }
        hasBallast = true;
        measure(usable - reserveBytes);
    }

    private void measure(long usable) throws IOException {
        if (totalBytes == 0 || Math.abs(usable - freeBytes) > reserveBytes) {
            totalBytes = disk.totalBytes(directory);
        }
        freeBytes = Math.max(0, usable);
        if (hasBallast && usable >= reserveBytes) {
            allowance.set(usable - reserveBytes);
            room = Room.PLENTY;
            return;
        }
        long free = usable;
        Path ballast = directory.resolve(FILE_NAME);
        if (disk.exists(ballast)) {
            free += disk.size(ballast);
            disk.delete(ballast);
        }
        hasBallast = false;
        allowance.set(free - reserveBytes / 2);
        room = free > reserveBytes / 2 ? Room.LOW : Room.NONE;
    }
}
