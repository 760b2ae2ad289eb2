package dev.varve.node.tools;

import dev.varve.node.config.TopicSettings;
import dev.varve.replication.replica.Inspection;
import dev.varve.storage.inspect.Probe;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.retention.Times;
import dev.varve.storage.retention.Verdict;
import dev.varve.storage.segment.SegmentFacts;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A replica's facts, with the verdict that they come to.
 *
 * @param node null for a directory
 */
record Judged(
        @Nullable Integer node,
        Inspection facts,
        @Nullable Probe probe,
        TopicSettings settings,
        RetentionPolicy policy,
        Verdict verdict) {
    /** Judges by the replica's own settings with these changes. */
    static Judged of(@Nullable Integer node, Inspection facts, @Nullable Probe probe, Map<String, String> changes) {
        TopicSettings settings = TopicSettings.fromReplica(facts.settings(), changes);
        RetentionPolicy policy = settings.retention();
        return new Judged(
                node,
                facts,
                probe,
                settings,
                policy,
                Verdict.of(facts.segments(), facts.logStart().base(), facts.commitOffset(), policy, facts.nowMs()));
    }

    long bytes() {
        return facts.segments().stream().mapToLong(SegmentFacts::sizeInBytes).sum();
    }

    SegmentFacts active() {
        return facts.segments().get(facts.segments().size() - 1);
    }

    /** A time on this replica's clock as one on another's, or null for never. */
    @Nullable
    Long onClock(long atMs, long otherNowMs) {
        return atMs == Times.NEVER ? null : Times.plus(otherNowMs, Math.max(0, atMs - facts.nowMs()));
    }
}
