package dev.varve.storage.wal;

import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.DiskFile;
import dev.varve.storage.disk.ForwardingDisk;
import dev.varve.storage.disk.ForwardingFile;
import java.io.IOException;
import java.nio.file.Path;

/**
 * Has the write-ahead log give up a file's bytes before that file is cut, replaced, renamed or deleted. So a replay can
 * never bring back what was removed, and a deleted record is gone from the whole disk.
 */
final class WalGuardedDisk extends ForwardingDisk {
    private final WriteAheadLog log;

    WalGuardedDisk(Disk disk, WriteAheadLog log) {
        super(disk);
        this.log = log;
    }

    @Override
    public DiskFile open(Path file) throws IOException {
        return new GuardedFile(file, disk.open(file));
    }

    @Override
    public DiskFile create(Path file) throws IOException {
        log.release(file, 0);
        return new GuardedFile(file, disk.create(file));
    }

    @Override
    public void rename(Path from, Path to) throws IOException {
        log.release(from, 0);
        log.release(to, 0);
        disk.rename(from, to);
    }

    @Override
    public void delete(Path path) throws IOException {
        log.release(path, 0);
        disk.delete(path);
    }

    private final class GuardedFile extends ForwardingFile {
        private final Path path;

        GuardedFile(Path path, DiskFile file) {
            super(file);
            this.path = path;
        }

        @Override
        public void truncate(long size) throws IOException {
            log.release(path, size);
            file.truncate(size);
        }
    }
}
