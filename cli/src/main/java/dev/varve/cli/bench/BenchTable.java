package dev.varve.cli.bench;

import dev.varve.cli.output.Table;
import org.jspecify.annotations.Nullable;

/** Prints the results of {@code varve bench} as tables. */
final class BenchTable {
    private BenchTable() {}

    static String progress(String phase, BenchResult soFar) {
        BenchResult.Percentiles waits = soFar.acknowledgedMs();
        return "%-8s %3.0f s  %,11.0f records/s  %8.1f MB/s%s%s"
                .formatted(
                        phase,
                        soFar.seconds(),
                        soFar.recordsPerSecond(),
                        soFar.megabytesPerSecond(),
                        waits == null ? "" : "  p99 %.1f ms".formatted(waits.p99()),
                        soFar.failed() == 0 ? "" : "  %,d failed".formatted(soFar.failed()));
    }

    static void print(BenchCommand.Report report) {
        Table speeds = new Table("PHASE", "SECONDS", "RECORDS/S", "MB/S", "FAILED");
        addSpeed(speeds, "unpaced writes", report.unpaced());
        addSpeed(speeds, "paced writes", report.paced());
        addSpeed(speeds, "read", report.read());
        speeds.print();

        System.out.printf("%nMilliseconds from when a record was due, at %,d records/s:%n", report.rate());
        Table waits = new Table("UNTIL", "P50", "P90", "P99", "P99.9", "MAX");
        addWaits(waits, "acknowledged", report.paced().acknowledgedMs());
        addWaits(waits, "consumed", report.paced().endToEndMs());
        waits.print();
        if (report.paced().unsent() > 0) {
            System.out.printf(
                    "The rate was not kept: %,d records were never sent, so the true waits are longer.%n",
                    report.paced().unsent());
        }
    }

    private static void addSpeed(Table table, String phase, @Nullable BenchResult result) {
        if (result != null) {
            table.add(
                    phase,
                    "%.1f".formatted(result.seconds()),
                    "%,.0f".formatted(result.recordsPerSecond()),
                    "%.1f".formatted(result.megabytesPerSecond()),
                    result.failed());
        }
    }

    private static void addWaits(Table table, String until, BenchResult.@Nullable Percentiles ms) {
        if (ms != null) {
            table.add(
                    until,
                    twoDecimals(ms.p50()),
                    twoDecimals(ms.p90()),
                    twoDecimals(ms.p99()),
                    twoDecimals(ms.p999()),
                    twoDecimals(ms.max()));
        }
    }

    private static String twoDecimals(double ms) {
        return "%.2f".formatted(ms);
    }
}
