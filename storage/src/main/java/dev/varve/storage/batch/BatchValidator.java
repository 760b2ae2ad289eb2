package dev.varve.storage.batch;

import dev.varve.storage.batch.InvalidBatchException.RecordError;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Checks a producer's batch against a topic's settings; Kafka's LogValidator.
 *
 * @param maxBatchBytes {@code max.message.bytes}
 * @param segmentBytes {@code segment.bytes}, which one batch may not exceed
 * @param logAppendTime whether the leader replaces the records' timestamps, so that any timestamp is accepted
 * @param maxTimestampAgeMs {@code message.timestamp.before.max.ms}
 * @param maxTimestampLeadMs {@code message.timestamp.after.max.ms}
 * @param keysRequired whether the topic is compacted
 * @param codec {@code compression.type}, or null to keep the producer's
 */
public record BatchValidator(
        int maxBatchBytes,
        int segmentBytes,
        boolean logAppendTime,
        long maxTimestampAgeMs,
        long maxTimestampLeadMs,
        boolean keysRequired,
        @Nullable Codec codec) {
    /** About as many of the smallest records as fit in a megabyte. Only a compressed batch can hold far more. */
    private static final int MAX_RECORD_ERRORS = 100_000;

    private enum RecordFault {
        NO_KEY,
        TOO_OLD,
        TOO_NEW,
        STAMPED_BY_PRODUCER
    }

    /**
     * Checks what a producer sent for one partition, down to each record. If the header's largest
     * timestamp is wrong, as some clients leave it, it is corrected in place.
     */
    public Batch admit(ByteBuffer produced, long nowMs) throws InvalidBatchException {
        return admit(produced, nowMs, Long.MAX_VALUE);
    }

    /**
     * As {@link #admit(ByteBuffer, long)}, but refuses the batch as too large once this many bytes are decompressed.
     */
    public Batch admit(ByteBuffer produced, long nowMs, long maxEffortBytes) throws InvalidBatchException {
        Batch batch = onlyBatch(produced);
        checkHeader(batch);
        long largest = Batch.NO_TIMESTAMP;
        List<RecordError> errors = new ArrayList<>(0);
        Map<RecordFault, String> faults = new EnumMap<>(RecordFault.class);
        try (RecordCursor records =
                new RecordCursor(batch, (int) Math.min(maxEffortBytes, RecordInput.maxDecompressedBytesFor(batch)))) {
            for (int index = 0; records.next(); index++) {
                if (records.offsetDelta() != index) {
                    throw invalid("record %d has the offset delta %d".formatted(index, records.offsetDelta()));
                }
                RecordFault fault = faultOf(batch, records, nowMs);
                if (fault != null && errors.size() < MAX_RECORD_ERRORS) {
                    errors.add(new RecordError(index, faults.computeIfAbsent(fault, this::describe)));
                }
                largest = Math.max(largest, records.timestamp());
            }
        }
        if (!errors.isEmpty()) {
            // As in Kafka, one bad timestamp decides the error for the whole batch.
            throw new InvalidBatchException(
                    faults.keySet().equals(Set.of(RecordFault.NO_KEY))
                            ? BatchError.INVALID
                            : BatchError.TIMESTAMP_OUT_OF_RANGE,
                    "record %d: %s"
                            .formatted(errors.get(0).index(), errors.get(0).message()),
                    errors);
        }
        if (largest != batch.maxTimestamp()) {
            batch.correctMaxTimestamp(largest);
        }
        return batch;
    }

    /** Copies an admitted batch under the topic's codec. Empty if it needs no recompression. */
    public Optional<Batch> recompress(Batch admitted) throws InvalidBatchException {
        if (codec == null || codec.id() == admitted.codec()) {
            return Optional.empty();
        }
        Optional<Batch> recompressed =
                BatchRewriter.recompressed(admitted, codec, Math.min(maxBatchBytes, segmentBytes));
        if (recompressed.isEmpty()) {
            boolean overSegment = segmentBytes < maxBatchBytes;
            throw new InvalidBatchException(
                    overSegment ? BatchError.LARGER_THAN_SEGMENT : BatchError.TOO_LARGE,
                    "under the topic's compression.type the batch is larger than "
                            + (overSegment ? "segment.bytes" : "max.message.bytes"));
        }
        return recompressed;
    }

    private Batch onlyBatch(ByteBuffer produced) throws InvalidBatchException {
        int size = produced.remaining();
        if (size > Batch.MAGIC_AT && produced.get(produced.position() + Batch.MAGIC_AT) != Batch.MAGIC) {
            throw invalid("only record batches with magic 2 are accepted");
        }
        if (size > maxBatchBytes) {
            throw new InvalidBatchException(
                    BatchError.TOO_LARGE,
                    "the batch has %d bytes, and max.message.bytes is %d".formatted(size, maxBatchBytes));
        }
        List<Batch> batches = Batch.split(produced);
        if (batches.size() != 1) {
            throw invalid("a partition takes exactly one batch in a request, but got " + batches.size());
        }
        if (size > segmentBytes) {
            throw new InvalidBatchException(
                    BatchError.LARGER_THAN_SEGMENT,
                    "the batch has %d bytes, and segment.bytes is %d".formatted(size, segmentBytes));
        }
        return batches.get(0);
    }

    private static void checkHeader(Batch batch) throws InvalidBatchException {
        if (batch.baseOffset() != 0) {
            throw invalid("a produced batch must have the base offset 0, but has " + batch.baseOffset());
        }
        if (batch.recordCount() < 1 || batch.lastOffsetDelta() != batch.recordCount() - 1) {
            throw invalid("the batch counts %d records and ends at the offset delta %d"
                    .formatted(batch.recordCount(), batch.lastOffsetDelta()));
        }
        if (batch.isControl()) {
            throw invalid("a producer may not write control batches");
        }
        if (batch.isTransactional() && batch.producerId() < 0) {
            throw invalid("a transactional batch needs a producer id");
        }
        if (batch.hasDeleteHorizon()) {
            throw invalid("a producer may not set a delete horizon");
        }
        if (batch.producerId() >= 0 && (batch.baseSequence() < 0 || batch.producerEpoch() < 0)) {
            throw invalid("a batch with a producer id needs a sequence number and a producer epoch");
        }
    }

    private @Nullable RecordFault faultOf(Batch batch, RecordCursor record, long nowMs) {
        if (keysRequired && !record.hasKey()) {
            return RecordFault.NO_KEY;
        }
        if (batch.usesLogAppendTime()) {
            return RecordFault.STAMPED_BY_PRODUCER;
        }
        long timestamp = record.timestamp();
        if (logAppendTime || timestamp == Batch.NO_TIMESTAMP) {
            return null;
        }
        if (timestamp < nowMs - maxTimestampAgeMs) {
            return RecordFault.TOO_OLD;
        }
        return timestamp > nowMs && timestamp - nowMs > maxTimestampLeadMs ? RecordFault.TOO_NEW : null;
    }

    private String describe(RecordFault fault) {
        return switch (fault) {
            case NO_KEY -> "it has no key, and the topic is compacted";
            case TOO_OLD ->
                "its timestamp is further behind the node's clock than message.timestamp.before.max.ms=%d allows"
                        .formatted(maxTimestampAgeMs);
            case TOO_NEW ->
                "its timestamp is further ahead of the node's clock than message.timestamp.after.max.ms=%d allows"
                        .formatted(maxTimestampLeadMs);
            case STAMPED_BY_PRODUCER -> "a producer may not set LogAppendTime";
        };
    }

    private static InvalidBatchException invalid(String message) {
        return new InvalidBatchException(BatchError.INVALID, message);
    }
}
