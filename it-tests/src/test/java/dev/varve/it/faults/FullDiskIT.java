package dev.varve.it.faults;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Processes;
import dev.varve.it.harness.Server;
import dev.varve.node.testing.Wire;
import dev.varve.storage.testing.Batches;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A node on a small file system of its own. */
class FullDiskIT {
    @TempDir
    Path directory;

    @Test
    void aFullDiskRefusesWritesAndNothingElse() throws Exception {
        Path mount = Files.createDirectory(directory.resolve("small"));
        Processes.runAsRoot("mount", "-t", "tmpfs", "-o", "size=16m", "varve-test", mount);
        try (Cluster cluster = new Cluster(directory, 1).withProcesses(1)) {
            Server node = cluster.node(1);
            node.settings.putAll(Map.of("log.dirs", mount.resolve("data"), "disk.reserve.bytes", 1 << 20));
            cluster.start().createTopic("big", 1, Map.of());
            cluster.createTopic("doomed", 1, Map.of());
            cluster.write("doomed", List.of("kept for now"), Map.of());

            int written = 0;
            while (write(node) == Errors.NONE) {
                written++;
            }
            assertThat(written).isBetween(100, 160);
            // Another program then takes the reserve, and again what the node frees to start.
            for (int restart = 0; restart < 2; restart++) {
                node.kill();
                takeEveryByte(mount.resolve("other-" + restart));
                assertThat(cluster.start().values("doomed")).containsExactly("kept for now");
            }
            assertThat(write(node)).isIn(Errors.NOT_ENOUGH_REPLICAS, Errors.NOT_LEADER_OR_FOLLOWER);
            assertThat(cluster.values("big")).hasSize(written);
            assertThat(write(node))
                    .isEqualTo(Errors.NOT_ENOUGH_REPLICAS)
                    .matches(error -> error.exception() instanceof RetriableException);
            assertThat(cluster.varve("", "cluster", "status").output()).contains("on node 1 is full");

            cluster.admin().deleteTopics(List.of("doomed")).all().get();
            cluster.varve("", "topic", "alter", "big", "--config", "retention.ms=1s")
                    .lines();
            eventually().until(() -> write(node) == Errors.NONE);

            // Now it takes every byte while the node has its reserve file.
            eventually().until(() -> Files.size(mount.resolve("data/varve.reserve")) == 1 << 20);
            takeEveryByte(mount.resolve("other"));
            eventually().until(() -> write(node) == Errors.NOT_ENOUGH_REPLICAS);
            cluster.createTopic("made-on-a-full-disk", 1, Map.of());
            Files.delete(mount.resolve("other"));
            cluster.write("made-on-a-full-disk", List.of("at last"), Map.of());
        } finally {
            Processes.runAsRoot("umount", mount);
        }
    }

    private static void takeEveryByte(Path file) {
        assertThat(Processes.run(Processes.command("dd", "if=/dev/zero", "of=" + file, "bs=4k"))
                        .errors())
                .contains("No space left");
    }

    private static Errors write(Server node) throws IOException {
        try (Wire wire = new Wire(node.port)) {
            return Errors.forCode(wire.write("big", Batches.at(System.currentTimeMillis(), "x".repeat(100_000)))
                    .errorCode());
        }
    }
}
