package dev.varve.cli.chaos;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.varve.cli.client.CommandException;
import dev.varve.cli.dev.DevCluster;
import dev.varve.cli.dev.DevNode;
import dev.varve.cli.output.ExitStatus;
import dev.varve.node.config.Units;
import dev.varve.node.util.HumanFormat;
import dev.varve.replication.Failures;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.batch.Records;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.LocalDisk;
import dev.varve.storage.segment.Removal;
import dev.varve.storage.segment.SegmentFile;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code varve chaos}: a Jepsen-style test that injects faults into a local cluster and checks what clients saw. */
@Command(
        name = "chaos",
        description = {
            "Starts a cluster of its own, runs producers and a consumer group under a series of faults, heals it, and checks what they saw.",
            "Exits with 3 on a violation."
        },
        footer = "%nExample: varve chaos --seed 7 --duration 2m --faults kill,cut,power-cut")
public final class ChaosCommand implements Callable<Integer> {
    private static final long MAX_DURATION_MS = 3_600_000;
    private static final long SETTLE_MS = 60_000;

    /** The slack that retention is allowed past its limit, and a second for polling. */
    private static final long RETENTION_SLACK_MS = 3000;

    /** Below the ports that Linux gives to outgoing connections. */
    private static final int FIRST_PORT = 25_000;

    private static final Map<String, String> SETTINGS = Map.of(
            "log.scrub.interval.ms",
            "1000",
            "disk.timeout.ms",
            "1000",
            "offsets.topic.num.partitions",
            "1",
            "group.initial.rebalance.delay.ms",
            "0");

    @Option(
            names = "--seed",
            paramLabel = "N",
            description =
                    "Fixes the series of faults, though not how the processes interleave (default: a random one).")
    private long seed = ThreadLocalRandom.current().nextInt(1_000_000);

    @Option(names = "--duration", paramLabel = "TIME", description = "How long faults are injected (default: 60s).")
    private String duration = "60s";

    @Option(
            names = "--faults",
            paramLabel = "KIND",
            split = ",",
            description = "Any of ${COMPLETION-CANDIDATES} (default: all).")
    private List<ChaosFaults.Kind> kinds = List.of();

    @Option(names = "--nodes", paramLabel = "N", description = "From 3 to 5 (default: 3).")
    private int size = 3;

    @Option(names = "--report", paramLabel = "FILE", description = "For the timeline (default: ./chaos-SEED.html).")
    private @Nullable Path report;

    private volatile boolean keepData;

    @Override
    public Integer call() throws Exception {
        long durationMs = Units.duration("--duration", duration);
        if (durationMs < 1000 || durationMs > MAX_DURATION_MS || size < 3 || size > 5) {
            throw new CommandException("--duration must be from 1s to 1h, and --nodes from 3 to 5");
        }
        Path page = report != null ? report : Path.of("chaos-" + seed + ".html");
        Files.writeString(page, ""); // A report that cannot be written should not cost a run.
        Path directory = Files.createTempDirectory("varve-chaos-");
        DevCluster cluster = new DevCluster(planNodes(directory), node -> {});
        Runtime.getRuntime().addShutdownHook(new Thread(() -> cleanUp(cluster, directory), "varve-stop"));
        System.out.printf("Seed %d: %d nodes, %s of faults.%n", seed, size, HumanFormat.duration(durationMs));
        cluster.start(0);
        try (ChaosWorkload workload = new ChaosWorkload(cluster.bootstrapServers(), seed)) {
            workload.start();
            ChaosFaults faults = new ChaosFaults(
                    cluster, workload, kinds.isEmpty() ? List.of(ChaosFaults.Kind.values()) : kinds, seed);
            keepData = true;
            List<Violation> violations = new ArrayList<>();
            faults.run(durationMs)
                    .ifPresent(problem -> violations.add(new Violation(Violation.Kind.STUCK, "the cluster", problem)));
            List<PartitionHistory> histories = settle(cluster, workload);
            histories.forEach(history -> violations.addAll(HistoryChecker.check(history)));
            workload.failures.forEach(
                    failure -> violations.add(new Violation(Violation.Kind.STUCK, "a client", failure)));

            keepData = !violations.isEmpty();
            String verdict = verdict(violations, histories, faults.rounds.size());
            Files.writeString(
                    page,
                    new TimelinePage(
                                    "varve chaos --seed " + seed,
                                    verdict,
                                    violations,
                                    faults.rounds,
                                    workload.leaders,
                                    histories,
                                    size,
                                    workload.nowMs())
                            .html());
            violations.forEach(violation -> System.out.println("Violation: " + violation));
            System.out.println("The timeline is in " + page
                    + (keepData ? ", and the nodes' logs and data are in " + directory : "") + ".");
            System.out.println(verdict);
            return violations.isEmpty() ? 0 : ExitStatus.FOUND_PROBLEM;
        }
    }

    private List<DevNode> planNodes(Path directory) {
        for (int attempt = 0; ; attempt++) {
            int port = FIRST_PORT + 50 * ThreadLocalRandom.current().nextInt(100);
            List<DevNode> nodes = IntStream.rangeClosed(1, size)
                    .mapToObj(id -> new DevNode(directory, id, size, port, SETTINGS))
                    .toList();
            try {
                nodes.forEach(DevNode::requireFreePorts);
                return nodes;
            } catch (CommandException taken) {
                if (attempt == 20) {
                    throw taken;
                }
            }
        }
    }

    /**
     * Waits for the replicas to converge, and returns the final histories. Expired records get no more time than
     * retention promises.
     */
    private static List<PartitionHistory> settle(DevCluster cluster, ChaosWorkload workload)
            throws InterruptedException {
        workload.stopProducing();
        long deadlineMs = workload.nowMs() + SETTLE_MS;
        while (!workload.isSettled() && workload.nowMs() < deadlineMs) {
            Thread.sleep(100);
        }
        long expiredAtMs = workload.nowMs() + ChaosWorkload.RETENTION_MS + RETENTION_SLACK_MS;
        List<PartitionHistory> histories = new ArrayList<>();
        for (ChaosWorkload.TrackedPartition tracked : workload.trackedPartitions) {
            long limitMs =
                    tracked.guarantee instanceof PartitionHistory.Guarantee.KeepForTime ? expiredAtMs : deadlineMs;
            PartitionHistory history = ChaosWorkload.historyOf(tracked, Map.of());
            for (boolean last = false; !last; Thread.sleep(last ? 0 : 200)) {
                last = workload.nowMs() > limitMs;
                try {
                    history = ChaosWorkload.historyOf(tracked, readReplicas(cluster, tracked));
                    last |= HistoryChecker.check(history).isEmpty();
                } catch (IOException e) {
                    if (last) {
                        workload.failures.add(Failures.describe(e));
                    }
                }
            }
            histories.add(history);
        }
        return histories;
    }

    /**
     * Reads each replica's records from its segment files. Throws if they are damaged, or change while they are read.
     */
    static Map<Integer, NavigableMap<Long, PartitionHistory.Entry>> readReplicas(
            DevCluster cluster, ChaosWorkload.TrackedPartition tracked) throws IOException {
        Disk disk = LocalDisk.forReading();
        Map<Integer, NavigableMap<Long, PartitionHistory.Entry>> replicas = new TreeMap<>();
        for (DevNode node : cluster.nodes) {
            Path directory = node.dataDirectory().resolve(tracked.partition.toString());
            for (String name : disk.exists(directory) ? disk.list(directory) : List.<String>of()) {
                if (name.endsWith(SegmentFile.LOG.suffix())
                        || name.endsWith(SegmentFile.LOG.suffix() + Removal.SUFFIX)) {
                    readSegment(
                            disk, directory.resolve(name), replicas.computeIfAbsent(node.id(), id -> new TreeMap<>()));
                }
            }
        }
        return replicas;
    }

    private static void readSegment(Disk disk, Path file, Map<Long, PartitionHistory.Entry> entries)
            throws IOException {
        try {
            for (Batch batch : Batch.split(disk.readAll(file))) {
                for (Records records = new Records(batch); records.next(); ) {
                    entries.put(
                            records.offset(),
                            new PartitionHistory.Entry(requireNonNull(text(records.key())), text(records.value())));
                }
            }
        } catch (InvalidBatchException e) {
            throw new DamageException(file, String.valueOf(e.getMessage()));
        }
    }

    private static @Nullable String text(@Nullable ByteBuffer bytes) {
        return bytes == null ? null : UTF_8.decode(bytes).toString();
    }

    private String verdict(List<Violation> violations, List<PartitionHistory> histories, int faults) {
        List<PartitionHistory.Write> acknowledged = histories.stream()
                .flatMap(history -> history.writes().stream())
                .filter(write -> write.offset() != PartitionHistory.Write.UNACKNOWLEDGED)
                .toList();
        return "%s: seed %d, %s, %s acknowledged, longest wait %s, %s."
                .formatted(
                        violations.isEmpty() ? "PASS" : "FAIL",
                        seed,
                        HumanFormat.count(faults, "fault"),
                        HumanFormat.count(acknowledged.size(), "record"),
                        HumanFormat.duration(acknowledged.stream()
                                .mapToLong(write -> write.answeredAtMs() - write.sentAtMs())
                                .max()
                                .orElse(0)),
                        HumanFormat.count(violations.size(), "violation"));
    }

    private void cleanUp(DevCluster cluster, Path directory) {
        cluster.stop();
        try {
            if (!keepData) {
                DevNode.deleteTree(directory);
            }
        } catch (IOException e) {
            System.err.println("varve: " + Failures.describe(e));
        }
    }
}
