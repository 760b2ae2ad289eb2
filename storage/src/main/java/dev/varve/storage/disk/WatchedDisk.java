package dev.varve.storage.disk;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Reports what is written in chosen directories, so that they can be copied while they are in use. Sizes and times
 * would not do: a truncated segment can grow back to its size, and a rewritten one keeps its time. A write that fails
 * is reported too, since a part of it may have happened.
 */
final class WatchedDisk implements Disk {
    private final Disk disk;
    private final Map<Path, FileChanges> watched = new ConcurrentHashMap<>();

    WatchedDisk(Disk disk) {
        this.disk = disk;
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

    @Override
    public void createDirectory(Path directory) throws IOException {
        disk.createDirectory(directory);
    }

    @Override
    public boolean exists(Path path) throws IOException {
        return disk.exists(path);
    }

    @Override
    public boolean isDirectory(Path path) throws IOException {
        return disk.isDirectory(path);
    }

    @Override
    public List<String> list(Path directory) throws IOException {
        return disk.list(directory);
    }

    @Override
    public long size(Path file) throws IOException {
        return disk.size(file);
    }

    @Override
    public long modifiedMs(Path file) throws IOException {
        return disk.modifiedMs(file);
    }

    @Override
    public long usableBytes(Path directory) throws IOException {
        return disk.usableBytes(directory);
    }

    @Override
    public long totalBytes(Path directory) throws IOException {
        return disk.totalBytes(directory);
    }

    @Override
    public void syncDirectory(Path directory) throws IOException {
        disk.syncDirectory(directory);
    }

    /** Its writes are reported under the name that it was opened by. No file is written after it was renamed. */
    private final class WatchedFile implements DiskFile {
        private final Path path;
        private final DiskFile file;

        WatchedFile(Path path, DiskFile file) {
            this.path = path;
            this.file = file;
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

        @Override
        public long size() throws IOException {
            return file.size();
        }

        @Override
        public void read(ByteBuffer target, long position) throws IOException {
            file.read(target, position);
        }

        @Override
        public void sync() throws IOException {
            file.sync();
        }

        @Override
        public Mapping map(int length) throws IOException {
            return file.map(length);
        }

        @Override
        public Optional<FileChannel> channel() {
            return file.channel();
        }

        @Override
        public void close() throws IOException {
            file.close();
        }
    }
}
