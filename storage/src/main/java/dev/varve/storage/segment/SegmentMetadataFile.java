package dev.varve.storage.segment;

import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.FileFormat;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;

/**
 * A closed segment's {@code .facts} file: its {@link SegmentMetadata} in a {@link FileFormat} envelope, "VSEG" version
 * 1.
 *
 * <p>It is written atomically after the segment and its indexes are synced, so its presence proves that they are. If it
 * is missing or corrupt, recovery reads the segment and writes it again. Only the roll reason and the exact arrival
 * times are then lost.
 */
public final class SegmentMetadataFile {
    private static final FileFormat FORMAT = new FileFormat(0x56534547, 1); // "VSEG"

    private SegmentMetadataFile() {}

    static void write(Disk disk, Path file, SegmentMetadata metadata) throws IOException {
        disk.replace(file, FORMAT.wrap(metadata.encode()));
    }

    /** Empty if it is missing or damaged. */
    public static Optional<SegmentMetadata> read(Disk disk, Path file) throws IOException {
        return disk.exists(file)
                ? FORMAT.unwrap(disk.readAll(file), file).map(SegmentMetadata::readFrom)
                : Optional.empty();
    }
}
