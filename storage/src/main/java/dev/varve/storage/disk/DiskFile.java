package dev.varve.storage.disk;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.Optional;

/** An open file. All access names its position, so threads can share one. */
public interface DiskFile extends Closeable {
    long size() throws IOException;

    /** Fills the buffer, or throws {@link java.io.EOFException}. */
    void read(ByteBuffer target, long position) throws IOException;

    /** Writes all of the buffer. */
    void write(ByteBuffer source, long position) throws IOException;

    void truncate(long size) throws IOException;

    void sync() throws IOException;

    /** Maps the first bytes of the file, read-only. */
    Mapping map(int length) throws IOException;

    /** The channel behind a real file, for sending it to a socket without a copy. */
    default Optional<FileChannel> channel() {
        return Optional.empty();
    }

    /** Mapped bytes, which must not be touched after {@link #close}. */
    interface Mapping extends Closeable {
        ByteBuffer bytes();
    }
}
