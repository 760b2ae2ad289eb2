package dev.varve.storage.retention;

import dev.varve.storage.segment.RollReason;
import dev.varve.storage.segment.SegmentMetadata;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A topic's retention settings, and the rules that follow from them: when a segment expires, and when it must roll.
 *
 * <p>Varve promises that a record is off the disk within a slack after its limit. It can be late by the span of two
 * segments: the one by which a majority votes, and then the one that holds it on this replica. So each segment may span
 * a little under half of the slack. "Kafka's rules" are the mode without that promise.
 *
 * @param timeMs {@code retention.ms}, or {@link #NO_LIMIT}
 * @param bytes {@code retention.bytes}, or {@link #NO_LIMIT}
 * @param slackRatio {@code retention.slack.ratio}, or {@link #KAFKAS_RULES}
 * @param byArrival whether {@code retention.timestamp.source} is {@code arrival}
 * @param segmentMs {@code segment.ms}
 * @param jitterMs {@code segment.jitter.ms}
 * @param checkIntervalMs {@code log.retention.check.interval.ms}, which only Kafka's rules use
 * @param fileDeleteDelayMs {@code file.delete.delay.ms}
 * @param compaction null unless {@code cleanup.policy} includes {@code compact}
 */
public record RetentionPolicy(
        long timeMs,
        long bytes,
        double slackRatio,
        boolean byArrival,
        long segmentMs,
        long jitterMs,
        long checkIntervalMs,
        long fileDeleteDelayMs,
        @Nullable CompactionPolicy compaction,
        GroupHold hold,
        BudgetConsent consent) {
    public static final long NO_LIMIT = -1;
    public static final double KAFKAS_RULES = -1;
    public static final RetentionPolicy KEEP_ALL = of(NO_LIMIT, NO_LIMIT, 0.1);

    private static final long MIN_SLACK_MS = 2000;

    private static final int UNREAD_SEGMENT_BYTES = 4 << 20;

    /** With no groups that hold records, and no consent. */
    public RetentionPolicy(
            long timeMs,
            long bytes,
            double slackRatio,
            boolean byArrival,
            long segmentMs,
            long jitterMs,
            long checkIntervalMs,
            long fileDeleteDelayMs,
            @Nullable CompactionPolicy compaction) {
        this(
                timeMs,
                bytes,
                slackRatio,
                byArrival,
                segmentMs,
                jitterMs,
                checkIntervalMs,
                fileDeleteDelayMs,
                compaction,
                GroupHold.NONE,
                BudgetConsent.NONE);
    }

    /** When the active segment is to be closed, and why. */
    public record Roll(long atMs, RollReason reason) {
        static final Roll NOT_PLANNED = new Roll(SaturatingTime.NEVER, RollReason.UNKNOWN);

        Roll orSooner(long otherMs, RollReason otherReason) {
            return otherMs < atMs ? new Roll(otherMs, otherReason) : this;
        }
    }

    /** These limits and no others, by record timestamps, with files unlinked at once. */
    public static RetentionPolicy of(long timeMs, long bytes, double slackRatio) {
        return new RetentionPolicy(timeMs, bytes, slackRatio, false, SaturatingTime.NEVER, 0, 300_000, 0, null);
    }

    public RetentionPolicy with(@Nullable CompactionPolicy newCompaction) {
        return new RetentionPolicy(
                timeMs,
                bytes,
                slackRatio,
                byArrival,
                segmentMs,
                jitterMs,
                checkIntervalMs,
                fileDeleteDelayMs,
                newCompaction,
                hold,
                consent);
    }

    public RetentionPolicy with(GroupHold newHold, BudgetConsent newConsent) {
        return new RetentionPolicy(
                timeMs,
                bytes,
                slackRatio,
                byArrival,
                segmentMs,
                jitterMs,
                checkIntervalMs,
                fileDeleteDelayMs,
                compaction,
                newHold,
                newConsent);
    }

    public RetentionPolicy withoutSegmentMs() {
        return new RetentionPolicy(
                timeMs,
                bytes,
                slackRatio,
                byArrival,
                SaturatingTime.NEVER,
                0,
                checkIntervalMs,
                fileDeleteDelayMs,
                compaction,
                hold,
                consent);
    }

    public boolean limitsTime() {
        return timeMs != NO_LIMIT;
    }

    public boolean limitsBytes() {
        return bytes != NO_LIMIT;
    }

    /** A replica evaluates retention only if this holds. */
    public boolean hasLimit() {
        return limitsTime() || limitsBytes();
    }

    /** Whether a write, and not only time, can make a segment deletable. A replica then evaluates again after writes. */
    public boolean dependsOnWrites() {
        return limitsBytes();
    }

    /** The value of the setting that a cause stands for. */
    public long limitBehind(DeletionReason cause) {
        return switch (cause) {
            case AGE, CONSUMED -> timeMs;
            case SIZE -> bytes;
            case UNKNOWN, REQUEST, DISK_BUDGET -> NO_LIMIT;
        };
    }

    /** Why the time limit deletes. */
    public DeletionReason causeOfExpiry() {
        return hold.isSet() ? DeletionReason.CONSUMED : DeletionReason.AGE;
    }

    /** False under Kafka's rules, which bound no overshoot. */
    public boolean hasGuarantee() {
        return slackRatio != KAFKAS_RULES;
    }

    /** How long a record may stay on a disk after {@link #timeMs}. */
    public long slackMs() {
        return hasGuarantee() && limitsTime()
                ? Math.max(MIN_SLACK_MS, (long) (slackRatio * timeMs))
                : SaturatingTime.NEVER;
    }

    /** The age from arrival past which a record is overdue. Under Kafka's rules, which have no slack, that is the limit. */
    public long timeBoundMs() {
        return hasGuarantee() ? SaturatingTime.plus(timeMs, slackMs()) : timeMs;
    }

    /** The longest run of arrivals that one segment may hold under the guarantee. */
    public long rollSpanMs() {
        return slackMs() == SaturatingTime.NEVER ? SaturatingTime.NEVER : slackMs() / 5 * 2;
    }

    /** The most bytes that one segment may hold under the guarantee, unless they are a single batch. */
    public long rollBytes() {
        return hasGuarantee() && limitsBytes() ? (long) (slackRatio * bytes / 2) : Long.MAX_VALUE;
    }

    /** How long a {@code .deleted} file stays: as set, unless the guarantee or a disk budget needs it gone sooner. */
    public long deleteDelayMs() {
        return consent.isGiven() || (hasGuarantee() && limitsBytes()) ? 0 : Math.min(fileDeleteDelayMs, slackMs() / 20);
    }

    /** Whether a segment ages from its last arrival, and not from its largest timestamp. */
    public boolean agesFromArrival(SegmentMetadata segment) {
        if (byArrival || segment.maxTimestamp() < 0) {
            return true;
        }
        return hasGuarantee() && (segment.minTimestamp() < 0 || segment.maxTimestamp() > segment.lastArrivalMs());
    }

    /** When the time limit lets a segment go. */
    public long expiryOf(SegmentMetadata segment) {
        if (!limitsTime()) {
            return SaturatingTime.NEVER;
        }
        long expiryMs = SaturatingTime.plus(
                agesFromArrival(segment) ? segment.lastArrivalMs() : segment.maxTimestamp(), timeMs);
        return hasGuarantee() ? expiryMs : checkAfter(Math.max(expiryMs - 1, segment.lastArrivalMs()));
    }

    /** Like {@link #expiryOf}, but an active segment must roll first. */
    long dueMsOf(SegmentMetadata segment, boolean active) {
        return active ? Math.max(expiryOf(segment), rollOf(segment).atMs()) : expiryOf(segment);
    }

    /** Whether a segment holds a record that was past the time limit before it got here. */
    public boolean arrivedExpired(SegmentMetadata segment) {
        return limitsTime()
                && !byArrival
                && segment.minTimestamp() >= 0
                && SaturatingTime.plus(segment.minTimestamp(), timeMs) < segment.firstArrivalMs() - MIN_SLACK_MS;
    }

    /** Whether the size limit lets the oldest segment of a log of this size go. */
    boolean isOverSize(long logBytes, SegmentMetadata oldest) {
        long left = logBytes - oldest.sizeInBytes();
        if (!hasGuarantee()) {
            return limitsBytes() && left >= bytes;
        }
        // The last condition keeps an oversized segment from before the limit was set. That one is split instead.
        return limitsBytes() && logBytes > bytes - rollBytes() && left >= bytes - 2 * rollBytes();
    }

    /**
     * How much of the oldest segment the size limit deletes, if it cannot delete all of it. Its last batch always
     * stays.
     */
    Optional<SizeCut> cutIn(SegmentMetadata oldest, long logBytes) {
        return hasGuarantee() && limitsBytes() && logBytes > bytes && oldest.sizeInBytes() > rollBytes()
                ? Optional.of(new SizeCut(
                        oldest, (int) Math.min(logBytes - (bytes - 2 * rollBytes()), oldest.sizeInBytes() - 1L)))
                : Optional.empty();
    }

    /** The first of Kafka's periodic checks after a time. */
    long checkAfter(long atMs) {
        return SaturatingTime.plus(atMs - Math.floorMod(atMs, checkIntervalMs), checkIntervalMs);
    }

    /** The earliest roll that is due without a further append. */
    public Roll rollOf(SegmentMetadata active) {
        if (active.sizeInBytes() == 0) {
            return Roll.NOT_PLANNED;
        }
        long firstMs = active.firstArrivalMs();
        // A work queue whose consumer is away would get a segment every second. Rolling once it is read is soon enough.
        boolean waitsForReaders =
                timeMs == 0 && hold.offset() <= active.baseOffset() && active.sizeInBytes() < UNREAD_SEGMENT_BYTES;
        return Roll.NOT_PLANNED
                .orSooner(
                        SaturatingTime.plus(
                                firstMs, segmentMs == SaturatingTime.NEVER ? segmentMs : segmentMs - jitterOf(active)),
                        RollReason.SEGMENT_MS)
                .orSooner(
                        waitsForReaders ? SaturatingTime.NEVER : SaturatingTime.plus(firstMs, rollSpanMs()),
                        RollReason.RETENTION_MS)
                .orSooner(
                        firstMs <= consent.request().horizonMs()
                                        || active.sizeInBytes()
                                                > consent.request().segmentBytes()
                                ? firstMs
                                : SaturatingTime.NEVER,
                        RollReason.DISK_BUDGET)
                .orSooner(
                        active.sizeInBytes() > rollBytes() ? firstMs : SaturatingTime.NEVER, RollReason.RETENTION_BYTES)
                // The pause keeps records that arrive expired from getting a segment each.
                .orSooner(
                        waitsForReaders
                                ? SaturatingTime.NEVER
                                : Math.max(expiryOf(active), hasGuarantee() ? firstMs + MIN_SLACK_MS : firstMs),
                        RollReason.EXPIRED)
                .orSooner(
                        compaction == null
                                ? SaturatingTime.NEVER
                                : SaturatingTime.plus(firstMs, compaction.rollSpanMs()),
                        RollReason.COMPACTION_LAG);
    }

    /**
     * Derived from the segment's metadata and not from a random source, so that it is the same after a restart and for
     * the tools.
     */
    private long jitterOf(SegmentMetadata segment) {
        long range = Math.min(jitterMs, segmentMs);
        long mixed = (segment.firstArrivalMs() + 31 * segment.baseOffset()) * 0x9E3779B97F4A7C15L;
        return range == 0 ? 0 : Math.floorMod(mixed ^ (mixed >>> 32), range);
    }
}
