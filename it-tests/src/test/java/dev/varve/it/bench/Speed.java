package dev.varve.it.bench;

import dev.varve.cli.bench.LoadGenerator;
import dev.varve.cli.bench.Reader;
import java.time.Duration;
import java.util.Map;
import java.util.function.ObjDoubleConsumer;

/** Throughput, latency and cost of one fresh cluster, in both modes. */
record Speed(BenchCluster trio, Duration warmUp, Duration length, ObjDoubleConsumer<String> figures) {
    private static final Duration SETTLE = Duration.ofSeconds(2);
    private static final long BULK_BYTES = 1 << 30;
    private static final int SPRAYED_PARTITIONS = 200;
    private static final int QUIET_JIT_PERCENT = 10;

    void run() throws Exception {
        warm();
        inMode("buffered", BenchCluster.BUFFERED);
        inMode("durable", BenchCluster.DURABLE);
        figures.accept(
                "Resident memory of a node afterwards, MiB", trio.usage().residentMib() / BenchCluster.IDS.size());
        trio.create("sprayed", SPRAYED_PARTITIONS, BenchCluster.DURABLE);
        figures.accept(
                "Keyed writes over 200 partitions, durable, records/s",
                trio.measure(Workloads.sprayed("sprayed"), SETTLE, length, Long.MAX_VALUE)
                        .figures()
                        .recordsPerSecond());
    }

    /** Every path once, so that later ones undo less of the compilers' work. */
    private void warm() throws Exception {
        trio.create("warm", Workloads.PARTITIONS, BenchCluster.DURABLE);
        trio.measure(Workloads.bulk("warm"), Duration.ZERO, length, BULK_BYTES / 2);
        read("warm");
        trio.measure(Workloads.paced("warm", 2000, true), Duration.ZERO, length.multipliedBy(2), 0);
        trio.delete("warm");
    }

    /** The first stretch in which the compilers are quiet, or the last that the warm-up allows. */
    private BenchCluster.Measured onceCompiled(String topic) throws Exception {
        try (LoadGenerator load = new LoadGenerator(trio.clientSettings, Workloads.small(topic))) {
            for (Duration spent = Duration.ZERO; ; spent = spent.plus(length)) {
                BenchCluster.Measured run = trio.measure(() -> load.run(length, Long.MAX_VALUE, soFar -> {}));
                if (run.usage().jitPercent() < QUIET_JIT_PERCENT || spent.compareTo(warmUp) >= 0) {
                    return run;
                }
            }
        }
    }

    private void inMode(String mode, Map<String, String> settings) throws Exception {
        trio.create(mode, Workloads.PARTITIONS, settings);
        BenchCluster.Measured small = onceCompiled(mode);
        figures.accept("Small writes, " + mode + ", records/s", small.figures().recordsPerSecond());
        figures.accept(
                "Small writes, " + mode + ", CPU µs each, less JIT",
                small.usage().cpuSecondsLessJit() * 1e6 / small.figures().records());
        figures.accept(
                "Small writes, " + mode + ", JIT's share of CPU, %",
                small.usage().jitPercent());
        for (int rate : new int[] {2000, 200}) {
            figures.accept(
                    "End to end at %,d records/s, %s, p99 ms".formatted(rate, mode),
                    trio.measure(Workloads.paced(mode, rate, true), SETTLE, length, 0)
                            .figures()
                            .endToEndMs()
                            .p99());
        }
        trio.delete(mode);

        String topic = "bulk-" + mode;
        trio.create(topic, Workloads.PARTITIONS, settings);
        noteVolume(
                "Bulk writes, " + mode,
                trio.measure(Workloads.bulk(topic), Duration.ofMillis(200), length, BULK_BYTES));
        noteVolume("Catch-up read, " + mode, read(topic));
        trio.delete(topic);
    }

    private BenchCluster.Measured read(String topic) throws Exception {
        try (Reader reader = new Reader(trio.clientSettings, topic)) {
            return trio.measure(() -> reader.catchUp(Duration.ofMinutes(1), soFar -> {}));
        }
    }

    private void noteVolume(String name, BenchCluster.Measured measured) {
        double gigabytes =
                measured.figures().megabytesPerSecond() * measured.figures().seconds() / 1000;
        figures.accept(name + ", MB/s", measured.figures().megabytesPerSecond());
        figures.accept(name + ", CPU s for each GB", measured.usage().cpuSeconds() / gigabytes);
    }
}
