package dev.varve.storage.segment;

import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.FileFormat;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Optional;

/**
 * A closed segment's {@code .facts} file: its {@link SegmentMetadata} in a {@link FileFormat} envelope, "VSEG" version
 * 1, or version 2 if it has transactions.
 *
 * <p>It is written atomically after the segment and its indexes are synced, so its presence proves that they are. If it
 * is missing or corrupt, recovery reads the segment and writes it again. Only the roll reason and the exact arrival
 * times are then lost.
 */
public final class SegmentMetadataFile {
    private static final FileFormat PLAIN = new FileFormat(0x56534547, 1); // "VSEG"
    private static final FileFormat WITH_TRANSACTIONS = new FileFormat(PLAIN.magic(), 2);

    private SegmentMetadataFile() {}

    static void write(Disk disk, Path file, SegmentMetadata metadata) throws IOException {
        disk.replace(file, (metadata.hasTransactions() ? WITH_TRANSACTIONS : PLAIN).wrap(metadata.encode()));
    }

    /** Empty if it is missing or damaged. */
    public static Optional<SegmentMetadata> read(Disk disk, Path file) throws IOException {
        if (!disk.exists(file)) {
            return Optional.empty();
        }
        ByteBuffer bytes = disk.readAll(file);
        boolean plain = PLAIN.isVersionOf(bytes);
        return (plain ? PLAIN : WITH_TRANSACTIONS)
                .unwrap(bytes, file)
                .map(body -> SegmentMetadata.readFrom(body, !plain));
    }
}
