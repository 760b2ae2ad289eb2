package dev.varve.it.operations;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Commands;
import dev.varve.it.harness.Processes;
import dev.varve.it.harness.Server;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartitionReplica;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.KafkaStorageException;
import org.apache.kafka.common.errors.LogDirNotFoundException;
import org.apache.kafka.common.errors.ReplicaNotAvailableException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Nodes with several {@code log.dirs}: moves between them, and a start with one that cannot be read. */
class LogDirectoriesIT {
    private static final List<String> VALUES = Cluster.numbered("x".repeat(100), 300);
    private static final String METADATA = "__cluster_metadata-0";

    @TempDir
    Path directory;

    @Test
    void kafkasToolMovesAnOnlyReplicaThroughARestartAndUnderLoadAndRollsItBack() throws Exception {
        try (Cluster cluster = withTwoDirectories(new Cluster(directory, 1))) {
            Server node = cluster.start().node(1);
            cluster.createTopicOn("t", List.of(1), Map.of("segment.bytes", "4096"));
            cluster.write("t", VALUES, Map.of("batch.size", 1000));
            Path from = homeOf(node, "t-0");
            Path to = otherThan(from, node);
            Path plan = planFor(to);

            List<String> printed = reassign(cluster, plan, "--execute", "--replica-alter-log-dirs-throttle", 1);
            Path rollback = Files.writeString(
                    directory.resolve("rollback.json"),
                    printed.stream()
                            .filter(line -> line.startsWith("{"))
                            .findFirst()
                            .orElseThrow());
            eventually().until(() -> Files.exists(to.resolve("t-0")));
            assertThat(reassign(cluster, plan, "--verify"))
                    .contains("Reassignment of replica t-0-1 is still in progress.");
            reassign(cluster, plan, "--cancel", "--preserve-throttles");
            eventually().until(() -> !Files.exists(to.resolve("t-0")));

            move(cluster, "t", 1, to);
            node.stop();
            cluster.start();
            List<String> written = writeUntilGone(cluster, from.resolve("t-0"));
            assertThat(reassign(cluster, plan, "--verify"))
                    .contains("Reassignment of replica t-0-1 completed successfully.");

            reassign(cluster, rollback, "--execute");
            eventually().until(() -> !Files.exists(to.resolve("t-0")));
            assertThat(cluster.values("t"))
                    .isEqualTo(Stream.concat(VALUES.stream(), written.stream()).toList());
            assertThatThrownBy(() -> move(cluster, "t", 1, directory))
                    .hasCauseInstanceOf(LogDirNotFoundException.class);
        }
    }

    @Test
    void aMoveToADirectoryThatHasLeftLogDirsIsCancelled() throws Exception {
        try (Cluster cluster = withTwoDirectories(new Cluster(directory, 1))) {
            Server node = cluster.start().node(1);
            Path kept = homeOf(node, METADATA);
            Path leaving = otherThan(kept, node);
            cluster.createTopicOn("t", List.of(1), Map.of());
            cluster.write("t", VALUES, Map.of());
            move(cluster, "t", 1, kept);
            eventually().until(() -> !Files.exists(leaving.resolve("t-0")));
            reassign(cluster, planFor(leaving), "--execute", "--replica-alter-log-dirs-throttle", 1);
            eventually().until(() -> Files.exists(leaving.resolve("t-0")));

            node.stop();
            Object both = node.settings.put("log.dirs", kept);
            cluster.start();
            node.awaitLog("t-0: its move between data directories is cancelled");
            node.stop();
            node.settings.put("log.dirs", both);
            cluster.start();

            eventually().until(() -> !Files.exists(leaving.resolve("t-0")));
            assertThat(kept.resolve("t-0")).exists();
            assertThat(cluster.values("t")).isEqualTo(VALUES);
        }
    }

    @Test
    void aNodeStartsWithoutADirectoryRebuildsWhatItCanAndTakesTheDirectoryBack() throws Exception {
        try (Cluster cluster = withTwoDirectories(new Cluster(directory, 3))) {
            Server node = cluster.start().node(1);
            cluster.awaitHealth();
            Path failing = homeOf(node, METADATA);
            Path sound = otherThan(failing, node);
            cluster.createTopicOn("shared", List.of(1, 2, 3), Map.of());
            cluster.createTopicOn("only", List.of(2), Map.of());
            cluster.write("shared", VALUES, Map.of());
            cluster.write("only", VALUES, Map.of());

            // Each new replica would go to the emptier directory, so these two get there only by a move.
            move(cluster, "shared", 1, sound);
            eventually().until(() -> !Files.exists(failing.resolve("shared-0")));
            move(cluster, "shared", 1, failing);
            eventually().until(() -> !Files.exists(sound.resolve("shared-0")));
            assertThatThrownBy(() -> move(cluster, "only", 1, failing))
                    .hasCauseInstanceOf(ReplicaNotAvailableException.class);
            Path plan = Files.writeString(
                    directory.resolve("plan.json"),
                    "{\"version\":1,\"partitions\":[{\"topic\":\"only\",\"partition\":0,\"replicas\":[1]}]}");
            reassign(cluster, plan, "--execute");
            eventually().until(() -> Files.exists(failing.resolve("only-0")) && !Files.exists(sound.resolve("only-0")));
            cluster.awaitHealth();

            node.stop();
            Path away = Files.move(failing, directory.resolve("away"));
            Files.createSymbolicLink(failing, directory.resolve("not-mounted"));
            cluster.start();
            eventually().untilAsserted(() -> {
                Processes.Result status = cluster.varve("", "cluster", "status");
                assertThat(status.output())
                        .contains(failing + " on node 1 cannot be read", "only-0 on node 1 is lost", "0 moving")
                        .doesNotContain("shared-0", METADATA);
                assertThat(sound.resolve("shared-0")).exists();
            });
            assertThat(sound.resolve("only-0")).doesNotExist();
            assertThat(cluster.admin()
                            .describeLogDirs(Set.of(1))
                            .descriptions()
                            .get(1)
                            .get()
                            .get(failing.toString())
                            .error())
                    .isInstanceOf(KafkaStorageException.class);
            cluster.write("shared", List.of("later"), Map.of());

            node.stop();
            Files.delete(failing);
            Files.move(away, failing);
            cluster.start().awaitHealth();
            assertThat(cluster.values("only")).isEqualTo(VALUES);
            assertThat(cluster.values("shared")).hasSize(VALUES.size() + 1).endsWith("later");
            eventually()
                    .untilAsserted(
                            () -> assertThat(failing).isDirectoryNotContaining("glob:**/{shared-0*,__cluster*}"));
        }
    }

    private Path planFor(Path logDir) throws IOException {
        return Files.writeString(
                directory.resolve("plan.json"),
                "{\"version\":1,\"partitions\":[{\"topic\":\"t\",\"partition\":0,\"replicas\":[1],\"log_dirs\":[\"%s\"]}]}"
                        .formatted(logDir));
    }

    private static Cluster withTwoDirectories(Cluster cluster) {
        cluster.nodes.forEach(
                node -> node.settings.put("log.dirs", node.data.resolve("a") + "," + node.data.resolve("b")));
        return cluster;
    }

    private static Path homeOf(Server node, String partition) {
        return node.data.resolve(Files.exists(node.data.resolve("a").resolve(partition)) ? "a" : "b");
    }

    private static Path otherThan(Path home, Server node) {
        return node.data.resolve(home.endsWith("a") ? "b" : "a");
    }

    private static void move(Cluster cluster, String topic, int node, Path to) throws Exception {
        cluster.admin()
                .alterReplicaLogDirs(Map.of(new TopicPartitionReplica(topic, 0, node), to.toString()))
                .all()
                .get();
    }

    /** Lifts the throttle, and returns what was acknowledged. No write may fail. */
    private static List<String> writeUntilGone(Cluster cluster, Path source) throws Exception {
        List<String> written = new ArrayList<>();
        try (KafkaProducer<String, String> producer = cluster.producer(Map.of())) {
            cluster.admin()
                    .incrementalAlterConfigs(Map.of(
                            new ConfigResource(ConfigResource.Type.BROKER, "1"),
                            List.of(new AlterConfigOp(
                                    new ConfigEntry("replica.alter.log.dirs.io.max.bytes.per.second", null),
                                    AlterConfigOp.OpType.DELETE))));
            eventually().pollInterval(Duration.ofMillis(1)).until(() -> {
                written.add("during-" + written.size());
                producer.send(new ProducerRecord<>("t", written.get(written.size() - 1)))
                        .get();
                return !Files.exists(source);
            });
        }
        return written;
    }

    private static List<String> reassign(Cluster cluster, Path plan, Object... arguments) {
        return Commands.kafkaTool(
                        "reassign.ReassignPartitionsCommand",
                        Stream.concat(
                                        Stream.of(arguments),
                                        Stream.of(
                                                "--reassignment-json-file",
                                                plan,
                                                "--bootstrap-server",
                                                cluster.bootstrap()))
                                .toArray())
                .lines();
    }
}
