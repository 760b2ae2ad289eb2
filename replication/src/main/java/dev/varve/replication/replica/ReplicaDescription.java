package dev.varve.replication.replica;

import dev.varve.replication.raft.LogStart;
import dev.varve.storage.retention.Deletion;
import dev.varve.storage.retention.DiskBudgetPlanner;
import dev.varve.storage.retention.RetentionDecision;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.segment.SegmentMetadata;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;

/**
 * A snapshot of a replica's retention and compaction state, for the tools that explain it.
 *
 * @param nowMs that moment, on the replica's clock
 * @param settings see {@link ReplicaConfig#retentionSettings}
 * @param pendingDeletionBytes in {@code .deleted} files
 * @param tombstoneSafeOffset the offset below which every replica is known to have compacted
 * @param lastPassMs when the cleaner last finished a pass, or -1 if not since the start
 * @param cleanerError empty unless the last pass or split failed, or none can start
 * @param followerLag the most records that a follower lacks, if this replica leads and is on this node
 * @param groupOffsets see {@link GroupHold}
 * @param oldEnoughBelow the offset below which records are older than {@code retention.min.ms}, if it is on this node
 * @param shortOfSpace whether its directory is so near its budget that consenting records go
 * @param splitting whether its oldest segment is being copied, if it is on this node
 */
public record ReplicaDescription(
        long nowMs,
        boolean leading,
        LogStart logStart,
        long commitOffset,
        Map<String, String> settings,
        List<SegmentMetadata> segments,
        long pendingDeletionBytes,
        List<Deletion> deletions,
        long compactedOffset,
        long tombstoneSafeOffset,
        long lastPassMs,
        String cleanerError,
        long followerLag,
        Map<String, Long> groupOffsets,
        long oldEnoughBelow,
        boolean shortOfSpace,
        boolean splitting) {

    /** The policy with the groups' offsets that this replica knows. */
    public RetentionPolicy withOffsets(RetentionPolicy policy) {
        return policy.with(policy.hold().at(groupOffsets), policy.consent());
    }

    /** What the replica decides under these settings. */
    public RetentionDecision decide(RetentionPolicy policy) {
        return RetentionDecision.of(segments, logStart.base(), commitOffset, withOffsets(policy), nowMs);
    }

    public DiskBudgetPlanner.Replica forBudget(long wantedBelow, boolean slow) {
        return new DiskBudgetPlanner.Replica(
                segments,
                nowMs,
                logStart.base(),
                oldEnoughBelow,
                pendingDeletionBytes,
                cleanerError.isEmpty(),
                wantedBelow,
                slow);
    }

    /**
     * Timestamps of records that were past the time limit when they came, in the present segments and in the last
     * deletion.
     */
    public LongStream staleTimestamps(RetentionPolicy policy) {
        return !policy.limitsTime() || policy.byArrival()
                ? LongStream.empty()
                : LongStream.concat(
                                segments.stream()
                                        .filter(policy::arrivedExpired)
                                        .mapToLong(SegmentMetadata::minTimestamp),
                                deletions.stream()
                                        .filter(deletion -> deletion.toOffset() == logStart.offset())
                                        .mapToLong(Deletion::staleTimestamp))
                        .filter(timestamp -> timestamp >= 0);
    }
}
