package dev.varve.storage.batch;

import dev.varve.storage.disk.FileFormat;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * A view of one record batch in a buffer that the caller owns; Kafka's DefaultRecordBatch. Everything except the
 * checksum and the records can be read from the header alone.
 *
 * <pre>
 *  0 base offset    8 length          12 leader epoch   16 magic   17 CRC-32C of all that follows
 * 21 attributes    23 last offset delta                 27 first timestamp   35 largest timestamp
 * 43 producer id   51 producer epoch  53 base sequence  57 record count      61 records
 * </pre>
 */
public final class Batch {
    public static final int HEADER_BYTES = 61;
    public static final byte MAGIC = 2;
    public static final long NO_TIMESTAMP = -1;
    public static final int CHECKSUMMED_FROM = 21;

    static final int LOST_SEQUENCE = -2;

    private static final int LENGTH = 8;
    private static final int LEADER_EPOCH = 12;
    static final int MAGIC_AT = 16;
    private static final int CRC = 17;
    private static final int ATTRIBUTES = 21;
    private static final int LAST_OFFSET_DELTA = 23;
    private static final int FIRST_TIMESTAMP = 27;
    private static final int MAX_TIMESTAMP = 35;
    private static final int PRODUCER_ID = 43;
    private static final int PRODUCER_EPOCH = 51;
    private static final int BASE_SEQUENCE = 53;
    private static final int RECORD_COUNT = 57;

    private static final int CODEC_MASK = 0x07;
    private static final int LOG_APPEND_TIME = 0x08;
    private static final int TRANSACTIONAL = 0x10;
    private static final int CONTROL = 0x20;
    private static final int DELETE_HORIZON = 0x40;

    private final ByteBuffer buffer;
    private final int start;

    /** The batch that starts at this absolute index. */
    public Batch(ByteBuffer buffer, int start) {
        this.buffer = buffer;
        this.start = start;
    }

    /** The batch at the buffer's position. */
    public static Batch first(ByteBuffer buffer) {
        return new Batch(buffer, buffer.position());
    }

    /** Splits a buffer into its batches, and checks their headers and checksums. */
    public static List<Batch> split(ByteBuffer batches) throws InvalidBatchException {
        List<Batch> all = new ArrayList<>(1);
        for (int at = batches.position(); at < batches.limit(); ) {
            Batch batch = new Batch(batches, at);
            if (batches.limit() - at < HEADER_BYTES || batch.sizeInBytes() > batches.limit() - at) {
                throw new InvalidBatchException(BatchError.CORRUPT, "the batch is cut short");
            }
            if (!batch.hasPlausibleHeader()) {
                throw new InvalidBatchException(BatchError.CORRUPT, "the batch header is malformed");
            }
            if (!batch.hasValidChecksum()) {
                throw new InvalidBatchException(BatchError.CORRUPT, "the batch does not match its checksum");
            }
            all.add(batch);
            at += batch.sizeInBytes();
        }
        return all;
    }

    public long baseOffset() {
        return buffer.getLong(start);
    }

    public long lastOffset() {
        return baseOffset() + lastOffsetDelta();
    }

    /** The offset after the last. */
    public long endOffset() {
        return lastOffset() + 1;
    }

    public int lastOffsetDelta() {
        return buffer.getInt(start + LAST_OFFSET_DELTA);
    }

    public int sizeInBytes() {
        return buffer.getInt(start + LENGTH) + LEADER_EPOCH;
    }

    public int leaderEpoch() {
        return buffer.getInt(start + LEADER_EPOCH);
    }

    public long firstTimestamp() {
        return buffer.getLong(start + FIRST_TIMESTAMP);
    }

    public long maxTimestamp() {
        return buffer.getLong(start + MAX_TIMESTAMP);
    }

    /** Negative if the producer is not idempotent. */
    public long producerId() {
        return buffer.getLong(start + PRODUCER_ID);
    }

    public short producerEpoch() {
        return buffer.getShort(start + PRODUCER_EPOCH);
    }

    public int baseSequence() {
        return buffer.getInt(start + BASE_SEQUENCE);
    }

    /**
     * Whether this is the placeholder for damaged records that were skipped without being read. No producer may send an
     * empty batch.
     */
    public boolean isPlaceholderForLostRecords() {
        return baseSequence() == LOST_SEQUENCE && recordCount() == 0;
    }

    public int recordCount() {
        return buffer.getInt(start + RECORD_COUNT);
    }

    /** Kafka's id of the compression: none, gzip, snappy, lz4 and zstd are 0 to 4. */
    public int codec() {
        return attributes() & CODEC_MASK;
    }

    public boolean usesLogAppendTime() {
        return (attributes() & LOG_APPEND_TIME) != 0;
    }

    public boolean isTransactional() {
        return (attributes() & TRANSACTIONAL) != 0;
    }

    /** Whether it has records that count only if their transaction commits. */
    public boolean hasTransactionalRecords() {
        return (attributes() & (TRANSACTIONAL | CONTROL)) == TRANSACTIONAL && recordCount() > 0;
    }

    public boolean isControl() {
        return (attributes() & CONTROL) != 0;
    }

    public boolean hasDeleteHorizon() {
        return (attributes() & DELETE_HORIZON) != 0;
    }

    /** When the batch's tombstones may go, if it {@link #hasDeleteHorizon}. */
    public long deleteHorizonMs() {
        return firstTimestamp();
    }

    /** Whether these bytes can be a header at all. Check it before trusting the size. */
    public boolean hasPlausibleHeader() {
        return buffer.get(start + MAGIC_AT) == MAGIC && sizeInBytes() >= HEADER_BYTES && lastOffsetDelta() >= 0;
    }

    public int storedChecksum() {
        return buffer.getInt(start + CRC);
    }

    public boolean hasValidChecksum() {
        return storedChecksum() == checksum();
    }

    /** A new buffer over the whole batch. */
    public ByteBuffer bytes() {
        return buffer.slice(start, sizeInBytes());
    }

    /** In a buffer of its own. */
    public Batch copy() {
        return new Batch(ByteBuffer.allocate(sizeInBytes()).put(bytes()).flip(), 0);
    }

    /** A batch that has only this one's header, and so does not keep its buffer alive. */
    public Batch copyOfHeader() {
        return new Batch(ByteBuffer.allocate(HEADER_BYTES).put(header()).flip(), 0);
    }

    public ByteBuffer header() {
        return buffer.slice(start, HEADER_BYTES);
    }

    /** Sets the base offset and the leader epoch. The checksum covers neither. */
    public void place(long baseOffset, int leaderEpoch) {
        buffer.putLong(start, baseOffset).putInt(start + LEADER_EPOCH, leaderEpoch);
    }

    /** Makes every record of the batch read as written at this time. */
    public void stampLogAppendTime(long nowMs) {
        buffer.putShort(start + ATTRIBUTES, (short) (attributes() | LOG_APPEND_TIME));
        correctMaxTimestamp(nowMs);
    }

    void correctMaxTimestamp(long timestamp) {
        buffer.putLong(start + MAX_TIMESTAMP, timestamp);
        buffer.putInt(start + CRC, checksum());
    }

    /** Makes a copy an ordinary batch, which needs no marker and is none. */
    void leaveTransaction() {
        buffer.putShort(start + ATTRIBUTES, (short) (attributes() & ~(TRANSACTIONAL | CONTROL)));
        buffer.putInt(start + CRC, checksum());
    }

    /** Updates a copied header to describe the new records, which run to the end of the buffer. */
    void describeRecords(int count, int codec, long firstTimestamp, long maxTimestamp, boolean deleteHorizon) {
        int attributes = (attributes() & ~(CODEC_MASK | DELETE_HORIZON)) | codec | (deleteHorizon ? DELETE_HORIZON : 0);
        buffer.putInt(start + LENGTH, buffer.limit() - start - LEADER_EPOCH)
                .putShort(start + ATTRIBUTES, (short) attributes);
        buffer.putInt(start + RECORD_COUNT, count).putLong(start + FIRST_TIMESTAMP, firstTimestamp);
        correctMaxTimestamp(maxTimestamp);
    }

    ByteBuffer records() {
        return buffer.slice(start + HEADER_BYTES, sizeInBytes() - HEADER_BYTES);
    }

    private int attributes() {
        return buffer.getShort(start + ATTRIBUTES);
    }

    private int checksum() {
        return FileFormat.crc(buffer.slice(start + CHECKSUMMED_FROM, sizeInBytes() - CHECKSUMMED_FROM));
    }
}
