package dev.varve.replication.replica;

import dev.varve.replication.raft.LogStart;
import dev.varve.replication.raft.Raft;
import dev.varve.storage.log.Log;
import dev.varve.storage.retention.DeletionReason;
import java.util.ArrayList;
import java.util.List;

/** A leader's DeleteRecords requests. Each is answered once a majority has stored its log start. */
final class PendingDeleteRecords {
    private record Waiting(long offset, int epoch, long deadlineMs, Request.RaiseLogStart request) {}

    private final Raft raft;
    private final ReplicaHost host;
    private final ReplicaInputQueue inputs;
    private final ReplicaReader reader;

    /** Bounded by the bytes that the node reads from its clients. */
    private final List<Waiting> waiting = new ArrayList<>();

    PendingDeleteRecords(Raft raft, ReplicaHost host, ReplicaInputQueue inputs, ReplicaReader reader) {
        this.raft = raft;
        this.host = host;
        this.inputs = inputs;
        this.reader = reader;
    }

    void raise(Request.RaiseLogStart request, Log log) {
        long offset = request.offset() == Request.RaiseLogStart.COMMIT_POINT ? raft.commitOffset() : request.offset();
        if (!raft.isServing() || offset < 0 || offset > raft.commitOffset()) {
            request.refuse(raft.isServing() ? ReplicaError.OFFSET_OUT_OF_RANGE : ReplicaError.NOT_LEADER);
            return;
        }
        Waiting trim = new Waiting(offset, raft.term(), host.monotonicMs() + request.timeoutMs(), request);
        if (offset == raft.commitOffset() || offset <= raft.state().logStart().base()) {
            raft.raiseLogStart(LogStart.at(offset, DeletionReason.REQUEST));
        } else {
            reader.inBackground(
                    offset,
                    log.baseOfBatchAt(offset),
                    found -> host.resume(() -> inputs.submit(() -> onBatchFound(trim, found))));
        }
        waiting.add(trim); // Last, because the driver answers a request whose handler throws.
    }

    private void onBatchFound(Waiting trim, ReplicaResult<Long> found) {
        if (!waiting.contains(trim)) {
            return;
        }
        if (found instanceof ReplicaResult.Done<Long> base) {
            raft.raiseLogStart(new LogStart(trim.offset(), base.value(), DeletionReason.REQUEST));
        } else if (found instanceof ReplicaResult.Refused<Long> refused) {
            waiting.remove(trim);
            trim.request().refuse(refused.reason());
        }
    }

    void settle() {
        waiting.removeIf(this::answer);
    }

    private boolean answer(Waiting trim) {
        if (!raft.isLeader() || raft.term() != trim.epoch()) {
            trim.request().refuse(ReplicaError.NOT_LEADER);
        } else if (raft.logStart().offset() >= trim.offset()) {
            trim.request()
                    .replyTo()
                    .accept(new ReplicaResult.Done<>(raft.logStart().offset()));
        } else if (host.monotonicMs() >= trim.deadlineMs()) {
            trim.request().refuse(ReplicaError.TIMED_OUT);
        } else {
            return false;
        }
        return true;
    }

    void refuseAll(ReplicaError reason) {
        waiting.forEach(trim -> trim.request().refuse(reason));
        waiting.clear();
    }

    long deadlineMs() {
        return waiting.isEmpty()
                ? Raft.NEVER
                : waiting.stream().mapToLong(Waiting::deadlineMs).min().orElseThrow();
    }
}
