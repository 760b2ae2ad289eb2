package dev.varve.replication.replica.driver;

import dev.varve.replication.raft.DiskSpaceLevel;
import dev.varve.replication.raft.Raft;
import dev.varve.replication.replica.ReplicaHost;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.StableOffset;
import dev.varve.replication.replica.history.ReplicaEventLogger;
import dev.varve.replication.replica.io.LogFlusher;
import dev.varve.replication.replica.maintenance.ReplicaRepairer;
import dev.varve.storage.log.Log;
import dev.varve.storage.transaction.OpenTransaction;
import java.util.List;
import java.util.Optional;

/** Shows a replica's {@link ReplicaStatus} to other threads, and has the files that follow from it rewritten. */
final class StatusPublisher {
    private final Raft raft;
    private final ReplicaHost host;
    private final LogFlusher flusher;
    private final ReplicaRepairer repairer;
    private final ReplicaEventLogger eventLog;
    private ReplicaStatus published = ReplicaStatus.OFFLINE;
    private boolean offline;

    StatusPublisher(
            Raft raft, ReplicaHost host, LogFlusher flusher, ReplicaRepairer repairer, ReplicaEventLogger eventLog) {
        this.repairer = repairer;
        this.raft = raft;
        this.host = host;
        this.flusher = flusher;
        this.eventLog = eventLog;
    }

    /** While it is set, the replica shows as {@link ReplicaStatus#OFFLINE}, and so announces no leadership. */
    void setOffline(boolean isOffline) {
        offline = isOffline;
        if (offline) {
            published = ReplicaStatus.OFFLINE;
            host.publish(published);
        }
    }

    /** Call it only when none of the core's barriers is outstanding, or it could show what is not stored yet. */
    void publish(Log log) {
        boolean leading = raft.isLeader();
        ReplicaStatus next = new ReplicaStatus(
                raft.term(),
                leading,
                raft.isServing(),
                raft.hasCurrentCommit(),
                raft.logStart().offset(),
                raft.commitOffset(),
                stableOffset(log),
                log.endOffset(),
                raft.epochHistory(),
                leading ? raft.inSyncNodes() : List.of(),
                raft.state().flags().inDoubt(),
                log.corruption().holesAbove(raft.logStart().offset()));
        if (offline || next.equals(published)) {
            return;
        }
        if (!next.epochHistory().equals(published.epochHistory()) || next.logStart() != published.logStart()) {
            flusher.writeEpochsSoon(raft.state());
        }
        // A sole voter needs no such file: it commits all that it holds, and the offline tools know that.
        if (next.current()
                && next.epochHistory().last().voters().size() > 1
                && raft.spaceLevel() == DiskSpaceLevel.OK) {
            flusher.writeCommitPointSoon(next.commitOffset());
        }
        eventLog.onStatus(published, next);
        published = next;
        host.publish(next);
    }

    private StableOffset stableOffset(Log log) {
        if (repairer.lacksProducers(log)) {
            return StableOffset.UNKNOWN;
        }
        Optional<OpenTransaction> holder = log.transactions().firstUnstable(raft.commitOffset());
        if (holder.isEmpty()) {
            return StableOffset.at(raft.commitOffset());
        }
        return new StableOffset(
                log.transactions().stableOffset(raft.logStart().offset(), raft.commitOffset()),
                holder,
                holder.equals(published.stable().holder()) ? published.stable().heldSinceMs() : host.wallClockMs());
    }
}
