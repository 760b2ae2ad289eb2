package dev.varve.node.report.retention;

import static dev.varve.node.util.HumanFormat.ago;
import static dev.varve.node.util.HumanFormat.duration;
import static dev.varve.node.util.HumanFormat.size;
import static dev.varve.node.util.HumanFormat.time;
import static dev.varve.node.util.HumanFormat.when;
import static java.util.Objects.requireNonNull;

import dev.varve.node.config.TopicSetting;
import dev.varve.node.util.HumanFormat;
import dev.varve.storage.retention.CompactionPolicy;
import dev.varve.storage.retention.Deletion;
import dev.varve.storage.retention.DeletionReason;
import dev.varve.storage.retention.GroupHold;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.retention.SaturatingTime;
import dev.varve.storage.retention.SegmentExpiry;
import dev.varve.storage.segment.SegmentMetadata;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Builds the {@link Explanation} of why an offset is still kept, or when and why it was deleted. */
public final class Explainer {
    private final PartitionReport report;
    private final ReplicaRetention representative;
    private final long nowMs;
    private final long logStart;
    private final long endOffset;
    private final long offset;
    private final boolean asked;

    private Explainer(PartitionReport report, ReplicaRetention representative, OptionalLong asked) {
        this.report = report;
        this.asked = asked.isPresent();
        this.representative = representative;
        this.nowMs = report.nowMs();
        this.logStart = representative.description().logStart().offset();
        this.endOffset = representative.active().endOffset();
        this.offset = asked.orElse(
                representative.offsetStatus() == null
                        ? logStart
                        : representative.offsetStatus().offset());
    }

    /** Explains the given offset, or else the oldest. */
    public static Explanation explain(PartitionReport report, OptionalLong offset, boolean dryRun) {
        return report.representative()
                .map(representative -> new Explainer(report, representative, offset).explain(dryRun))
                .orElseGet(() -> new Explanation(
                        report.name,
                        HumanFormat.id(report.source),
                        -1,
                        -1,
                        -1,
                        null,
                        offset.orElse(-1),
                        "unknown",
                        List.of(),
                        "No replica could be asked.",
                        null,
                        null,
                        null,
                        unanswered(report).toList(),
                        List.of(),
                        report.caveats));
    }

    private static Stream<Explanation.Replica> unanswered(PartitionReport report) {
        return report.unanswered.entrySet().stream()
                .map(node -> new Explanation.Replica(
                        node.getKey(), node.getValue(), false, null, null, Map.of(), null, null));
    }

    private Explanation explain(boolean dryRun) {
        boolean compactedAway = offset >= logStart
                && representative.offsetStatus() != null
                && representative.offsetStatus().offset() > offset;
        String state = offset < logStart || compactedAway ? "deleted" : offset >= endOffset ? "unwritten" : "present";
        Long unreadableAtMs = state.equals("present") ? report.timeIn(report.forecast.unreadableInMs(offset)) : null;
        Explanation.Gone gone = compactedAway ? goneByCompaction() : offset < logStart ? gone() : null;
        String summary = compactedAway
                ? whyCompacted()
                : offset < logStart ? whyGone(gone) : offset >= endOffset ? unwritten() : untilWhen(unreadableAtMs);
        List<Explanation.Replica> replicas = Stream.concat(
                        report.answered.stream().map(replica -> replica(replica, !compactedAway)), unanswered(report))
                .sorted(Comparator.comparing(replica -> Objects.requireNonNullElse(replica.node(), 0)))
                .toList();
        return new Explanation(
                report.name,
                HumanFormat.id(report.source),
                nowMs,
                logStart,
                endOffset,
                report.stable,
                offset,
                state,
                limits(),
                summary,
                unreadableAtMs,
                gone,
                dryRun && majorityAnswered() ? dryRun() : null,
                replicas,
                RetentionWarnings.about(report),
                notes(dryRun));
    }

    private boolean majorityAnswered() {
        return report.answered.size() >= report.forecast.majority();
    }

    private List<String> notes(boolean dryRun) {
        List<String> notes = new ArrayList<>(report.caveats);
        if (dryRun && !majorityAnswered()) {
            notes.add("What these settings would delete is not known, because only %d of %d replicas answered."
                    .formatted(report.answered.size(), report.forecast.voters()));
        }
        if (dryRun && budgetMayTakeBelow() > logStart) {
            notes.add(
                    "The disk budget is reached on %s, so records that are older than retention.min.ms may go at once."
                            .formatted(HumanFormat.nodes(report.answered.stream()
                                    .filter(replica -> replica.description().shortOfSpace())
                                    .map(replica -> requireNonNull(replica.node()))
                                    .sorted()
                                    .toList())));
        }
        return notes;
    }

    private List<String> limits() {
        RetentionPolicy policy = representative.policy();
        List<String> limits = new ArrayList<>();
        if (policy.limitsTime()) {
            limits.add("retention.ms is " + duration(policy.timeMs())
                    + (policy.hasGuarantee()
                            ? ": a record is off every disk "
                                    + duration(SaturatingTime.plus(policy.timeMs(), policy.slackMs()))
                                    + " after it arrives"
                                    + (policy.hold().isSet()
                                            ? ", or %s after its groups have read it."
                                                    .formatted(duration(policy.slackMs()))
                                            : ".")
                            : ", by Kafka's rules: a segment stays until its newest timestamp is that old."));
        }
        if (policy.limitsBytes()) {
            limits.add("retention.bytes is " + size(policy.bytes())
                    + (policy.hasGuarantee()
                            ? ": a replica holds no more, and keeps about "
                                    + size(policy.bytes() - 2 * policy.rollBytes()) + " at least."
                            : ", by Kafka's rules: a replica keeps at least that, and up to a segment more."));
        }
        if (policy.hold().isSet()) {
            limits.add(HoldText.limit(policy));
        }
        if (policy.consent().isGiven()) {
            limits.add(
                    "retention.min.ms is %s: a record that is this old may go early, when a node reaches its disk budget."
                            .formatted(duration(policy.consent().minMs())));
        }
        if (policy.compaction() != null) {
            limits.add("cleanup.policy includes compact: each key keeps its latest record.");
        }
        return limits;
    }

    private String unwritten() {
        return offset == logStart || (offset == endOffset && !asked)
                ? "It holds no records."
                : "Offset %d has not been written; the next is %d.".formatted(offset, endOffset);
    }

    private String untilWhen(@Nullable Long atMs) {
        int voters = report.forecast.voters();
        String by = voters == 1
                ? ""
                : ", when %d of %d replicas vote for that".formatted(report.forecast.majority(), voters);
        CompactionPolicy compaction = representative.policy().compaction();
        String byKey =
                compaction == null ? null : new CompactionFormatter(representative, compaction, nowMs).outlook(offset);
        if (atMs != null) {
            return "Offset %d %s%s."
                            .formatted(offset, atMs <= nowMs ? "is due to go now" : "goes " + when(atMs, nowMs), by)
                    + (byKey == null ? "" : " Compaction may take it sooner: it " + byKey + ".");
        }
        if (!majorityAnswered()) {
            return "Offset %d stays until %d of %d replicas can vote."
                    .formatted(offset, report.forecast.majority(), voters);
        }
        Optional<GroupHold> hold = Stream.concat(Stream.of(representative), report.answered.stream())
                .map(ReplicaRetention::policy)
                .filter(policy -> policy.limitsTime() && offset >= policy.hold().offset())
                .map(RetentionPolicy::hold)
                .findFirst();
        if (hold.isPresent()) {
            return "Offset %d is %s.".formatted(offset, HoldText.heldBy(hold.get(), report.source));
        }
        return "Offset %d %s."
                .formatted(offset, byKey != null ? byKey : "stays: as things stand, no time is set for it to go");
    }

    /** The cleaner keeps no history of what each pass removed, so the time is a range. */
    private Explanation.Gone goneByCompaction() {
        long arrivedMs = representative
                .verdict()
                .expiryAt(offset)
                .map(expiry -> expiry.segment().firstArrivalMs())
                .orElse(0L);
        long lastPassMs = representative.description().lastPassMs();
        return new Explanation.Gone(
                offset,
                requireNonNull(representative.offsetStatus()).offset(),
                report.source == ReportSource.KAFKA_DIRECTORY ? 0 : arrivedMs,
                lastPassMs < 0 ? nowMs : lastPassMs,
                "compaction",
                null,
                null);
    }

    private String whyCompacted() {
        long lastPassMs = representative.description().lastPassMs();
        return "Offset %d was removed by compaction%s: a later record has its key, its transaction was aborted, or it was a tombstone or marker whose time was up."
                .formatted(offset, lastPassMs < 0 ? "" : ", at the latest at " + ago(lastPassMs, nowMs));
    }

    /**
     * A replica that was down records several moves of the log start as one, so the narrowest entry is the most exact.
     */
    private Explanation.@Nullable Gone gone() {
        return report.answered.stream()
                .flatMap(replica -> replica.description().deletions().stream())
                .filter(deletion -> deletion.covers(offset))
                .min(Comparator.<Deletion>comparingLong(deletion -> deletion.toOffset() - deletion.fromOffset())
                        .thenComparingLong(Deletion::lastMs))
                .map(deletion -> new Explanation.Gone(
                        deletion.fromOffset(),
                        deletion.toOffset(),
                        deletion.firstMs(),
                        deletion.lastMs(),
                        HumanFormat.id(deletion.cause()),
                        deletion.limit() < 0 || deletion.cause() == DeletionReason.DISK_BUDGET
                                ? null
                                : deletion.limit(),
                        deletion.limit() >= 0 && deletion.cause() == DeletionReason.DISK_BUDGET
                                ? (int) deletion.limit()
                                : null))
                .orElse(null);
    }

    private String whyGone(Explanation.@Nullable Gone gone) {
        if (gone == null) {
            return "Offset %d is below the log start, %d. There is no record here of when or why it went."
                    .formatted(offset, logStart);
        }
        String time = gone.earliestMs() == gone.latestMs()
                ? "at " + ago(gone.latestMs(), nowMs)
                : "between " + time(gone.earliestMs()) + " and " + ago(gone.latestMs(), nowMs);
        long limit = Math.max(0, Objects.requireNonNullElse(gone.limit(), 0L));
        String why = switch (DeletionReason.valueOf(gone.cause().toUpperCase(Locale.ROOT))) {
            case AGE -> "it was older than retention.ms" + (gone.limit() == null ? "" : ", then " + duration(limit));
            case SIZE -> "the log had outgrown retention.bytes" + (gone.limit() == null ? "" : ", then " + size(limit));
            case CONSUMED ->
                "the groups of retention.groups had read it, and it was older than retention.ms"
                        + (gone.limit() == null ? "" : ", then " + duration(limit));
            case DISK_BUDGET -> "it was older than retention.min.ms";
            case REQUEST -> "a client asked for that with DeleteRecords";
            case UNKNOWN -> "the history no longer says why";
        };
        if (gone.cause().equals(HumanFormat.id(DeletionReason.DISK_BUDGET))) {
            time += gone.node() == null ? " for a disk budget" : " for node %d's disk budget".formatted(gone.node());
        }
        return "Offset %d was deleted %s, with offsets %d to %d: %s."
                .formatted(offset, time, gone.fromOffset(), gone.toOffset() - 1, why);
    }

    private Explanation.DryRun dryRun() {
        long below = Math.max(logStart, report.forecast.deleteBelow());
        long atMost = Math.max(below, Math.max(report.forecast.deleteAtMostBelow(), budgetMayTakeBelow()));
        long bytes = report.answered.stream()
                .flatMap(replica -> replica.description().segments().stream())
                .filter(segment -> below > logStart && segment.endOffset() > logStart)
                .mapToLong(segment -> bytesFreed(segment, below))
                .sum();
        Optional<CompactionPolicy.Plan> pass = Optional.ofNullable(
                        representative.policy().compaction())
                .map(policy -> new CompactionFormatter(representative, policy, nowMs).plan())
                .filter(CompactionPolicy.Plan::due);
        return new Explanation.DryRun(
                logStart,
                below,
                atMost == below,
                atMost,
                bytes,
                pass.map(CompactionPolicy.Plan::cleanBelow).orElse(null));
    }

    /** How far a node that is short of space now could delete. What it takes depends on its other topics. */
    private long budgetMayTakeBelow() {
        if (report.answered.stream().noneMatch(replica -> replica.description().shortOfSpace())) {
            return 0;
        }
        return representative.description().segments().stream()
                .filter(segment -> segment.sizeInBytes() > 0
                        && representative.policy().consent().beginsAtMs(segment.firstArrivalMs()) <= nowMs)
                .mapToLong(SegmentMetadata::endOffset)
                .max()
                .orElse(0);
    }

    /**
     * The segment that holds the new log start frees bytes only if it is split, which happens if it is too large for
     * the size limit, or if groups hold the rest.
     */
    private long bytesFreed(SegmentMetadata segment, long below) {
        if (segment.endOffset() <= below) {
            return segment.sizeInBytes();
        }
        return segment.baseOffset() < below
                        && (segment.sizeInBytes() > representative.policy().rollBytes()
                                || below == representative.policy().hold().offset())
                ? segment.sizeInBytes() * (below - segment.baseOffset()) / (segment.endOffset() - segment.baseOffset())
                : 0;
    }

    private Explanation.Replica replica(ReplicaRetention replica, boolean mayHold) {
        Map<String, String> settings = new TreeMap<>();
        Arrays.stream(TopicSetting.values())
                .filter(setting -> setting.group() == TopicSetting.Group.RETENTION)
                .forEach(setting ->
                        settings.put(setting.key(), replica.settings().get(setting)));
        CompactionPolicy compaction = replica.policy().compaction();
        return new Explanation.Replica(
                replica.node(),
                null,
                replica.description().leading(),
                replica.description().segments().size(),
                replica.bytes(),
                settings,
                replica.verdict()
                        .expiryAt(offset)
                        .filter(expiry -> mayHold)
                        .map(expiry -> hold(replica, expiry))
                        .orElse(null),
                compaction == null
                        ? null
                        : new CompactionFormatter(replica, compaction, nowMs).describe(offset, report.source));
    }

    private Explanation.Hold hold(ReplicaRetention replica, SegmentExpiry expiry) {
        RetentionPolicy policy = replica.policy();
        boolean byRecord = policy.limitsTime()
                && !policy.agesFromArrival(expiry.holder())
                && (expiry.reason() == SegmentExpiry.Reason.RECENT_RECORD
                        || (expiry.reason() == SegmentExpiry.Reason.BEHIND_OLDER_SEGMENT
                                && expiry.dueMs() != SaturatingTime.NEVER));
        return new Explanation.Hold(
                expiry.segment().baseOffset(),
                HumanFormat.id(expiry.reason()),
                byRecord ? expiry.holder().offsetOfMaxTimestamp() : null,
                "Segment " + expiry.segment().baseOffset() + " " + why(replica, expiry) + ".",
                replica.onClock(replica.verdict().dueMsOf(offset).orElseThrow(), nowMs),
                report.timeIn(report.forecast.unlinkedInMs(expiry, policy)));
    }

    private String why(ReplicaRetention replica, SegmentExpiry expiry) {
        SegmentMetadata segment = expiry.segment();
        RetentionPolicy policy = replica.policy();
        if (replica.verdict().cut().filter(cut -> cut.segment().equals(segment)).isPresent()) {
            return "is more than retention.bytes leaves room for, and loses its oldest batches as far as they can be split off";
        }
        return switch (expiry.reason()) {
            case BELOW_LOG_START -> "lies below the log start";
            case TOO_OLD -> "is older than retention.ms";
            case OVER_SIZE -> "is more than retention.bytes leaves room for";
            case AWAITS_CHECK -> "is more than retention.bytes leaves room for, and waits for the next check";
            case RECENT_RECORD ->
                "is held by its newest record, in the batch that ends at offset %d, stamped %s"
                        .formatted(segment.offsetOfMaxTimestamp(), time(segment.maxTimestamp()));
            case RECENT_ARRIVAL ->
                "ages from its last arrival, " + time(segment.lastArrivalMs()) + ", because "
                        + whyByArrival(segment, policy);
            case ACTIVE -> "is active, and its records' time is up before it rolls";
            case BEHIND_OLDER_SEGMENT ->
                "waits for an older one, as only the oldest can go. Segment "
                        + expiry.holder().baseOffset() + " "
                        + why(
                                replica,
                                replica.verdict()
                                        .expiryAt(expiry.holder().baseOffset())
                                        .orElseThrow());
            case HELD -> "is " + HoldText.heldBy(policy.hold(), report.source);
            case UNCOMMITTED -> "holds records that this replica does not know to be committed";
            case WITHIN_SIZE ->
                "stays until more is written: without it the log would be too far under retention.bytes";
            case NO_LIMIT ->
                replica.settings().deletes()
                        ? "stays, because retention.ms and retention.bytes are both -1"
                        : "has no limit of age or size, because cleanup.policy does not include delete";
            case EMPTY -> "is empty";
        };
    }

    private static String whyByArrival(SegmentMetadata segment, RetentionPolicy policy) {
        if (policy.byArrival()) {
            return "retention.timestamp.source is arrival";
        }
        return segment.minTimestamp() < 0 || segment.maxTimestamp() < 0
                ? "it has records with no timestamp"
                : "the batch that ends at offset %d is stamped later, %s"
                        .formatted(segment.offsetOfMaxTimestamp(), time(segment.maxTimestamp()));
    }
}
