package dev.varve.storage.batch;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.apache.kafka.common.utils.internals.ByteUtils;
import org.jspecify.annotations.Nullable;

/**
 * Iterates over a batch's records, with their keys, values and headers. {@link RecordCursor} is cheaper when only
 * offsets and timestamps are needed.
 */
public final class Records {
    public record Header(ByteBuffer name, @Nullable ByteBuffer value) {}

    private final Batch batch;
    private final ByteBuffer input;
    private int index = -1;
    private long timestampDelta;
    private int offsetDelta;
    private @Nullable ByteBuffer key;
    private @Nullable ByteBuffer value;
    private int afterTimestamp;
    private int headersStart;

    /** Decompresses the whole batch. */
    public Records(Batch batch) throws InvalidBatchException {
        this.batch = batch;
        this.input = Codec.decompress(batch);
    }

    /** Moves to the next record, or returns false after the last. */
    public boolean next() throws InvalidBatchException {
        if (++index >= batch.recordCount()) {
            return false;
        }
        try {
            int length = ByteUtils.readVarint(input);
            int end = Math.addExact(input.position(), length);
            input.get(); // The attributes, which no version uses.
            timestampDelta = ByteUtils.readVarlong(input);
            afterTimestamp = input.position();
            offsetDelta = ByteUtils.readVarint(input);
            key = field(input);
            value = field(input);
            headersStart = input.position();
            Objects.checkFromToIndex(headersStart, end, input.limit());
            input.position(end);
            return true;
        } catch (RuntimeException e) {
            throw RecordInput.malformed("record " + index + " of the batch is malformed");
        }
    }

    /** Goes back to before the first record. */
    public void rewind() {
        index = -1;
        input.rewind();
    }

    /** The record's place in its batch, from 0. */
    public int index() {
        return index;
    }

    public long offset() {
        return batch.baseOffset() + offsetDelta;
    }

    /** The timestamp that a consumer sees. */
    public long timestamp() {
        return batch.usesLogAppendTime() ? batch.maxTimestamp() : createTime();
    }

    public @Nullable ByteBuffer key() {
        return key == null ? null : key.duplicate();
    }

    public @Nullable ByteBuffer value() {
        return value == null ? null : value.duplicate();
    }

    public boolean isTombstone() {
        return key != null && value == null;
    }
    /** Counts the record's headers without decoding them. A small compressed batch may hold millions. */
    public int headerCount() throws InvalidBatchException {
        try {
            return ByteUtils.readVarint(headerBytes());
        } catch (RuntimeException e) {
            throw malformedHeaders();
        }
    }

    /** Decodes the record's first headers, up to {@code most}. */
    public List<Header> headers(int most) throws InvalidBatchException {
        ByteBuffer bytes = headerBytes();
        List<Header> headers = new ArrayList<>();
        try {
            for (int left = Math.min(most, ByteUtils.readVarint(bytes)); left > 0; left--) {
                headers.add(new Header(requireNonNull(field(bytes)), field(bytes)));
            }
        } catch (RuntimeException e) {
            throw malformedHeaders();
        }
        return headers;
    }

    private ByteBuffer headerBytes() {
        return input.slice(headersStart, input.position() - headersStart);
    }

    private InvalidBatchException malformedHeaders() {
        return RecordInput.malformed("the headers of record " + index + " of the batch are malformed");
    }

    Batch batch() {
        return batch;
    }

    long createTime() {
        return batch.firstTimestamp() + timestampDelta;
    }

    /** The record from its offset delta on, which a rewrite copies as it is. */
    ByteBuffer afterTimestamp() {
        return input.slice(afterTimestamp, input.position() - afterTimestamp);
    }

    private static @Nullable ByteBuffer field(ByteBuffer bytes) {
        int length = ByteUtils.readVarint(bytes);
        if (length < 0) {
            return null;
        }
        ByteBuffer field = bytes.slice(bytes.position(), length);
        bytes.position(bytes.position() + length);
        return field;
    }
}
