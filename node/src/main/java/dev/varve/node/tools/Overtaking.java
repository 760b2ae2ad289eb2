package dev.varve.node.tools;

import dev.varve.replication.replica.Inspection;
import dev.varve.storage.retention.Fate;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.retention.Times;
import dev.varve.storage.retention.Verdict;
import dev.varve.storage.segment.SegmentFacts;
import java.util.Optional;

/** Whether retention is about to delete records that a group has not read. */
public final class Overtaking {
    /** Of the time or the size that a partition keeps, the share that a group may be behind. */
    private static final double SAFE_SHARE = 0.75;

    private Overtaking() {}

    /** The offset below which a group is at risk, by one replica's verdict. */
    public static long atRiskBelow(Inspection facts, RetentionPolicy policy) {
        long below = facts.logStart().offset();
        if (!policy.limitsTime() && !policy.limitsBytes()) {
            return below;
        }
        long unreadBytes =
                facts.segments().stream().mapToLong(SegmentFacts::sizeInBytes).sum();
        for (Fate fate : Verdict.of(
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
    public static Optional<String> at(long offset, PartitionStudy study) {
        return study.spokesman()
                .filter(replica -> offset < atRiskBelow(replica.facts(), replica.policy()))
                .map(replica -> inWords(offset, replica));
    }

    private static String inWords(long offset, Judged replica) {
        Inspection facts = replica.facts();
        if (offset < facts.logStart().offset()) {
            return "overtaken: " + Words.count(facts.logStart().offset() - offset, "record") + " went unread";
        }
        long waitMs = replica.verdict().fateOf(offset).map(Fate::dueMs).orElse(Times.NEVER) - facts.nowMs();
        if (isSoon(waitMs, replica.policy())) {
            return "retention overtakes it in " + Words.duration(Math.max(0, waitMs));
        }
        long unreadBytes = facts.segments().stream()
                .filter(segment -> segment.baseOffset() >= offset)
                .mapToLong(SegmentFacts::sizeInBytes)
                .sum();
        return "%s unread, and retention.bytes is %s"
                .formatted(Words.size(unreadBytes), Words.size(replica.policy().bytes()));
    }

    private static boolean isSoon(long waitMs, RetentionPolicy policy) {
        return waitMs <= 0 || (policy.limitsTime() && waitMs < (1 - SAFE_SHARE) * policy.timeMs());
    }
}
