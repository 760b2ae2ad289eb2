package dev.varve.storage.directory;

import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.DiskFile;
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

    /** Overwrites the file, because making a new one every few seconds for each busy partition costs far more. */
    public static void write(Disk disk, Path directory, long offset) throws IOException {
        Path file = directory.resolve(FILE_NAME);
        ByteBuffer content = FORMAT.wrap(ByteBuffer.allocate(Long.BYTES).putLong(0, offset));
        int size = content.remaining();
        try (DiskFile target = disk.exists(file) ? disk.open(file) : disk.create(file)) {
            target.write(content, 0);
            if (target.size() > size) {
                target.truncate(size); // It was damaged.
            }
        }
    }

    /** Empty if the file is missing or damaged. */
    public static Optional<Long> read(Disk disk, Path directory) throws IOException {
        Optional<Long> first = readOnce(disk, directory.resolve(FILE_NAME));
        // Beside a running node, a read may have met a write.
        return first.isPresent() ? first : readOnce(disk, directory.resolve(FILE_NAME));
    }

    private static Optional<Long> readOnce(Disk disk, Path file) throws IOException {
        return disk.exists(file) ? FORMAT.unwrap(disk.readAll(file), file).map(ByteBuffer::getLong) : Optional.empty();
    }
}
