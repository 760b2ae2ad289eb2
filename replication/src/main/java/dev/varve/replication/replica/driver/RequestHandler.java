package dev.varve.replication.replica.driver;

import dev.varve.replication.raft.Effect;
import dev.varve.replication.raft.ForcedElectionEpochs;
import dev.varve.replication.raft.Raft;
import dev.varve.replication.replica.IoCompletion;
import dev.varve.replication.replica.ReplicaConfig;
import dev.varve.replication.replica.ReplicaError;
import dev.varve.replication.replica.ReplicaEvent;
import dev.varve.replication.replica.ReplicaHost;
import dev.varve.replication.replica.ReplicaInputQueue;
import dev.varve.replication.replica.ReplicaSpec;
import dev.varve.replication.replica.Request;
import dev.varve.replication.replica.history.ReplicaEventLogger;
import dev.varve.replication.replica.io.ReplicaIo;
import dev.varve.replication.replica.maintenance.ReplicaMaintenance;
import dev.varve.storage.inspect.Segments;
import dev.varve.storage.log.Log;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Passes each {@link Request} to the part of the replica that serves it, and sees to it that it is answered exactly
 * once. A request is always in one of four places: being dispatched here, waiting for its transaction's
 * coordinator, in a {@link Purgatory}, or on a reader thread. Each of them answers it on failure, and its {@link Reply} drops a second answer.
 */
final class RequestHandler {
    private static final Logger LOG = LoggerFactory.getLogger(RequestHandler.class);

    private final ReplicaSpec spec;
    private final Raft raft;
    private final ReplicaHost host;
    private final ReplicaReader reader;
    private final ReplicaMaintenance maintenance;
    private final PendingProduces produces;
    private final TransactionalWrites transactions;
    private final CopiedWrites copies;
    private final PendingDeleteRecords deleteRecords;

    /** The reply to the request that is being dispatched. */
    private @Nullable Reply<?> dispatching;

    RequestHandler(
            ReplicaSpec spec,
            Raft raft,
            ReplicaHost host,
            ReplicaIo io,
            ReplicaInputQueue inputs,
            ReplicaSpace space,
            ReplicaReader reader,
            ReplicaMaintenance maintenance,
            ReplicaEventLogger eventLog) {
        this.spec = spec;
        this.raft = raft;
        this.host = host;
        this.reader = reader;
        this.maintenance = maintenance;
        this.produces = new PendingProduces(raft, host, space, maintenance, eventLog);
        this.transactions = new TransactionalWrites(raft, host, io, inputs, produces);
        this.copies = new CopiedWrites(spec, raft, host, produces);
        this.deleteRecords = new PendingDeleteRecords(raft, host, reader);
    }

    void handle(Request request, Log log, ReplicaConfig config) throws IOException {
        try {
            dispatch(request, log, config);
            dispatching = null;
        } finally {
            if (dispatching != null) {
                dispatching.refuse(ReplicaError.STORAGE_FAILED);
                dispatching = null;
            }
        }
    }

    /** Call it before anything that could throw. */
    private <T> Reply<T> replyTo(Request.Answered<T> request) {
        Reply<T> reply = new Reply<>(request);
        dispatching = reply;
        return reply;
    }

    private void dispatch(Request request, Log log, ReplicaConfig config) throws IOException {
        if (request instanceof Request.Produce produce) {
            produces.produce(produce, replyTo(produce), log, config);
        } else if (request instanceof Request.ProduceInTransaction produce) {
            transactions.produce(produce);
        } else if (request instanceof Request.ProduceEnrolled produce) {
            transactions.append(produce, replyTo(produce), log, config);
        } else if (request instanceof Request.WriteMarker write) {
            transactions.writeMarker(write, replyTo(write), log, config);
        } else if (request instanceof Request.AppendCopied append) {
            copies.append(append, replyTo(append), log, config);
        } else if (request instanceof Request.BeginCopy begin) {
            copies.begin(replyTo(begin), log, config);
        } else if (request instanceof Request.EndCopy end) {
            copies.end(end, replyTo(end), log, config);
        } else if (request instanceof Request.ReadStable read) {
            reader.readStable(read, replyTo(read), log);
        } else if (request instanceof Request.Read read) {
            reader.read(read, replyTo(read), log);
        } else if (request instanceof Request.FindByTime find) {
            reader.findByTime(find, replyTo(find), log);
        } else if (request instanceof Request.RaiseLogStart raise) {
            deleteRecords.raiseLogStart(raise, replyTo(raise), log);
        } else if (request instanceof Request.ListProducers list) {
            replyTo(list).complete(log.producers().describe(log.transactions().open()));
        } else if (request instanceof Request.Inspect inspect) {
            replyTo(inspect).complete(maintenance.describe(log));
        } else if (request instanceof Request.ForgetProducers forget) {
            replyTo(forget).complete(maintenance.forgetProducers(log, forget.silentMs()));
        } else if (request instanceof Request.ListSegments list) {
            replyTo(list).complete(Segments.of(log.readers()));
        } else if (request instanceof Request.ListScrubs list) {
            replyTo(list).complete(maintenance.beginScrub(log));
        } else if (request instanceof Request.VerifySegment verify) {
            Reply<Long> reply = replyTo(verify);
            maintenance.verifySegment(log, verify.offset());
            reply.complete(verify.offset());
        } else if (request instanceof Request.SkipHoles skip) {
            replyTo(skip).complete(maintenance.skipHoles(log));
        } else if (request instanceof Request.FindOpenAtHoles find) {
            reader.findOpenAtHoles(replyTo(find), log);
        } else if (request instanceof Request.Force force) {
            force(force.term(), replyTo(force), log);
        } else {
            request.refuse(ReplicaError.STORAGE_FAILED);
            throw new IllegalArgumentException("no handler for " + request);
        }
    }

    private void force(int term, Reply<Long> reply, Log log) {
        if (ForcedElectionEpochs.of(term) <= ForcedElectionEpochs.of(raft.term())) {
            reply.refuse(ReplicaError.LOG_HAS_MOVED);
            return;
        }
        LOG.warn(
                "{}: an operator makes this replica the only voter, with its log ending at offset {}",
                spec.name(),
                log.endOffset());
        raft.force(term);
        reply.complete(log.endOffset());
    }

    /** The effects of the last request have been carried out. */
    void releaseBuffers() {
        copies.releaseWritten();
    }

    void onCommit(Effect.Commit commit) {
        produces.onCommit(commit);
    }

    void onStateChanged() {
        produces.onStateChanged();
        transactions.onStateChanged();
        deleteRecords.onStateChanged();
    }

    void onEnrolmentAnswered(ReplicaEvent.EnrolmentAnswered answered) {
        transactions.onAnswer(answered);
    }

    void onBatchLocated(IoCompletion.BatchLocated located) {
        deleteRecords.onBatchLocated(located);
    }

    /** Refuses the waiting requests whose time is up. */
    void expire() {
        produces.purgatory().expire(host.monotonicMs());
        deleteRecords.purgatory().expire(host.monotonicMs());
    }

    void refuseWaiting(ReplicaError reason) {
        produces.purgatory().refuseAll(reason);
        transactions.refuseAll();
        deleteRecords.purgatory().refuseAll(reason);
    }

    /** The monotonic time at which {@link #expire} is next needed. */
    long deadlineMs() {
        return Math.min(
                produces.purgatory().deadlineMs(), deleteRecords.purgatory().deadlineMs());
    }
}
