package dev.varve.storage.disk;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;

/**
 * A file system. Nothing is durable until it is synced: a file's bytes by {@link DiskFile#sync}, and
 * its name by {@link #syncDirectory}. Implementations are thread-safe.
 */
public interface Disk {
    /** Opens an existing file for reading and writing. */
    DiskFile open(Path file) throws IOException;

    /** Creates an empty file, or empties an existing one. */
    DiskFile create(Path file) throws IOException;

    /** Creates a directory, unless it exists. Its parent must exist. */
    void createDirectory(Path directory) throws IOException;

    boolean exists(Path path) throws IOException;

    /** False for a path that does not exist. */
    boolean isDirectory(Path path) throws IOException;

    /** The names in a directory, sorted. */
    List<String> list(Path directory) throws IOException;

    long size(Path file) throws IOException;

    long modifiedMs(Path file) throws IOException;

    void setModifiedMs(Path file, long timeMs) throws IOException;

    /** How much more this process could write in a directory. */
    long usableBytes(Path directory) throws IOException;

    /** The size of the file system. */
    long totalBytes(Path directory) throws IOException;

    /** Renames atomically within one directory, replacing the target. */
    void rename(Path from, Path to) throws IOException;

    /** Deletes a file or an empty directory, if it exists. */
    void delete(Path path) throws IOException;

    void syncDirectory(Path directory) throws IOException;

    /** For counting bytes: a file that is missing has none. */
    default long sizeOrZero(Path file) throws IOException {
        return exists(file) ? size(file) : 0;
    }

    default ByteBuffer readAll(Path file) throws IOException {
        try (DiskFile source = open(file)) {
            ByteBuffer content = ByteBuffer.allocate(Math.toIntExact(source.size()));
            source.read(content, 0);
            return content.flip();
        }
    }

    /** Writes a whole file without syncing it, for content that can be derived again. */
    default void write(Path file, ByteBuffer content) throws IOException {
        try (DiskFile target = create(file)) {
            target.write(content, 0);
        }
    }

    /** Replaces a file so that a crash leaves the old content or the new. The directory is not synced. */
    default void replace(Path file, ByteBuffer content) throws IOException {
        Path staging = file.resolveSibling(file.getFileName() + ".tmp");
        try (DiskFile target = create(staging)) {
            target.write(content, 0);
            target.sync();
        }
        rename(staging, file);
    }
}
