package dev.varve.it.retention;

import static dev.varve.node.testing.Waiting.eventually;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Processes;
import dev.varve.it.harness.Server;
import dev.varve.it.harness.SharedCluster;
import dev.varve.it.harness.Trees;
import dev.varve.node.testing.Wire;
import dev.varve.storage.testing.Batches;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.AlterConfigsOptions;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** {@code disk.budget.bytes} and {@code retention.groups}, through the commands that an operator uses. */
class BudgetAndHoldIT {
    private static final TopicPartition JOBS = new TopicPartition("jobs", 0);
    private static final List<String> MEBIBYTE = Collections.nCopies(64, "x".repeat(16 << 10));

    private static long logStart(Cluster cluster, String topic) throws Exception {
        TopicPartition partition = new TopicPartition(topic, 0);
        return cluster.admin()
                .listOffsets(Map.of(partition, OffsetSpec.earliest()))
                .partitionResult(partition)
                .get()
                .offset();
    }

    private static void awaitOutput(Cluster cluster, String expected, Object... command) {
        eventually()
                .pollInterval(Duration.ofMillis(200))
                .untilAsserted(
                        () -> assertThat(cluster.varve("", command).output()).contains(expected));
    }

    private static void commit(Cluster cluster, String group, long offset) {
        eventually()
                .ignoreExceptions()
                .until(() -> cluster.admin()
                                .alterConsumerGroupOffsets(group, Map.of(JOBS, new OffsetAndMetadata(offset)))
                                .all()
                                .get()
                        == null);
    }

    @Test
    void oneNodesBudgetTrimsOnlyConsentingTopicsAndRefusesWritesOnceNoneIsLeft(@TempDir Path directory)
            throws Exception {
        try (Cluster cluster = new Cluster(directory, 3)) {
            cluster.nodes.forEach(node -> node.settings.put("disk.reserve.bytes", 1 << 20));
            cluster.start().createTopic("clicks", 1, Map.of("retention.min.ms", "0"));
            cluster.createTopicOn("ledger", List.of(2), Map.of());
            cluster.write("ledger", MEBIBYTE, Map.of());
            for (int written = 0; written < 12; written++) {
                cluster.write("clicks", MEBIBYTE, Map.of());
            }

            awaitOutput(cluster, "would delete about", "cluster", "budget", "10MiB", "--node", 2, "--dry-run");
            cluster.varve("no\n", "cluster", "budget", "10MiB", "--node", 2).assertRefused("nothing was changed");
            assertThat(logStart(cluster, "clicks")).isZero();
            cluster.varve("yes\n", "cluster", "budget", "10MiB", "--node", 2).lines();

            awaitOutput(cluster, "for node 2's disk budget", "explain", "clicks", "--offset", 0);
            eventually()
                    .ignoreExceptions()
                    .until(() -> Trees.sizeInBlocks(cluster.node(2).data), bytes -> bytes < 0.91 * (10 << 20));
            assertThat(Trees.sizeInBlocks(cluster.node(2).data)).isGreaterThan((long) (0.85 * (10 << 20)));
            assertThat(cluster.varve("", "plan", "clicks").output()).contains("disk budget");
            assertThat(cluster.node(2).http().get("/metrics").text())
                    .containsPattern("varve_disk_budget_bytes\\{.*} 1.048576E7");

            int accepted = 0;
            try (Wire wire = new Wire(cluster.node(2).port)) {
                // A write can be refused before the last of the consenting data has gone.
                for (; !isRefused(wire) || logStart(cluster, "clicks") < 12L * MEBIBYTE.size(); accepted++) {
                    assertThat(accepted).isLessThan(2000);
                }
                // Unlinking that data can make room again, after the refusal.
                eventually().pollInterval(Duration.ofMillis(200)).untilAsserted(() -> {
                    assertThat(isRefused(wire)).isTrue();
                    assertThat(cluster.varve("", "cluster", "status").output()).contains("on node 2 is at its budget");
                });
                assertThat(logStart(cluster, "ledger")).isZero();
                cluster.varve("", "cluster", "budget", "--unset", "--node", 2, "--yes")
                        .lines();
                eventually().until(() -> !isRefused(wire));
            }
        }
    }

    private static boolean isRefused(Wire wire) throws IOException {
        Errors error = Errors.forCode(wire.write("ledger", Batches.at(System.currentTimeMillis(), "x".repeat(50_000)))
                .errorCode());
        assertThat(error).isIn(Errors.NONE, Errors.NOT_ENOUGH_REPLICAS, Errors.NOT_LEADER_OR_FOLLOWER);
        return error != Errors.NONE;
    }

    @Test
    @ExtendWith(SharedCluster.class)
    void aWorkQueueKeepsWhatEitherGroupHasNotCommitted(Cluster cluster) throws Exception {
        cluster.createTopic("jobs", 1, Map.of());
        cluster.write("jobs", Cluster.numbered("job", 7), Map.of());
        cluster.write("jobs", List.of("job-7", "job-8", "job-9"), Map.of());
        commit(cluster, "Billing", 4);
        commit(cluster, "audit", 7);

        awaitOutput(
                cluster,
                "would delete offsets 0 to 3 now",
                "explain",
                "jobs",
                "--set",
                "retention.ms=0",
                "--set",
                "retention.groups=Billing,audit");
        Processes.Result misspelt = cluster.varve(
                "",
                "topic",
                "alter",
                "jobs",
                "--config",
                "retention.ms=0",
                "--config",
                "retention.groups=Billing,audt");
        assertThat(misspelt.errors()).contains("the group 'audt' does not exist", "Did you mean 'audit'?");
        awaitOutput(cluster, "the group 'audt' in retention.groups of jobs does not exist", "cluster", "status");
        awaitOutput(cluster, "Offset 0 is held by group audt, which has committed no offset here", "explain", "jobs");

        cluster.varve("", "topic", "alter", "jobs", "--config", "retention.groups=Billing,audit")
                .lines();
        awaitOutput(cluster, "Offset 4 is held by group Billing, at offset 4.", "explain", "jobs");
        commit(cluster, "Billing", 10);
        eventually().until(() -> logStart(cluster, "jobs") == 7);
        assertThat(cluster.values("jobs")).containsExactly("job-7", "job-8", "job-9");
        for (Server node : cluster.nodes) {
            eventually()
                    .ignoreExceptions()
                    .untilAsserted(() -> assertThat(
                                    ISO_8859_1.decode(node.bytesOf("jobs-0")).toString())
                            .contains("job-7")
                            .doesNotContain("job-6"));
        }
        awaitOutput(cluster, "the groups of retention.groups had read it", "explain", "jobs", "--offset", 5);

        // The groups' offsets in the deleted topic must not count for its successor.
        cluster.admin().deleteTopics(List.of("jobs")).all().get();
        cluster.createTopic("jobs", 1, Map.of("retention.ms", "0", "retention.groups", "Billing"));
        cluster.write("jobs", List.of("new"), Map.of());
        awaitOutput(
                cluster, "Offset 0 is held by group Billing, which has committed no offset here", "explain", "jobs");
        cluster.admin().deleteTopics(List.of("jobs")).all().get();
    }

    @Test
    @ExtendWith(SharedCluster.class)
    void settingsThatCannotWorkAreRefusedWithTheFix(Cluster cluster) throws Exception {
        cluster.varve("", "topic", "create", "unworkable", "--config", "retention.min.ms=8d")
                .assertRefused("retention.ms deletes records after 7d; lower the first");
        cluster.createTopic("unworkable", 1, Map.of("retention.min.ms", "60000"));
        cluster.varve("", "topic", "alter", "unworkable", "--config", "retention.ms=30s")
                .assertRefused("lower the first");
        cluster.varve("", "topic", "alter", "unworkable", "--config", "cleanup.policy=compact,delete")
                .assertRefused("needs cleanup.policy=delete");
        cluster.varve("", "explain", "unworkable", "--set", "cleanup.policy=compact")
                .assertRefused("needs cleanup.policy=delete");
        cluster.varve(
                        "",
                        "topic",
                        "create",
                        "unworkable-too",
                        "--config",
                        "cleanup.policy=compact",
                        "--config",
                        "retention.groups=a")
                .assertRefused("add delete to cleanup.policy");
        assertThatThrownBy(() -> cluster.admin()
                        .incrementalAlterConfigs(
                                Map.of(
                                        new ConfigResource(ConfigResource.Type.BROKER, ""),
                                        List.of(new AlterConfigOp(
                                                new ConfigEntry("log.retention.ms", "1000"),
                                                AlterConfigOp.OpType.SET))),
                                new AlterConfigsOptions().validateOnly(true))
                        .all()
                        .get())
                .hasMessageContaining("for the topic unworkable, retention.min.ms is 1m");
        cluster.varve("", "cluster", "budget", "100").assertRefused("must be at least");
    }
}
