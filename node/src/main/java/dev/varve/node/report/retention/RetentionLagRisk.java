package dev.varve.node.report.retention;

import dev.varve.node.util.HumanFormat;
import dev.varve.replication.replica.ReplicaDescription;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.retention.SaturatingTime;
import dev.varve.storage.retention.SegmentExpiry;
import dev.varve.storage.segment.SegmentMetadata;
import java.util.Optional;

/** Finds out whether retention is about to delete records that a consumer group has not read. */
public final class RetentionLagRisk {
    /** A group is at risk once it lags by more than this share of {@code retention.ms} or {@code retention.bytes}. */
    private static final double SAFE_SHARE = 0.75;

    private RetentionLagRisk() {}

    /** The offset below which a group is at risk, by one replica's retention decision. */
    public static long atRiskBelow(ReplicaDescription description, RetentionPolicy policy) {
        long below = description.logStart().offset();
        if (!policy.limitsTime() && !policy.limitsBytes()) {
            return below;
        }
        long unreadBytes = description.segments().stream()
                .mapToLong(SegmentMetadata::sizeInBytes)
                .sum();
        for (SegmentExpiry expiry : description.decide(policy).expiries()) {
            if (isSoon(expiry.dueMs() - description.nowMs(), policy)) {
                below = Math.max(below, expiry.segment().endOffset());
            } else if (policy.limitsBytes() && unreadBytes > SAFE_SHARE * policy.bytes()) {
                below = Math.max(below, expiry.segment().baseOffset() + 1);
            }
            unreadBytes -= expiry.segment().sizeInBytes();
        }
        return Math.min(below, description.commitOffset());
    }

    /** Describes the risk to a group at this offset. Empty if there is none. */
    public static Optional<String> at(long offset, PartitionReport report) {
        return report.representative()
                .filter(replica -> offset < atRiskBelow(replica.description(), replica.policy()))
                .map(replica -> toText(offset, replica));
    }

    private static String toText(long offset, ReplicaRetention replica) {
        ReplicaDescription description = replica.description();
        if (offset < description.logStart().offset()) {
            return "overtaken: " + HumanFormat.count(description.logStart().offset() - offset, "record")
                    + " went unread";
        }
        long waitMs = replica.verdict().dueMsOf(offset).orElse(SaturatingTime.NEVER) - description.nowMs();
        if (isSoon(waitMs, replica.policy())) {
            return "retention overtakes it in " + HumanFormat.duration(Math.max(0, waitMs));
        }
        long unreadBytes = description.segments().stream()
                .filter(segment -> segment.baseOffset() >= offset)
                .mapToLong(SegmentMetadata::sizeInBytes)
                .sum();
        return "%s unread, and retention.bytes is %s"
                .formatted(
                        HumanFormat.size(unreadBytes),
                        HumanFormat.size(replica.policy().bytes()));
    }

    private static boolean isSoon(long waitMs, RetentionPolicy policy) {
        return waitMs <= 0 || (policy.limitsTime() && waitMs < (1 - SAFE_SHARE) * policy.timeMs());
    }
}
