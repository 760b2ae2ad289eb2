package dev.varve.node.coordinator.transaction;

import dev.varve.node.coordinator.CoordinatorMemory;
import dev.varve.storage.retention.SaturatingTime;
import java.util.ArrayDeque;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A transactional id in its shard: what is stored of it, and what waits for it. */
final class TransactionalId extends CoordinatorMemory.Account {
    /** About what an id takes of the heap, besides its name, and what each partition of its transaction adds. */
    private static final int ID_BYTES = 400;

    private static final int PARTITION_BYTES = 200;

    /** A request that waits for the markers of the id's last transaction. */
    record Waiting(TransactionChange change, CompletableFuture<TransactionChange.Granted> result, long deadlineMs) {}

    TransactionMetadata metadata;

    /** Oldest first. */
    final ArrayDeque<Waiting> waiting = new ArrayDeque<>(0);

    /** Present while the transaction is prepared. */
    @Nullable
    MarkerDelivery delivery;

    /** When the open transaction is aborted, on the monotonic clock. */
    long timeoutAtMs = SaturatingTime.NEVER;

    /** The open transaction may be ended only over a connection that was opened at this time or later. */
    long enrolledOverMs = Long.MIN_VALUE;

    /** The time under which the shard's timers list it. */
    long scheduledMs = SaturatingTime.NEVER;

    TransactionalId(TransactionMetadata metadata) {
        super(metadata.transactionalId());
        this.metadata = metadata;
    }

    String name() {
        return metadata.transactionalId();
    }

    long bytesWith(TransactionMetadata state) {
        return ID_BYTES
                + name().length()
                + ownerBytes()
                + (long) PARTITION_BYTES * state.partitions().size();
    }

    long deadlineMs() {
        return Math.min(
                Math.min(timeoutAtMs, delivery == null ? SaturatingTime.NEVER : delivery.sendAtMs()),
                waiting.isEmpty() ? SaturatingTime.NEVER : waiting.getFirst().deadlineMs());
    }
}
