package dev.varve.node.metrics;

import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.replica.ReplicaDescription;
import dev.varve.storage.retention.DiskUse;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.segment.SegmentMetadata;
import java.util.OptionalLong;
import java.util.stream.Stream;

/** The size, age and growth of one replica. */
record ReplicaStats(ReplicaHandle replica, ReplicaDescription description, RetentionPolicy policy, long bytes) {
    /** The least time over which a rate is measured. Without it, a new log would seem to grow enormously fast. */
    private static final long MIN_RATE_SPAN_MS = 60_000;

    static ReplicaStats of(ReplicaHandle replica, ReplicaDescription description) {
        return new ReplicaStats(
                replica,
                description,
                description.withOffsets(replica.config().log().retention()),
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
        return (policy.limitsTime() && heldBytes() == 0 && oldestAgeMs().orElse(0) > policy.timeBoundMs())
                || (policy.limitsBytes()
                        && bytes > policy.bytes() * (1 + slack)
                        && description.segments().stream()
                                        .filter(segment -> segment.sizeInBytes() > 0)
                                        .count()
                                > 1);
    }

    /** The expired segments that a group at this offset has not read all of. */
    private Stream<SegmentMetadata> heldFrom(long offset) {
        return description.segments().stream()
                .filter(segment -> segment.sizeInBytes() > 0
                        && segment.endOffset() > offset
                        && policy.expiryOf(segment) <= description.nowMs());
    }

    /** What is past {@code retention.ms}, and stays for {@code retention.groups}. */
    long heldBytes() {
        return policy.hold().isSet()
                ? heldFrom(policy.hold().offset())
                        .mapToLong(SegmentMetadata::sizeInBytes)
                        .sum()
                : 0;
    }

    /** How long the oldest record that a group at this offset holds has been past {@code retention.ms}. */
    long overdueMs(long offset) {
        return description.commitOffset()
                                - Math.max(offset, description.logStart().offset())
                        <= LagMeasurer.MAX_MARKERS_SKIPPED
                ? 0
                : heldFrom(offset)
                        .mapToLong(segment -> description.nowMs()
                                - policy.expiryOf(segment)
                                + segment.lastArrivalMs()
                                - segment.firstArrivalMs())
                        .findFirst()
                        .orElse(0);
    }

    /** The same for the slowest group. */
    long overdueMs() {
        return policy.hold().isSet() ? overdueMs(policy.hold().offset()) : 0;
    }

    /** Its average rate so far, over at least this span. */
    double bytesPerSecond(long minSpanMs) {
        return 1000.0 * bytes / Math.max(minSpanMs, oldestAgeMs().orElse(0));
    }

    /** Assumes that the replica goes on growing at its average rate so far, until retention stops it. */
    DiskGrowthEstimate growth() {
        return growthBeyond(0);
    }

    /** The growth of what a disk budget cannot delete: all but these bytes, up to the topic's minimum. */
    DiskGrowthEstimate growthBeyond(long releasableBytes) {
        double perSecond = bytesPerSecond(MIN_RATE_SPAN_MS);
        // The time limit does not stop a log whose groups have stalled.
        RetentionPolicy limits = overdueMs() >= HoldWarnings.STALLED_MS
                ? RetentionPolicy.of(RetentionPolicy.NO_LIMIT, policy.bytes(), policy.slackRatio())
                : policy;
        double ceiling = DiskUse.of(perSecond, limits, replica.config().log().segmentBytes())
                .map(DiskUse::worstBytes)
                .orElse(Double.POSITIVE_INFINITY);
        if (policy.consent().isGiven()) {
            ceiling = Math.min(ceiling, perSecond / 1000 * policy.consent().minMs());
        }
        return new DiskGrowthEstimate(perSecond, Math.max(0, ceiling - Math.max(0, bytes - releasableBytes)));
    }
}
