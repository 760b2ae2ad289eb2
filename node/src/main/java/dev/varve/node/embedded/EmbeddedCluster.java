package dev.varve.node.embedded;

import static java.util.concurrent.TimeUnit.SECONDS;
import static java.util.stream.Collectors.joining;

import dev.varve.node.Node;
import dev.varve.node.config.Address;
import dev.varve.node.config.PortProbe;
import dev.varve.node.config.ServerConfig;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.IntBinaryOperator;
import java.util.stream.IntStream;

/** Real nodes in this JVM, on free loopback ports. Their ids count from 1. Thread-safe. */
public final class EmbeddedCluster implements AutoCloseable {
    private static final long READY_SECONDS = 120;
    private static final int MAX_NODES = 15;
    private static final int PORTS_OF_A_NODE = 4;

    private final List<ServerConfig> configs;
    private final Map<Integer, Node> running = new TreeMap<>();

    private EmbeddedCluster(List<ServerConfig> configs) {
        this.configs = configs;
    }

    /** Returns when every node serves clients. The data goes under the directory, and is the caller's to delete. */
    public static EmbeddedCluster start(Path directory, int nodes) throws IOException {
        return start(directory, nodes, Map.of());
    }

    /** With these settings in every node's file. One that is wrong throws a {@link RuntimeException} that names it. */
    public static EmbeddedCluster start(Path directory, int nodes, Map<String, String> settings) throws IOException {
        if (nodes < 1 || nodes > MAX_NODES) {
            throw new IllegalArgumentException("a cluster has 1 to %d nodes, and not %d".formatted(MAX_NODES, nodes));
        }
        List<Integer> ports = freePorts(PORTS_OF_A_NODE * nodes);
        IntBinaryOperator port = (id, which) -> ports.get(PORTS_OF_A_NODE * (id - 1) + which);
        String voters = IntStream.rangeClosed(1, nodes)
                .mapToObj(id -> id + "@127.0.0.1:" + port.applyAsInt(id, 1))
                .collect(joining(","));
        EmbeddedCluster cluster = new EmbeddedCluster(IntStream.rangeClosed(1, nodes)
                .mapToObj(id -> {
                    Map<String, String> file = new HashMap<>(Map.of(
                            "node.id",
                            Integer.toString(id),
                            "listeners",
                            "PLAINTEXT://127.0.0.1:" + port.applyAsInt(id, 0) + ",CONTROLLER://127.0.0.1:"
                                    + port.applyAsInt(id, 1),
                            "controller.quorum.voters",
                            voters,
                            "cluster.port",
                            Integer.toString(port.applyAsInt(id, 2)),
                            "http.port",
                            Integer.toString(port.applyAsInt(id, 3)),
                            "log.dirs",
                            directory.resolve("node-" + id).toString(),
                            // The defaults of these two slow a test down, and it needs neither.
                            "group.initial.rebalance.delay.ms",
                            "0",
                            "offsets.topic.num.partitions",
                            "1"));
                    file.putAll(settings);
                    return ServerConfig.of(file);
                })
                .toList());
        try {
            for (Node node :
                    IntStream.rangeClosed(1, nodes).mapToObj(cluster::launch).toList()) {
                await(node);
            }
            return cluster;
        } catch (IOException | RuntimeException e) {
            cluster.close();
            throw e;
        }
    }

    /** For {@code bootstrap.servers}. */
    public String bootstrapServers() {
        return configs.stream()
                .map(config -> config.clientListeners().get(0).advertised().toString())
                .collect(joining(","));
    }

    public URI console(int nodeId) {
        return URI.create(
                configOf(nodeId).http().url().orElseThrow(() -> new IllegalStateException("http.enable is false")));
    }

    /** Stops a node cleanly, if it runs. */
    public synchronized void stop(int nodeId) {
        Optional.ofNullable(running.remove(configOf(nodeId).nodeId())).ifPresent(Node::close);
    }

    /** Stops a node if it runs, starts it, and returns when it serves clients. That takes a majority of the nodes. */
    public void restart(int nodeId) throws IOException {
        await(launch(nodeId));
    }

    private synchronized Node launch(int nodeId) {
        stop(nodeId);
        Node node = Node.start(configOf(nodeId));
        running.put(nodeId, node);
        return node;
    }

    private static void await(Node node) throws IOException {
        Object outcome = CompletableFuture.anyOf(node.fullyOpen(), node.halted())
                .completeOnTimeout("it has found no majority in " + READY_SECONDS + " s", READY_SECONDS, SECONDS)
                .join();
        if (outcome != null) {
            throw new IOException("a node did not start: " + outcome);
        }
    }

    private ServerConfig configOf(int nodeId) {
        if (nodeId < 1 || nodeId > configs.size()) {
            throw new IllegalArgumentException(
                    "the nodes are 1 to %d, and there is no node %d".formatted(configs.size(), nodeId));
        }
        return configs.get(nodeId - 1);
    }

    /** Below the range from which the kernel picks the ports of outgoing connections, which could take one meanwhile. */
    private static List<Integer> freePorts(int count) throws IOException {
        List<Integer> free = ThreadLocalRandom.current()
                .ints(100L * count, 10_000, 20_000)
                .distinct()
                .filter(port -> PortProbe.isFree(new Address("127.0.0.1", port)))
                .limit(count)
                .boxed()
                .toList();
        if (free.size() < count) {
            throw new IOException("too few loopback ports are free");
        }
        return free;
    }

    @Override
    public synchronized void close() {
        // All at once. In turn, each node would wait to transfer leadership to nodes that are stopping or gone.
        running.values().stream()
                .map(node -> CompletableFuture.runAsync(node::close, task -> new Thread(task, "varve-stop").start()))
                .toList()
                .forEach(CompletableFuture::join);
        running.clear();
    }
}
