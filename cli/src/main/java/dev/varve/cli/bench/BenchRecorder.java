package dev.varve.cli.bench;

import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.atomic.LongAdder;
import org.HdrHistogram.ConcurrentHistogram;
import org.HdrHistogram.Histogram;
import org.jspecify.annotations.Nullable;

/** The counts of one stretch of load. Every latency runs from when its record was due. Thread-safe. */
final class BenchRecorder {
    private static final long LONGEST_MICROS = 3_600_000_000L;
    private static final int UNSENT_STEPS = 1000;

    final LongAdder acknowledged = new LongAdder();
    final LongAdder received = new LongAdder();
    final AtomicReference<@Nullable Exception> firstFailure = new AtomicReference<>();
    private final LongAdder failed = new LongAdder();
    private final LongAdder unsent = new LongAdder();
    private final Histogram acknowledgements = new ConcurrentHistogram(LONGEST_MICROS, 3);
    private final Histogram arrivals = new ConcurrentHistogram(LONGEST_MICROS, 3);

    void onAcknowledged(long waitedNanos) {
        acknowledged.increment();
        acknowledgements.recordValue(micros(waitedNanos));
    }

    void onReceived(long waitedNanos) {
        arrivals.recordValue(micros(waitedNanos));
        received.increment();
    }

    /** Its wait counts too, or the worst records would be the ones left out. */
    void onFailed(long waitedNanos, Exception cause) {
        firstFailure.compareAndSet(null, cause);
        failed.increment();
        acknowledgements.recordValue(micros(waitedNanos));
    }

    /** Counts records that were due evenly over a stretch, with what they have waited so far. */
    void onUnsent(long count, long longestNanos, long shortestNanos) {
        unsent.add(count);
        long steps = Math.min(count, UNSENT_STEPS);
        for (long step = 0; step < steps; step++) {
            long waitedMicros = micros(longestNanos - (longestNanos - shortestNanos) / steps * step);
            long share = count * (step + 1) / steps - count * step / steps;
            acknowledgements.recordValueWithCount(waitedMicros, share);
        }
    }

    /** Without a schedule, a slow cluster holds back the very records that would show it, so there are no percentiles. */
    BenchResult result(Workload workload, long nanos) {
        long records = acknowledged.sum();
        BenchResult plain = BenchResult.of(nanos, records, records * workload.recordBytes());
        return new BenchResult(
                plain.seconds(),
                records,
                plain.recordsPerSecond(),
                plain.megabytesPerSecond(),
                failed.sum(),
                unsent.sum(),
                workload.isPaced() ? BenchResult.Percentiles.of(acknowledgements) : null,
                workload.isPaced() ? BenchResult.Percentiles.of(arrivals) : null);
    }

    private static long micros(long nanos) {
        return Math.min(LONGEST_MICROS, Math.max(0, nanos / 1000));
    }
}
