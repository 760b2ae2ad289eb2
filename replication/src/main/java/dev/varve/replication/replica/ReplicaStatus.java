package dev.varve.replication.replica;

import dev.varve.replication.raft.EpochHistory;
import dev.varve.replication.raft.LeaderChangeEntry;
import dev.varve.storage.segment.Hole;
import java.util.List;

/**
 * A replica's state for other threads to read.
 *
 * @param leading whether it leads its epoch
 * @param serving whether it leads and its leader-change entry has committed; only then may clients read from it
 * @param current whether its commit offset has been confirmed by this epoch's leader
 * @param inSyncNodes empty unless it leads
 * @param holes those above the log start
 */
public record ReplicaStatus(
        int epoch,
        boolean leading,
        boolean serving,
        boolean current,
        long logStart,
        long commitOffset,
        StableOffset stable,
        long endOffset,
        EpochHistory epochHistory,
        List<Integer> inSyncNodes,
        boolean inDoubt,
        List<Hole> holes) {
    /** The status of a replica that is not open. */
    public static final ReplicaStatus OFFLINE = new ReplicaStatus(
            -1,
            false,
            false,
            false,
            0,
            0,
            StableOffset.at(0),
            0,
            new EpochHistory(List.of(new LeaderChangeEntry(-1, 0, List.of()))),
            List.of(),
            false,
            List.of());

    /** Where a consumer's view of the log ends: at the last stable offset under {@code read_committed}. */
    public long readableEnd(boolean readCommitted) {
        return readCommitted ? stable.offset() : commitOffset;
    }

    /** Whether both statuses lead to the same leader announcement, so that peers need not be told. */
    public boolean announcesSameAs(ReplicaStatus other) {
        return leading == other.leading
                && (!leading
                        || (epoch == other.epoch && serving == other.serving && inSyncNodes.equals(other.inSyncNodes)));
    }
}
