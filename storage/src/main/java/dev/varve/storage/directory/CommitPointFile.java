package dev.varve.storage.directory;

import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.FileFormat;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Optional;

/**
 * The file {@code varve.commit}: an offset below which a replica's log is committed, like Kafka's high watermark
 * checkpoint. Only the offline tools read it.
 *
 * <pre>
 * in a FileFormat envelope, "VCMT" version 1:
 *   0 the offset (8 bytes)
 * </pre>
 *
 * <p>It is never synced: an older value is still true, and a file that a crash has torn reads as absent.
 */
public final class CommitPointFile {
    public static final String FILE_NAME = "varve.commit";

    private static final FileFormat FORMAT = new FileFormat(0x56434d54, 1); // "VCMT"

    private CommitPointFile() {}

    /** Writes by a rename, so that a tool beside the running node never reads half of it. */
    public static void write(Disk disk, Path directory, long offset) throws IOException {
        Path staging = directory.resolve(FILE_NAME + ".tmp");
        disk.write(staging, FORMAT.wrap(ByteBuffer.allocate(Long.BYTES).putLong(0, offset)));
        disk.rename(staging, directory.resolve(FILE_NAME));
    }

    /** Empty if the file is missing or damaged. */
    public static Optional<Long> read(Disk disk, Path directory) throws IOException {
        Path file = directory.resolve(FILE_NAME);
        return disk.exists(file) ? FORMAT.unwrap(disk.readAll(file), file).map(ByteBuffer::getLong) : Optional.empty();
    }
}
