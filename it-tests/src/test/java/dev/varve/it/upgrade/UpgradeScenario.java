package dev.varve.it.upgrade;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.varve.cli.chaos.FinalHistories;
import dev.varve.cli.chaos.TransactionWorkload;
import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Processes;
import dev.varve.it.harness.Scenario;
import dev.varve.it.harness.Server;
import dev.varve.it.harness.SharedCluster;
import dev.varve.node.metadata.FeatureLevel;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * {@code it-tests/upgrade}: takes a loaded cluster of three processes from an older release to this build node by node,
 * back, and forward again, and then finalizes the feature level. Each pass kills one of the nodes, so that each release
 * also recovers what the other left in a crash.
 */
public final class UpgradeScenario {
    private static final int NEWEST = FeatureLevel.NEWEST.number();

    private final Path oldLauncher;
    private final Cluster cluster;
    private final long beganNanos = System.nanoTime();

    private UpgradeScenario(Path oldLauncher, Cluster cluster) {
        this.oldLauncher = oldLauncher;
        this.cluster = cluster;
    }

    /** The only argument is the older release's {@code bin/varve}. */
    public static void main(String[] arguments) throws IOException {
        Scenario.runAndExit("upgrade", (cluster, directory) -> {
            new UpgradeScenario(Path.of(arguments[0]), cluster).run();
            return "the cluster was upgraded, taken back and upgraded again";
        });
    }

    private void run() throws Exception {
        for (Server node : cluster.nodes) {
            node.settings.putAll(SharedCluster.QUICK_GROUPS);
            node.launcher = oldLauncher;
            node.jvmFlags = "-Dio.netty.leakDetection.level=simple"; // Tracking every buffer slows catching up.
        }
        cluster.start();
        boolean raisesLevel =
                !cluster.varve("", "cluster", "upgrade", "--dry-run").output().contains("already");
        try (UpgradeLoad load = new UpgradeLoad(cluster)) {
            report("the old release runs, under load");
            roll(load, null, List.of(1, 2, 3), raisesLevel);
            load.splitASegment();
            roll(load, oldLauncher, List.of(2, 3, 1), raisesLevel);
            load.assertSplitTopicIsWhole();
            verifyWithOldTools();
            roll(load, null, List.of(3, 1, 2), raisesLevel);

            if (raisesLevel) {
                assertThat(status().at("/notices/0/kind").asText()).isEqualTo("upgrade_due");
                assertThat(cluster.varve("", "cluster", "upgrade").lines())
                        .containsExactly("The cluster is now at feature level %d.".formatted(NEWEST));
                report("feature level " + NEWEST + " is finalized");
                load.step();
                runTransactionsAcrossARestart();
                load.step();
            }
            assertThat(status().get("featureLevel").asInt()).isEqualTo(NEWEST);

            FinalHistories end = load.finish();
            assertThat(end.violations()).isEmpty();
            report("%d records were acknowledged, after at most %d ms, and the histories show no violation"
                    .formatted(end.acknowledged(), end.longestWaitMs()));
        }
    }

    /** Restarts the nodes in this order with a launcher, or with this build if it is null. The second one is killed. */
    private void roll(UpgradeLoad load, @Nullable Path launcher, List<Integer> order, boolean raisesLevel)
            throws Exception {
        for (int id : order) {
            Server node = cluster.node(id);
            boolean killed = id == order.get(1);
            if (killed) {
                node.kill();
            } else {
                node.stop();
            }
            node.launcher = launcher;
            node.start();
            node.awaitServing();
            if (raisesLevel) {
                assertOldNodesBlockFinalizing();
            }
            cluster.awaitHealth();
            load.step();
            assertNothingWasRepaired(node);
            report("node %d was %s, and runs %s"
                    .formatted(id, killed ? "killed" : "stopped", launcher == null ? "this build" : "the old release"));
        }
    }

    private void assertOldNodesBlockFinalizing() throws IOException {
        List<Integer> old = cluster.nodes.stream()
                .filter(node -> node.launcher != null)
                .map(node -> node.id)
                .toList();
        if (!old.isEmpty()) {
            Processes.Result refused = cluster.varve("", "cluster", "upgrade", "--json");
            refused.assertRefused("needs a newer release");
            assertThat(parse(refused).get("nodesInTheWay")).map(JsonNode::asInt).isEqualTo(old);
        }
    }

    /** Replication would hide a file that a release cannot read, by fetching its records again. */
    private static void assertNothingWasRepaired(Server node) throws IOException {
        assertThat(node.log().lines())
                .noneMatch(line -> line.matches(".*(\\bERROR\\b|\\bhole\\b|damage|is lost|rebuilt|in doubt).*"));
    }

    private void verifyWithOldTools() throws Exception {
        for (String command : List.of("verify", "segments")) {
            ProcessBuilder tool = Processes.command(
                    oldLauncher, command, cluster.node(1).data.resolve(UpgradeLoad.SPLIT_TOPIC + "-0"));
            tool.environment().remove("VARVE_JAR");
            Processes.run(tool).lines();
        }
        report("the old release's tools read a partition that this build has split");
    }

    private void runTransactionsAcrossARestart() throws Exception {
        try (TransactionWorkload transactions = new TransactionWorkload(cluster.bootstrap(), 1)) {
            transactions.start(3);
            eventually().until(() -> transactions.committed() > 0);
            assertOldReleaseRefusesToStart(cluster.node(2));
            assertThat(transactions.finish().violations()).isEmpty();
            report("%d transactions have committed, with no violation".formatted(transactions.committed()));
        }
    }

    private void assertOldReleaseRefusesToStart(Server node) throws Exception {
        node.stop();
        node.launcher = oldLauncher;
        Processes.Result refused = Processes.run(node.command());
        assertThat(refused.status()).as(refused.errors()).isEqualTo(1);
        assertThat(refused.errors()).doesNotContain("serves clients on");
        List<String> reasons = refused.errors()
                .lines()
                .filter(line -> line.contains("the cluster is at feature level " + NEWEST))
                .toList();
        assertThat(reasons).as(refused.errors()).isNotEmpty();
        report("the old release refuses to start: " + reasons.get(0));

        node.launcher = null;
        cluster.start().awaitHealth();
        assertNothingWasRepaired(node);
    }

    private JsonNode status() throws IOException {
        return parse(cluster.varve("", "cluster", "status", "--json"));
    }

    private static JsonNode parse(Processes.Result result) throws IOException {
        return new ObjectMapper().readTree(result.output());
    }

    private void report(String progress) {
        System.out.printf("%6.1f s  %s%n", (System.nanoTime() - beganNanos) / 1e9, progress);
    }
}
