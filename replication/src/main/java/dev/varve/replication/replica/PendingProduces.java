package dev.varve.replication.replica;

import dev.varve.replication.raft.Raft;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.BatchValidator;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.log.Log;
import dev.varve.storage.producer.AppendInfo;
import java.io.IOException;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A leader's writes: appends them, and answers each once enough replicas hold it in this epoch. */
final class PendingProduces {
    private record Waiting(AppendInfo written, long deadlineMs, Consumer<ReplicaResult<AppendInfo>> replyTo) {}

    private final Raft raft;
    private final ReplicaHost host;
    private final HeapUse heapUse;

    /** Bounded by the clients' connections, each with at most 64 writes. A retry can arrive out of order. */
    private final PriorityQueue<Waiting> waiting = new PriorityQueue<>(
            Comparator.comparingLong(write -> write.written().endOffset()));

    private int epoch;
    private long expiryCheckMs = Raft.NEVER;

    PendingProduces(Raft raft, ReplicaHost host, HeapUse heapUse) {
        this.raft = raft;
        this.host = host;
        this.heapUse = heapUse;
    }

    void produce(Request.Produce request, Log log, BatchValidator rules) throws IOException {
        ReplicaError refusal = reasonToRefuse(request, log);
        if (refusal != null) {
            request.refuse(refusal);
            return;
        }
        long endBefore = log.endOffset();
        AppendInfo written;
        try {
            written = append(request, log, rules);
        } catch (InvalidBatchException e) {
            request.replyTo().accept(new ReplicaResult.Invalid<>(e));
            return;
        }
        if (log.endOffset() > endBefore) {
            host.counters().add(TopicCounters.Kind.RECORDS_IN, log.endOffset() - endBefore);
            host.counters().add(TopicCounters.Kind.BYTES_IN, request.batch().sizeInBytes());
            raft.onProduced(request.batch(), log.endOffset());
        }
        if (request.awaitQuorum()) {
            Waiting write = new Waiting(written, host.monotonicMs() + request.timeoutMs(), request.replyTo());
            epoch = raft.term();
            expiryCheckMs = Math.min(expiryCheckMs, write.deadlineMs());
            waiting.add(write);
        } else {
            request.replyTo().accept(new ReplicaResult.Done<>(written));
        }
    }

    private @Nullable ReplicaError reasonToRefuse(Request.Produce request, Log log) {
        if (!raft.acceptsWrites()) {
            return ReplicaError.NOT_LEADER;
        }
        if (request.awaitQuorum() && !raft.hasEnoughInSync()) {
            return ReplicaError.NOT_ENOUGH_REPLICAS;
        }
        if (heapUse.refuses(Batch.first(request.batch().bytes()), log)) {
            return ReplicaError.TOO_MANY_PRODUCERS;
        }
        if (request.expectedEnd().orElse(log.endOffset()) != log.endOffset()) {
            return ReplicaError.LOG_HAS_MOVED;
        }
        return null;
    }

    private AppendInfo append(Request.Produce request, Log log, BatchValidator rules)
            throws IOException, InvalidBatchException {
        long nowMs = host.wallClockMs();
        Batch batch = Batch.first(request.batch().bytes());
        if (rules.logAppendTime()) {
            batch.stampLogAppendTime(nowMs);
        }
        return log.appendProduced(batch, raft.term(), nowMs);
    }

    /** Answers the writes whose fate is now known, or can no longer be learned here. */
    void settle() {
        if (waiting.isEmpty()) {
            expiryCheckMs = Raft.NEVER;
            return;
        }
        if (!raft.isLeader() || raft.term() != epoch) {
            refuseAll(ReplicaError.NOT_LEADER);
            return;
        }
        long acknowledged = raft.acknowledgedOffset();
        while (!waiting.isEmpty() && waiting.peek().written().endOffset() <= acknowledged) {
            Waiting write = waiting.remove();
            write.replyTo().accept(new ReplicaResult.Done<>(write.written()));
        }
        if (!raft.hasEnoughInSync()) {
            refuseAll(ReplicaError.NOT_ENOUGH_REPLICAS_AFTER_APPEND);
        } else if (host.monotonicMs() >= expiryCheckMs) {
            expire(host.monotonicMs());
        }
    }

    private void expire(long nowMs) {
        List<Waiting> late =
                waiting.stream().filter(write -> write.deadlineMs() <= nowMs).toList();
        waiting.removeIf(write -> write.deadlineMs() <= nowMs);
        late.forEach(write -> write.replyTo().accept(new ReplicaResult.Refused<>(ReplicaError.TIMED_OUT)));
        expiryCheckMs = waiting.stream().mapToLong(Waiting::deadlineMs).min().orElse(Raft.NEVER);
    }

    void refuseAll(ReplicaError reason) {
        while (!waiting.isEmpty()) {
            waiting.remove().replyTo().accept(new ReplicaResult.Refused<>(reason));
        }
    }

    long deadlineMs() {
        return waiting.isEmpty() ? Raft.NEVER : expiryCheckMs;
    }
}
