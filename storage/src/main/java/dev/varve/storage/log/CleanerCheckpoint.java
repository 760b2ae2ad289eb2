package dev.varve.storage.log;

import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.FileFormat;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Optional;

/**
 * How far a log is compacted. The presence of its file also says that offsets may have gaps, which stays true whatever
 * becomes of {@code cleanup.policy}.
 *
 * @param gapsBelow no gap was copied into the log beyond this offset, so one that shows there is a damaged base offset
 */
public record CleanerCheckpoint(long compactedOffset, long gapsBelow) {
    public static final String FILE_NAME = "varve.compacted";

    private static final CleanerCheckpoint DAMAGED = new CleanerCheckpoint(0, Long.MAX_VALUE);
    private static final FileFormat FORMAT = new FileFormat(0x56434d50, 1); // "VCMP"

    /** Empty if the log has no gaps. A damaged file costs one pass over the whole log. */
    public static Optional<CleanerCheckpoint> read(Disk disk, Path directory) throws IOException {
        Path file = directory.resolve(FILE_NAME);
        return disk.exists(file)
                ? Optional.of(FORMAT.unwrap(disk.readAll(file), file)
                        .map(body -> new CleanerCheckpoint(body.getLong(), body.getLong()))
                        .orElse(DAMAGED))
                : Optional.empty();
    }

    void write(LogDirectory directory) throws IOException {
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
