package dev.varve.it.harness;

import static java.util.concurrent.TimeUnit.SECONDS;
import static java.util.stream.Collectors.toMap;

import dev.varve.node.Node;
import dev.varve.node.config.ServerConfig;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** Runs servers in the test's JVM, which is far cheaper than a process. Unlike an embedded cluster's, each has its own settings. */
public final class InProcessNodes implements AutoCloseable {
    private final Map<Server, Node> running = new HashMap<>();

    /** Returns when all serve clients. */
    public void start(List<Server> servers) throws Exception {
        List<Node> started = new ArrayList<>();
        for (Server server : servers) {
            started.add(launch(server));
        }
        for (Node node : started) {
            node.fullyOpen().get(Processes.TIMEOUT.toSeconds(), SECONDS);
        }
    }

    private Node launch(Server server) {
        Node node = Node.start(ServerConfig.of(server.settings.entrySet().stream()
                .collect(toMap(Map.Entry::getKey, entry -> entry.getValue().toString()))));
        running.put(server, node);
        return node;
    }

    public void stop(Server server) {
        running.remove(server).close();
    }

    @Override
    public void close() {
        // Together, or each would wait for a successor that is about to stop.
        running.values().stream()
                .map(node -> CompletableFuture.runAsync(node::close, task -> new Thread(task).start()))
                .toList()
                .forEach(CompletableFuture::join);
    }
}
