package dev.varve.storage.disk;

import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.Optional;
import org.apache.kafka.common.utils.internals.ByteBufferUnmapper;

/** A real file. An interrupt closes a {@link FileChannel}, so threads that use one are never interrupted. */
final class LocalFile implements DiskFile {

    private final Path path;
    private final FileChannel channel;

    LocalFile(Path path, FileChannel channel) {
        this.path = path;
        this.channel = channel;
    }

    @Override
    public long size() throws IOException {
        return channel.size();
    }

    @Override
    public void read(ByteBuffer target, long position) throws IOException {
        for (long at = position; target.hasRemaining(); ) {
            int read = channel.read(target, at);
            if (read < 0) {
                throw new EOFException(path + " ends before byte " + (at + target.remaining()));
            }
            at += read;
        }
    }

    @Override
    public void write(ByteBuffer source, long position) throws IOException {
        for (long at = position; source.hasRemaining(); ) {
            at += channel.write(source, at);
        }
    }

    @Override
    public void truncate(long size) throws IOException {
        channel.truncate(size);
    }

    @Override
    public void sync() throws IOException {
        channel.force(false);
    }

    @Override
    public Mapping map(int length) throws IOException {
        MappedByteBuffer mapped = channel.map(FileChannel.MapMode.READ_ONLY, 0, length);
        return new Mapping() {
            @Override
            public ByteBuffer bytes() {
                return mapped;
            }

            @Override
            public void close() throws IOException {
                // Left to the collector, a mapping would keep a deleted file's blocks for hours.
                ByteBufferUnmapper.unmap(path.toString(), mapped);
            }
        };
    }

    @Override
    public Optional<FileChannel> channel() {
        return Optional.of(channel);
    }

    @Override
    public void close() throws IOException {
        channel.close();
    }
}
