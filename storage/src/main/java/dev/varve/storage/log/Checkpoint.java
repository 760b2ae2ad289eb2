package dev.varve.storage.log;

import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.FileFormat;
import dev.varve.storage.segment.SegmentMetadata;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Optional;

/**
 * A point up to which a log and its indexes are on disk, with all that recovery would otherwise have
 * to read the log for.
 *
 * @param active the segment that was active, as far as it went
 * @param producers the encoded producer table
 */
public record Checkpoint(SegmentMetadata active, ByteBuffer producers) {
    public static final String FILE_NAME = "varve.checkpoint";
    private static final FileFormat FORMAT = new FileFormat(0x56434b50, 1); // "VCKP"

    ByteBuffer encode() {
        ByteBuffer body = ByteBuffer.allocate(SegmentMetadata.BYTES + producers.remaining());
        return FORMAT.wrap(body.put(active.encode()).put(producers.duplicate()).flip());
    }

    /** A file that names no point, so that recovery reads the whole log. */
    static ByteBuffer encodeNone() {
        return FORMAT.wrap(ByteBuffer.allocate(0));
    }

    public static Optional<Checkpoint> read(Disk disk, Path file) throws IOException {
        return FORMAT.unwrap(disk.readAll(file), file)
                .filter(ByteBuffer::hasRemaining)
                .map(body -> new Checkpoint(SegmentMetadata.readFrom(body), body.slice()));
    }
}
