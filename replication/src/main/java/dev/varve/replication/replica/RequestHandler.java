package dev.varve.replication.replica;

import dev.varve.replication.core.Eras;
import dev.varve.replication.core.Raft;
import dev.varve.replication.core.Room;
import dev.varve.storage.Log;
import dev.varve.storage.batch.BatchRules;
import dev.varve.storage.inspect.Segments;
import java.io.IOException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Passes each {@link Request} to the part of the replica that serves it. */
record RequestHandler(
        ReplicaSpec spec,
        Raft raft,
        ReplicaHost host,
        ReplicaSpace space,
        Writes writes,
        Reads reads,
        Trims trims,
        Housekeeping housekeeping) {
    private static final Logger LOG = LoggerFactory.getLogger(RequestHandler.class);

    /** Each handler answers or queues its request last of all, so one that throws has done neither. */
    void serve(Request request, Log log, BatchRules rules) throws IOException {
        try {
            dispatch(request, log, rules);
        } catch (IOException | RuntimeException | AssertionError e) {
            request.refuse(Refusal.STORAGE_FAILED);
            throw e;
        }
    }

    private void dispatch(Request request, Log log, BatchRules rules) throws IOException {
        if (request instanceof Request.Produce produce) {
            space.take(produce.batch());
            if (raft.acceptsWrites() && raft.room() != Room.PLENTY) {
                produce.refuse(Refusal.DISK_FULL);
            } else if (raft.acceptsWrites() && housekeeping.mender().lacksProducers(log)) {
                produce.refuse(Refusal.REPAIRING);
            } else {
                writes.produce(produce, log, rules);
            }
        } else if (request instanceof Request.Read read) {
            reads.read(read, log);
        } else if (request instanceof Request.FindByTime find) {
            reads.findByTime(find, log);
        } else if (request instanceof Request.RaiseLogStart raise) {
            trims.raise(raise, log);
        } else if (request instanceof Request.ListProducers list) {
            list.replyTo().accept(new Outcome.Done<>(log.producers().describe()));
        } else if (request instanceof Request.Inspect inspect) {
            inspect.replyTo().accept(new Outcome.Done<>(housekeeping.inspect(log)));
        } else if (request instanceof Request.ForgetProducers forget) {
            log.producers().forgetSilentSince(host.wallClockMs() - forget.silentMs());
            forget.replyTo().accept(new Outcome.Done<>(log.producers().size()));
        } else if (request instanceof Request.ListSegments list) {
            list.replyTo().accept(new Outcome.Done<>(Segments.of(log.readers())));
        } else if (request instanceof Request.ListScrubs list) {
            housekeeping.mender().lookAgain(log);
            list.replyTo().accept(new Outcome.Done<>(log.repairs().scrubs()));
        } else if (request instanceof Request.Suspect suspect) {
            housekeeping.mender().suspect(log, suspect.offset());
            suspect.replyTo().accept(new Outcome.Done<>(suspect.offset()));
        } else if (request instanceof Request.SkipHoles skip) {
            housekeeping.mender().skipHoles(log);
            skip.replyTo()
                    .accept(new Outcome.Done<>(
                            log.repairs().holesAbove(raft.logStart().offset())));
        } else if (request instanceof Request.Force force) {
            force(force, log);
        }
    }

    private void force(Request.Force request, Log log) {
        if (Eras.of(request.term()) <= Eras.of(raft.term())) {
            request.refuse(Refusal.LOG_HAS_MOVED);
            return;
        }
        LOG.warn(
                "{}: an operator makes this replica the only voter, with its log ending at offset {}",
                spec.name(),
                log.endOffset());
        raft.force(request.term());
        request.replyTo().accept(new Outcome.Done<>(log.endOffset()));
    }
}
