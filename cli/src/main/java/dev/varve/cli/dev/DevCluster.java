package dev.varve.cli.dev;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.stream.Collectors.joining;

import dev.varve.cli.client.CommandException;
import dev.varve.proto.operations.Fault;
import dev.varve.proto.operations.FaultRequest;
import dev.varve.proto.operations.FaultResponse;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * Supervises the node processes of a local cluster, and kills, pauses, wipes and restarts them on request. Thread-safe.
 */
public final class DevCluster {
    private static final long START_TIMEOUT_MS = 120_000;
    private static final long POLL_MS = 50;

    /**
     * How long to wait for a wiped node's client port. That stays closed until the node has learned of its cluster from a
     * peer, which never happens while its peers are down, cut off or wiped too.
     */
    private static final long REJOIN_MS = 6000;

    public final List<DevNode> nodes;
    private final Consumer<DevNode> onExit;
    private int controlPort;
    private volatile boolean stopping;

    /** {@code onExit} is called for each node that exits without being told to. */
    public DevCluster(List<DevNode> nodes, Consumer<DevNode> onExit) {
        this.nodes = nodes;
        this.onExit = onExit;
    }

    public Map<Integer, Path> dataDirectories() {
        return nodes.stream().collect(Collectors.toMap(DevNode::id, DevNode::dataDirectory));
    }

    public String bootstrapServers() {
        return nodes.stream().map(node -> node.address().toString()).collect(joining(","));
    }

    /**
     * Returns when all nodes serve clients. They report the control port in their status, where {@code varve fault}
     * finds it.
     */
    public void start(int port) throws IOException, InterruptedException {
        synchronized (this) {
            controlPort = port;
            for (DevNode node : nodes) {
                launch(node);
            }
        }
        await(nodes, DevNode::isServing);
    }

    private void launch(DevNode node) throws IOException {
        if (!stopping) {
            node.start(controlPort, () -> onExit.accept(node));
        }
    }

    private void await(List<DevNode> started, Predicate<DevNode> condition) throws IOException, InterruptedException {
        long deadline = System.nanoTime() + MILLISECONDS.toNanos(START_TIMEOUT_MS);
        while (!stopping && !started.stream().allMatch(condition)) {
            for (DevNode node : started) {
                if (!node.isAlive() && !stopping) {
                    throw new CommandException("node %d did not start: %s".formatted(node.id(), node.lastLogLine()));
                }
            }
            if (System.nanoTime() - deadline > 0) {
                throw new CommandException(
                        "the cluster did not form; see " + started.get(0).logFile());
            }
            Thread.sleep(POLL_MS);
        }
    }

    /** Returns when the nodes that it has started listen, if they can. They may still need a majority before they serve. */
    public FaultResponse handle(FaultRequest request) throws IOException, InterruptedException {
        List<DevNode> started = new ArrayList<>();
        FaultResponse.Builder response = FaultResponse.newBuilder();
        synchronized (this) {
            if (request.hasInject()) {
                record(request.getInject());
            }
            for (DevNode node : nodes) {
                Fault.Builder state = Fault.newBuilder().setNodeId(node.id());
                if (!node.isAlive() || node.isPaused()) {
                    response.addFaults(state.setKind(node.isAlive() ? Fault.Kind.PAUSE : Fault.Kind.KILL));
                }
                if (request.hasHeal()) {
                    node.resume();
                }
                boolean affected = request.hasInject() && request.getInject().getNodeId() == node.id();
                if (affected ? apply(node, request.getInject().getKind()) : request.hasHeal() && !node.isAlive()) {
                    launch(node);
                    started.add(node);
                }
            }
        }
        await(started, node -> node.isListening() || (node.isWiped() && node.acceptsPeers()));
        long deadline = System.nanoTime() + MILLISECONDS.toNanos(REJOIN_MS);
        await(started, node -> !node.isWiped() || node.isListening() || System.nanoTime() - deadline > 0);
        if (request.hasInject() && started.stream().anyMatch(DevNode::isWiped)) {
            response.setNote(
                    "Node %d starts again with no data, and takes no connections until it hears from the cluster."
                            .formatted(request.getInject().getNodeId()));
        }
        return response.build();
    }

    /** Another node is asked first, because the target may not live to write its history. */
    private void record(Fault fault) {
        var unused = nodes.stream()
                .sorted(Comparator.comparing(node -> node.id() == fault.getNodeId()))
                .anyMatch(node -> node.record(fault));
    }

    /** Returns whether the node is to be started afterwards. */
    private static boolean apply(DevNode node, Fault.Kind kind) throws IOException, InterruptedException {
        switch (kind) {
            case KILL -> node.kill();
            case PAUSE -> node.pause();
            case WIPE -> node.wipe();
            case RESTART -> node.terminate().join();
            default -> throw new CommandException("'varve dev' cannot inject that fault");
        }
        return kind == Fault.Kind.WIPE || kind == Fault.Kind.RESTART;
    }

    public void stop() {
        stopping = true;
        synchronized (this) {
            nodes.stream().map(DevNode::terminate).toList().forEach(CompletableFuture::join);
        }
    }

    /** Like {@link #stop}, but faster, for a cluster whose data is of no further use. */
    public void kill() {
        stopping = true;
        synchronized (this) {
            nodes.forEach(DevNode::kill);
        }
    }
}
