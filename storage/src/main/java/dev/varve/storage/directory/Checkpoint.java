package dev.varve.storage.directory;

import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.FileFormat;
import dev.varve.storage.segment.SegmentMetadata;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Optional;

/**
 * The file {@code varve.checkpoint}: a point up to which a log and its indexes are synced, and the producer state
 * there. Recovery reads the log only from this point on. It is Kafka's recovery point and producer snapshot in one.
 *
 * <pre>
 * in a FileFormat envelope, "VCKP" version 1:
 *   0 the active segment's SegmentMetadata (105 bytes)   105 an encoded ProducerStateTable
 * </pre>
 *
 * <p>It is replaced atomically, after the records and indexes that it covers are synced. Only a new log's first
 * checkpoint is written without an fsync. If the file is torn or corrupt, or its body is empty, recovery reads the
 * whole log.
 *
 * @param active the segment that was active, up to the checkpoint
 * @param producers the encoded producer table
 */
public record Checkpoint(SegmentMetadata active, ByteBuffer producers) {
    public static final String FILE_NAME = "varve.checkpoint";
    private static final FileFormat FORMAT = new FileFormat(0x56434b50, 1); // "VCKP"

    ByteBuffer encode() {
        ByteBuffer body = ByteBuffer.allocate(SegmentMetadata.BYTES + producers.remaining());
        return FORMAT.wrap(body.put(active.encode()).put(producers.duplicate()).flip());
    }

    /** An empty checkpoint, which makes recovery read the whole log. */
    public static ByteBuffer encodeNone() {
        return FORMAT.wrap(ByteBuffer.allocate(0));
    }

    public static Optional<Checkpoint> read(Disk disk, Path file) throws IOException {
        return FORMAT.unwrap(disk.readAll(file), file)
                .filter(ByteBuffer::hasRemaining)
                .map(body -> new Checkpoint(SegmentMetadata.readFrom(body), body.slice()));
    }
}
