package dev.varve.replication.state;

import dev.varve.replication.raft.DiskSpaceLevel;
import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.DiskFile;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps a data directory from filling up completely, by holding space in two reserve files. When less than the reserve
 * is free, the first file is deleted, and its space serves votes, metadata and deletions. Another program may take that
 * space too, so the second file shrinks only at the moment when the node must write its own state. Thread-safe.
 */
public final class DiskSpaceGuard {
    public static final String FILE_NAME = "varve.reserve";
    public static final String EMERGENCY_FILE_NAME = "varve.emergency";
    private static final Logger LOG = LoggerFactory.getLogger(DiskSpaceGuard.class);
    private static final int PIECE_BYTES = 64 << 10;

    private final Disk disk;
    private final Path directory;
    private final Path reserveFile;
    private final Path emergency;
    private final long reserveBytes;
    private final long emergencyBytes;

    /** What may be written before the file system is asked again. */
    private final AtomicLong allowance = new AtomicLong();

    private boolean hasReserveFile = true;
    private volatile DiskSpaceLevel spaceLevel = DiskSpaceLevel.OK;
    private volatile boolean exhausted;
    private volatile long freeBytes;
    private volatile long totalBytes;

    public DiskSpaceGuard(Disk disk, Path directory, long reserveBytes) {
        this.disk = disk;
        this.directory = directory;
        this.reserveFile = directory.resolve(FILE_NAME);
        this.emergency = directory.resolve(EMERGENCY_FILE_NAME);
        this.reserveBytes = reserveBytes;
        this.emergencyBytes = reserveBytes / 2;
    }

    public DiskSpaceLevel spaceLevel() {
        return spaceLevel;
    }

    /** Whether nothing is free and both reserves are gone, so that not even the metadata can be written. */
    public boolean isExhausted() {
        return exhausted;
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

    /** Deletes the reserve file if the disk is full. It writes nothing. */
    public void measure() throws IOException {
        measure(disk.usableBytes(directory));
    }

    /** Call it before writing what the node needs to start, elect or delete. On a full disk it frees half of the emergency reserve. */
    public void makeRoomForState() throws IOException {
        if (spaceLevel != DiskSpaceLevel.OK) {
            releaseEmergencyReserve();
        }
    }

    /** Runs each task after {@link #makeRoomForState}. */
    public Executor withRoomForState(Executor threads) {
        return task -> threads.execute(() -> {
            try {
                makeRoomForState();
            } catch (IOException e) {
                LOG.debug("the task meets the same disk, and reports its failure", e);
            }
            task.run();
        });
    }

    private synchronized void releaseEmergencyReserve() throws IOException {
        long left = sizeOf(emergency);
        if (disk.usableBytes(directory) < left / 4) {
            try (DiskFile file = disk.open(emergency)) {
                file.truncate(left / 2);
            }
        }
    }

    /**
     * Notices what others have written or freed, and creates the reserve files if there is room. For one thread at a
     * time.
     */
    public void refresh() throws IOException {
        // The emergency reserve first, so that both have their room before records are taken again.
        if (disk.usableBytes(directory) >= resumeBytes()) {
            fill(emergency, emergencyBytes);
            fill(reserveFile, reserveBytes);
        }
        synchronized (this) {
            hasReserveFile = disk.exists(reserveFile) && disk.size(reserveFile) == reserveBytes;
            measure();
        }
    }

    private void fill(Path path, long bytes) throws IOException {
        synchronized (this) {
            if (disk.exists(path) && disk.size(path) == bytes) {
                return;
            }
        }
        try (DiskFile file = disk.create(path)) {
            // Not zeros, which a compressing file system would keep no space for.
            byte[] noise = new byte[(int) Math.min(PIECE_BYTES, bytes)];
            for (int at = 0, state = 1; at < noise.length; at++, state = state * 1_103_515_245 + 12_345) {
                noise[at] = (byte) (state >> 16);
            }
            for (long at = 0; at < bytes; at += PIECE_BYTES) {
                file.write(ByteBuffer.wrap(noise, 0, (int) Math.min(PIECE_BYTES, bytes - at)), at);
            }
        }
    }

    private synchronized void measure(long usable) throws IOException {
        if (totalBytes == 0 || Math.abs(usable - freeBytes) > reserveBytes) {
            totalBytes = disk.totalBytes(directory);
        }
        freeBytes = Math.max(0, usable);
        if (hasReserveFile && usable >= reserveBytes) {
            allowance.set(usable - reserveBytes);
            spaceLevel = DiskSpaceLevel.OK;
            exhausted = false;
            return;
        }
        long left = usable + sizeOf(reserveFile) + sizeOf(emergency);
        if (disk.exists(reserveFile)) {
            disk.delete(reserveFile);
        }
        hasReserveFile = false;
        // The last half of the emergency reserve is for the metadata and the state log alone.
        allowance.set(left - emergencyBytes / 2);
        spaceLevel = left > emergencyBytes / 2 ? DiskSpaceLevel.RESERVE_ONLY : DiskSpaceLevel.FULL;
        exhausted = left <= 0;
    }

    private long sizeOf(Path file) throws IOException {
        return disk.exists(file) ? disk.size(file) : 0;
    }
}
