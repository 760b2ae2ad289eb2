package dev.varve.node.metrics;

import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.replica.ReplicaDescription;
import dev.varve.storage.retention.DiskUse;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.segment.SegmentMetadata;
import java.util.OptionalLong;

/** The size, age and growth of one replica. */
record ReplicaStats(ReplicaHandle replica, ReplicaDescription description, RetentionPolicy policy, long bytes) {
    /** The least time over which a rate is measured. Without it, a new log would seem to grow enormously fast. */
    private static final long MIN_RATE_SPAN_MS = 60_000;

    static ReplicaStats of(ReplicaHandle replica, ReplicaDescription description) {
        return new ReplicaStats(
                replica,
                description,
                replica.config().log().retention(),
                description.segments().stream()
                        .mapToLong(SegmentMetadata::sizeInBytes)
                        .sum());
    }

    /** The time since the oldest record on disk arrived. */
    OptionalLong oldestAgeMs() {
        return description.segments().stream()
                .filter(segment -> segment.sizeInBytes() > 0)
                .mapToLong(segment -> Math.max(0, description.nowMs() - segment.firstArrivalMs()))
                .findFirst();
    }

    /**
     * Whether the replica holds more than its limits and their slack allow. Kafka's rules have no slack, so any
     * overshoot counts.
     */
    boolean isPastLimit() {
        double slack = policy.hasGuarantee() ? policy.slackRatio() : 0;
        return (policy.limitsTime() && oldestAgeMs().orElse(0) > policy.timeBoundMs())
                || (policy.limitsBytes()
                        && bytes > policy.bytes() * (1 + slack)
                        && description.segments().stream()
                                        .filter(segment -> segment.sizeInBytes() > 0)
                                        .count()
                                > 1);
    }

    /** Assumes that the replica goes on growing at its average rate so far, until retention stops it. */
    DiskGrowthEstimate growth() {
        double perSecond =
                1000.0 * bytes / Math.max(MIN_RATE_SPAN_MS, oldestAgeMs().orElse(0));
        double ceiling = DiskUse.of(perSecond, policy, replica.config().log().segmentBytes())
                .map(DiskUse::worstBytes)
                .orElse(Double.POSITIVE_INFINITY);
        return new DiskGrowthEstimate(perSecond, Math.max(0, ceiling - bytes));
    }
}
