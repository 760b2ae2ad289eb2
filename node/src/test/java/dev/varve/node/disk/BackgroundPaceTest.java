package dev.varve.node.disk;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.replication.replica.TopicCounters;
import dev.varve.replication.replica.budget.Throttle;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntUnaryOperator;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

/** A copier that takes all it gets, beside a producer whose writes it may slow. */
class BackgroundPaceTest {
    private static final int MIB = 1 << 20;
    private static final int MACHINE_MIB_PER_SECOND = 1000;

    private final RateLimit set = new RateLimit();
    private long nowNanos;
    private final TopicCounters written = new TopicCounters(null);
    private final BackgroundPaces paces = BackgroundPaces.of(() -> nowNanos, written);
    private Throttle throttle = paces.copying().unless(set);
    private TopicCounters.Kind inflow = TopicCounters.Kind.BYTES_IN;
    private int inflowPerMs;

    /** Returns the MiB copied in the last of so many seconds. A write's time in ms follows from the MiB copied in the last 100 ms. */
    private int run(int seconds, boolean copying, @Nullable IntUnaryOperator writeMs) {
        int[] copied = new int[seconds * 1000];
        for (int ms = 0; ms < copied.length; ms++) {
            nowNanos += 1_000_000;
            if (copying && throttle.hasRoom()) {
                throttle.spend(MIB);
                copied[ms] = 1;
            }
            if (writeMs != null) {
                written.add(inflow, inflowPerMs);
                paces.onWrite(1_000_000L
                        * writeMs.applyAsInt(
                                Arrays.stream(copied, Math.max(0, ms - 100), ms).sum()));
            }
        }
        return Arrays.stream(copied, copied.length - 1000, copied.length).sum();
    }

    @Test
    void withNoProducerACopyIsNotHeldBack() {
        assertThat(run(1, true, null)).isEqualTo(MACHINE_MIB_PER_SECOND);
        run(2, false, recent -> 2);
        assertThat(run(3, true, null)).isEqualTo(MACHINE_MIB_PER_SECOND);
    }

    @Test
    void norIsOneThatSlowsNoWrite() {
        run(5, false, recent -> 2);
        assertThat(run(4, true, recent -> 2)).isEqualTo(MACHINE_MIB_PER_SECOND);
    }

    @Test
    void itSettlesBelowTheRateAtWhichWritesSuffer() {
        run(5, false, recent -> 2);
        assertThat(run(20, true, recent -> recent > 20 ? 50 : 2)).isBetween(50, 200);
    }

    @Test
    void aFewSlowWritesHoldItBackThoughTheMeanHardlyMoves() {
        AtomicInteger writes = new AtomicInteger();
        run(5, false, recent -> 2);

        assertThat(run(20, true, recent -> recent > 20 && writes.incrementAndGet() % 50 == 0 ? 30 : 2))
                .isBetween(50, 300);
    }

    @Test
    void itsStepsAreSmallOnlyWhileThereAreProducers() {
        assertThat(throttle.stepBytes(MIB)).isEqualTo(MIB);

        run(1, false, recent -> 2);

        assertThat(throttle.stepBytes(MIB)).isLessThan(MIB);
    }

    @Test
    void itAlwaysGainsOnTheProducers() {
        inflowPerMs = 50 * MIB / 1000;
        run(5, false, recent -> 2);
        assertThat(run(2, true, recent -> 1000)).isGreaterThan(3 * 50);
    }

    @Test
    void compactionGainsOnWhatFollowersAppendToo() {
        throttle = paces.compaction().unless(set);
        inflow = TopicCounters.Kind.REPLICATION_BYTES_IN;

        itAlwaysGainsOnTheProducers();
    }

    @Test
    void theScrubGivesWayHoweverMuchIsWritten() {
        throttle = paces.scrub().unless(set);
        inflowPerMs = 50 * MIB / 1000;
        run(5, false, recent -> 2);

        assertThat(run(2, true, recent -> 1000)).isBetween(1, 2);
    }

    @Test
    void writesThatAreSlowForAnotherReasonDoNotHoldItForEver() {
        run(5, false, recent -> 2);
        assertThat(run(1, true, recent -> 20)).isLessThan(25);
        assertThat(run(10, true, recent -> 20)).isEqualTo(MACHINE_MIB_PER_SECOND);
    }

    @Test
    void aRateThatIsSetTakesItsPlace() {
        run(5, false, recent -> 2);
        set.setRate(Long.MAX_VALUE / 2);
        assertThat(run(1, true, recent -> 1000)).isEqualTo(MACHINE_MIB_PER_SECOND);
    }
}
