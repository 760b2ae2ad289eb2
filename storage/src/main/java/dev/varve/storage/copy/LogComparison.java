package dev.varve.storage.copy;

import static java.util.Comparator.comparingLong;
import static java.util.Objects.requireNonNull;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.batch.Records;
import dev.varve.storage.transaction.TransactionMarker;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Compares a copy with its source, batch by batch and by checksum. The two sides of a compacted topic are cleaned apart, so
 * there a record may be missing from one of them, if it is a tombstone, was aborted, or is followed by one with its key.
 */
public final class LogComparison {

    /** Past this, records that only one side has are counted and not checked. */
    private static final int MAX_UNEXPLAINED = 1_000_000;

    /** The source or the copy. */
    public interface Side {
        /** From an offset, or from the log start if that is higher. */
        SourceRead read(long offset) throws IOException, InvalidBatchException;
    }

    /** One side's batches that have records, in order. */
    private final class Reader {
        private final Side side;
        private final ArrayDeque<Batch> batches = new ArrayDeque<>();
        private long offset = fromOffset;

        Reader(Side side) {
            this.side = side;
        }

        @Nullable
        Batch next() throws IOException, InvalidBatchException {
            while (batches.isEmpty()) {
                SourceRead read = side.read(offset);
                fromOffset = Math.max(fromOffset, read.logStart()); // Retention goes on meanwhile.
                if (read.batches().isEmpty()) {
                    if (Math.max(offset, fromOffset) < Math.min(endOffset, read.endOffset())) {
                        throw new IOException("a read at offset " + offset + " has found nothing; try again");
                    }
                    return null;
                }
                offset = read.batches().get(read.batches().size() - 1).endOffset();
                read.batches().stream().filter(batch -> batch.recordCount() > 0).forEach(batches::add);
            }
            return batches.removeFirst();
        }
    }

    /**
     * What was compared.
     *
     * @param compacted the records that only one side has compacted away
     * @param unchecked those of them for which there was no memory to look for a later record
     * @param difference the first, as a sentence
     */
    public record Result(long records, long compacted, long unchecked, Optional<String> difference) {}

    /** {@code producerId} is negative unless the record's transaction may still turn out to be aborted. */
    private record OneSided(long offset, long producerId, boolean inSource) {}

    private long fromOffset;
    private final long endOffset;
    private final boolean compacted;
    /** By a hash of the key. */
    private final Map<UUID, OneSided> unexplained = new HashMap<>();

    private long records;
    private long oneSided;
    private long unchecked;
    private @Nullable String difference;

    private LogComparison(long fromOffset, long endOffset, boolean compacted) {
        this.fromOffset = fromOffset;
        this.endOffset = endOffset;
        this.compacted = compacted;
    }

    /** Compares the records between two offsets. It reads further only for what may have superseded one of them. */
    public static Result of(Side source, Side copy, long fromOffset, long endOffset, boolean compacted)
            throws IOException, InvalidBatchException {
        return new LogComparison(fromOffset, endOffset, compacted).run(source, copy);
    }

    private Result run(Side sourceSide, Side copySide) throws IOException, InvalidBatchException {
        Reader source = new Reader(sourceSide);
        Reader copy = new Reader(copySide);
        Batch theirs = source.next();
        Batch own = copy.next();
        while (difference == null && (theirs != null || own != null)) {
            long base = Math.min(baseOf(theirs), baseOf(own));
            if (base >= endOffset && unexplained.isEmpty()) {
                break;
            }
            compare(baseOf(theirs) == base ? theirs : null, baseOf(own) == base ? own : null);
            theirs = baseOf(theirs) == base ? source.next() : theirs;
            own = baseOf(own) == base ? copy.next() : own;
        }
        return new Result(
                records,
                oneSided,
                unchecked,
                Optional.ofNullable(difference)
                        .or(() -> unexplained.values().stream()
                                .min(comparingLong(OneSided::offset))
                                .map(LogComparison::describe)));
    }

    private static long baseOf(@Nullable Batch batch) {
        return batch == null ? Long.MAX_VALUE : batch.baseOffset();
    }

    private void compare(@Nullable Batch theirs, @Nullable Batch own) throws InvalidBatchException {
        Batch either = requireNonNull(theirs != null ? theirs : own);
        boolean same = theirs != null && own != null && theirs.storedChecksum() == own.storedChecksum();
        if (!same && !compacted && theirs != null && own != null && either.baseOffset() < endOffset) {
            difference = "the batches at offset %d have different checksums".formatted(either.baseOffset());
        } else if (either.isControl()) {
            onMarker(theirs, own);
        } else if (same && unexplained.isEmpty() && either.baseOffset() >= fromOffset) {
            records += either.recordCount();
        } else {
            compareRecords(theirs, own);
        }
    }

    private void onMarker(@Nullable Batch theirs, @Nullable Batch own) {
        Batch either = requireNonNull(theirs != null ? theirs : own);
        if (theirs != null && own != null && !TransactionMarker.in(theirs).equals(TransactionMarker.in(own))) {
            difference = "the transaction markers at offset %d differ".formatted(either.baseOffset());
        } else if ((theirs == null || own == null) && !compacted && either.baseOffset() >= fromOffset) {
            difference = describe(new OneSided(either.baseOffset(), -1, theirs != null));
        }
        TransactionMarker.in(either).ifPresent(marker -> {
            if (marker.commit()) {
                unexplained.replaceAll((key, record) -> record.producerId() == marker.producerId()
                        ? new OneSided(record.offset(), -1, record.inSource())
                        : record);
            } else {
                unexplained.values().removeIf(record -> record.producerId() == marker.producerId());
            }
        });
    }

    private void compareRecords(@Nullable Batch theirs, @Nullable Batch own) throws InvalidBatchException {
        Records left = theirs == null ? null : step(new Records(theirs));
        Records right = own == null ? null : step(new Records(own));
        while (difference == null && (left != null || right != null)) {
            if (left != null && right != null && left.offset() == right.offset()) {
                onBothSides(left, right);
                left = step(left);
                right = step(right);
            } else if (left != null && (right == null || left.offset() < right.offset())) {
                onOneSide(left, requireNonNull(theirs), true);
                left = step(left);
            } else {
                onOneSide(requireNonNull(right), requireNonNull(own), false);
                right = step(right);
            }
        }
    }

    private static @Nullable Records step(Records records) throws InvalidBatchException {
        return records.next() ? records : null;
    }

    private void onBothSides(Records left, Records right) throws InvalidBatchException {
        if (left.timestamp() != right.timestamp()
                || !Objects.equals(left.key(), right.key())
                || !Objects.equals(left.value(), right.value())
                || !left.headers(Integer.MAX_VALUE).equals(right.headers(Integer.MAX_VALUE))) {
            difference = "the records at offset %d differ".formatted(left.offset());
        }
        records += isCompared(left) ? 1 : 0;
        hashOfKey(left).ifPresent(unexplained::remove);
    }

    private void onOneSide(Records record, Batch batch, boolean inSource) {
        Optional<UUID> key = hashOfKey(record);
        key.ifPresent(unexplained::remove);
        if (!isCompared(record)) {
            return;
        }
        OneSided found = new OneSided(record.offset(), batch.isTransactional() ? batch.producerId() : -1, inSource);
        oneSided++;
        if (!compacted) {
            difference = describe(found);
        } else if (unexplained.size() >= MAX_UNEXPLAINED) {
            unchecked++;
        } else if (key.isPresent() && !record.isTombstone()) { // Kafka's cleaner drops a record that has no key.
            unexplained.put(key.get(), found);
        }
    }

    private boolean isCompared(Records record) {
        return record.offset() >= fromOffset && record.offset() < endOffset;
    }

    private static Optional<UUID> hashOfKey(Records record) {
        return Optional.ofNullable(record.key()).map(key -> {
            byte[] bytes = new byte[key.remaining()];
            key.duplicate().get(bytes);
            return UUID.nameUUIDFromBytes(bytes);
        });
    }

    private static String describe(OneSided record) {
        return "only the %s has offset %d".formatted(record.inSource() ? "source" : "copy", record.offset());
    }
}
