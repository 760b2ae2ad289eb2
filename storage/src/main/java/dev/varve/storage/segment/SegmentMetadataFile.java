package dev.varve.storage.segment;

import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.FileFormat;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;

/** The file that holds a closed segment's facts, and vouches that the segment is synced. */
public final class SegmentMetadataFile {
    private static final FileFormat FORMAT = new FileFormat(0x56534547, 1); // "VSEG"

    private SegmentMetadataFile() {}

    static void write(Disk disk, Path file, SegmentMetadata facts) throws IOException {
        disk.replace(file, FORMAT.wrap(facts.encode()));
    }

    /** Empty if it is missing or damaged. */
    public static Optional<SegmentMetadata> read(Disk disk, Path file) throws IOException {
        return disk.exists(file)
                ? FORMAT.unwrap(disk.readAll(file), file).map(SegmentMetadata::readFrom)
                : Optional.empty();
    }
}
