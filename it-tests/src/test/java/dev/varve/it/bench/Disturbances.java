package dev.varve.it.bench;

import dev.varve.cli.bench.LoadGenerator;
import dev.varve.cli.bench.Reader;
import dev.varve.cli.bench.Workload;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.ObjDoubleConsumer;
import java.util.stream.Stream;

/** The p99 of durable writes at a steady rate, while something else goes on. */
record Disturbances(BenchCluster trio, Duration warmUp, Duration length, ObjDoubleConsumer<String> figures) {
    private static final int RATE = 500;
    private static final long BACKLOG_BYTES = 512 << 20;
    private static final Duration ROLLING_WARM_UP = Duration.ofSeconds(45);
    private static final Duration SETTLE = Duration.ofSeconds(3);

    void run() throws Exception {
        trio.create("quiet", Workloads.PARTITIONS, BenchCluster.DURABLE);
        trio.create("backlog", Workloads.PARTITIONS, BenchCluster.DURABLE);
        trio.measure(Workloads.bulk("backlog"), Duration.ZERO, Duration.ofMinutes(1), BACKLOG_BYTES);
        readBacklog();
        trio.measure(Workloads.small("quiet"), Duration.ZERO, warmUp.dividedBy(2), Long.MAX_VALUE);
        note("Quiet", "quiet", warmUp.dividedBy(2));

        noteOnNewTopic("15 rolls and deletions a second on each node", "expiring", Map.of("retention.ms", "3000"));
        noteOnNewTopic(
                "4 rolls and compactions a second",
                "compacted",
                Map.of("segment.bytes", "131072", "cleanup.policy", "compact", "min.cleanable.dirty.ratio", "0.01"));

        try (LoadGenerator load = new LoadGenerator(trio.clientSettings, writes("quiet"))) {
            load.run(SETTLE, 0, soFar -> {});
            dropFromPageCache("backlog");
            CompletableFuture<Void> reading = CompletableFuture.runAsync(this::readBacklog);
            note("While 512 MiB are read from the disk", load);
            reading.join();

            trio.kill(1);
            load.run(SETTLE, 0, soFar -> {});
            note("With a node down", load);

            BenchCluster.deleteTree(trio.dataOf(1));
            trio.start(1);
            note("While that node starts empty and is rebuilt", load);
        }
    }

    private static Workload writes(String topic) {
        return Workloads.paced(topic, RATE, false);
    }

    private void noteOnNewTopic(String name, String topic, Map<String, String> settings) throws Exception {
        trio.create(topic, Workloads.PARTITIONS, settings);
        note(name, topic, ROLLING_WARM_UP);
        trio.delete(topic);
    }

    private void note(String name, String topic, Duration before) throws Exception {
        try (LoadGenerator load = new LoadGenerator(trio.clientSettings, writes(topic))) {
            load.run(before, 0, soFar -> {});
            note(name, load);
        }
    }

    private void note(String name, LoadGenerator load) throws Exception {
        figures.accept(
                name + ", p99 ms",
                trio.measure(() -> load.run(length, 0, soFar -> {}))
                        .figures()
                        .acknowledgedMs()
                        .p99());
    }

    private void readBacklog() {
        try (Reader reader = new Reader(trio.clientSettings, "backlog")) {
            reader.catchUp(Duration.ofMinutes(1), soFar -> {});
        }
    }

    /** GNU dd asks the kernel to forget a file's pages, which needs no root. */
    private void dropFromPageCache(String topic) throws IOException, InterruptedException {
        for (int id : BenchCluster.IDS) {
            try (Stream<Path> files = Files.walk(trio.dataOf(id))) {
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
