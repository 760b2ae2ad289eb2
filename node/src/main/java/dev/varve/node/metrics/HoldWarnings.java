package dev.varve.node.metrics;

import dev.varve.node.report.status.RetentionNotices;
import dev.varve.proto.operations.HoldWarning;
import dev.varve.replication.replica.GroupOffsetCache;
import dev.varve.replication.replica.ReplicaDescription;
import dev.varve.storage.retention.DeletionReason;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.segment.SegmentMetadata;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BinaryOperator;

/** Finds the groups of {@code retention.groups} that hold records without end, or are about to lose some. */
final class HoldWarnings {
    /** A group is behind once it holds a record for this long past {@code retention.ms}. */
    static final long STALLED_MS = 600_000;

    /** It is at risk once it has not read this share of what another limit leaves. */
    private static final double SAFE_SHARE = 0.75;

    private static final int MAX_LISTED = 200;

    private final GroupOffsetCache answers;
    private final Map<List<String>, HoldWarning> worst = new HashMap<>();

    HoldWarnings(GroupOffsetCache answers) {
        this.answers = answers;
    }

    /** {@code historyMs} is the age from which its directory's budget deletes. */
    void add(ReplicaStats replica, long historyMs) {
        String topic = replica.replica().spec().topic();
        for (String group : replica.policy().hold().groups()) {
            kindOf(replica, group, historyMs)
                    .ifPresent(kind -> worst.merge(
                            List.of(topic, group),
                            HoldWarning.newBuilder()
                                    .setTopic(topic)
                                    .setGroup(group)
                                    .setKind(kind)
                                    .setOverdueMs(replica.overdueMs(
                                            replica.policy().hold().offsetOf(group)))
                                    .build(),
                            BinaryOperator.minBy(RetentionNotices.WORST_FIRST)));
        }
    }

    List<HoldWarning> all() {
        return worst.values().stream()
                .sorted(RetentionNotices.WORST_FIRST)
                .limit(MAX_LISTED)
                .toList();
    }

    private Optional<HoldWarning.Kind> kindOf(ReplicaStats replica, String group, long historyMs) {
        if (answers.answerFor(group).filter(answer -> !answer.groupExists()).isPresent()) {
            return Optional.of(HoldWarning.Kind.NO_SUCH_GROUP);
        }
        ReplicaDescription log = replica.description();
        RetentionPolicy policy = replica.policy();
        Long offset = policy.hold().offsets().get(group);
        boolean stalled = replica.overdueMs(policy.hold().offsetOf(group)) >= STALLED_MS;
        if (offset == null) {
            return stalled ? Optional.of(HoldWarning.Kind.NO_ANSWER) : Optional.empty();
        }
        // A follower may have the log start before the offset that allowed it.
        DeletionReason cause = log.logStart().cause();
        boolean wentUnread = offset >= 0
                ? cause != DeletionReason.CONSUMED
                : cause == DeletionReason.SIZE || cause == DeletionReason.DISK_BUDGET;
        if (offset < log.logStart().offset() && wentUnread) {
            return Optional.of(HoldWarning.Kind.OVERTAKEN);
        }
        List<SegmentMetadata> unread = log.segments().stream()
                .filter(segment -> segment.sizeInBytes() > 0 && segment.endOffset() > offset)
                .toList();
        if (unread.isEmpty() || log.commitOffset() - offset <= LagMeasurer.MAX_MARKERS_SKIPPED) {
            return Optional.empty();
        }
        if (policy.limitsBytes()
                && unread.stream().mapToLong(SegmentMetadata::sizeInBytes).sum() > SAFE_SHARE * policy.bytes()) {
            return Optional.of(HoldWarning.Kind.NEAR_SIZE_LIMIT);
        }
        if (policy.consent().isGiven()
                && log.nowMs() - unread.get(0).firstArrivalMs()
                        > SAFE_SHARE * Math.max(historyMs, policy.consent().minMs())) {
            return Optional.of(HoldWarning.Kind.NEAR_DISK_BUDGET);
        }
        return stalled
                ? Optional.of(offset < 0 ? HoldWarning.Kind.NO_OFFSET : HoldWarning.Kind.BEHIND)
                : Optional.empty();
    }
}
