package dev.varve.node.report.retention;

import dev.varve.node.config.TopicSettings;
import dev.varve.replication.raft.LeaderChangeEntry;
import dev.varve.replication.replica.ReplicaDescription;
import dev.varve.storage.inspect.OffsetStatus;
import dev.varve.storage.retention.RetentionDecision;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.retention.SaturatingTime;
import dev.varve.storage.segment.SegmentMetadata;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A replica's description, with the retention decision that follows from it.
 *
 * @param node null for a directory
 * @param commitPoint null if a directory does not say
 * @param epochs empty if a directory does not say
 */
record ReplicaRetention(
        @Nullable Integer node,
        ReplicaDescription description,
        @Nullable OffsetStatus offsetStatus,
        @Nullable Long commitPoint,
        List<LeaderChangeEntry> epochs,
        TopicSettings settings,
        RetentionPolicy policy,
        RetentionDecision verdict) {
    /** Evaluates retention by the replica's own settings, with these changes. */
    static ReplicaRetention of(
            @Nullable Integer node,
            ReplicaDescription description,
            @Nullable OffsetStatus offsetStatus,
            @Nullable Long commitPoint,
            List<LeaderChangeEntry> epochs,
            Map<String, String> changes) {
        TopicSettings settings = TopicSettings.fromReplica(description.settings(), changes);
        if (!changes.isEmpty()) {
            settings.requireWorkable();
        }
        RetentionPolicy policy = description.withOffsets(settings.retention());
        return new ReplicaRetention(
                node, description, offsetStatus, commitPoint, epochs, settings, policy, description.decide(policy));
    }

    long bytes() {
        return description.segments().stream()
                .mapToLong(SegmentMetadata::sizeInBytes)
                .sum();
    }

    SegmentMetadata active() {
        return description.segments().get(description.segments().size() - 1);
    }

    /** Converts a time on this replica's clock to another clock, or to null for never. */
    @Nullable
    Long onClock(long atMs, long otherNowMs) {
        return atMs == SaturatingTime.NEVER
                ? null
                : SaturatingTime.plus(otherNowMs, Math.max(0, atMs - description.nowMs()));
    }
}
