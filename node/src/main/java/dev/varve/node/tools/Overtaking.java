package dev.varve.node.tools;

import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.segment.SegmentFacts;
import java.util.Optional;

/** Whether retention is about to delete records that a group has not read. */
public final class Overtaking {
    /** Of the time or the size that a partition keeps, the share that a group may be behind. */
    private static final double SAFE_SHARE = 0.75;

    private Overtaking() {}

    /** Empty if a group at this offset is in no danger. */
    public static Optional<String> at(long offset, PartitionStudy study) {
        Judged replica = study.spokesman().orElse(null);
        if (replica == null || offset >= replica.facts().commitOffset()) {
            return Optional.empty();
        }
        long logStart = replica.facts().logStart().offset();
        if (offset < logStart) {
            return Optional.of("overtaken: " + Words.count(logStart - offset, "record") + " went unread");
        }
        RetentionPolicy policy = replica.policy();
        long waitMs = study.forecast.unreadableInMs(offset);
        if (waitMs == 0 || (policy.limitsTime() && waitMs < (1 - SAFE_SHARE) * policy.timeMs())) {
            return Optional.of("retention overtakes it in " + Words.duration(waitMs));
        }
        long unreadBytes = replica.facts().segments().stream()
                .filter(segment -> segment.baseOffset() >= offset)
                .mapToLong(SegmentFacts::sizeInBytes)
                .sum();
        return policy.limitsBytes() && unreadBytes > SAFE_SHARE * policy.bytes()
                ? Optional.of("%s unread, and retention.bytes is %s"
                        .formatted(Words.size(unreadBytes), Words.size(policy.bytes())))
                : Optional.empty();
    }
}
