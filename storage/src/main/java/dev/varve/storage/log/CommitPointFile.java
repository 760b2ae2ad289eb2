package dev.varve.storage.log;

import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.FileFormat;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Optional;

/**
 * An offset below which a replica's log is known to be committed, like Kafka's high watermark checkpoint. Only the
 * offline tools read it, and an old value is still true, so it is never synced.
 */
public final class CommitPointFile {
    public static final String FILE_NAME = "varve.commit";

    private static final FileFormat FORMAT = new FileFormat(0x56434d54, 1); // "VCMT"

    private CommitPointFile() {}

    /** By a rename, so that a tool beside the running node never reads half of it. */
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
