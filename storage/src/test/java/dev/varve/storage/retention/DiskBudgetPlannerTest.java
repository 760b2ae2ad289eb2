package dev.varve.storage.retention;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.storage.retention.DiskBudgetPlanner.Replica;
import dev.varve.storage.segment.SegmentMetadata;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class DiskBudgetPlannerTest {
    private static final long NOW_MS = 1000;
    private static final DiskBudgetPlanner PLANNER = new DiskBudgetPlanner(10_000, 0);

    private static Replica replica(List<SegmentMetadata> segments, long permittedBelow) {
        return new Replica(segments, NOW_MS, 0, permittedBelow, 0, true, 0, false);
    }

    private static Map<String, Long> wanted(Replica one, Replica other, long usedBytes) {
        return PLANNER.plan(Map.of("one", one, "other", other), usedBytes).wantedBelow();
    }

    private final Replica early = replica(TestSegments.of(100, 1, 2, 3, 7, 8, 9), 60);
    private final Replica late = replica(TestSegments.of(100, 4, 5, 6, 10, 11, 12), 60);

    @Test
    void itBeginsAt95PercentAndTakesTheOldestOfAllDownTo90() {
        assertThat(wanted(early, late, 9499)).isEmpty();
        assertThat(wanted(early, late, 9500)).isEqualTo(Map.of("one", 30L, "other", 20L));
    }

    @Test
    void itTakesNothingInsideAMinimumHoweverShortItIs() {
        DiskBudgetPlanner.Plan<String> plan = PLANNER.plan(Map.of("one", replica(early.segments(), 20)), 50_000);

        assertThat(plan.wantedBelow()).isEqualTo(Map.of("one", 20L));
        assertThat(plan.releasableBytes()).isEqualTo(200);
    }

    @Test
    void whatIsGoingAlreadyIsNotAskedForAgain() {
        assertThat(wanted(new Replica(early.segments(), NOW_MS, 10, 60, 100, true, 30, false), late, 9899))
                .isEmpty();
    }

    @Test
    void aPartitionThatDoesNotDeleteIsAskedLast() {
        assertThat(wanted(new Replica(early.segments(), NOW_MS, 0, 60, 0, true, 0, true), late, 9700))
                .isEqualTo(Map.of("other", 60L, "one", 10L));
    }

    @Test
    void aWideSegmentLosesOnlyWhatIsNeededUnlessItCannotBeSplit() {
        List<SegmentMetadata> wide = TestSegments.of(5000, 1);

        assertThat(wanted(replica(wide, 10), late, 10_000)).isEqualTo(Map.of("one", 2L));
        assertThat(wanted(new Replica(wide, NOW_MS, 0, 10, 0, false, 0, false), late, 10_000))
                .isEqualTo(Map.of("one", 10L));
    }

    @Test
    void aClockThatWasSetBackHidesNoSegmentsAgeFromThePlan() {
        List<SegmentMetadata> segments = TestSegments.of(100, 90_000, 90_400, 90_800, 900);

        assertThat(DiskBudgetPlanner.oldEnoughBelow(segments, BudgetConsent.after(500), NOW_MS))
                .isEqualTo(20);
    }

    @Test
    void marksPermitTheOldPartOfASegmentThatIsStillWritten() {
        BudgetConsent consent = BudgetConsent.after(64_000);
        ArrivalMarks marks = new ArrivalMarks();
        marks.reset(TestSegments.of(100, 0));
        for (long second = 1; second <= 1000; second++) {
            marks.onAppended(10 + second, 1000 * second, consent.minMs());
        }

        assertThat(marks.permit(TestSegments.of(100, 1_000_000), 0, consent, 1_000_500))
                .isEqualTo(new ArrivalMarks.Permit(10 + 936, 1_001_000));
    }

    @Test
    void theForecastSharesWhatTheOthersLeaveAndKeepsEachMinimum() {
        RetentionPolicy brief = RetentionPolicy.KEEP_ALL.with(GroupHold.NONE, BudgetConsent.after(0));
        RetentionPolicy longer = RetentionPolicy.KEEP_ALL.with(GroupHold.NONE, BudgetConsent.after(50_000));
        List<BudgetForecast.Load> loads = List.of(
                new BudgetForecast.Load(100, 0, brief, 1024),
                new BudgetForecast.Load(100, 0, longer, 1024),
                new BudgetForecast.Load(100, 1500, RetentionPolicy.KEEP_ALL, 1024));

        BudgetForecast forecast = BudgetForecast.of(loads, 500, 10_000);

        assertThat(forecast.historyMsOf(brief)).isBetween(19_950L, 20_000L);
        assertThat(forecast.historyMsOf(longer)).isEqualTo(50_000);
        assertThat(forecast.fits()).isTrue();
        assertThat(BudgetForecast.of(loads, 500, 6999).fits()).isFalse();
    }
}
