package dev.varve.storage.directory;

import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.FileFormat;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Optional;

/**
 * The file {@code varve.compacted}: how far a log is compacted, like Kafka's cleaner-offset-checkpoint. The file's
 * presence also says that offsets may have gaps, which stays true if {@code cleanup.policy} changes.
 *
 * <pre>
 * in a FileFormat envelope, "VCMP" version 1:
 *   0 compactedOffset (8 bytes)   8 gapsBelow (8)
 * </pre>
 *
 * <p>It is replaced atomically and synced, and exists before the first gap is written. A corrupt file reads as "nothing
 * is compacted, and gaps may be anywhere", which costs one pass over the whole log.
 *
 * @param gapsBelow replication has copied no gap beyond this offset, so a gap there means a corrupt base offset
 */
public record CleanerCheckpoint(long compactedOffset, long gapsBelow) {
    public static final String FILE_NAME = "varve.compacted";

    private static final CleanerCheckpoint DAMAGED = new CleanerCheckpoint(0, Long.MAX_VALUE);
    private static final FileFormat FORMAT = new FileFormat(0x56434d50, 1); // "VCMP"

    /** Empty if there is no file, which means that the log has no gaps. */
    public static Optional<CleanerCheckpoint> read(Disk disk, Path directory) throws IOException {
        Path file = directory.resolve(FILE_NAME);
        return disk.exists(file)
                ? Optional.of(FORMAT.unwrap(disk.readAll(file), file)
                        .map(body -> new CleanerCheckpoint(body.getLong(), body.getLong()))
                        .orElse(DAMAGED))
                : Optional.empty();
    }

    public void write(LogDirectory directory) throws IOException {
        directory
                .disk()
                .replace(
                        directory.path().resolve(FILE_NAME),
                        FORMAT.wrap(ByteBuffer.allocate(2 * Long.BYTES)
                                .putLong(compactedOffset)
                                .putLong(gapsBelow)
                                .flip()));
        directory.sync();
    }
}
