package dev.varve.storage.batch;

import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.BitSet;
import java.util.Optional;
import java.util.OptionalInt;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.record.internal.CompressionType;
import org.apache.kafka.common.record.internal.DefaultRecordBatch;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.common.utils.internals.BufferSupplier;
import org.apache.kafka.common.utils.internals.ByteBufferOutputStream;
import org.apache.kafka.common.utils.internals.ByteUtils;

/**
 * Rebuilds a batch with fewer records, for compaction, or with another codec. The result keeps the original's offsets,
 * leader epoch and producer fields.
 */
public final class BatchRewriter {
    public static final long NO_HORIZON = -1;
    private static final int CHUNK_BYTES = 16 << 10;

    private BatchRewriter() {}

    /** The header with no records, which still occupies the batch's offsets. */
    public static Batch emptied(Batch batch) {
        Batch empty = batch.copyOfHeader();
        empty.describeRecords(0, CompressionType.NONE.id, Batch.NO_TIMESTAMP, Batch.NO_TIMESTAMP, false);
        empty.leaveTransaction();
        return empty;
    }

    /** A copy of a committed transaction's batch that no longer needs the transaction's marker. */
    public static Batch committed(Batch batch) {
        Batch copy = batch.copy();
        copy.leaveTransaction();
        return copy;
    }

    /**
     * Keeps the records with these indexes, at least one.
     *
     * @param deleteHorizonMs when the batch's tombstones may go, or {@link #NO_HORIZON}. As in Kafka's format, it takes the
     *     place of the first timestamp
     */
    public static Batch keeping(Records records, BitSet kept, long deleteHorizonMs)
            throws InvalidBatchException, IOException {
        Batch batch = records.batch();
        ByteBufferOutputStream output = afterHeaderOf(batch);
        long firstTimestamp = deleteHorizonMs;
        long maxTimestamp = Batch.NO_TIMESTAMP;
        records.rewind();
        try (DataOutputStream plain =
                new DataOutputStream(new Codec(batch.codec(), OptionalInt.empty()).compressInto(output))) {
            while (records.next()) {
                if (deleteHorizonMs == NO_HORIZON && records.index() == kept.nextSetBit(0)) {
                    firstTimestamp = records.createTime();
                }
                if (kept.get(records.index())) {
                    maxTimestamp = Math.max(maxTimestamp, records.timestamp());
                    write(records.createTime() - firstTimestamp, records.afterTimestamp(), plain);
                }
            }
        }
        Batch rewritten = Batch.first(output.buffer().flip());
        rewritten.describeRecords(
                kept.cardinality(), batch.codec(), firstTimestamp, maxTimestamp, deleteHorizonMs != NO_HORIZON);
        return rewritten;
    }

    private static void write(long timestampDelta, ByteBuffer rest, DataOutputStream output) throws IOException {
        ByteUtils.writeVarint(1 + ByteUtils.sizeOfVarlong(timestampDelta) + rest.remaining(), output);
        output.writeByte(0);
        ByteUtils.writeVarlong(timestampDelta, output);
        Utils.writeTo(output, rest, rest.remaining());
    }

    /** The same records under another codec. Empty if they would then take more than {@code maxBytes}. */
    static Optional<Batch> recompressed(Batch batch, Codec codec, int maxBytes) throws InvalidBatchException {
        ByteBufferOutputStream output = afterHeaderOf(batch);
        try (InputStream from =
                        Codec.decompressing(batch, BufferSupplier.NO_CACHING, RecordInput.MAX_DECOMPRESSED_BYTES);
                OutputStream to = codec.compressInto(output)) {
            byte[] chunk = new byte[CHUNK_BYTES];
            for (int read; output.position() <= maxBytes && (read = from.readNBytes(chunk, 0, CHUNK_BYTES)) > 0; ) {
                to.write(chunk, 0, read);
            }
        } catch (IOException e) {
            throw RecordInput.undecodable(e);
        }
        if (output.position() > maxBytes) {
            return Optional.empty();
        }
        Batch rewritten = Batch.first(output.buffer().flip());
        rewritten.describeRecords(batch.recordCount(), codec.id(), batch.firstTimestamp(), batch.maxTimestamp(), false);
        return Optional.of(rewritten);
    }

    private static ByteBufferOutputStream afterHeaderOf(Batch batch) {
        ByteBufferOutputStream output = new ByteBufferOutputStream(batch.sizeInBytes());
        output.write(batch.bytes().limit(Batch.HEADER_BYTES));
        return output;
    }

    /** A batch with no records and no producer, which only takes up offsets. See {@link Batch#isPlaceholderForLostRecords}. */
    public static Batch placeholder(long baseOffset, long endOffset, int leaderEpoch, boolean lost) {
        ByteBuffer header = ByteBuffer.allocate(Batch.HEADER_BYTES);
        DefaultRecordBatch.writeEmptyHeader(
                header,
                Batch.MAGIC,
                RecordBatch.NO_PRODUCER_ID,
                RecordBatch.NO_PRODUCER_EPOCH,
                lost ? Batch.LOST_SEQUENCE : RecordBatch.NO_SEQUENCE,
                baseOffset,
                endOffset - 1,
                leaderEpoch,
                TimestampType.CREATE_TIME,
                Batch.NO_TIMESTAMP,
                false,
                false);
        return new Batch(header.flip(), 0);
    }
}
