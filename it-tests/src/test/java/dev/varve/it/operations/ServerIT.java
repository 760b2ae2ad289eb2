package dev.varve.it.operations;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Commands;
import dev.varve.it.harness.Processes;
import dev.varve.it.harness.Server;
import dev.varve.it.harness.Trees;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What {@code varve server} does with its file, its ports and its directories. */
class ServerIT {
    @TempDir
    Path directory;

    @Test
    void aStartThatCannotWorkGetsOneLineAndChangesNothing() throws Exception {
        try (Cluster cluster = new Cluster(directory.resolve("running"), 1).start()) {
            Server running = cluster.node(1);
            cluster.write("kept", List.of("a"), Map.of());
            Server other = new Server(directory, 1);
            Object listeners = other.settings.get("listeners");

            other.settings.put("log.segment.bytes", "big");
            assertRefused(other, "log.segment.bytes is 'big', but must be a whole number");
            other.settings.remove("log.segment.bytes");

            other.settings.put(
                    "listeners", "PLAINTEXT://" + other.address() + ",CONTROLLER://127.0.0.1:" + running.port);
            assertRefused(other, "cannot listen on " + running.address() + " for CONTROLLER: Address already in use");
            other.settings.put("listeners", listeners);
            other.settings.put("cluster.port", running.port);
            assertRefused(other, "cannot listen on " + running.address() + " for cluster.port: Address already in use");

            other.settings.put("cluster.port", other.port + 2);

            other.settings.put("log.dirs", other.data + "," + running.data);
            // A file lock is between processes.
            Processes.run(other.command()).assertRefused(running.data + " is locked by another running node");
            assertThat(other.data).doesNotExist();

            running.stop();
            Map<Path, ByteBuffer> before = Trees.contents(running.data);
            other.settings.put("node.id", 2);
            assertRefused(other, running.data + " belongs to node 1, and node.id is 2");
            other.settings.put("node.id", 1);
            assertThat(Trees.contents(running.data)).isEqualTo(before);

            other.settings.put("controller.quorum.voters", other.voter());
            Files.delete(running.data.resolve("varve.state"));
            assertRefused(other, "but no varve.state");
            Files.writeString(running.data.resolve("meta.properties"), "version=1\nnode.id=1\n");
            assertRefused(other, "load this one with 'varve restore ");

            other.settings.put("log.dirs", running.data.resolve("meta.properties/below"));
            assertRefused(other, "is not a writable directory");
            Commands.varve("server", directory.resolve("absent")).assertRefused("absent: no such file");
        }
    }

    private static void assertRefused(Server server, String reason) throws IOException {
        Commands.varve("server", server.settingsFile()).assertRefused(reason);
        assertThat(server.data).doesNotExist();
    }

    @Test
    void usesEveryDirectoryAndTheFilesDefaultsAndSurvivesATornTail() throws Exception {
        try (Cluster cluster = new Cluster(directory, 1).withProcesses(1)) {
            Server node = cluster.node(1);
            Path second = directory.resolve("second");
            node.settings.putAll(Map.of(
                    "log.dirs",
                    node.data + "," + second,
                    "num.partitions",
                    4,
                    "log.segment.bytes",
                    2000,
                    "log.retension.ms",
                    5));
            cluster.start();
            assertThat(node.log())
                    .contains(
                            "'log.retension.ms' is not a known setting and is ignored; the nearest is log.retention.ms");
            List<String> values = Cluster.numbered("v", 500);
            cluster.write("t", values, Map.of("batch.size", 500));
            assertThat(List.of(node.data, second))
                    .allSatisfy(data -> assertThat(data.toFile().list())
                            .filteredOn(name -> name.startsWith("t-"))
                            .hasSize(2));

            node.kill();
            List<Path> segments = node.files(
                    (Files.exists(node.data.resolve("t-0")) ? node.data : second)
                            .resolve("t-0")
                            .toString(),
                    ".log");
            assertThat(segments).hasSizeGreaterThan(2);
            Files.write(
                    segments.get(segments.size() - 1),
                    Arrays.copyOf(Files.readAllBytes(segments.get(0)), 100),
                    StandardOpenOption.APPEND);
            node.settings.put("log.dirs", second + "," + node.data);
            cluster.withoutProcesses().start();
            assertThat(cluster.values("t")).isEqualTo(values);
            assertThat(node.log()).contains("t-0: cut a torn tail of 100 bytes at offset 500");
        }
    }

    @Test
    void aNodeOfAnotherClusterIsRefused() throws Exception {
        try (Cluster ours = new Cluster(directory.resolve("ours"), 2).start();
                Cluster theirs = new Cluster(directory.resolve("theirs"), 2).start()) {
            theirs.endAll();
            Server node = ours.node(2);
            node.stop();
            node.settings.put("log.dirs", theirs.node(2).data);

            node.start();

            node.awaitLog("no link to a peer: node 2 belongs to the cluster");
            assertThat(node.log()).doesNotContain("is connected");
        }
    }
}
