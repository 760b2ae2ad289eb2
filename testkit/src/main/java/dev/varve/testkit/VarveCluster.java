package dev.varve.testkit;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;

/**
 * Real nodes, each a process on free loopback ports, with faults enabled. A method that finds a node by its role waits
 * until one has it. Every wait throws {@link VarveException} after 60 s, or as many as the system property
 * {@code varve.testkit.timeout.seconds} says. Thread-safe.
 */
public interface VarveCluster extends AutoCloseable {

    /** For use without {@link WithVarve}. Returns when every node serves clients. The caller must close it. */
    static VarveCluster start(int nodes, Map<String, String> settings) {
        return DriverLoader.start(nodes, settings);
    }

    /** For {@code bootstrap.servers}. */
    String bootstrapServers();

    /** Creates a topic with up to three replicas, and waits until each partition has a leader. */
    default void createTopic(String topic, int partitions) {
        createTopic(topic, partitions, Map.of());
    }

    /** The same, with topic configs. */
    void createTopic(String topic, int partitions, Map<String, String> configs);

    List<VarveNode> nodes();

    /** Ids count from 1. */
    VarveNode node(int id);

    /** The running node that a majority of the partition's replicas take for its leader. */
    VarveNode leaderOf(String topic, int partition);

    /** The other nodes with a replica of the partition, running or not. */
    List<VarveNode> followersOf(String topic, int partition);

    /** The coordinator of a consumer group, which need not exist yet. */
    VarveNode coordinatorOf(String group);

    VarveNode transactionCoordinatorOf(String transactionalId);

    /** The leader of the cluster's metadata. */
    VarveNode controller();

    /** Cuts the power of all nodes at once. See {@link VarveNode#powerCut}. */
    void powerCut();

    /** The faults in force, in the words of {@code varve fault list}. */
    List<String> faults();

    /** Ends every fault, resumes and starts nodes, and waits until all serve clients. */
    void heal();

    /** Waits until another node than this one leads the partition, and returns it. */
    VarveNode awaitNewLeader(String topic, int partition, VarveNode former);

    /** Waits until every node serves, and every replica is in sync and undamaged. */
    void awaitHealthy();

    /** Waits until consumers can read the partition up to this end offset. */
    void awaitEndOffset(String topic, int partition, long offset);

    /** Waits until the group has committed at least this offset. */
    void awaitGroupOffset(String group, String topic, int partition, long offset);

    /** Waits until every fault on {@link Requests} has struck as many as it was to. */
    void awaitRequestFaults();

    /** Waits for a condition of the test's own. The description completes "waiting until". */
    void await(String description, BooleanSupplier condition);

    /** What the test did to the cluster, and what the replicas of each topic did, as {@code varve history} tells it. */
    String history();

    /** It has each node's settings, log and data, in {@code node-ID}. */
    Path directory();

    /** Kills the nodes, and leaves {@link #directory} to the caller. */
    void closeAndKeepFiles();

    /** Kills the nodes, and deletes their files. */
    @Override
    void close();
}
