package dev.varve.replication.replica;

import dev.varve.replication.raft.DiskSpaceLevel;
import dev.varve.replication.raft.ForcedElectionEpochs;
import dev.varve.replication.raft.Raft;
import dev.varve.storage.batch.BatchValidator;
import dev.varve.storage.inspect.Segments;
import dev.varve.storage.log.Log;
import java.io.IOException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Passes each {@link Request} to the part of the replica that serves it. */
record RequestHandler(
        ReplicaSpec spec,
        Raft raft,
        ReplicaHost host,
        ReplicaSpace space,
        PendingProduces produces,
        ReplicaReader reader,
        PendingDeleteRecords deleteRecords,
        ReplicaMaintenance maintenance) {
    private static final Logger LOG = LoggerFactory.getLogger(RequestHandler.class);

    /** Each handler answers or queues its request last of all, so one that throws has done neither. */
    void serve(Request request, Log log, BatchValidator rules) throws IOException {
        try {
            dispatch(request, log, rules);
        } catch (IOException | RuntimeException | AssertionError e) {
            request.refuse(ReplicaError.STORAGE_FAILED);
            throw e;
        }
    }

    private void dispatch(Request request, Log log, BatchValidator rules) throws IOException {
        if (request instanceof Request.Produce produce) {
            space.take(produce.batch());
            if (raft.acceptsWrites() && raft.spaceLevel() != DiskSpaceLevel.OK) {
                produce.refuse(ReplicaError.DISK_FULL);
            } else if (raft.acceptsWrites() && maintenance.repairer().lacksProducers(log)) {
                produce.refuse(ReplicaError.REPAIRING);
            } else {
                produces.produce(produce, log, rules);
            }
        } else if (request instanceof Request.Read read) {
            reader.read(read, log);
        } else if (request instanceof Request.FindByTime find) {
            reader.findByTime(find, log);
        } else if (request instanceof Request.RaiseLogStart raise) {
            deleteRecords.raise(raise, log);
        } else if (request instanceof Request.ListProducers list) {
            list.replyTo().accept(new ReplicaResult.Done<>(log.producers().describe()));
        } else if (request instanceof Request.Inspect inspect) {
            inspect.replyTo().accept(new ReplicaResult.Done<>(maintenance.inspect(log)));
        } else if (request instanceof Request.ForgetProducers forget) {
            log.producers().forgetSilentSince(host.wallClockMs() - forget.silentMs());
            forget.replyTo().accept(new ReplicaResult.Done<>(log.producers().size()));
        } else if (request instanceof Request.ListSegments list) {
            list.replyTo().accept(new ReplicaResult.Done<>(Segments.of(log.readers())));
        } else if (request instanceof Request.ListScrubs list) {
            maintenance.repairer().lookAgain(log);
            list.replyTo().accept(new ReplicaResult.Done<>(log.corruption().scrubs()));
        } else if (request instanceof Request.VerifySegment suspect) {
            maintenance.repairer().verifySegment(log, suspect.offset());
            suspect.replyTo().accept(new ReplicaResult.Done<>(suspect.offset()));
        } else if (request instanceof Request.SkipHoles skip) {
            maintenance.repairer().skipHoles(log);
            skip.replyTo()
                    .accept(new ReplicaResult.Done<>(
                            log.corruption().holesAbove(raft.logStart().offset())));
        } else if (request instanceof Request.Force force) {
            force(force, log);
        }
    }

    private void force(Request.Force request, Log log) {
        if (ForcedElectionEpochs.of(request.term()) <= ForcedElectionEpochs.of(raft.term())) {
            request.refuse(ReplicaError.LOG_HAS_MOVED);
            return;
        }
        LOG.warn(
                "{}: an operator makes this replica the only voter, with its log ending at offset {}",
                spec.name(),
                log.endOffset());
        raft.force(request.term());
        request.replyTo().accept(new ReplicaResult.Done<>(log.endOffset()));
    }
}
