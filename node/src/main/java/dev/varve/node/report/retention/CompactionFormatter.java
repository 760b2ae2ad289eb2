package dev.varve.node.report.retention;

import static dev.varve.node.util.HumanFormat.duration;
import static dev.varve.node.util.HumanFormat.when;

import dev.varve.node.util.Text;
import dev.varve.replication.replica.ReplicaDescription;
import dev.varve.storage.inspect.OffsetStatus;
import dev.varve.storage.retention.CompactionPolicy;
import dev.varve.storage.segment.SegmentMetadata;
import java.util.List;

/** Describes the progress of compaction on one replica, and what it means for one offset. */
record CompactionFormatter(ReplicaRetention replica, CompactionPolicy policy, long nowMs) {
    /**
     * The cleaner's next pass, assuming that a majority allows it. {@link RetentionWarnings} reports replicas whose
     * settings differ.
     */
    CompactionPolicy.Plan plan() {
        ReplicaDescription description = replica.description();
        // Under a dry run's settings, the active segment may be overdue to roll.
        boolean rolls = replica.policy().rollOf(replica.active()).atMs() <= description.nowMs();
        List<SegmentMetadata> closed = description.segments().stream()
                .filter(segment -> (rolls || !segment.equals(replica.active()))
                        && segment.endOffset() <= description.commitOffset())
                .toList();
        return policy.plan(
                closed,
                description.compactedOffset(),
                Long.MAX_VALUE,
                description.tombstoneSafeOffset(),
                description.nowMs());
    }

    Explanation.Compaction describe(long offset, ReportSource source) {
        ReplicaDescription description = replica.description();
        CompactionPolicy.Plan plan = plan();
        Long nextMs = replica.onClock(plan.deadlineMs(), nowMs);
        StringBuilder words = new StringBuilder("Compacted below offset %d. %.0f%% of the closed segments is new; "
                .formatted(description.compactedOffset(), 100 * plan.dirtyRatio()));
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
        if (source == ReportSource.CLUSTER && description.tombstoneSafeOffset() < description.compactedOffset()) {
            words.append(" Tombstones from offset %d on wait for a replica that has compacted no further."
                    .formatted(description.tombstoneSafeOffset()));
        }
        return new Explanation.Compaction(
                description.compactedOffset(),
                description.tombstoneSafeOffset(),
                plan.dirtyRatio(),
                description.cleanerError().isEmpty() ? null : Text.oneLine(description.cleanerError()),
                words.toString());
    }

    /** The rest of a sentence that begins "Offset N". */
    String outlook(long offset) {
        OffsetStatus offsetStatus = replica.offsetStatus();
        if (offsetStatus == null || !offsetStatus.tombstone() || offsetStatus.offset() != offset) {
            return "stays until a later record has its key, and compaction has passed both";
        }
        Long dueMs = offsetStatus.deleteHorizonMs() < 0 ? null : replica.onClock(offsetStatus.deleteHorizonMs(), nowMs);
        return "is a tombstone. It may go "
                + (dueMs == null
                        ? duration(policy.tombstoneMs()) + " after compaction has passed it"
                        : when(dueMs, nowMs))
                + ", if every replica has compacted past it";
    }
}
