package dev.varve.node.disk;

import dev.varve.replication.raft.ForcedElectionEpochs;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/** Whether a {@link LostDirectory} can be deleted now, and why. Retention still applies to one that is kept. */
public enum LostDirectoryFate {
    TOPIC_DELETED(true, "its topic has been deleted"),
    REBUILT(true, "its partition is whole without it"),
    ROOM_NEEDED(true, "the rebuild needs its room, and a majority of the replicas is whole"),
    AWAITS_REBUILD(false, "it is what is left of a lost replica, and goes once that is rebuilt"),
    FORCED(false, "a forced election went on without these records, which may exist nowhere else"),
    CUT_TAIL(false, "recovery cut this off the only copy, as a torn write, but damage looks the same"),
    /** A topic's absence does not prove that it was deleted: a forced election or a new bootstrap may have lost it. */
    UNKNOWN_TOPIC(false, "the metadata does not know its topic, so these records may exist nowhere else");

    /**
     * How far a partition that has a leader has come without the lost replica.
     *
     * @param done this node's new replica votes, is in sync and has no hole
     * @param majorityIsWhole asks the other nodes
     */
    public record Rebuild(
            int leaderEpoch, boolean assignedHere, boolean done, boolean needsRoom, BooleanSupplier majorityIsWhole) {}

    public final boolean deletes;
    public final String reason;

    LostDirectoryFate(boolean deletes, String reason) {
        this.deletes = deletes;
        this.reason = reason;
    }

    /** For a partition that the metadata has. {@code era} counts the forced elections before the records were lost; see {@link ForcedElectionEpochs}. */
    public static LostDirectoryFate of(boolean isCutTail, int era, Optional<Rebuild> withLeader) {
        if (isCutTail) {
            return CUT_TAIL;
        }
        if (withLeader.isEmpty()) {
            return AWAITS_REBUILD;
        }
        Rebuild rebuild = withLeader.get();
        if (ForcedElectionEpochs.of(rebuild.leaderEpoch()) > era) {
            return FORCED;
        }
        if (rebuild.assignedHere() ? rebuild.done() : rebuild.majorityIsWhole().getAsBoolean()) {
            return REBUILT;
        }
        return rebuild.needsRoom() && rebuild.majorityIsWhole().getAsBoolean() ? ROOM_NEEDED : AWAITS_REBUILD;
    }
}
