package dev.varve.storage.disk;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Counts the bytes of one data directory as its files change, so that a disk budget knows them without a scan. Files count
 * in whole blocks, as {@code du} shows them.
 */
public final class MeteredDisk extends ForwardingDisk {
    public static final long UNKNOWN = -1;

    private final int blockBytes;

    /** The sum of all changes. */
    private final AtomicLong growth = new AtomicLong();

    /** What {@link #growth} lacks, by the last count. */
    private volatile long correction;

    private volatile boolean counted;

    public MeteredDisk(Disk disk, int blockBytes) {
        super(disk);
        this.blockBytes = blockBytes;
    }

    public int blockBytes() {
        return blockBytes;
    }

    /** {@link #UNKNOWN} until the first {@link #count} has ended. */
    public long usedBytes() {
        return counted ? Math.max(0, correction + growth.get()) : UNKNOWN;
    }

    /** Scans the directory, to learn what was there before and what other programs have changed. For one thread at a time. */
    public void count(Path directory) throws IOException {
        long before = growth.get();
        long found = bytesUnder(directory);
        // It has seen about half of what changed while it ran.
        correction = found - (before + growth.get()) / 2;
        counted = true;
    }

    private long bytesUnder(Path directory) throws IOException {
        long bytes = blockBytes;
        for (String name : disk.list(directory)) {
            Path entry = directory.resolve(name);
            try {
                bytes += disk.isDirectory(entry) ? bytesUnder(entry) : inBlocks(disk.size(entry));
            } catch (NoSuchFileException | AccessDeniedException deletedOrNotOurs) {
                // Such as lost+found.
            }
        }
        return bytes;
    }

    private long inBlocks(long bytes) {
        return (bytes + blockBytes - 1) / blockBytes * blockBytes;
    }

    private long bytesOf(Path entry) throws IOException {
        try {
            return disk.isDirectory(entry) ? blockBytes : inBlocks(disk.size(entry));
        } catch (NoSuchFileException absent) {
            return 0;
        }
    }

    @Override
    public DiskFile open(Path file) throws IOException {
        return new MeteredFile(disk.open(file));
    }

    @Override
    public DiskFile create(Path file) throws IOException {
        long emptied = inBlocks(disk.sizeOrZero(file));
        DiskFile created = disk.create(file);
        growth.addAndGet(-emptied);
        return new MeteredFile(created);
    }

    @Override
    public void createDirectory(Path directory) throws IOException {
        boolean existed = disk.isDirectory(directory);
        disk.createDirectory(directory);
        growth.addAndGet(existed ? 0 : blockBytes);
    }

    @Override
    public void rename(Path from, Path to) throws IOException {
        long replaced = inBlocks(disk.sizeOrZero(to));
        disk.rename(from, to);
        growth.addAndGet(-replaced);
    }

    @Override
    public void delete(Path path) throws IOException {
        long freed = bytesOf(path);
        disk.delete(path);
        growth.addAndGet(-freed);
    }

    /** It remembers its size, so that a write costs no further system call. A file has one writer at a time. */
    private final class MeteredFile extends ForwardingFile {
        private volatile long size = UNKNOWN;

        MeteredFile(DiskFile file) {
            super(file);
        }

        @Override
        public void write(ByteBuffer source, long position) throws IOException {
            long before = size == UNKNOWN ? file.size() : size;
            long end = position + source.remaining();
            file.write(source, position);
            resized(before, Math.max(before, end));
        }

        @Override
        public void truncate(long newSize) throws IOException {
            long before = file.size();
            file.truncate(newSize);
            resized(before, Math.min(before, newSize));
        }

        private void resized(long before, long after) {
            size = after;
            if (inBlocks(after) != inBlocks(before)) {
                growth.addAndGet(inBlocks(after) - inBlocks(before));
            }
        }
    }
}
