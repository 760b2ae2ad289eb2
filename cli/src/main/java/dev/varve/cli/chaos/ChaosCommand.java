package dev.varve.cli.chaos;

import dev.varve.cli.client.CommandException;
import dev.varve.cli.dev.DevCluster;
import dev.varve.cli.dev.DevNode;
import dev.varve.cli.output.ExitStatus;
import dev.varve.cli.output.Output;
import dev.varve.node.config.Units;
import dev.varve.node.util.HumanFormat;
import dev.varve.replication.Failures;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code varve chaos}: a Jepsen-style test that injects faults into a local cluster and checks what clients saw. */
@Command(
        name = "chaos",
        description = {
            "Starts a cluster of its own, runs producers, a consumer group and transactions under a series of faults, heals it, and checks what they saw.",
            "Exits with 3 on a violation."
        },
        footer = "%nExample: varve chaos --seed 7 --duration 2m --faults kill,cut,power-cut")
public final class ChaosCommand implements Callable<Integer> {
    /** {@code directory} has the nodes' logs and data, and is null if the run has passed. */
    record Result(
            boolean passed,
            long seed,
            int faults,
            long acknowledged,
            long transactionsCommitted,
            long longestWaitMs,
            List<String> violations,
            String timeline,
            @Nullable String directory) {
        String verdict() {
            return "%s: seed %d, %s, %s acknowledged, %s committed, longest wait %s, %s."
                    .formatted(
                            passed ? "PASS" : "FAIL",
                            seed,
                            HumanFormat.count(faults, "fault"),
                            HumanFormat.count(acknowledged, "record"),
                            HumanFormat.count(transactionsCommitted, "transaction"),
                            HumanFormat.duration(longestWaitMs),
                            HumanFormat.count(violations.size(), "violation"));
        }

        void print() {
            violations.forEach(violation -> System.out.println("Violation: " + violation));
            System.out.println("The timeline is in " + timeline
                    + (directory == null ? "" : ", and the nodes' logs and data are in " + directory) + ".");
            System.out.println(verdict());
        }
    }

    private static final long MAX_DURATION_MS = 3_600_000;

    /** Below the ports that Linux gives to outgoing connections. */
    private static final int FIRST_PORT = 25_000;

    private static final Map<String, String> SETTINGS = Map.of(
            "log.scrub.interval.ms",
            "1000",
            "disk.timeout.ms",
            "1000",
            "offsets.topic.num.partitions",
            "1",
            "transaction.state.log.num.partitions",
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

    @Mixin
    private final Output output = new Output();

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
        output.progress().printf("Seed %d: %d nodes, %s of faults.%n", seed, size, HumanFormat.duration(durationMs));
        cluster.start(0);
        try (ChaosWorkload workload = new ChaosWorkload(cluster.bootstrapServers(), seed, WorkloadTopic.STANDARD);
                TransactionWorkload transactions = new TransactionWorkload(cluster.bootstrapServers(), seed)) {
            workload.start(3);
            transactions.start(3);
            ChaosFaults faults = new ChaosFaults(
                    cluster, workload, kinds.isEmpty() ? List.of(ChaosFaults.Kind.values()) : kinds, seed);
            keepData = true;
            List<Violation> violations = new ArrayList<>();
            faults.run(durationMs, output.progress())
                    .ifPresent(problem -> violations.add(new Violation(Violation.Kind.STUCK, "the cluster", problem)));
            FinalHistories end = FinalHistories.of(workload, cluster.dataDirectories());
            violations.addAll(end.violations());
            violations.addAll(transactions.finish().violations());

            keepData = !violations.isEmpty();
            Result result = new Result(
                    violations.isEmpty(),
                    seed,
                    faults.rounds.size(),
                    end.acknowledged(),
                    transactions.committed(),
                    end.longestWaitMs(),
                    violations.stream().map(Violation::toString).toList(),
                    page.toString(),
                    keepData ? directory.toString() : null);
            Files.writeString(
                    page,
                    new TimelinePage(
                                    "varve chaos --seed " + seed,
                                    result.verdict(),
                                    violations,
                                    faults.rounds,
                                    workload.leaders,
                                    end.histories(),
                                    size,
                                    workload.nowMs())
                            .html());
            output.print(result, result::print);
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
