package dev.varve.node.cli;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "dev",
        description = "Runs a cluster of real processes on this machine until Ctrl-C. Its data survives a restart.",
        footer = "%nExample: varve dev --nodes 5 --dir five")
final class DevCommand implements Callable<Integer> {
    private static final int DEFAULT_NODES = 3;
    private static final int MAX_NODES = 15;
    private static final int DEFAULT_PORT = 9092;
    private static final long START_TIMEOUT_MS = 120_000;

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

    private final List<DevNode> nodes = new CopyOnWriteArrayList<>();
    private volatile boolean stopping;
    private volatile boolean failed = true;

    @Override
    public Integer call() throws IOException, InterruptedException {
        List<DevNode> planned = plan();
        for (DevNode node : planned) {
            node.requireFreePorts();
        }
        Runtime.getRuntime().addShutdownHook(new Thread(this::stop, "varve-stop"));
        for (DevNode node : planned) {
            node.start();
            nodes.add(node);
        }
        awaitReady();
        failed = false;
        printGuide();
        CompletableFuture.allOf(nodes.stream()
                        .map(node -> node.onExit().thenRun(() -> onNodeExit(node)))
                        .toArray(CompletableFuture<?>[]::new))
                .join();
        failed = !stopping;
        return failed ? 1 : 0;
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
                .mapToObj(id -> new DevNode(directory, id, size, first))
                .toList();
    }

    private void awaitReady() throws IOException, InterruptedException {
        long deadline = System.nanoTime() + MILLISECONDS.toNanos(START_TIMEOUT_MS);
        while (!stopping && !nodes.stream().allMatch(DevNode::isServing)) {
            for (DevNode node : nodes) {
                if (node.onExit().isDone() && !stopping) {
                    throw new CommandException("node %d did not start: %s".formatted(node.id(), node.lastLogLine()));
                }
            }
            if (System.nanoTime() - deadline > 0) {
                throw new CommandException(
                        "the cluster did not form; see " + nodes.get(0).logFile());
            }
            Thread.sleep(50);
        }
    }

    private void printGuide() {
        String servers = nodes.stream().map(node -> node.address().toString()).collect(Collectors.joining(","));
        String flag = nodes.get(0).address().port() == DEFAULT_PORT
                ? ""
                : " --bootstrap-server " + nodes.get(0).address();
        String varve = System.getProperty("varve.command", "varve");
        System.out.println("Varve is ready. Bootstrap servers: " + servers + "\n");
        nodes.forEach(node -> System.out.printf(
                "  node %d  %s  pid %d  log %s%n", node.id(), node.address(), node.pid(), node.logFile()));
        System.out.printf("%nTry, in another terminal:%n");
        System.out.printf("  echo hello | %s produce --topic greetings%s%n", varve, flag);
        System.out.printf("  %s consume --topic greetings --from-beginning%s%n", varve, flag);
        System.out.printf("%nCtrl-C stops the cluster. Its data stays in %s.%n", directory);
    }

    private void onNodeExit(DevNode node) {
        if (!stopping) {
            System.out.printf(
                    "Node %d has exited. Start it again with: %s server %s%n",
                    node.id(),
                    System.getProperty("varve.command", "varve"),
                    DevNode.settingsFile(directory, node.id()));
        }
    }

    private void stop() {
        stopping = true;
        nodes.forEach(DevNode::terminate);
        nodes.forEach(node -> node.onExit().join());
        if (!failed) {
            System.out.println("Stopped.");
        }
        Runtime.getRuntime().halt(failed ? 1 : 0);
    }
}
