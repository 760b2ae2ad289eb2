package dev.varve.node.coordinator.transaction;

import dev.varve.replication.raft.OffsetAndEpoch;
import dev.varve.replication.replica.transaction.MarkerResult;
import dev.varve.replication.replica.transaction.MarkerWrite;
import dev.varve.storage.retention.SaturatingTime;
import dev.varve.storage.transaction.TransactionMarker;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;

/** Which partitions of a prepared transaction still lack their marker. It is not stored: a new coordinator sends them all. */
final class MarkerDelivery {
    private static final long FIRST_PAUSE_MS = 20;
    private static final long MAX_PAUSE_MS = 500;

    /** Tells its answers from those of the same id's earlier transactions. */
    final long serial;

    private final Map<TransactionPartition, MarkerWrite> remaining = new LinkedHashMap<>();
    private final Set<TransactionPartition> unsent = new LinkedHashSet<>();
    private long sendAtMs = SaturatingTime.NEVER;
    private long pauseMs = FIRST_PAUSE_MS;

    MarkerDelivery(long serial, TransactionMetadata prepared, int coordinatorEpoch) {
        this.serial = serial;
        var marker = new TransactionMarker(
                prepared.producer().producerId(),
                prepared.producer().epoch(),
                prepared.state().isDecidedAs(true),
                coordinatorEpoch);
        MarkerWrite write = new MarkerWrite(marker, prepared.bumped(), OffsetAndEpoch.NONE);
        prepared.partitions().forEach(partition -> remaining.put(partition, write));
    }

    /** Call it once the decision has committed. */
    void start(long nowMs) {
        unsent.addAll(remaining.keySet());
        sendAtMs = nowMs;
    }

    boolean isDone() {
        return remaining.isEmpty();
    }

    long sendAtMs() {
        return sendAtMs;
    }

    Map<TransactionPartition, MarkerWrite> takeUnsent() {
        Map<TransactionPartition, MarkerWrite> writes = new LinkedHashMap<>(remaining);
        writes.keySet().retainAll(unsent);
        unsent.clear();
        sendAtMs = SaturatingTime.NEVER;
        return writes;
    }

    /**
     * A fenced marker needs no repeat. Either a later transaction has reached the partition, so this one has ended there,
     * or this coordinator is deposed, and can commit nothing more.
     */
    void onResults(Map<TransactionPartition, MarkerResult> results, long nowMs) {
        boolean failed = false;
        for (Map.Entry<TransactionPartition, MarkerResult> each : results.entrySet()) {
            TransactionPartition partition = each.getKey();
            if (each.getValue() instanceof MarkerResult.Confirm confirm) {
                remaining.computeIfPresent(partition, (same, write) -> write.confirming(confirm.logEnd()));
                unsent.add(partition);
                sendAtMs = nowMs;
            } else if (each.getValue() instanceof MarkerResult.Unknown) {
                unsent.add(partition);
                failed = true;
            } else {
                remaining.remove(partition);
            }
        }
        if (failed) {
            sendAtMs = Math.min(sendAtMs, nowMs + pauseMs);
            pauseMs = Math.min(2 * pauseMs, MAX_PAUSE_MS);
        }
    }
}
