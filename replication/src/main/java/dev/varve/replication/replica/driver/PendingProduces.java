package dev.varve.replication.replica.driver;

import dev.varve.replication.raft.DiskSpaceLevel;
import dev.varve.replication.raft.Effect;
import dev.varve.replication.raft.Payload;
import dev.varve.replication.raft.Raft;
import dev.varve.replication.replica.ReplicaConfig;
import dev.varve.replication.replica.ReplicaError;
import dev.varve.replication.replica.ReplicaHost;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.Request;
import dev.varve.replication.replica.TopicCounters;
import dev.varve.replication.replica.WriteMode;
import dev.varve.replication.replica.history.ReplicaEventLogger;
import dev.varve.replication.replica.maintenance.ReplicaMaintenance;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.log.Log;
import dev.varve.storage.producer.AppendInfo;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Appends producers' batches on the leader. With {@code acks=all} it holds each answer until the core's {@link
 * Effect.Commit} covers the batch, like Kafka's DelayedProduce.
 */
final class PendingProduces {
    private final Raft raft;
    private final ReplicaHost host;
    private final ReplicaSpace space;
    private final ReplicaMaintenance maintenance;
    private final ReplicaEventLogger eventLog;
    private final Purgatory<AppendInfo> purgatory = new Purgatory<>();

    PendingProduces(
            Raft raft,
            ReplicaHost host,
            ReplicaSpace space,
            ReplicaMaintenance maintenance,
            ReplicaEventLogger eventLog) {
        this.eventLog = eventLog;
        this.raft = raft;
        this.host = host;
        this.space = space;
        this.maintenance = maintenance;
    }

    Purgatory<AppendInfo> purgatory() {
        return purgatory;
    }

    void produce(Request.Produce request, Reply<AppendInfo> reply, Log log, ReplicaConfig config) throws IOException {
        ReplicaError refusal = reasonToRefuse(request, log, config.mode());
        if (refusal != null) {
            reply.refuse(refusal);
            return;
        }
        long endBefore = log.endOffset();
        AppendInfo written;
        try {
            written = append(request, log, config.rules().logAppendTime());
        } catch (InvalidBatchException e) {
            reply.send(new ReplicaResult.Invalid<>(e));
            return;
        }
        boolean duplicate = log.endOffset() == endBefore;
        if (!duplicate) {
            host.counters().add(TopicCounters.Kind.RECORDS_IN, log.endOffset() - endBefore);
            host.counters().add(TopicCounters.Kind.BYTES_IN, request.batch().sizeInBytes());
            if (Batch.first(request.batch().bytes()).isTransactional()) {
                raft.requireSyncBelow(log.endOffset());
            }
            if (!request.awaitQuorum()) {
                eventLog.onEarlyAnswer(endBefore, log.endOffset(), raft);
            }
            raft.onProduced(request.batch(), log.endOffset());
        }
        // No further commit will come for the retry of a batch that is acknowledged already.
        if (!request.awaitQuorum() || (duplicate && written.endOffset() <= raft.acknowledgedOffset())) {
            reply.complete(written);
        } else {
            answerAtCommit(written, request.timeoutMs(), reply);
        }
    }

    void answerAtCommit(AppendInfo written, int timeoutMs, Reply<AppendInfo> reply) {
        purgatory.add(
                raft.term(),
                new Purgatory.Waiting<>(written.endOffset(), host.monotonicMs() + timeoutMs, reply, written));
    }

    /** Charges the records to the disk, and makes the checks that hold for every writer. */
    @Nullable
    ReplicaError reasonToRefuseAny(@Nullable Payload records, boolean awaitQuorum, Log log) throws IOException {
        space.take(records);
        if (!raft.acceptsWrites()) {
            return ReplicaError.NOT_LEADER;
        }
        if (raft.spaceLevel() != DiskSpaceLevel.OK) {
            return ReplicaError.DISK_FULL;
        }
        if (maintenance.repairer().lacksProducers(log)) {
            return ReplicaError.REPAIRING;
        }
        return awaitQuorum && !raft.hasEnoughInSync() ? ReplicaError.NOT_ENOUGH_REPLICAS : null;
    }

    private @Nullable ReplicaError reasonToRefuse(Request.Produce request, Log log, WriteMode mode) throws IOException {
        ReplicaError refusal = reasonToRefuseAny(request.batch(), request.awaitQuorum(), log);
        if (refusal != null) {
            return refusal;
        }
        if (mode != WriteMode.CLIENTS) {
            return ReplicaError.WRONG_MODE;
        }
        if (request.expectedEnd().isEmpty()
                && maintenance.heapUse().refuses(Batch.first(request.batch().bytes()), log)) {
            return ReplicaError.TOO_MANY_PRODUCERS;
        }
        if (request.expectedEnd().orElse(log.endOffset()) != log.endOffset()) {
            return ReplicaError.LOG_HAS_MOVED;
        }
        return null;
    }

    private AppendInfo append(Request.Produce request, Log log, boolean logAppendTime)
            throws IOException, InvalidBatchException {
        long nowMs = host.wallClockMs();
        Batch batch = Batch.first(request.batch().bytes());
        if (logAppendTime && !batch.isControl()) {
            batch.stampLogAppendTime(nowMs);
        }
        return request.expectedEnd().isPresent()
                ? log.appendUnchecked(batch, raft.term(), nowMs)
                : log.appendProduced(batch, raft.term(), nowMs);
    }

    /** Answers the writes that enough replicas now hold. */
    void onCommit(Effect.Commit commit) {
        Purgatory.Waiting<AppendInfo> write;
        while ((write = purgatory.pollReached(commit.term(), commit.acknowledgedOffset())) != null) {
            write.reply().complete(write.value());
        }
    }

    /** Refuses the waiting writes if this replica can no longer acknowledge them. */
    void onStateChanged() {
        purgatory.refuseUnlessLeading(raft);
        if (raft.isLeader() && !raft.hasEnoughInSync()) {
            purgatory.refuseAll(ReplicaError.NOT_ENOUGH_REPLICAS_AFTER_APPEND);
        }
    }
}
