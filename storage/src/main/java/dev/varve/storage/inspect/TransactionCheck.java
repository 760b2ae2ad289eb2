package dev.varve.storage.inspect;

import static java.util.stream.Collectors.groupingBy;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.segment.SegmentFile;
import dev.varve.storage.segment.SegmentMetadata;
import dev.varve.storage.transaction.AbortedTransaction;
import dev.varve.storage.transaction.OpenTransactions;
import dev.varve.storage.transaction.TransactionMarker;
import dev.varve.storage.transaction.TransactionSummary;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;

/** Compares each segment's {@code .txnindex} with the aborts that the batches themselves show. */
final class TransactionCheck {
    /** A marker, with the offset of the same producer's previous one, or -1. */
    private record Marker(long producerId, boolean commit, long previousOffset) {}

    private final StoredLog log;
    private final Map<Long, Long> lastMarkerOf = new HashMap<>();
    private OpenTransactions open = OpenTransactions.NONE;

    // Of the present segment.
    private final List<AbortedTransaction> expected = new ArrayList<>();
    private final Map<Long, Marker> markers = new HashMap<>();
    private final Set<Long> skippedHoles = new HashSet<>();
    private long endOffset;
    private boolean unreadable;

    TransactionCheck(StoredLog log) {
        this.log = log;
    }

    /** Takes the next intact batch, whole. */
    void onBatch(Batch batch) {
        expected.addAll(open.abortedBy(batch));
        open = open.after(batch);
        endOffset = batch.endOffset();
        TransactionMarker.in(batch).ifPresent(marker -> {
            long previous = Objects.requireNonNullElse(lastMarkerOf.put(marker.producerId(), batch.baseOffset()), -1L);
            markers.put(batch.baseOffset(), new Marker(marker.producerId(), marker.commit(), previous));
        });
        if (batch.isPlaceholderForLostRecords()) {
            skippedHoles.add(batch.lastOffset());
        }
    }

    /** Something could not be read, and may have been a marker. */
    void loseTrack() {
        open = OpenTransactions.NONE;
        unreadable = true;
    }

    /** Call it after a segment's last batch. It returns the first problem. */
    Optional<VerifyProblem> endSegment(long base) throws IOException {
        try {
            return unreadable
                    ? Optional.empty()
                    : check(base)
                            .map(problem ->
                                    new VerifyProblem(SegmentFile.TRANSACTION_INDEX.in(log.path(), base), -1, problem));
        } finally {
            expected.clear();
            markers.clear();
            skippedHoles.clear();
            unreadable = false;
        }
    }

    private Optional<String> check(long base) throws IOException {
        Optional<SegmentMetadata> stored = log.storedMetadata(base);
        List<AbortedTransaction> entries = log.aborts(base);
        Map<Long, List<AbortedTransaction>> byLastOffset =
                entries.stream().collect(groupingBy(AbortedTransaction::lastOffset));
        // Recovery writes the entries after the checkpoint again.
        long syncedEnd = log.isKafkas()
                ? Long.MAX_VALUE
                : stored.map(SegmentMetadata::endOffset).orElse(base);
        for (AbortedTransaction abort : expected) {
            if (abort.lastOffset() < syncedEnd
                    && byLastOffset.getOrDefault(abort.lastOffset(), List.of()).stream()
                            .noneMatch(entry -> entry.producerId() == abort.producerId()
                                    && entry.firstOffset() <= abort.firstOffset())) {
                return Optional.of(
                        "it lacks the transaction that producer %d aborted at offset %d, which began at offset %d"
                                .formatted(abort.producerId(), abort.lastOffset(), abort.firstOffset()));
            }
        }
        for (AbortedTransaction entry : entries) {
            if (entry.lastOffset() < Math.min(endOffset, syncedEnd) && !agrees(entry)) {
                return Optional.of("the entry for offsets %d to %d does not agree with the log"
                        .formatted(entry.firstOffset(), entry.lastOffset()));
            }
        }
        try {
            log.verifyAborts(base, stored.map(SegmentMetadata::transactions).orElse(TransactionSummary.NONE));
            return Optional.empty();
        } catch (DamageException e) {
            return Optional.of("it is not as it was written");
        }
    }

    /** An entry that reached back over an earlier marker would hide that transaction too. */
    private boolean agrees(AbortedTransaction entry) {
        Marker marker = markers.get(entry.lastOffset());
        return marker == null
                ? skippedHoles.contains(entry.lastOffset())
                : !marker.commit()
                        && marker.producerId() == entry.producerId()
                        && marker.previousOffset() < entry.firstOffset();
    }
}
