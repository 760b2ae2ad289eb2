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
 * in a FileFormat envelope, "VCKP" version 1, or version 2 if the active segment has transactions:
 *   that segment's SegmentMetadata, and then an encoded ProducerStateTable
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
    private static final FileFormat PLAIN = new FileFormat(0x56434b50, 1); // "VCKP"
    private static final FileFormat WITH_TRANSACTIONS = new FileFormat(PLAIN.magic(), 2);

    ByteBuffer encode() {
        ByteBuffer segment = active.encode();
        ByteBuffer body = ByteBuffer.allocate(segment.remaining() + producers.remaining());
        return (active.hasTransactions() ? WITH_TRANSACTIONS : PLAIN)
                .wrap(body.put(segment).put(producers.duplicate()).flip());
    }

    /** An empty checkpoint, which makes recovery read the whole log. */
    public static ByteBuffer encodeNone() {
        return PLAIN.wrap(ByteBuffer.allocate(0));
    }

    public static Optional<Checkpoint> read(Disk disk, Path file) throws IOException {
        ByteBuffer bytes = disk.readAll(file);
        boolean plain = PLAIN.isVersionOf(bytes);
        return (plain ? PLAIN : WITH_TRANSACTIONS)
                .unwrap(bytes, file)
                .filter(ByteBuffer::hasRemaining)
                .map(body -> new Checkpoint(SegmentMetadata.readFrom(body, !plain), body.slice()));
    }
}
