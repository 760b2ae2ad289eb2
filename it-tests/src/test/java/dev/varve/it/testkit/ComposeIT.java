package dev.varve.it.testkit;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Commands;
import dev.varve.it.harness.Processes;
import dev.varve.node.testing.FreePorts;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.yaml.snakeyaml.Yaml;

/** Runs the image's entry point with the environment of each service in the Compose file, on loopback and in no container. */
@Tag("soak")
class ComposeIT {
    private static final Pattern ADDRESS = Pattern.compile("(varve-\\d|localhost|(?<=//)):(\\d+)");

    @TempDir
    Path directory;

    private final List<Process> processes = new ArrayList<>();

    /** A loopback port for each port of each container. */
    private final Map<String, Integer> ports = new HashMap<>();

    @AfterEach
    void kill() {
        processes.forEach(process -> process.destroyForcibly().onExit().join());
    }

    @Test
    void theThreeServicesFormAClusterThatTakesFaults() throws Exception {
        Map<String, Map<String, Map<String, Object>>> file =
                new Yaml().load(Files.readString(Processes.ROOT.resolve("docker/compose.yaml")));
        Map<String, Map<String, Object>> services = file.get("services");
        for (String name : services.keySet()) {
            start(name, services.get(name));
        }
        for (String name : services.keySet()) {
            Path log = directory.resolve(name + "/log");
            eventually()
                    .until(
                            () -> Files.readString(log),
                            text -> text.contains("serves clients on")
                                    || !processes.stream().allMatch(Process::isAlive));
            assertThat(log).content().contains("serves clients on").doesNotContain("not a known setting");
        }
        String published = "--bootstrap-server=" + addressOf("varve-1", "19092");
        String inside = "--bootstrap-server=" + addressOf("varve-2", "9092");

        assertThat(Commands.varve("topic", "create", "orders", published).lines())
                .containsExactly("Created orders with 1 partition of 3 replicas.");
        Commands.varveWithInput("paid\n", "produce", "orders", published).lines();
        assertThat(Commands.varve(
                                "fault",
                                "fail-requests",
                                3,
                                "--api=fetch",
                                "--count=2",
                                "--topic=orders",
                                "--client-id=billing",
                                "--error=6",
                                inside)
                        .lines())
                .containsExactly(
                        "Node 3 answers the next 2 Fetch requests for 'orders' from the client 'billing' with NOT_LEADER_OR_FOLLOWER.");
        Commands.varve("fault", "lose-answers", 1, "--api=EndTxn", inside).lines();
        assertThat(Commands.varve("fault", "heal", inside).lines()).containsExactly("Healed 2 faults.");
    }

    private void start(String name, Map<String, Object> service) throws IOException {
        Path home = Files.createDirectory(directory.resolve(name));
        ProcessBuilder container = Processes.varve()
                .command(Processes.ROOT.resolve("docker/entrypoint").toString());
        ((Map<?, ?>) service.get("environment"))
                .forEach((variable, value) -> container
                        .environment()
                        .put(
                                variable.toString(),
                                ADDRESS.matcher(value.toString())
                                        .replaceAll(address -> addressOf(
                                                address.group(1).startsWith("varve-") ? address.group(1) : name,
                                                address.group(2)))));
        // Containers each have these ports to themselves.
        container.environment().put("KAFKA_CLUSTER_PORT", Integer.toString(FreePorts.reserve(1)));
        container.environment().put("KAFKA_HTTP_PORT", Integer.toString(FreePorts.reserve(1)));
        String hostPort = ((List<?>) service.get("ports")).get(0).toString().split(":", -1)[1];
        assertThat(service.get("environment").toString())
                .contains("HOST://:" + hostPort, "HOST://localhost:" + hostPort);
        processes.add(container
                .directory(home.toFile())
                .redirectErrorStream(true)
                .redirectOutput(home.resolve("log").toFile())
                .start());
    }

    private String addressOf(String service, String port) {
        return "127.0.0.1:" + ports.computeIfAbsent(service + ":" + port, key -> FreePorts.reserve(1));
    }
}
