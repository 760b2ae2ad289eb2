package dev.varve.it.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.varve.cli.bench.LoadGenerator;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.ObjDoubleConsumer;
import java.util.stream.Stream;
import org.apache.kafka.common.quota.ClientQuotaAlteration;
import org.apache.kafka.common.quota.ClientQuotaEntity;

/** The p99 of durable writes at a steady rate, beside a client that takes all that its quota lets it. */
record Quotas(BenchCluster cluster, Duration warmUp, Duration length, ObjDoubleConsumer<String> figures) {

    private static final int RATE = 500;
    private static final double BYTES_PER_NODE = 1 << 20;

    /** Long enough for the flood's process to start, and to use up what its bucket has saved. */
    private static final Duration SETTLE = Duration.ofSeconds(15);

    private record Progress(long nanos, long bytes) {}

    void run() throws Exception {
        cluster.create("quiet", Workloads.PARTITIONS, BenchCluster.DURABLE);
        cluster.create("flood", Workloads.PARTITIONS, BenchCluster.DURABLE);
        long backlogBytes = (long) (2
                * BenchCluster.IDS.size()
                * BYTES_PER_NODE
                * (double) SETTLE.plus(length).toSeconds());
        cluster.measure(Workloads.bulk("flood"), Duration.ZERO, Duration.ofMinutes(1), backlogBytes);
        cluster.admin
                .alterClientQuotas(List.of(new ClientQuotaAlteration(
                        new ClientQuotaEntity(Map.of(ClientQuotaEntity.CLIENT_ID, "flood")),
                        Stream.of("producer_byte_rate", "consumer_byte_rate")
                                .map(key -> new ClientQuotaAlteration.Op(key, BYTES_PER_NODE))
                                .toList())))
                .all()
                .get();
        cluster.measure(Workloads.small("quiet"), Duration.ZERO, warmUp, Long.MAX_VALUE);

        List<String> java = List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-cp",
                System.getProperty("java.class.path"),
                Flood.class.getName());
        List<String> librdkafka = List.of("/usr/bin/python3", "it-tests/src/test/resources/python/flood.py");
        try (LoadGenerator quiet = new LoadGenerator(cluster.clientSettings, Workloads.paced("quiet", RATE, false))) {
            // The nodes compile new code for their first flood, which on two cores delays all clients.
            for (String direction : List.of("produce", "consume")) {
                Process flood = floodOf(java, direction)
                        .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                        .start();
                try {
                    quiet.run(SETTLE.multipliedBy(2), 0, soFar -> {});
                } finally {
                    flood.destroyForcibly().waitFor();
                }
            }
            for (String direction : List.of("produce", "consume")) {
                measureBeside("a Java " + direction + "r", java, direction, quiet);
                measureBeside("a librdkafka " + direction + "r", librdkafka, direction, quiet);
            }
        }
    }

    private void measureBeside(String name, List<String> program, String direction, LoadGenerator quiet)
            throws Exception {
        // Anew for each flood, since the machine's speed and the nodes' warmth change during a run.
        figures.accept("Alone before " + name + ", p99 ms", p99Of(quiet));
        Process flood = floodOf(program, direction).start();
        try {
            AtomicReference<Progress> latest = new AtomicReference<>();
            new Thread(() -> flood.inputReader(UTF_8)
                            .lines()
                            .forEach(line -> latest.set(new Progress(System.nanoTime(), Long.parseLong(line)))))
                    .start();
            quiet.run(SETTLE, 0, soFar -> {});
            Progress before = latest.get();
            figures.accept("Beside " + name + ", p99 ms", p99Of(quiet));
            if (!flood.isAlive()) {
                throw new IOException(name + " has failed");
            }
            Progress after = latest.get();
            double perSecond =
                    (double) (after.bytes() - before.bytes()) / (double) (after.nanos() - before.nanos()) * 1e9;
            figures.accept(
                    "What " + name + " gets, % of its quota",
                    100 * perSecond / BYTES_PER_NODE / BenchCluster.IDS.size());
        } finally {
            flood.toHandle().destroyForcibly();
            flood.waitFor();
        }
    }

    private ProcessBuilder floodOf(List<String> program, String direction) {
        List<String> command = new ArrayList<>(program);
        command.addAll(List.of(cluster.clientSettings.get("bootstrap.servers").toString(), "flood", direction));
        return new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT);
    }

    private double p99Of(LoadGenerator quiet) throws Exception {
        return cluster.measure(() -> quiet.run(length, 0, soFar -> {}))
                .figures()
                .acknowledgedMs()
                .p99();
    }
}
