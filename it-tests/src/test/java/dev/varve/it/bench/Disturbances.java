package dev.varve.it.bench;

import dev.varve.cli.bench.BenchConsumer;
import dev.varve.cli.bench.LoadGenerator;
import dev.varve.cli.bench.Workload;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.ObjDoubleConsumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.NewPartitionReassignment;
import org.apache.kafka.common.TopicPartition;

/** The p99 of durable writes at a steady rate, while the nodes roll, compact, read from disk, fail or rebuild. */
record Disturbances(
        BenchCluster cluster, BareWriter bare, Duration warmUp, Duration length, ObjDoubleConsumer<String> figures) {
    private static final int RATE = 500;
    private static final long BACKLOG_BYTES = 512 << 20;
    /** By then deletions have begun, and a compaction has many segments to rewrite. */
    private static final Duration TOPIC_AGE = Duration.ofSeconds(45);

    private static final Duration SETTLE = Duration.ofSeconds(3);

    void run() throws Exception {
        cluster.create("quiet", Workloads.PARTITIONS, BenchCluster.DURABLE);
        cluster.create("backlog", Workloads.PARTITIONS, BenchCluster.DURABLE);
        cluster.measure(Workloads.bulk("backlog"), Duration.ZERO, Duration.ofMinutes(1), BACKLOG_BYTES);
        readBacklog();
        cluster.measure(Workloads.small("quiet"), Duration.ZERO, warmUp.dividedBy(2), Long.MAX_VALUE);
        report("Quiet", cluster.measureWhenWarm(writes("quiet"), warmUp, length));

        measureOnNewTopic("15 rolls and deletions a second on each node", "expiring", Map.of("retention.ms", "3000"));
        measureOnNewTopic(
                "4 rolls and compactions a second",
                "compacted",
                Map.of("segment.bytes", "131072", "cleanup.policy", "compact", "min.cleanable.dirty.ratio", "0.01"));

        try (LoadGenerator load = new LoadGenerator(cluster.clientSettings, writes("quiet"))) {
            load.run(SETTLE, 0, soFar -> {});
            dropFromPageCache("backlog");
            CompletableFuture<Void> reading = CompletableFuture.runAsync(this::readBacklog);
            measure("While 512 MiB are read from the disk", load);
            reading.join();

            assignBacklogTo(BenchCluster.IDS.subList(1, BenchCluster.IDS.size()));
            awaitReassignment();
            load.run(SETTLE, 0, soFar -> {});
            assignBacklogTo(BenchCluster.IDS);
            measure("While 512 MiB are copied to a running node", load);
            awaitReassignment();

            cluster.kill(1);
            load.run(SETTLE, 0, soFar -> {});
            measure("With a node down", load);

            cluster.wipe(1);
            cluster.start(1);
            measure("While that node starts empty and is rebuilt", load);
        }
    }

    private static Workload writes(String topic) {
        return Workloads.paced(topic, RATE, false);
    }

    private void measureOnNewTopic(String name, String topic, Map<String, String> settings) throws Exception {
        cluster.create(topic, Workloads.PARTITIONS, settings);
        cluster.measure(writes(topic), Duration.ZERO, TOPIC_AGE, 0);
        report(name, cluster.measureWhenWarm(writes(topic), warmUp, length));
        cluster.delete(topic);
    }

    private void measure(String name, LoadGenerator load) throws Exception {
        report(name, cluster.measure(() -> load.run(length, 0, soFar -> {})));
    }

    private void report(String name, BenchCluster.Measured measured) throws Exception {
        figures.accept(name + ", p99 ms", measured.figures().acknowledgedMs().p99());
        figures.accept(name + ", a bare fsync's p99 ms", bare.p99Ms(length));
        figures.accept(name + ", JIT's share of CPU, %", measured.usage().jitPercent());
    }

    private void assignBacklogTo(List<Integer> nodes) throws Exception {
        cluster.admin
                .alterPartitionReassignments(IntStream.range(0, Workloads.PARTITIONS)
                        .boxed()
                        .collect(Collectors.toMap(
                                index -> new TopicPartition("backlog", index),
                                index -> Optional.of(new NewPartitionReassignment(rotated(nodes, index))))))
                .all()
                .get();
    }

    private static List<Integer> rotated(List<Integer> nodes, int distance) {
        List<Integer> rotated = new ArrayList<>(nodes);
        Collections.rotate(rotated, distance);
        return rotated;
    }

    private void awaitReassignment() {
        BenchCluster.await(() ->
                cluster.admin.listPartitionReassignments().reassignments().get().isEmpty());
    }

    private void readBacklog() {
        try (BenchConsumer reader = new BenchConsumer(cluster.clientSettings, "backlog")) {
            reader.catchUp(Duration.ofMinutes(1), soFar -> {});
        }
    }

    /** GNU dd asks the kernel to forget a file's pages, which needs no root. */
    private void dropFromPageCache(String topic) throws IOException, InterruptedException {
        for (int id : BenchCluster.IDS) {
            try (Stream<Path> files = Files.walk(cluster.dataOf(id))) {
                for (Path file : files.filter(path -> path.toString().matches(".*/" + topic + "-\\d+/\\d+\\.log"))
                        .toList()) {
                    if (new ProcessBuilder("dd", "if=" + file, "iflag=nocache", "count=0", "status=none")
                                    .start()
                                    .waitFor()
                            != 0) {
                        throw new IOException("dd cannot drop the pages of " + file);
                    }
                }
            }
        }
    }
}
