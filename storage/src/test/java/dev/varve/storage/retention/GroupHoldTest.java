package dev.varve.storage.retention;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.storage.segment.SegmentMetadata;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Four segments of ten records, which all expired long ago. */
class GroupHoldTest {
    private static final List<SegmentMetadata> SEGMENTS = TestSegments.of(100, 1, 2, 3, 4);

    private static RetentionPolicy policy(long timeMs, long bytes, double slackRatio, Map<String, Long> offsets) {
        return RetentionPolicy.of(timeMs, bytes, slackRatio)
                .with(new GroupHold(List.of("billing", "audit"), offsets), BudgetConsent.NONE);
    }

    private static RetentionDecision decide(long bytes, double slackRatio, Map<String, Long> offsets) {
        return RetentionDecision.of(SEGMENTS, 0, 40, policy(1000, bytes, slackRatio, offsets), 1_000_000);
    }

    @Test
    void theSlowestGroupDecidesEvenInsideASegment() {
        RetentionDecision decision = decide(-1, 0.1, Map.of("billing", 40L, "audit", 25L));

        assertThat(decision.deleteBelow()).isEqualTo(25);
        assertThat(decision.cause()).isEqualTo(DeletionReason.CONSUMED);
        DeletionForecast forecast = new DeletionForecast(List.of(new DeletionForecast.Vote(decision, 1_000_000)), 1);
        assertThat(List.of(forecast.unreadableInMs(24), forecast.unreadableInMs(25)))
                .containsExactly(0L, SaturatingTime.NEVER);
    }

    @Test
    void kafkasRulesDeleteOnlyWholeSegments() {
        assertThat(decide(-1, RetentionPolicy.KAFKAS_RULES, Map.of("billing", 40L, "audit", 25L))
                        .deleteBelow())
                .isEqualTo(20);
    }

    @Test
    void aGroupWithNoOffsetOrNoAnswerHoldsEverything() {
        assertThat(decide(-1, 0.1, Map.of("billing", 40L, "audit", GroupHold.NO_OFFSET))
                        .deleteBelow())
                .isZero();
        assertThat(decide(-1, 0.1, Map.of("billing", 40L)).deleteBelow()).isZero();
    }

    @Test
    void theSizeLimitStillDeletes() {
        RetentionDecision decision = decide(210, 0.1, Map.of());

        assertThat(decision.deleteBelow()).isEqualTo(20);
        assertThat(decision.cause()).isEqualTo(DeletionReason.SIZE);
    }

    @Test
    void aWorkQueueRollsOnlyOnceItIsRead() {
        SegmentMetadata active = SEGMENTS.get(3);

        assertThat(policy(0, -1, 0.1, Map.of("billing", 30L, "audit", 35L))
                        .rollOf(active)
                        .atMs())
                .isEqualTo(SaturatingTime.NEVER);
        assertThat(policy(0, -1, 0.1, Map.of("billing", 31L, "audit", 35L))
                        .rollOf(active)
                        .atMs())
                .isEqualTo(804);
    }
}
