package dev.varve.node.report.retention;

import static dev.varve.node.util.HumanFormat.duration;
import static dev.varve.node.util.HumanFormat.when;

import dev.varve.node.util.Text;
import dev.varve.replication.replica.ReplicaDescription;
import dev.varve.storage.inspect.OffsetStatus;
import dev.varve.storage.retention.CompactionPolicy;
import dev.varve.storage.segment.SegmentMetadata;
import java.util.List;

/** Says where compaction stands on one replica, and what that means for one offset. */
record CompactionFormatter(ReplicaRetention replica, CompactionPolicy policy, long nowMs) {
    /** As if a majority allowed it. If the replicas differ, a warning says so. */
    CompactionPolicy.Plan plan() {
        ReplicaDescription facts = replica.facts();
        // A dry run may find the active segment overdue.
        boolean rolls = replica.policy().rollOf(replica.active()).atMs() <= facts.nowMs();
        List<SegmentMetadata> closed = facts.segments().stream()
                .filter(segment ->
                        (rolls || !segment.equals(replica.active())) && segment.endOffset() <= facts.commitOffset())
                .toList();
        return policy.plan(closed, facts.compactedOffset(), Long.MAX_VALUE, facts.tombstoneSafeOffset(), facts.nowMs());
    }

    Explanation.Compaction describe(long offset, ReportSource source) {
        ReplicaDescription facts = replica.facts();
        CompactionPolicy.Plan plan = plan();
        Long nextMs = replica.onClock(plan.deadlineMs(), nowMs);
        StringBuilder words = new StringBuilder("Compacted below offset %d. %.0f%% of the closed segments is new; "
                .formatted(facts.compactedOffset(), 100 * plan.dirtyRatio()));
        words.append(
                plan.due()
                        ? "a pass is due."
                        : "a pass starts at %.0f%%%s."
                                .formatted(
                                        100 * policy.minDirtyRatio(),
                                        nextMs == null ? "" : ", and the cleaner looks again " + when(nextMs, nowMs)));
        if (offset >= replica.active().baseOffset() && offset < replica.active().endOffset()) {
            Long rollsMs = source == ReportSource.KAFKA_DIRECTORY
                    ? null
                    : replica.onClock(replica.policy().rollOf(replica.active()).atMs(), nowMs);
            words.append(" Offset %d is in the active segment, which is not compacted before it rolls%s."
                    .formatted(offset, rollsMs == null ? "" : ", at the latest " + when(rollsMs, nowMs)));
        }
        if (source == ReportSource.CLUSTER && facts.tombstoneSafeOffset() < facts.compactedOffset()) {
            words.append(" Tombstones from offset %d on wait for a replica that has compacted no further."
                    .formatted(facts.tombstoneSafeOffset()));
        }
        return new Explanation.Compaction(
                facts.compactedOffset(),
                facts.tombstoneSafeOffset(),
                plan.dirtyRatio(),
                facts.cleanerError().isEmpty() ? null : Text.oneLine(facts.cleanerError()),
                words.toString());
    }

    /** Continues "Offset N ...". */
    String outlook(long offset) {
        OffsetStatus probe = replica.probe();
        if (probe == null || !probe.tombstone() || probe.offset() != offset) {
            return "stays until a later record has its key, and compaction has passed both";
        }
        Long dueMs = probe.deleteHorizonMs() < 0 ? null : replica.onClock(probe.deleteHorizonMs(), nowMs);
        return "is a tombstone. It may go "
                + (dueMs == null
                        ? duration(policy.tombstoneMs()) + " after compaction has passed it"
                        : when(dueMs, nowMs))
                + ", if every replica has compacted past it";
    }
}
