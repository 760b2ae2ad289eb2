package dev.varve.node.report.retention;

import static dev.varve.node.util.HumanFormat.duration;
import static dev.varve.node.util.HumanFormat.size;
import static dev.varve.node.util.HumanFormat.time;
import static java.util.stream.Collectors.joining;

import dev.varve.node.config.TopicSetting;
import dev.varve.node.util.Text;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.retention.SegmentExpiry;
import dev.varve.storage.segment.SegmentMetadata;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.LongPredicate;
import java.util.stream.Stream;

/** Finds what keeps a partition's retention from working as expected, such as bad timestamps or skewed clocks. */
final class RetentionWarnings {
    private static final long CLOCK_TOLERANCE_MS = 30_000;

    /** As seconds these are the years 2001 to 2286, and as milliseconds the first weeks of 1970. */
    private static final long MIN_SECONDS = 1_000_000_000L;

    private static final long MAX_SECONDS = 10 * MIN_SECONDS;

    private RetentionWarnings() {}

    static List<String> about(PartitionReport report) {
        List<String> warnings = new ArrayList<>();
        staleRecords(report).ifPresent(warnings::add);
        futureRecords(report).ifPresent(warnings::add);
        differentSettings(report).forEach(warnings::add);
        wideSegments(report).ifPresent(warnings::add);
        for (ReplicaRetention replica : report.answered) {
            long skewMs = replica.description().nowMs() - report.nowMs();
            if (Math.abs(skewMs) > CLOCK_TOLERANCE_MS) {
                warnings.add("Node %d's clock is %s %s the leader's."
                        .formatted(replica.node(), duration(Math.abs(skewMs)), skewMs > 0 ? "ahead of" : "behind"));
            }
            if (!replica.description().cleanerError().isEmpty()) {
                warnings.add("Node %d cannot rewrite its segments, and keeps trying: %s"
                        .formatted(
                                replica.node(),
                                Text.oneLine(replica.description().cleanerError())));
            }
        }
        return warnings;
    }

    private static Optional<String> staleRecords(PartitionReport report) {
        // Kafka stores no arrival times, and the modification time of a copied file would make every old record look
        // late.
        LongPredicate isMeaningful =
                timestamp -> report.source != ReportSource.KAFKA_DIRECTORY || looksLikeSeconds(timestamp);
        return report.answered.stream()
                .flatMapToLong(replica -> replica.description().staleTimestamps(replica.policy()))
                .filter(isMeaningful)
                .boxed()
                .findFirst()
                .map(timestamp -> "Records arrive already expired, and go as soon as they can: one is stamped "
                        + time(timestamp) + ". "
                        + (looksLikeSeconds(timestamp)
                                ? "That looks like seconds, where milliseconds are meant."
                                : report.source == ReportSource.KAFKA_DIRECTORY
                                        ? ""
                                        : "For a backfill, set retention.timestamp.source=arrival."));
    }

    private static boolean looksLikeSeconds(long timestamp) {
        return timestamp >= MIN_SECONDS && timestamp < MAX_SECONDS;
    }

    private static Optional<String> futureRecords(PartitionReport report) {
        return report.representative()
                .filter(replica -> replica.policy().limitsTime()
                        && !replica.policy().hasGuarantee()
                        && !replica.policy().byArrival())
                .flatMap(replica -> replica.description().segments().stream()
                        .filter(segment ->
                                segment.maxTimestamp() > replica.description().nowMs() + CLOCK_TOLERANCE_MS)
                        .findFirst())
                .map(segment ->
                        "The batch that ends at offset %d is stamped in the future, %s. By Kafka's rules it pins its segment and all after it."
                                .formatted(segment.offsetOfMaxTimestamp(), time(segment.maxTimestamp())));
    }

    private static Stream<String> differentSettings(PartitionReport report) {
        return Arrays.stream(TopicSetting.values())
                .filter(setting -> report.answered.stream()
                                .map(replica -> replica.settings().get(setting))
                                .distinct()
                                .count()
                        > 1)
                .map(setting -> "The replicas differ on %s: %s. Only what a majority would delete goes."
                        .formatted(
                                setting.key(),
                                report.answered.stream()
                                        .map(replica -> replica.settings().get(setting) + " on node " + replica.node())
                                        .collect(joining(", "))));
    }

    private static Optional<String> wideSegments(PartitionReport report) {
        return report.answered.stream()
                .flatMap(replica -> replica.verdict().expiries().stream()
                        .filter(expiry -> expiry.dueMs() > replica.description().nowMs()
                                && replica.policy().timeMs() > 0
                                && isWide(expiry.segment(), replica.policy()))
                        .map(SegmentExpiry::segment))
                .findFirst()
                .map(segment ->
                        "Segment %d (%s, arrived over %s) is wider than retention.ms would make it, so its first records can outstay that. The promise holds for what arrives under it."
                                .formatted(
                                        segment.baseOffset(),
                                        size(segment.sizeInBytes()),
                                        duration(segment.lastArrivalMs() - segment.firstArrivalMs())));
    }

    /**
     * Whether its arrivals span more time than the limit allows. A segment can be split by size but not by time,
     * because arrival times are not kept for each batch.
     */
    private static boolean isWide(SegmentMetadata segment, RetentionPolicy policy) {
        return segment.lastArrivalMs() - segment.firstArrivalMs() > policy.slackMs() / 2;
    }
}
