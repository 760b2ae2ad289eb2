package dev.varve.replication.simulator;

import dev.varve.replication.PartitionId;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.replica.ReplicaConfig;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.Request;
import dev.varve.replication.replica.budget.Throttle;
import dev.varve.replication.state.DataDirectory;
import dev.varve.storage.wal.WalLimits;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Simulated nodes with their network and clock, on one thread. A subclass supplies the controller, and watches the
 * replicas. A partition is known by its index in {@link #partitions}.
 */
public abstract class Simulator {
    /** The least that a node waits before it opens a failed replica again. */
    public static final int MIN_REOPEN_PAUSE_MS = 100;

    public final Scheduler scheduler = new Scheduler();
    public final RandomGenerator random;
    public final SimulatedNetwork network;
    public final List<SimulatedNode> nodes;
    public final List<NamedPartition> partitions;

    public Throttle throttle = Throttle.NONE;

    /** Whether the nodes count their directories' bytes. */
    public boolean hasBudgets;

    /** Null if the nodes sync every segment in place. */
    public @Nullable WalLimits walLimits;

    public BiConsumer<SimulatedNode, DataDirectory> onDirectoryOpened = (node, directory) -> {};

    private final int firstNodeId;

    /** The nodes have consecutive ids, and do not run yet. */
    protected Simulator(long seed, int firstNodeId, int size, List<NamedPartition> partitions, ReplicaConfig config) {
        this.random = new SplittableRandom(seed);
        this.firstNodeId = firstNodeId;
        this.partitions = partitions;
        this.network = new SimulatedNetwork(this);
        this.nodes = IntStream.range(firstNodeId, firstNodeId + size)
                .mapToObj(id -> new SimulatedNode(this, id, config))
                .toList();
    }

    protected abstract SimulatedMetadata metadata();

    /** {@code life} identifies one run of the replica, from its opening to its stop. */
    protected void onStatus(SimulatedNode node, int partition, Object life, ReplicaStatus before, ReplicaStatus now) {}

    /** A replica is gone for good. */
    protected void onLost(ReplicaId replica, int partition, Throwable cause) {}

    /** Ends a process whose disk has reached its {@link SimulatedDisk#crashAfter}. */
    protected void crash(SimulatedNode node) {
        node.kill();
    }

    public SimulatedNode node(int id) {
        return nodes.get(id - firstNodeId);
    }

    int indexOf(PartitionId partition) {
        int index = 0;
        while (!partitions.get(index).id().equals(partition)) {
            index++;
        }
        return index;
    }

    /** The nodes that are to run a replica. */
    public List<SimulatedNode> holders(int partition) {
        return nodes.stream()
                .filter(node -> metadata().planOf(partition).replicaOn(node.id).isPresent())
                .toList();
    }

    /** The node that serves the highest epoch. */
    public Optional<SimulatedNode> leaderOf(int partition) {
        return nodes.stream()
                .filter(node -> node.status(partition).serving())
                .max(Comparator.comparingInt(node -> node.status(partition).epoch()));
    }

    /** Scrubs every replica, which starts the repair of any damage. */
    public void scrub() {
        for (SimulatedNode node : nodes) {
            IntStream.range(0, partitions.size()).forEach(node::scrub);
        }
    }

    /** Sends a request, and runs until it is answered or the time is up. A correct replica gives at most one answer. */
    public <T> List<ReplicaResult<T>> answersTo(
            SimulatedNode node, int partition, long limitMs, Function<Consumer<ReplicaResult<T>>, Request> request) {
        List<ReplicaResult<T>> answers = new ArrayList<>();
        node.handle(partition, request.apply(answers::add));
        scheduler.runUntil(() -> !answers.isEmpty(), limitMs);
        return answers;
    }
}
