package dev.varve.storage.disk;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Reports what is written in chosen directories, so that they can be copied while they are in use. Sizes and times
 * would not do: a truncated segment can grow back to its size, and a rewritten one keeps its time. A write that fails
 * is reported too, since a part of it may have happened.
 */
final class WatchedDisk extends ForwardingDisk {
    private final Map<Path, FileChanges> watched = new ConcurrentHashMap<>();

    WatchedDisk(Disk disk) {
        super(disk);
    }

    FileChanges watch(Path directory) {
        FileChanges changes = new FileChanges(closed -> watched.remove(directory, closed));
        if (watched.putIfAbsent(directory, changes) != null) {
            throw new IllegalStateException(directory + " is watched already");
        }
        return changes;
    }

    private @Nullable FileChanges watcherOf(Path file) {
        return watched.isEmpty() ? null : watched.get(file.getParent());
    }

    private void changed(Path file, long position) {
        FileChanges changes = watcherOf(file);
        if (changes != null) {
            changes.add(String.valueOf(file.getFileName()), position);
        }
    }

    private void removed(Path file) {
        FileChanges changes = watcherOf(file);
        if (changes != null) {
            changes.remove(String.valueOf(file.getFileName()));
        }
    }

    @Override
    public DiskFile open(Path file) throws IOException {
        return new WatchedFile(file, disk.open(file));
    }

    @Override
    public DiskFile create(Path file) throws IOException {
        try {
            return new WatchedFile(file, disk.create(file));
        } finally {
            changed(file, 0);
        }
    }

    @Override
    public void rename(Path from, Path to) throws IOException {
        try {
            disk.rename(from, to);
            removed(from);
        } finally {
            changed(to, 0);
        }
    }

    @Override
    public void delete(Path path) throws IOException {
        disk.delete(path);
        removed(path);
    }

    @Override
    public void setModifiedMs(Path file, long timeMs) throws IOException {
        disk.setModifiedMs(file, timeMs);
        changed(file, Long.MAX_VALUE);
    }

    /** Its writes are reported under the name that it was opened by. No file is written after it was renamed. */
    private final class WatchedFile extends ForwardingFile {
        private final Path path;

        WatchedFile(Path path, DiskFile file) {
            super(file);
            this.path = path;
        }

        @Override
        public void write(ByteBuffer source, long position) throws IOException {
            try {
                file.write(source, position);
            } finally {
                changed(path, position);
            }
        }

        @Override
        public void truncate(long size) throws IOException {
            try {
                file.truncate(size);
            } finally {
                changed(path, size);
            }
        }
    }
}
