package dev.varve.storage.retention;

import static dev.varve.storage.testing.Generators.uniform;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.varve.storage.retention.SegmentExpiry.Reason;
import dev.varve.storage.segment.RollReason;
import dev.varve.storage.segment.SegmentMetadata;
import dev.varve.storage.simulator.SimulatedDisk;
import dev.varve.storage.transaction.TransactionSummary;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.Test;

/** Segments of 100 bytes and ten offsets, unless a test says otherwise. */
class RetentionDecisionTest {
    private static final RetentionPolicy MINUTE = RetentionPolicy.of(60_000, -1, 0.1);
    private static final RetentionPolicy KAFKAS_MINUTE =
            new RetentionPolicy(60_000, -1, -1, false, SaturatingTime.NEVER, 0, 10_000, 0, null);

    private final List<SegmentMetadata> segments = new ArrayList<>();

    @Test
    void aSegmentGoesTheMomentThatItsNewestRecordIsOldEnough() {
        add(1000, 1000, 1500);
        add(2000, 2000, 2000);

        assertThat(evaluate(MINUTE, 60_999))
                .extracting(RetentionDecision::deleteBelow, RetentionDecision::deadlineMs)
                .containsExactly(0L, 61_000L);
        assertThat(evaluate(MINUTE, 61_000))
                .extracting(RetentionDecision::deleteBelow, RetentionDecision::cause, RetentionDecision::deadlineMs)
                .containsExactly(10L, DeletionReason.AGE, 62_000L);
    }

    @Test
    void aFutureTimestampPinsNothingUnlessKafkasRulesAreAskedFor() {
        add(1000, 9_000_000, 1500);
        add(2000, 2000, 2000);

        assertThat(evaluate(MINUTE, 0).expiries())
                .extracting(SegmentExpiry::reason, SegmentExpiry::dueMs)
                .containsExactly(tuple(Reason.RECENT_ARRIVAL, 61_500L), tuple(Reason.RECENT_RECORD, 62_000L));
        assertThat(evaluate(KAFKAS_MINUTE, 100_000).expiries())
                .extracting(SegmentExpiry::reason, SegmentExpiry::dueMs)
                .containsExactly(
                        tuple(Reason.RECENT_RECORD, 9_060_000L), tuple(Reason.BEHIND_OLDER_SEGMENT, 9_060_000L));
    }

    @Test
    void aRecordWithNoTimestampAgesFromArrivalEvenBesideOldOnes() {
        add(-1, 5, 100_000);

        assertThat(evaluate(MINUTE, 150_000).deadlineMs()).isEqualTo(160_000);
    }

    @Test
    void aBackfillIsKeptOnlyIfRecordsAgeFromArrival() {
        add(5, 5, 100_000);
        RetentionPolicy byArrival = new RetentionPolicy(60_000, -1, 0.1, true, SaturatingTime.NEVER, 0, 1, 0, null);

        assertThat(evaluate(MINUTE, 100_000).expiries())
                .extracting(SegmentExpiry::reason, SegmentExpiry::dueMs)
                .containsExactly(tuple(Reason.ACTIVE, 102_000L));
        assertThat(MINUTE.arrivedExpired(segments.get(0))).isTrue();
        assertThat(evaluate(byArrival, 100_000).deadlineMs()).isEqualTo(160_000);
        assertThat(byArrival.arrivedExpired(segments.get(0))).isFalse();
    }

    @Test
    void nothingUncommittedIsEverDue() {
        add(1, 1, 1);
        add(2, 2, 2);

        RetentionDecision decision = RetentionDecision.of(segments, 0, 15, MINUTE, 1_000_000);

        assertThat(decision.deleteBelow()).isEqualTo(10);
        assertThat(decision.expiries().get(1).reason()).isEqualTo(Reason.UNCOMMITTED);
    }

    @Test
    void theSizeLimitIsACeilingAndKafkasIsAFloor() {
        IntStream.range(0, 30).forEach(i -> add(1, 1, 1));

        assertThat(evaluate(RetentionPolicy.of(-1, 2000, 0.1), 1).deleteBelow()).isEqualTo(110);
        assertThat(evaluate(RetentionPolicy.of(-1, 2050, -1), 1)
                        .expiries()
                        .get(0)
                        .reason())
                .isEqualTo(Reason.AWAITS_CHECK);
        assertThat(evaluate(RetentionPolicy.of(-1, 2050, -1), 300_000).deleteBelow())
                .isEqualTo(90);
    }

    @Test
    void theSizeLimitNeverTakesTheNewestBatch() {
        add(1, 1, 1);
        add(1, 1, 1);
        segments.add(SegmentMetadata.empty(20));

        assertThat(evaluate(RetentionPolicy.of(-1, 0, 0.1), 1).deleteBelow()).isEqualTo(10);
    }

    @Test
    void aWideSegmentFromBeforeTheLimitIsCutUntilEnoughHasFollowedItToGoWhole() {
        segments.add(segment(0, 1_000_000, 1, 1, 1));
        IntStream.range(0, 17).forEach(i -> add(1, 1, 1));
        assertThat(evaluate(RetentionPolicy.of(-1, 2000, 0.1), 1).deleteBelow()).isZero();
        assertThat(evaluate(RetentionPolicy.of(-1, 2000, 0.1), 1).cut())
                .contains(new SizeCut(segments.get(0), 999_900));
        assertThat(evaluate(RetentionPolicy.of(-1, 2000, -1), 1).cut()).isEmpty();
        assertThat(evaluate(RetentionPolicy.of(-1, 1_001_700, 0.1), 1).cut()).isEmpty();

        add(1, 1, 1);
        assertThat(evaluate(RetentionPolicy.of(-1, 2000, 0.1), 1).deleteBelow()).isEqualTo(10);
    }

    @Test
    void theLargestSettingsOverflowNothing() {
        add(1000, Long.MAX_VALUE, 1000);
        for (double slack : List.of(1.0, -1.0)) {
            RetentionPolicy huge = new RetentionPolicy(
                    Long.MAX_VALUE - 1,
                    Long.MAX_VALUE - 1,
                    slack,
                    false,
                    Long.MAX_VALUE - 1,
                    0,
                    Long.MAX_VALUE,
                    Long.MAX_VALUE,
                    null);

            assertThat(evaluate(huge, 2000))
                    .extracting(RetentionDecision::deleteBelow, RetentionDecision::deadlineMs)
                    .containsExactly(0L, SaturatingTime.NEVER);
            assertThat(huge.rollOf(segments.get(0)).atMs()).isGreaterThan(Long.MAX_VALUE / 4);
        }
    }

    /** A segment that arrives after a pause. Its records' timestamp is that arrival, unless it has another. */
    record Arriving(int pauseMs, Optional<Integer> timestamp) {}

    @Provide
    Arbitrary<List<Arriving>> arrivals() {
        return Combinators.combine(uniform(0, 9000), uniform(-1, 300_000).optional(0.25))
                .as(Arriving::new)
                .list()
                .ofSize(20);
    }

    @Provide
    Arbitrary<RetentionPolicy> policies() {
        return Combinators.combine(
                        uniform(0, 100_000),
                        Arbitraries.oneOf(Arbitraries.just(-1), uniform(0, 3000)),
                        Arbitraries.of(0.1, -1.0),
                        Arbitraries.of(false, true))
                .as((timeMs, bytes, slack, byArrival) ->
                        new RetentionPolicy(timeMs, bytes, slack, byArrival, 5000, 1000, 7000, 0, null));
    }

    @Property(tries = 2000)
    void aDecisionChangesAtItsDeadlineAndNeverBefore(
            @ForAll("arrivals") List<Arriving> arrivals, @ForAll("policies") RetentionPolicy policy) {
        segments.clear();
        long nowMs = 0;
        for (Arriving arriving : arrivals) {
            nowMs += arriving.pauseMs();
            long timestamp = arriving.timestamp().map(Long::valueOf).orElse(nowMs);
            add(timestamp, timestamp, nowMs);
        }

        for (RetentionDecision decision = evaluate(policy, nowMs);
                decision.deleteBelow() < 200;
                decision = evaluate(policy, nowMs)) {
            assertThat(decision.deadlineMs()).isGreaterThan(nowMs);
            nowMs = decision.deadlineMs();
            assertThat(evaluate(policy, nowMs - 1).deleteBelow()).isEqualTo(decision.deleteBelow());
            assertThat(evaluate(policy, nowMs).deleteBelow()).isGreaterThan(decision.deleteBelow());
        }
    }

    @Test
    void aForecastNeedsAMajorityAndGoesByEachReplicasOwnClock() {
        DeletionForecast.Vote slow = new DeletionForecast.Vote(
                RetentionDecision.of(List.of(segment(0, 100, -1, -1, 5000)), 0, 10, MINUTE, 6000), 6000);
        DeletionForecast.Vote ahead = new DeletionForecast.Vote(
                RetentionDecision.of(List.of(segment(0, 100, -1, -1, 905_000)), 0, 10, MINUTE, 907_000), 907_000);

        assertThat(new DeletionForecast(List.of(slow, ahead), 3).unreadableInMs(4))
                .isEqualTo(59_000);
        assertThat(new DeletionForecast(List.of(ahead), 3).unreadableInMs(4)).isEqualTo(SaturatingTime.NEVER);
    }

    @Test
    void theHistoryStaysBoundedAndStillCoversEveryOffset() throws IOException {
        RetentionHistory history = RetentionHistory.NONE
                .with(Map.of("retention.ms", "60000"))
                .afterMove(5, DeletionReason.REQUEST, -1, List.of(), MINUTE, 1);
        for (int move = 1; move <= 1000; move++) {
            history = history.afterMove(10L * move, DeletionReason.AGE, 60_000, List.of(), MINUTE, move);
        }
        SimulatedDisk disk = new SimulatedDisk(new SplittableRandom(1));
        history.write(disk, SimulatedDisk.ROOT);

        assertThat(RetentionHistory.read(disk, SimulatedDisk.ROOT)).contains(history);
        assertThat(history.deletions())
                .hasSize(RetentionHistory.MAX_DELETIONS)
                .startsWith(
                        new Deletion(0, 5, 1, 1, DeletionReason.REQUEST, -1, -1),
                        new Deletion(5, 9380, 1, 938, DeletionReason.AGE, 60_000, -1))
                .endsWith(new Deletion(9990, 10_000, 1000, 1000, DeletionReason.AGE, 60_000, -1));
    }

    private RetentionDecision evaluate(RetentionPolicy policy, long nowMs) {
        return RetentionDecision.of(
                segments, 0, segments.get(segments.size() - 1).endOffset(), policy, nowMs);
    }

    private void add(long minTimestamp, long maxTimestamp, long arrivalMs) {
        segments.add(segment(10L * segments.size(), 100, minTimestamp, maxTimestamp, arrivalMs));
    }

    private static SegmentMetadata segment(long base, int bytes, long minTimestamp, long maxTimestamp, long arrivalMs) {
        return new SegmentMetadata(
                base,
                base + 10,
                base + 10,
                bytes,
                minTimestamp,
                maxTimestamp,
                base,
                arrivalMs,
                arrivalMs,
                SaturatingTime.NEVER,
                base,
                RollReason.SIZE,
                SegmentMetadata.Indexes.EMPTY,
                TransactionSummary.NONE);
    }
}
