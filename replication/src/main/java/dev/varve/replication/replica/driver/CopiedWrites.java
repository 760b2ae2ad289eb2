package dev.varve.replication.replica.driver;

import dev.varve.replication.raft.Effect;
import dev.varve.replication.raft.Payload;
import dev.varve.replication.raft.Raft;
import dev.varve.replication.raft.SourceSegmentAge;
import dev.varve.replication.replica.ConfigFreshness;
import dev.varve.replication.replica.ReplicaConfig;
import dev.varve.replication.replica.ReplicaError;
import dev.varve.replication.replica.ReplicaHost;
import dev.varve.replication.replica.ReplicaSpec;
import dev.varve.replication.replica.Request;
import dev.varve.replication.replica.TopicCounters;
import dev.varve.replication.replica.WriteMode;
import dev.varve.replication.replica.io.IncomingBatches;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.copy.CopyChunk;
import dev.varve.storage.log.Log;
import dev.varve.storage.producer.AppendInfo;
import dev.varve.storage.transaction.OpenTransaction;
import dev.varve.storage.transaction.TransactionMarker;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/**
 * A leader's part in copying another cluster's partition.
 *
 * <p>No copied batch may follow a client's. Within a term the {@link WriteMode} ensures that. But a new leader's metadata
 * may be too old to show a promotion, so it copies only after its settings were confirmed later than its election.
 */
final class CopiedWrites {

    /** The caller asks again, so nothing needs waking. It is one object, because the barrier keeps each that it is given. */
    @SuppressWarnings("UnnecessaryLambda")
    private static final Runnable NOBODY = () -> {};

    private final ReplicaSpec spec;
    private final Raft raft;
    private final ReplicaHost host;
    private final PendingProduces produces;

    /** The buffers that the current input's effects refer to. */
    private final List<Payload> written = new ArrayList<>();

    /** No leader came before that of epoch 0. */
    private int confirmedTerm = 0;

    private int askedTerm = 0;
    private long firstAskedMs;

    CopiedWrites(ReplicaSpec spec, Raft raft, ReplicaHost host, PendingProduces produces) {
        this.spec = spec;
        this.raft = raft;
        this.host = host;
        this.produces = produces;
    }

    void begin(Reply<Long> reply, Log log, ReplicaConfig config) {
        if (!raft.acceptsWrites()) {
            reply.refuse(ReplicaError.NOT_LEADER);
        } else if (config.mode() != WriteMode.COPYING || !confirm(config)) {
            reply.refuse(ReplicaError.WRONG_MODE);
        } else {
            answerOnceCommitted(reply, log);
        }
    }

    private boolean confirm(ReplicaConfig config) {
        if (askedTerm != raft.term()) {
            askedTerm = raft.term();
            firstAskedMs = host.monotonicMs();
        }
        if (confirmedTerm != raft.term()
                && host.monotonicMs() - firstAskedMs > ConfigFreshness.VALID_MS
                && host.configFreshness().isCurrent(spec.partition().topicId(), config.version(), NOBODY)) {
            confirmedTerm = raft.term();
        }
        return confirmedTerm == raft.term();
    }

    void append(Request.AppendCopied request, Reply<AppendInfo> reply, Log log, ReplicaConfig config)
            throws IOException {
        CopyChunk chunk = request.chunk();
        Payload records = Payload.of(chunk.batches());
        ReplicaError refusal = produces.reasonToRefuseAny(records, true, log);
        if (refusal != null) {
            reply.refuse(refusal);
        } else if (config.mode() != WriteMode.COPYING || confirmedTerm != raft.term()) {
            reply.refuse(ReplicaError.WRONG_MODE);
        } else if (chunk.fromOffset() != log.endOffset()) {
            reply.refuse(ReplicaError.LOG_HAS_MOVED);
        } else {
            write(chunk, log);
            produces.answerAtCommit(
                    new AppendInfo(chunk.fromOffset(), chunk.endOffset(), Batch.NO_TIMESTAMP),
                    request.timeoutMs(),
                    reply);
        }
    }

    void end(Request.EndCopy request, Reply<Long> reply, Log log, ReplicaConfig config) throws IOException {
        if (config.mode() != WriteMode.PROMOTING || config.version() != request.configVersion()) {
            reply.refuse(ReplicaError.WRONG_MODE);
            return;
        }
        ReplicaError refusal = produces.reasonToRefuseAny(null, false, log);
        if (refusal != null) {
            reply.refuse(refusal);
            return;
        }
        // No coordinator here knows these transactions.
        long nowMs = host.wallClockMs();
        for (OpenTransaction open : log.transactions().open().oldestFirst()) {
            Batch abort = new TransactionMarker(open.producerId(), open.producerEpoch(), false, 0).toBatch(nowMs);
            abort.place(log.endOffset(), raft.term());
            write(new CopyChunk(abort.bytes(), abort.baseOffset(), abort.endOffset(), nowMs, nowMs), log);
        }
        answerOnceCommitted(reply, log);
    }

    /** The leader writes as a follower that catches up does, so that every replica gives the records the same age. */
    private void write(CopyChunk chunk, Log log) throws IOException {
        chunk.split().forEach(batch -> batch.place(batch.baseOffset(), raft.term()));
        // One copy into a direct buffer spares the file and each follower's socket a copy of their own.
        Payload records = host.allocate(chunk.batches().remaining());
        written.add(records);
        records.bytes().put(chunk.batches().duplicate());
        long nowMs = host.wallClockMs();
        var age = new SourceSegmentAge(
                chunk.firstArrivalMs(),
                chunk.lastArrivalMs(),
                nowMs - chunk.firstArrivalMs(),
                nowMs - chunk.lastArrivalMs(),
                false);
        IncomingBatches.write(new Effect.Write(records, age, chunk.fromOffset()), log, nowMs);
        host.counters().add(TopicCounters.Kind.BYTES_IN, records.sizeInBytes());
        host.counters()
                .add(
                        TopicCounters.Kind.RECORDS_IN,
                        chunk.split().stream().mapToLong(Batch::recordCount).sum());
        // Even on a buffered topic, a power cut must not take the log back below the offset of its promotion.
        raft.requireSyncBelow(log.endOffset());
        raft.onCopied(records, age, log.endOffset());
    }

    void releaseWritten() {
        written.forEach(Payload::release);
        written.clear();
    }

    private void answerOnceCommitted(Reply<Long> reply, Log log) {
        if (raft.commitOffset() == log.endOffset()) {
            reply.complete(log.endOffset());
        } else {
            reply.refuse(ReplicaError.LOG_HAS_MOVED);
        }
    }
}
