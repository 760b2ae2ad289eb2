package dev.varve.cli.dev;

import dev.varve.cli.client.CommandException;
import dev.varve.node.util.HumanFormat;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code varve dev}: runs a local cluster with fault injection enabled. */
@Command(
        name = "dev",
        description = "Runs a cluster of real processes on this machine until Ctrl-C. Its data survives a restart.",
        footer = "%nExample: varve dev --demo")
public final class DevCommand implements Callable<Integer> {
    private static final int DEFAULT_NODES = 3;
    private static final int MAX_NODES = 15;
    private static final int DEFAULT_PORT = 9092;

    /** A frequent scrub, so that injected corruption is found while the user is watching. */
    private static final Map<String, String> SETTINGS = Map.of("log.scrub.interval.ms", "10000");

    @Option(names = "--nodes", paramLabel = "N", description = "How many nodes (default: 3, or as many as DIR has).")
    private @Nullable Integer count;

    @Option(
            names = "--dir",
            paramLabel = "DIR",
            description = "For each node's settings, data and log (default: ./varve-dev).")
    private Path directory = Path.of("varve-dev");

    @Option(
            names = "--port",
            paramLabel = "PORT",
            description =
                    "The first node's client port; each further node adds 10 (default: 9092, or as before in DIR).")
    private @Nullable Integer port;

    @Option(names = "--demo", description = "Keep a few topics and groups busy, for the console to show.")
    private boolean demo;

    private volatile boolean ready;

    @Override
    public Integer call() throws IOException, InterruptedException, ExecutionException {
        DevCluster cluster = new DevCluster(plan(), this::onNodeExit);
        cluster.nodes.forEach(DevNode::requireFreePorts);
        DevControl control = new DevControl(cluster, directory);
        Runtime.getRuntime().addShutdownHook(new Thread(() -> stop(cluster, control), "varve-stop"));
        System.out.printf("Starting %s in %s ...%n", HumanFormat.count(cluster.nodes.size(), "node"), directory);
        cluster.start(control.port());
        if (demo) {
            new Demo(cluster.bootstrapServers()).start();
        }
        ready = true;
        printGuide(cluster);
        control.serve();
        return 0;
    }

    private List<DevNode> plan() {
        int existing = IntStream.rangeClosed(1, MAX_NODES)
                .filter(id -> Files.exists(DevNode.settingsFile(directory, id)))
                .max()
                .orElse(0);
        int size = count != null ? count : existing > 0 ? existing : DEFAULT_NODES;
        if (size < 1 || size > MAX_NODES) {
            throw new CommandException("--nodes is %d, but must be from 1 to %d".formatted(size, MAX_NODES));
        }
        if (existing > 0 && size != existing) {
            throw new CommandException("%s holds a cluster of %d, and --nodes is %d; choose another --dir"
                    .formatted(directory, existing, size));
        }
        int before = existing > 0 ? DevNode.firstPortIn(directory, existing) : DEFAULT_PORT;
        if (port != null && existing > 0 && port != before) {
            throw new CommandException(
                    "%s holds a cluster on port %d; edit its nodes' server.properties, or choose another --dir"
                            .formatted(directory, before));
        }
        int first = port != null ? port : before;
        if (first < 1 || first > 65_535 - DevNode.PORT_STEP * size) {
            throw new CommandException("--port is " + first + ", which leaves no room for the nodes' ports");
        }
        return IntStream.rangeClosed(1, size)
                .mapToObj(id -> new DevNode(directory, id, size, first, SETTINGS))
                .toList();
    }

    private void printGuide(DevCluster cluster) {
        List<DevNode> nodes = cluster.nodes;
        String servers = cluster.bootstrapServers();
        String flag = nodes.get(0).address().port() == DEFAULT_PORT
                ? ""
                : " --bootstrap-server " + nodes.get(0).address();
        String varve = System.getProperty("varve.command", "varve");
        System.out.println("Varve is ready. Bootstrap servers: " + servers + "\n");
        nodes.forEach(node -> System.out.printf(
                "  node %d  %s  pid %d  log %s%n", node.id(), node.address(), node.pid(), node.logFile()));
        nodes.get(0)
                .consoleUrl()
                .ifPresent(
                        url -> System.out.printf("%nConsole: %s%s%n", url, demo ? "#/topics/sensor-readings/0" : ""));
        System.out.printf("%nTry, in another terminal:%n");
        System.out.printf("  echo hello | %s produce --topic greetings%s%n", varve, flag);
        System.out.printf("  %s consume --topic greetings --from-beginning%s%n", varve, flag);
        System.out.printf("  %s fault kill %d%s%n", varve, nodes.size(), flag);
        System.out.printf("%nCtrl-C stops the cluster. Its data stays in %s.%n", directory);
    }

    private void onNodeExit(DevNode node) {
        if (ready) {
            System.out.printf(
                    "Node %d has exited. Start it again with: %s fault restart %d --dir %s%n",
                    node.id(), System.getProperty("varve.command", "varve"), node.id(), directory);
        }
    }

    private void stop(DevCluster cluster, DevControl control) {
        cluster.stop();
        control.removePortFile();
        if (ready) {
            System.out.println("Stopped.");
        }
        Runtime.getRuntime().halt(ready ? 0 : 1);
    }
}
