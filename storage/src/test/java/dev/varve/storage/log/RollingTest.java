package dev.varve.storage.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.retention.RetentionDecision;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.retention.SaturatingTime;
import dev.varve.storage.segment.Arrival;
import dev.varve.storage.segment.RollReason;
import dev.varve.storage.segment.SegmentMetadata;
import dev.varve.storage.testing.Batches;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RollingTest extends LogFixture {
    @Test
    void aQuietSegmentRollsOnItsTimerAndAnEmptyOneNever() throws Exception {
        use(new RetentionPolicy(-1, -1, 0.1, false, 5000, 0, 1, 0, null));
        assertThat(log.rollIfDue(0)).isEqualTo(SaturatingTime.NEVER);
        nowMs = 700;
        fill(1);

        assertThat(log.rollIfDue(5699)).isEqualTo(5700);
        assertThat(log.rollIfDue(5700)).isEqualTo(SaturatingTime.NEVER);
        assertThat(log.segments())
                .extracting(SegmentMetadata::rollReason)
                .containsExactly(RollReason.SEGMENT_MS, RollReason.UNKNOWN);
    }

    @Test
    void jitterSpreadsTheRollsWithinItsRange() throws Exception {
        use(new RetentionPolicy(-1, -1, 0.1, false, 5000, 2000, 1, 0, null));
        List<Long> spans = new ArrayList<>();
        while (spans.size() < 200) {
            fill(1);
            long dueMs = log.rollIfDue(nowMs);
            spans.add(dueMs - nowMs);
            nowMs = dueMs;
        }

        assertThat(spans)
                .allMatch(span -> span > 3000 && span <= 5000)
                .anyMatch(span -> span < 3200)
                .anyMatch(span -> span > 4800);
    }

    @ParameterizedTest
    @ValueSource(doubles = {0.1, -1})
    void wildTimestampsCauseNoStormOfSegments(double slackRatio) throws Exception {
        use(RetentionPolicy.of(60_000, -1, slackRatio));
        nowMs = 1_000_000;
        for (int i = 0; i < 40; i++) {
            produce(Batches.at(i < 20 || i % 2 == 0 ? i : 1L << 50, "v"));
            log.rollIfDue(nowMs++);
        }

        assertThat(log.segments()).hasSize(1);
    }

    @Test
    void loweringALimitRollsAtOnce() throws Exception {
        fill(20);
        use(RetentionPolicy.of(-1, 10_000, 0.1));
        log.rollIfDue(0);
        fill(1);
        use(RetentionPolicy.of(1000, -1, 0.1));
        log.rollIfDue(900);

        assertThat(log.segments())
                .extracting(SegmentMetadata::rollReason)
                .containsExactly(RollReason.RETENTION_BYTES, RollReason.RETENTION_MS, RollReason.UNKNOWN);
    }

    @Test
    void byRecordTimestampsALimitBelowTheAgeOfAllOfTheActiveSegmentRollsItWithinSeconds() throws Exception {
        long dayMs = 86_400_000;
        use(RetentionPolicy.of(365 * dayMs, -1, 0.1));
        nowMs = 100 * dayMs;
        produce(Batches.at(nowMs - 30 * dayMs, "a month old"));
        assertThat(log.rollIfDue(nowMs)).isGreaterThan(nowMs + dayMs);

        use(RetentionPolicy.of(7 * dayMs, -1, 0.1));
        assertThat(log.rollIfDue(nowMs)).isEqualTo(nowMs + 2000);
        log.rollIfDue(nowMs + 2000);

        assertThat(log.segments().get(0).rollReason()).isEqualTo(RollReason.EXPIRED);
        assertThat(RetentionDecision.of(log.segments(), 0, 1, config.retention(), nowMs + 2000)
                        .deleteBelow())
                .isEqualTo(1);
    }

    @Test
    void aClockThatIsSetBackDoesNotHoldTheRollUp() throws Exception {
        nowMs = 9_000_000;
        fill(1);
        log.rollIfDue(1000);

        assertThat(log.segments().get(0).rollReason()).isEqualTo(RollReason.CLOCK);
    }

    @Test
    void copiesKeepTheirAgeAndTheirSourcesBoundaries() throws Exception {
        use(RetentionPolicy.of(10_000, -1, 0.1));
        nowMs = 50_000;
        // The leader's clock is 3 s ahead, and its second segment is older and wider than these settings.
        for (long[] range :
                new long[][] {{41_000, 41_700}, {41_000, 41_700}, {42_000, 46_000}, {42_000, 46_000}, {42_000, 46_000}
                }) {
            Batch batch = Batch.first(Batches.of("copy"));
            batch.place(log.endOffset(), 0);
            log.append(
                    batch,
                    Arrival.copied(range[0] + 3000, range[1] + 3000, nowMs - range[0], nowMs - range[1], nowMs),
                    nowMs);
            log.rollIfDue(nowMs);
        }

        assertThat(log.segments())
                .extracting(
                        SegmentMetadata::baseOffset, SegmentMetadata::firstArrivalMs, SegmentMetadata::lastArrivalMs)
                .containsExactly(tuple(0L, 41_000L, 44_700L), tuple(2L, 42_000L, 49_000L));
    }

    @Test
    void aCrashNeverPutsARollOff() throws Exception {
        use(RetentionPolicy.of(10_000, -1, 0.1));
        nowMs = 100;
        fill(1);
        nowMs = 700;
        fill(1);
        reopen();

        assertThat(log.rollIfDue(700)).isLessThanOrEqualTo(900);
        assertThat(log.segments().get(0).lastArrivalMs()).isEqualTo(700);
    }

    @Test
    void filesAreRenamedBeforeTheyAreUnlinkedAndRecoveryFinishesEither() throws Exception {
        fill(100);
        log.checkpoint().runHere();

        log.removeBelow(36).rename();
        assertThat(disk.list(PATH))
                .contains("00000000000000000000.log.deleted")
                .doesNotContain("00000000000000000000.log");

        logStart = 80;
        reopen();
        assertThat(disk.list(PATH)).noneMatch(name -> name.endsWith(".deleted") || name.contains("36."));
        assertThat(log.firstOffset()).isEqualTo(72);
    }
}
