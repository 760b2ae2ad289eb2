package dev.varve.node.report.retention;

import dev.varve.node.util.HumanFormat;
import dev.varve.replication.replica.ReplicaDescription;
import dev.varve.storage.retention.RetentionDecision;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.retention.SaturatingTime;
import dev.varve.storage.retention.SegmentExpiry;
import dev.varve.storage.segment.SegmentMetadata;
import java.util.Optional;

/** Whether retention is about to delete records that a group has not read. */
public final class RetentionLagRisk {
    /** Of the time or the size that a partition keeps, the share that a group may be behind. */
    private static final double SAFE_SHARE = 0.75;

    private RetentionLagRisk() {}

    /** The offset below which a group is at risk, by one replica's verdict. */
    public static long atRiskBelow(ReplicaDescription facts, RetentionPolicy policy) {
        long below = facts.logStart().offset();
        if (!policy.limitsTime() && !policy.limitsBytes()) {
            return below;
        }
        long unreadBytes = facts.segments().stream()
                .mapToLong(SegmentMetadata::sizeInBytes)
                .sum();
        for (SegmentExpiry fate : RetentionDecision.of(
                        facts.segments(), facts.logStart().base(), facts.commitOffset(), policy, facts.nowMs())
                .fates()) {
            if (isSoon(fate.dueMs() - facts.nowMs(), policy)) {
                below = Math.max(below, fate.segment().endOffset());
            } else if (policy.limitsBytes() && unreadBytes > SAFE_SHARE * policy.bytes()) {
                below = Math.max(below, fate.segment().baseOffset() + 1);
            }
            unreadBytes -= fate.segment().sizeInBytes();
        }
        return Math.min(below, facts.commitOffset());
    }

    /** Empty if a group at this offset is in no danger. */
    public static Optional<String> at(long offset, PartitionReport study) {
        return study.representative()
                .filter(replica -> offset < atRiskBelow(replica.facts(), replica.policy()))
                .map(replica -> inWords(offset, replica));
    }

    private static String inWords(long offset, ReplicaRetention replica) {
        ReplicaDescription facts = replica.facts();
        if (offset < facts.logStart().offset()) {
            return "overtaken: " + HumanFormat.count(facts.logStart().offset() - offset, "record") + " went unread";
        }
        long waitMs =
                replica.verdict().fateOf(offset).map(SegmentExpiry::dueMs).orElse(SaturatingTime.NEVER) - facts.nowMs();
        if (isSoon(waitMs, replica.policy())) {
            return "retention overtakes it in " + HumanFormat.duration(Math.max(0, waitMs));
        }
        long unreadBytes = facts.segments().stream()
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
