package dev.varve.testkit.driver;

import dev.varve.cli.client.CommandException;
import dev.varve.cli.dev.DevNode;
import dev.varve.node.config.Address;
import dev.varve.node.config.ConfigException;
import dev.varve.node.coordinator.CoordinatorTopic;
import dev.varve.node.fault.FaultFormatter;
import dev.varve.node.util.Text;
import dev.varve.proto.operations.Fault;
import dev.varve.proto.operations.PartitionName;
import dev.varve.replication.Failures;
import dev.varve.replication.PartitionId;
import dev.varve.testkit.VarveCluster;
import dev.varve.testkit.VarveException;
import dev.varve.testkit.VarveNode;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.internals.Topic;
import org.apache.kafka.common.protocol.Errors;

/** The kit's cluster: finds nodes by their roles, and waits for conditions. */
public final class ProcessCluster implements VarveCluster {
    private final NodeProcesses processes;
    private final ClusterView view;
    private final Faults faults;
    private final List<VarveNode> nodes;

    private ProcessCluster(NodeProcesses processes) {
        this.processes = processes;
        view = new ClusterView(processes.cluster.nodes);
        faults = new Faults(processes.cluster, view);
        nodes = view.nodes().stream()
                .<VarveNode>map(node -> new ProcessNode(
                        node,
                        view.nodes().stream()
                                .map(DevNode::id)
                                .filter(id -> id != node.id())
                                .toList(),
                        faults))
                .toList();
    }

    /** Called by reflection, from outside the isolated class loader. */
    public static VarveCluster start(Path jar, int size, Map<String, String> settings) {
        try {
            return new ProcessCluster(NodeProcesses.start(jar, size, settings));
        } catch (IOException | ConfigException | CommandException e) {
            throw new VarveException(Failures.describe(e), e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new VarveException("interrupted while the cluster was starting", e);
        }
    }

    @Override
    public String bootstrapServers() {
        return processes.cluster.bootstrapServers();
    }

    @Override
    public void createTopic(String topic, int partitions, Map<String, String> configs) {
        AtomicInteger attempts = new AtomicInteger();
        Waits.until("the topic " + Text.quote(topic) + " is created", () -> {
            boolean isRetry = attempts.getAndIncrement() > 0;
            var result = new KafkaCalls(view.anyAwake()).createTopic(topic, partitions, configs);
            Errors error = Errors.forCode(result.errorCode());
            if (error == Errors.NONE || (isRetry && error == Errors.TOPIC_ALREADY_EXISTS)) {
                return true;
            }
            if (error.exception() instanceof RetriableException) {
                throw new IOException(error.message());
            }
            throw new VarveException("cannot create the topic %s: %s"
                    .formatted(Text.quote(topic), Objects.requireNonNullElse(result.errorMessage(), error.message())));
        });
        IntStream.range(0, partitions).forEach(partition -> leaderOf(topic, partition));
    }

    @Override
    public List<VarveNode> nodes() {
        return nodes;
    }

    @Override
    public VarveNode node(int id) {
        if (id < 1 || id > nodes.size()) {
            throw new VarveException("the nodes are 1 to %d, and there is no node %d".formatted(nodes.size(), id));
        }
        return nodes.get(id - 1);
    }

    @Override
    public VarveNode leaderOf(String topic, int partition) {
        return node(
                awaitLeadership(topic, partition, "has a leader", any -> true).leader());
    }

    @Override
    public List<VarveNode> followersOf(String topic, int partition) {
        ClusterView.Leadership found = awaitLeadership(topic, partition, "has a leader", any -> true);
        return found.replicas().stream()
                .filter(id -> id != found.leader())
                .map(this::node)
                .toList();
    }

    @Override
    public VarveNode coordinatorOf(String group) {
        return coordinator(Topic.GROUP_METADATA_TOPIC_NAME, KafkaCalls.GROUP, group);
    }

    @Override
    public VarveNode transactionCoordinatorOf(String transactionalId) {
        return coordinator(Topic.TRANSACTION_STATE_TOPIC_NAME, KafkaCalls.TRANSACTION, transactionalId);
    }

    private VarveNode coordinator(String topic, byte type, String key) {
        int partitions = Waits.forResult(topic + " exists", () -> {
            KafkaCalls calls = new KafkaCalls(view.anyAwake());
            calls.findCoordinator(type, key);
            return Optional.ofNullable(calls.topics().get(topic)).filter(count -> count > 0);
        });
        return leaderOf(topic, CoordinatorTopic.partitionOf(key, partitions));
    }

    @Override
    public VarveNode controller() {
        return leaderOf(PartitionId.METADATA_TOPIC, 0);
    }

    @Override
    public void powerCut() {
        faults.cutPower(view.nodes().stream().filter(DevNode::isAlive).toList());
    }

    @Override
    public List<String> faults() {
        return faults.list().stream().map(FaultFormatter::sentence).toList();
    }

    @Override
    public void heal() {
        faults.heal();
    }

    @Override
    public VarveNode awaitNewLeader(String topic, int partition, VarveNode former) {
        return node(awaitLeadership(
                        topic, partition, "has another leader than " + former, found -> found.leader() != former.id())
                .leader());
    }

    @Override
    public void awaitHealthy() {
        Waits.until("the cluster is healthy", view::isHealthy);
    }

    @Override
    public void awaitEndOffset(String topic, int partition, long offset) {
        awaitLeadership(topic, partition, "has the end offset " + offset, found -> found.commitOffset() >= offset);
    }

    @Override
    public void awaitGroupOffset(String group, String topic, int partition, long offset) {
        Waits.until(
                "the group %s has committed offset %d of %s-%d".formatted(Text.quote(group), offset, topic, partition),
                () -> {
                    Address coordinator =
                            view.nodes().get(coordinatorOf(group).id() - 1).address();
                    return new KafkaCalls(coordinator).groupOffset(group, topic, partition) >= offset;
                });
    }

    @Override
    public void awaitRequestFaults() {
        Waits.until("the faults on requests have struck", () -> {
            Optional<Fault> armed =
                    faults.list().stream().filter(Fault::hasRequests).findFirst();
            if (armed.isPresent()) {
                throw new IOException("it is still to happen that " + FaultFormatter.describe(armed.get()));
            }
            return true;
        });
    }

    @Override
    public void await(String description, BooleanSupplier condition) {
        Waits.until(description, condition::getAsBoolean);
    }

    private ClusterView.Leadership awaitLeadership(
            String topic, int partition, String description, Predicate<ClusterView.Leadership> wanted) {
        PartitionName name = ProcessNode.nameOf(topic, partition);
        return Waits.forResult(
                FaultFormatter.nameOf(name) + " " + description,
                () -> view.leadershipOf(name).filter(wanted));
    }

    @Override
    public String history() {
        return new HistoryReport(view, faults.actions()).text();
    }

    @Override
    public Path directory() {
        return processes.directory;
    }

    @Override
    public void closeAndKeepFiles() {
        close(true);
    }

    @Override
    public void close() {
        close(false);
    }

    private void close(boolean keepFiles) {
        try {
            processes.close(keepFiles);
        } catch (IOException e) {
            throw new VarveException(Failures.describe(e), e);
        }
    }
}
