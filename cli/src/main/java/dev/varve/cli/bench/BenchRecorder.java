package dev.varve.cli.bench;

import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.atomic.LongAdder;
import org.HdrHistogram.ConcurrentHistogram;
import org.HdrHistogram.Histogram;
import org.jspecify.annotations.Nullable;

/**
 * Counts the records and latencies of one run. A latency starts when the record was due to be sent, which avoids
 * coordinated omission. Thread-safe.
 */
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

    /** A failed record's latency counts too, or the slowest records would be the ones left out. */
    void onFailed(long waitedNanos, Exception cause) {
        firstFailure.compareAndSet(null, cause);
        failed.increment();
        acknowledgements.recordValue(micros(waitedNanos));
    }

    /** Counts records that were due at even intervals but never sent, each with the time that it has waited so far. */
    void onUnsent(long count, long longestNanos, long shortestNanos) {
        unsent.add(count);
        long steps = Math.min(count, UNSENT_STEPS);
        for (long step = 0; step < steps; step++) {
            long waitedMicros = micros(longestNanos - (longestNanos - shortestNanos) / steps * step);
            long share = count * (step + 1) / steps - count * step / steps;
            acknowledgements.recordValueWithCount(waitedMicros, share);
        }
    }

    /**
     * An unpaced run has no percentiles: a slow cluster would hold back the very records that would show its latency.
     */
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
