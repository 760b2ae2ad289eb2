package dev.varve.replication.replica.driver;

import dev.varve.replication.raft.LogStart;
import dev.varve.replication.raft.Raft;
import dev.varve.replication.replica.IoCompletion;
import dev.varve.replication.replica.ReplicaError;
import dev.varve.replication.replica.ReplicaHost;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.Request;
import dev.varve.storage.log.Log;
import dev.varve.storage.retention.DeletionReason;

/**
 * Raises the log start on the leader for DeleteRecords, and holds each answer until a majority has stored the new
 * start. Kafka's DelayedDeleteRecords.
 */
final class PendingDeleteRecords {
    private final Raft raft;
    private final ReplicaHost host;
    private final ReplicaReader reader;
    private final Purgatory<Long> purgatory = new Purgatory<>();

    PendingDeleteRecords(Raft raft, ReplicaHost host, ReplicaReader reader) {
        this.raft = raft;
        this.host = host;
        this.reader = reader;
    }

    Purgatory<Long> purgatory() {
        return purgatory;
    }

    void raiseLogStart(Request.RaiseLogStart request, Reply<Long> reply, Log log) {
        long offset = request.offset() == Request.RaiseLogStart.COMMIT_POINT ? raft.commitOffset() : request.offset();
        if (!raft.isServing() || offset < 0 || offset > raft.commitOffset()) {
            reply.refuse(raft.isServing() ? ReplicaError.OFFSET_OUT_OF_RANGE : ReplicaError.NOT_LEADER);
            return;
        }
        if (offset <= raft.logStart().offset()) {
            reply.complete(raft.logStart().offset());
            return;
        }
        long deadlineMs = host.monotonicMs() + request.timeoutMs();
        purgatory.add(raft.term(), new Purgatory.Waiting<>(offset, deadlineMs, reply, offset));
        if (offset == raft.commitOffset() || offset <= raft.state().logStart().base()) {
            raft.raiseLogStart(LogStart.at(offset, DeletionReason.REQUEST));
        } else {
            reader.locateBatch(offset, log); // The offset may lie inside a batch, which has to be kept whole.
        }
    }

    void onBatchLocated(IoCompletion.BatchLocated located) {
        long offset = located.offset();
        if (located.baseOffset() instanceof ReplicaResult.Refused<Long> refused) {
            purgatory.refuseIf(request -> request.offset() == offset, refused.reason());
        } else if (located.baseOffset() instanceof ReplicaResult.Done<Long> base && purgatory.waitsFor(offset)) {
            raft.raiseLogStart(new LogStart(offset, base.value(), DeletionReason.REQUEST));
        }
    }

    /** Answers the requests that the log start has reached, or refuses all if the leadership has ended. */
    void onStateChanged() {
        purgatory.refuseUnlessLeading(raft);
        long logStart = raft.logStart().offset();
        Purgatory.Waiting<Long> request;
        while ((request = purgatory.pollReached(raft.term(), logStart)) != null) {
            request.reply().complete(logStart);
        }
    }
}
