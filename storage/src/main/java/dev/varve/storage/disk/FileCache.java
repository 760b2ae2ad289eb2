package dev.varve.storage.disk;

import java.io.IOException;
import java.nio.file.Path;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * An LRU cache that bounds the open files, and with them the memory mappings, however many segments there are.
 * Thread-safe.
 *
 * <p>Synced files are closed first. An unsynced file is synced before it is closed, because the kernel may forget a
 * failed write-back of a file that nobody has open. A file that is in use stays open, so the bound can be exceeded by
 * the number of reads and writes in flight.
 */
public final class FileCache {
    private final WatchedDisk disk;
    private final int maxOpen;
    private final Set<CachedFile> open = new LinkedHashSet<>();

    public FileCache(Disk disk, int maxOpen) {
        if (maxOpen < 1) {
            throw new IllegalArgumentException("a file cache needs room for a file, but has " + maxOpen);
        }
        this.disk = new WatchedDisk(disk);
        this.maxOpen = maxOpen;
    }

    public Disk disk() {
        return disk;
    }

    /** Collects the changes that are made in a directory through this cache or its disk, until the result is closed. */
    public FileChanges watch(Path directory) {
        return disk.watch(directory);
    }

    /** A handle on a file, which is opened when it is used. */
    public CachedFile file(Path path) {
        return new CachedFile(this, path);
    }

    synchronized void markUsed(CachedFile file) {
        open.remove(file);
        open.add(file);
    }

    synchronized void markClosed(CachedFile file) {
        open.remove(file);
    }

    /** Closes files outside this cache's lock, because closing may wait for the disk. */
    void trim() throws IOException {
        for (CachedFile victim : surplus()) {
            victim.syncAndEvict();
        }
    }

    /** Closes the files that are synced, and have not been used since the last call. It may wait for the disk. */
    public void closeUnused() throws IOException {
        for (CachedFile file : snapshot()) {
            file.evictIfUnused();
        }
    }

    private synchronized List<CachedFile> snapshot() {
        return List.copyOf(open);
    }

    private synchronized List<CachedFile> surplus() {
        return Stream.concat(open.stream().filter(CachedFile::isSynced), open.stream())
                .filter(CachedFile::isIdle)
                .distinct()
                .limit(Math.max(0, open.size() - maxOpen))
                .toList();
    }
}
