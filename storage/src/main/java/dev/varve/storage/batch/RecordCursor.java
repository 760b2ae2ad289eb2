package dev.varve.storage.batch;

/**
 * Iterates over a batch's records and checks their structure, skipping keys and values. It allocates nothing per
 * record.
 */
public final class RecordCursor implements AutoCloseable {
    private final Batch batch;
    private final RecordInput input;
    private int left;
    private int offsetDelta;
    private long timestampDelta;
    private boolean hasKey;

    public RecordCursor(Batch batch) throws InvalidBatchException {
        this(batch, RecordInput.MAX_DECOMPRESSED_BYTES);
    }

    RecordCursor(Batch batch, int maxDecompressedBytes) throws InvalidBatchException {
        this.batch = batch;
        this.input = new RecordInput(batch, maxDecompressedBytes);
        this.left = batch.recordCount();
    }

    /** Moves to the next record, or returns false after the last. */
    public boolean next() throws InvalidBatchException {
        if (left <= 0) {
            if (!input.atEnd()) {
                throw RecordInput.malformed("bytes follow the last record");
            }
            return false;
        }
        left--;
        int length = input.readVarint();
        long end = input.consumed() + length;
        input.skip(1); // The attributes, which no version uses.
        timestampDelta = input.readVarlong();
        offsetDelta = input.readVarint();
        hasKey = skipField();
        skipField();
        skipHeaders();
        if (input.consumed() != end) {
            throw RecordInput.malformed("a record is not as long as it says");
        }
        return true;
    }

    public long offset() {
        return batch.baseOffset() + offsetDelta;
    }

    /** The timestamp that a consumer sees. */
    public long timestamp() {
        return batch.usesLogAppendTime() ? batch.maxTimestamp() : batch.firstTimestamp() + timestampDelta;
    }

    int offsetDelta() {
        return offsetDelta;
    }

    boolean hasKey() {
        return hasKey;
    }

    private void skipHeaders() throws InvalidBatchException {
        int headers = input.readVarint();
        if (headers < 0) {
            throw RecordInput.malformed("a record has a negative number of headers");
        }
        for (int i = 0; i < headers; i++) {
            if (!skipField()) {
                throw RecordInput.malformed("a header has no name");
            }
            skipField();
        }
    }

    /** Returns false for a null field. */
    private boolean skipField() throws InvalidBatchException {
        int length = input.readVarint();
        if (length < -1) {
            throw RecordInput.malformed("a field has a negative length");
        }
        input.skip(Math.max(length, 0));
        return length >= 0;
    }

    @Override
    public void close() throws InvalidBatchException {
        input.close();
    }
}
