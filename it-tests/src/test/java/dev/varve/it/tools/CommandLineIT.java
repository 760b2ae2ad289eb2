package dev.varve.it.tools;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Commands;
import dev.varve.it.harness.Dev;
import dev.varve.it.harness.Processes;
import dev.varve.it.harness.Trees;
import dev.varve.node.testing.FreePorts;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The commands, as a new user types them. */
class CommandLineIT {
    @TempDir
    Path directory;

    private final int port = FreePorts.reserve(30);

    @Test
    @Tag("soak")
    void aDevClusterServesEveryCommandAndKeepsItsDataOverARestart() throws Exception {
        Process dev = startDev("--port", port);
        try {
            assertThat(launch(
                                    "",
                                    "topic",
                                    "create",
                                    "--topic",
                                    "orders",
                                    "--partitions",
                                    3,
                                    "--config",
                                    "flush.messages=5")
                            .lines())
                    .containsExactly("Created orders with 3 partitions of 3 replicas.");
            assertThat(run("", "topic", "create", "pair", "--replication-factor", 2)
                            .errors())
                    .contains("takes no writes while either node is down");
            launch("a:größe\r\nb:2\na:3", "produce", "--topic", "orders", "--key-separator", ":")
                    .lines();
            assertThat(run("", "topic", "describe", "orders").lines())
                    .hasSize(6)
                    .contains("  flush.messages=5");
            assertThat(run("", "topic", "delete", "pair").lines()).containsExactly("Deleted pair.");

            run("", "topic", "create", "orders").assertRefused("already exists");
            run("", "topic", "create", "x", "--config", "log.retention.ms=1").assertRefused("use retention.ms");
            run("", "topic", "create", "a/b").assertRefused("'a/b' is not a legal topic name");
            run("", "consume", "--topic", "pair").assertRefused("the topic 'pair' does not exist");
            run("x".repeat(2_000_000), "produce", "orders").assertRefused("line 1 was not acknowledged");
            Processes.run(Processes.varve("dev", "--dir", directory.resolve("other"), "--port", port))
                    .assertRefused("Address already in use");

            assertThat(launch("", "cluster", "status").output()).contains("127.0.0.1:" + (port + 20));
            launch("", "group", "describe", "absent").assertRefused("'absent' does not exist");
            assertThat(launch("", "fault", "pause", 2).lines()).containsExactly("Node 2 is paused.");
            run("", "fault", "kill", 1).lines();
            assertThat(run("", "fault", "list", "--dir", directory.resolve("dev"))
                            .lines())
                    .containsExactly("Node 1 is down.", "Node 2 is paused.");
            assertThat(run("", "fault", "heal", "--dir", directory.resolve("dev"))
                            .lines())
                    .containsExactly("Healed 2 faults.");
            eventually()
                    .untilAsserted(() -> assertThat(run("", "history", "orders").output())
                            .containsSubsequence("Injected: node 2 is paused.", "Injected: node 1 is down."));
            run("", "fault", "wipe", 7).assertRefused("there is no node 7; the nodes are [1, 2, 3]");

            List<ProcessHandle> nodes = dev.children().toList();
            dev.destroy();
            assertThat(dev.waitFor()).isZero();
            assertThat(nodes).hasSize(3).noneMatch(ProcessHandle::isAlive);
            run("", "topic", "list").assertRefused("no node answers at 127.0.0.1:" + port);
            Processes.run(Processes.varve("dev", "--dir", directory.resolve("dev"), "--nodes", 5))
                    .assertRefused("holds a cluster of 3");

            dev = startDev();
            assertThat(run("", "topic", "list").lines()).containsExactly("orders");
            assertThat(run("", "consume", "orders", "--from-beginning", "--max-messages", 3, "--key-separator", "=")
                            .lines())
                    .containsExactlyInAnyOrder("a=größe", "b=2", "a=3")
                    .containsSubsequence("a=größe", "a=3");
            assertThat(run("", "consume", "orders", "--timeout-ms", 200).lines())
                    .isEmpty();
        } finally {
            dev.destroyForcibly();
        }
        eventually().until(() -> IntStream.of(0, 10, 20).allMatch(step -> FreePorts.isFree(port + step)));
    }

    @Test
    void aMistakeInTheCommandLineGetsAHintAndStatusTwo() {
        Processes.Result result = Processes.run(Processes.varve("topic", "crate", "x"));

        assertThat(result.status()).isEqualTo(2);
        assertThat(result.errors()).contains("Did you mean: topic create").doesNotContain("\tat ");
        assertThat(Commands.varve("produce").errors()).startsWith("varve: Missing the topic");
    }

    @Test
    @Tag("soak")
    void theLauncherBuildsACheckoutOnFirstUseAndAgainOnlyAfterAChange() throws Exception {
        Processes.installed("mvn");
        Path checkout = directory.resolve("a checkout");
        for (String part : List.of("pom.xml", ".mvn", "bin", "it-tests/pom.xml")) {
            Trees.copy(Processes.ROOT.resolve(part), checkout.resolve(part));
        }
        for (String module : List.of("proto", "storage", "replication", "node", "cli")) {
            Trees.copy(Processes.ROOT.resolve(module + "/pom.xml"), checkout.resolve(module + "/pom.xml"));
            Trees.copy(Processes.ROOT.resolve(module + "/src/main"), checkout.resolve(module + "/src/main"));
        }
        ProcessBuilder version = Processes.command(
                Files.createSymbolicLink(directory.resolve("link"), checkout.resolve("bin/varve")), "--version");
        version.environment().remove("VARVE_JAR");
        // The class list and its archive are slow to make, and PackageIT tests them.
        version.environment().put("VARVE_OPTS", "-Xshare:auto");
        version.environment().merge("MAVEN_OPTS", " -Dexec.skip=true", String::concat);

        Processes.Result first = Processes.run(version);
        assertThat(first.lines()).singleElement().asString().matches("varve \\d+\\.\\d+\\.\\d+");
        assertThat(first.errors()).contains("building");
        assertThat(Processes.run(version)).isEqualTo(new Processes.Result(0, first.output(), ""));

        Files.writeString(checkout.resolve("proto/src/main/protobuf/varve/broken.proto"), "not Protobuf");
        Processes.Result broken = Processes.run(version);
        assertThat(broken.status()).isEqualTo(1);
        assertThat(broken.errors()).contains("the build failed");
    }

    private Process startDev(Object... flags) throws IOException {
        Dev dev = Dev.start(
                Processes.varve(Stream.concat(Stream.of("dev", "--dir", directory.resolve("dev")), Stream.of(flags))
                        .toArray()),
                directory);
        assertThat(dev.output()).contains("Bootstrap servers: 127.0.0.1:" + port + ",127.0.0.1:" + (port + 10));
        return dev.process();
    }

    private Processes.Result run(String input, Object... arguments) {
        return Commands.varveWithInput(input, aimedAtDev(arguments));
    }

    /** Through the launcher, as each family of commands is run once. */
    private Processes.Result launch(String input, Object... arguments) {
        return Processes.run(Processes.varve(aimedAtDev(arguments)), input);
    }

    private Object[] aimedAtDev(Object... arguments) {
        return Stream.concat(Stream.of(arguments), Stream.of("--bootstrap-server", "127.0.0.1:" + port))
                .toArray();
    }
}
