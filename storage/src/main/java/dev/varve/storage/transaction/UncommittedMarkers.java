package dev.varve.storage.transaction;

import static java.util.Comparator.comparingLong;

import dev.varve.storage.batch.Batch;
import java.util.ArrayDeque;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The transactions whose markers are in a log but may not be committed; Kafka's unreplicatedTxns. They still hold the
 * last stable offset back, because a failover could drop their markers.
 */
public final class UncommittedMarkers {
    /**
     * A producer begins no transaction until its last marker has committed, so this many cannot be uncommitted. Only
     * recovery, which does not know the commit offset, adds more.
     */
    private static final int CAPACITY = 4 * OpenTransactions.MAX;

    private record Ended(OpenTransaction transaction, long markerOffset) {}

    private final ArrayDeque<Ended> ended = new ArrayDeque<>(0);

    /** Notes a batch, given the transactions that were open before it. */
    public void add(Batch batch, OpenTransactions before) {
        for (OpenTransaction transaction : before.endedBy(batch)) {
            if (ended.size() == CAPACITY) {
                ended.removeFirst();
            }
            ended.addLast(new Ended(transaction, batch.lastOffset()));
        }
    }

    /** The transaction that began first, among the open ones and those whose markers are at or above the commit offset. */
    public Optional<OpenTransaction> firstUnstable(OpenTransactions open, long commitOffset) {
        while (!ended.isEmpty() && ended.getFirst().markerOffset() < commitOffset) {
            ended.removeFirst();
        }
        OpenTransaction first = open.isEmpty() ? null : open.oldestFirst().get(0);
        for (Ended each : ended) {
            if (first == null || each.transaction().firstOffset() < first.firstOffset()) {
                first = each.transaction();
            }
        }
        return Optional.ofNullable(first);
    }

    /** Those that were open at an offset, and have no committed marker. */
    public OpenTransactions unstableAt(long offset, OpenTransactions open) {
        Stream<OpenTransaction> endedLater =
                ended.stream().filter(each -> each.markerOffset() >= offset).map(Ended::transaction);
        return new OpenTransactions(Stream.concat(endedLater, open.oldestFirst().stream())
                .filter(transaction -> transaction.firstOffset() < offset)
                .sorted(comparingLong(OpenTransaction::firstOffset))
                .toList());
    }
}
