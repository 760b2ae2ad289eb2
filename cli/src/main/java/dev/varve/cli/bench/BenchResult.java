package dev.varve.cli.bench;

import org.HdrHistogram.Histogram;
import org.jspecify.annotations.Nullable;

/**
 * The throughput and latency of one run. Megabytes are decimal, and count values only.
 *
 * @param failed records that were refused, or timed out
 * @param unsent records that were due, and were given up because the cluster could not keep the rate
 */
public record BenchResult(
        double seconds,
        long records,
        double recordsPerSecond,
        double megabytesPerSecond,
        long failed,
        long unsent,
        @Nullable Percentiles acknowledgedMs,
        @Nullable Percentiles endToEndMs) {

    public record Percentiles(double p50, double p90, double p99, double p999, double max) {
        static @Nullable Percentiles of(Histogram micros) {
            return micros.getTotalCount() == 0
                    ? null
                    : new Percentiles(
                            at(micros, 50), at(micros, 90), at(micros, 99), at(micros, 99.9), at(micros, 100));
        }

        private static double at(Histogram micros, double percentile) {
            return micros.getValueAtPercentile(percentile) / 1000.0;
        }
    }

    static BenchResult of(long nanos, long records, long bytes) {
        double seconds = nanos / 1e9;
        return new BenchResult(seconds, records, records / seconds, bytes / 1e6 / seconds, 0, 0, null, null);
    }
}
