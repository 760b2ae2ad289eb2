package dev.varve.it.bench;

import dev.varve.cli.bench.BenchConsumer;
import java.time.Duration;
import java.util.Map;
import java.util.function.ObjDoubleConsumer;

/** Throughput, latency and cost of one fresh cluster, with and without fsync. */
record Speed(BenchCluster cluster, Duration warmUp, Duration length, ObjDoubleConsumer<String> figures) {
    private static final Duration SETTLE = Duration.ofSeconds(2);
    private static final long BULK_BYTES = 1 << 30;
    private static final int KEYED_PARTITIONS = 200;

    void run() throws Exception {
        warm();
        inMode("buffered", BenchCluster.BUFFERED);
        inMode("durable", BenchCluster.DURABLE);
        figures.accept(
                "Resident memory of a node afterwards, MiB", cluster.usage().residentMib() / BenchCluster.IDS.size());
        cluster.create("keyed", KEYED_PARTITIONS, BenchCluster.DURABLE);
        figures.accept(
                "Keyed writes over 200 partitions, durable, records/s",
                cluster.measure(Workloads.keyed("keyed"), SETTLE, length, Long.MAX_VALUE)
                        .figures()
                        .recordsPerSecond());
    }

    /** Runs each kind of load once, so that a new code path does not deoptimize compiled code in mid-measurement. */
    private void warm() throws Exception {
        cluster.create("warm", Workloads.PARTITIONS, BenchCluster.DURABLE);
        cluster.measure(Workloads.bulk("warm"), Duration.ZERO, length, BULK_BYTES / 2);
        read("warm");
        cluster.measure(Workloads.paced("warm", 2000, true), Duration.ZERO, length.multipliedBy(2), 0);
        cluster.delete("warm");
    }

    private void inMode(String mode, Map<String, String> settings) throws Exception {
        cluster.create(mode, Workloads.PARTITIONS, settings);
        BenchCluster.Measured small = cluster.measureWhenWarm(Workloads.small(mode), warmUp, length);
        figures.accept("Small writes, " + mode + ", records/s", small.figures().recordsPerSecond());
        figures.accept(
                "Small writes, " + mode + ", CPU µs per record, without JIT",
                small.usage().cpuSecondsWithoutJit() * 1e6 / small.figures().records());
        figures.accept(
                "Small writes, " + mode + ", JIT's share of CPU, %",
                small.usage().jitPercent());
        reportShares("Small writes, " + mode, small);
        for (int rate : new int[] {2000, 200}) {
            figures.accept(
                    "End to end at %,d records/s, %s, p99 ms".formatted(rate, mode),
                    cluster.measure(Workloads.paced(mode, rate, true), SETTLE, length, 0)
                            .figures()
                            .endToEndMs()
                            .p99());
        }
        cluster.delete(mode);

        String topic = "bulk-" + mode;
        cluster.create(topic, Workloads.PARTITIONS, settings);
        reportVolume(
                "Bulk writes, " + mode,
                cluster.measure(Workloads.bulk(topic), Duration.ofMillis(200), length, BULK_BYTES));
        reportVolume("Catch-up read, " + mode, read(topic));
        cluster.delete(topic);
    }

    private BenchCluster.Measured read(String topic) throws Exception {
        try (BenchConsumer reader = new BenchConsumer(cluster.clientSettings, topic)) {
            return cluster.measure(() -> reader.catchUp(Duration.ofMinutes(1), soFar -> {}));
        }
    }

    private void reportVolume(String name, BenchCluster.Measured measured) {
        double gigabytes =
                measured.figures().megabytesPerSecond() * measured.figures().seconds() / 1000;
        figures.accept(name + ", MB/s", measured.figures().megabytesPerSecond());
        figures.accept(name + ", CPU s per GB", measured.usage().cpuSeconds() / gigabytes);
        reportShares(name, measured);
    }

    private void reportShares(String name, BenchCluster.Measured measured) {
        figures.accept(name + ", the client's share of CPU, %", measured.clientPercent());
        figures.accept(name + ", busy share of the cores, %", measured.cores().busyPercent());
    }
}
