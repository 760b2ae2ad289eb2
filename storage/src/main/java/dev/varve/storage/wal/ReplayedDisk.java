package dev.varve.storage.wal;

import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.DiskFile;
import dev.varve.storage.disk.ForwardingDisk;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.NonWritableChannelException;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;

/** Shows files with entries of the write-ahead log in their places. Only for reading. */
final class ReplayedDisk extends ForwardingDisk {
    private final Function<Path, List<WalFrame.Entry>> entries;

    ReplayedDisk(Disk disk, Function<Path, List<WalFrame.Entry>> entries) {
        super(disk);
        this.entries = entries;
    }

    @Override
    public DiskFile open(Path file) throws IOException {
        return entries.apply(file).isEmpty() ? disk.open(file) : new ReplayedFile(file, disk.open(file));
    }

    @Override
    public long size(Path file) throws IOException {
        return Math.max(disk.size(file), endOfEntries(file));
    }

    private long endOfEntries(Path file) {
        return entries.apply(file).stream().mapToLong(WalFrame.Entry::end).max().orElse(0);
    }

    private final class ReplayedFile implements DiskFile {
        private final Path path;
        private final DiskFile file;
        private final List<WalFrame.Entry> replayed;
        private final long replayedEnd;

        ReplayedFile(Path path, DiskFile file) {
            this.file = file;
            this.path = path;
            this.replayed = entries.apply(path);
            this.replayedEnd = endOfEntries(path);
        }

        @Override
        public long size() throws IOException {
            return Math.max(file.size(), replayedEnd);
        }

        @Override
        public void read(ByteBuffer target, long position) throws IOException {
            long end = position + target.remaining();
            if (end > size()) {
                throw new EOFException(path + " ends before byte " + end);
            }
            // Between the file's end and an entry, a replay would leave zeros.
            ByteBuffer bytes = ByteBuffer.allocate(target.remaining());
            file.read(bytes.slice(0, (int) Math.max(0, Math.min(end, file.size()) - position)), position);
            for (WalFrame.Entry entry : replayed) {
                long from = Math.max(position, entry.position());
                int length = (int) (Math.min(end, entry.end()) - from);
                if (length > 0) {
                    bytes.put((int) (from - position), entry.bytes(), (int) (from - entry.position()), length);
                }
            }
            target.put(bytes);
        }

        @Override
        public Mapping map(int length) {
            throw new UnsupportedOperationException("only indexes are mapped, and the log holds none");
        }

        @Override
        public void write(ByteBuffer source, long position) {
            throw new NonWritableChannelException();
        }

        @Override
        public void truncate(long size) {
            throw new NonWritableChannelException();
        }

        @Override
        public void sync() {}

        @Override
        public void close() throws IOException {
            file.close();
        }
    }
}
