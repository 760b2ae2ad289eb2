package dev.varve.storage.transaction;

import dev.varve.storage.batch.Batch;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The transactions that are open at one offset of a log. It is immutable, so segments and other threads can share it.
 *
 * <pre>
 * 0 count (4 bytes)   then for each:   0 producerId (8)   8 producerEpoch (2)   10 firstOffset (8)
 * </pre>
 */
public record OpenTransactions(List<OpenTransaction> oldestFirst) {
    public static final OpenTransactions NONE = new OpenTransactions(List.of());

    /** The most that a leader lets be open in one partition. */
    public static final int MAX = 5000;

    private static final int ENTRY_BYTES = 2 * Long.BYTES + Short.BYTES;

    public boolean isEmpty() {
        return oldestFirst.isEmpty();
    }

    /** Where the oldest begins, or {@link Long#MAX_VALUE}. */
    public long firstOffset() {
        return isEmpty() ? Long.MAX_VALUE : oldestFirst.get(0).firstOffset();
    }

    public Optional<OpenTransaction> of(long producerId) {
        for (OpenTransaction open : oldestFirst) {
            if (open.producerId() == producerId) {
                return Optional.of(open);
            }
        }
        return Optional.empty();
    }

    /** Those that are open after the next batch. */
    public OpenTransactions after(Batch batch) {
        if (batch.hasTransactionalRecords() && of(batch.producerId()).isEmpty()) {
            var begun = new OpenTransaction(batch.producerId(), batch.producerEpoch(), batch.baseOffset());
            return new OpenTransactions(
                    Stream.concat(oldestFirst.stream(), Stream.of(begun)).toList());
        }
        List<OpenTransaction> ended = endedBy(batch);
        if (ended.isEmpty()) {
            return this;
        }
        return ended.size() == oldestFirst.size()
                ? NONE
                : new OpenTransactions(oldestFirst.stream()
                        .filter(open -> !ended.contains(open))
                        .toList());
    }

    /** A skipped hole ends them all, because it may have held any of their markers. */
    public List<OpenTransaction> endedBy(Batch batch) {
        if (isEmpty() || batch.isPlaceholderForLostRecords()) {
            return oldestFirst;
        }
        return TransactionMarker.in(batch)
                .flatMap(marker -> of(marker.producerId()))
                .map(List::of)
                .orElse(List.of());
    }

    /** What a skipped hole ends counts as aborted, so that no reader gets records which may have been. */
    public List<AbortedTransaction> abortedBy(Batch batch) {
        List<OpenTransaction> ended = endedBy(batch);
        if (ended.isEmpty()
                || TransactionMarker.in(batch).filter(TransactionMarker::commit).isPresent()) {
            return List.of();
        }
        long stableOffset = Math.min(after(batch).firstOffset(), batch.endOffset());
        return ended.stream()
                .map(open ->
                        new AbortedTransaction(open.producerId(), open.firstOffset(), batch.lastOffset(), stableOffset))
                .toList();
    }

    /** Whether each of the others is among these, from the same offset or an earlier one. */
    public boolean covers(OpenTransactions others) {
        return others.oldestFirst.stream()
                .allMatch(other -> of(other.producerId())
                        .filter(own -> own.firstOffset() <= other.firstOffset())
                        .isPresent());
    }

    public ByteBuffer encode() {
        ByteBuffer target = ByteBuffer.allocate(Integer.BYTES + oldestFirst.size() * ENTRY_BYTES)
                .putInt(oldestFirst.size());
        oldestFirst.forEach(open ->
                target.putLong(open.producerId()).putShort(open.producerEpoch()).putLong(open.firstOffset()));
        return target.flip();
    }

    public static OpenTransactions readFrom(ByteBuffer source) {
        List<OpenTransaction> all = new ArrayList<>();
        for (int left = source.getInt(); left > 0; left--) {
            all.add(new OpenTransaction(source.getLong(), source.getShort(), source.getLong()));
        }
        return all.isEmpty() ? NONE : new OpenTransactions(List.copyOf(all));
    }
}
