package dev.varve.cli.cluster;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.varve.cli.client.ClusterOptions;
import dev.varve.cli.client.CommandException;
import dev.varve.cli.client.Confirmation;
import dev.varve.cli.client.PartitionArgument;
import dev.varve.cli.output.Output;
import dev.varve.node.config.Address;
import dev.varve.node.fault.FaultFormatter;
import dev.varve.node.report.status.StatusReport;
import dev.varve.node.util.Text;
import dev.varve.proto.admin.AdminRequest;
import dev.varve.proto.admin.InspectRequest;
import dev.varve.proto.admin.InspectResponse;
import dev.varve.proto.operations.ClusterStatus;
import dev.varve.proto.operations.NodeHealth;
import dev.varve.proto.operations.PartitionHealth;
import dev.varve.proto.operations.PartitionName;
import dev.varve.proto.operations.ReplicaHealth;
import dev.varve.proto.operations.StatusRequest;
import dev.varve.proto.operations.UnsafeRecoveryRequest;
import java.io.IOException;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/**
 * The options, safety checks and prompt that {@code force-leader} and {@code skip-holes} share, as both may lose
 * records.
 */
final class DataLossConfirmation {
    /** A replica, with the node that reported it. */
    record NodeReplica(int node, ReplicaHealth replica) {}

    @Mixin
    private final ClusterOptions cluster = new ClusterOptions();

    @Mixin
    final Output output = new Output();

    @Parameters(paramLabel = "PARTITION", converter = PartitionArgument.class, description = PartitionArgument.HELP)
    private PartitionName partition = PartitionName.getDefaultInstance();

    @Mixin
    private final Confirmation confirmation = new Confirmation();

    String name() {
        return FaultFormatter.nameOf(partition);
    }

    ClusterStatus fetchStatus() {
        return cluster.status(StatusRequest.newBuilder().setPartition(partition).build());
    }

    /** The replicas' own reports. Empty if the node cannot collect them now. */
    InspectResponse inspect() {
        try {
            return cluster.ask(AdminRequest.newBuilder()
                            .setInspect(InspectRequest.newBuilder()
                                    .setTopic(partition.getTopic())
                                    .setPartition(partition.getIndex()))
                            .build())
                    .getInspect();
        } catch (CommandException e) {
            return InspectResponse.getDefaultInstance();
        }
    }

    /**
     * Refuses if a node that seems to be down is running. The answering node may be the one that is cut off, while the
     * others have the records and a leader.
     */
    void requireNoneIsMerelyCutOff(ClusterStatus status) {
        List<NodeHealth> absent = status.getNodesList().stream()
                .filter(node -> !node.getReachable())
                .toList();
        absent.stream().filter(NodeHealth::getSlow).findFirst().ifPresent(node -> {
            throw new CommandException("node %d is running, but too slow to answer; try again, or stop it first"
                    .formatted(node.getNode().getNodeId()));
        });
        Set<Address> addresses = new LinkedHashSet<>(absent.isEmpty() ? List.of() : cluster.addresses());
        absent.forEach(node -> StatusReport.addressOf(node).ifPresent(addresses::add));
        for (Address address : addresses) {
            try {
                int id = cluster.connection()
                        .status(address, StatusRequest.getDefaultInstance())
                        .getAnsweringNode();
                if (absent.stream().anyMatch(node -> node.getNode().getNodeId() == id)) {
                    throw new CommandException(
                            "node %d is running, and node %d cannot reach it; mend the network or stop one of them first"
                                    .formatted(id, status.getAnsweringNode()));
                }
            } catch (IOException down) {
                // It is down, as the answering node said.
            }
        }
    }

    PartitionHealth partitionIn(ClusterStatus status) {
        return status.getPartitionsList().stream()
                .filter(each -> each.getPartition().equals(partition))
                .findFirst()
                .orElseThrow(() -> new CommandException(
                        status.getPartitions(0).hasLeader()
                                ? "the partition " + Text.quote(name()) + " does not exist"
                                : "node %d knows no partition %s, and there is no controller; see 'varve cluster status'"
                                        .formatted(status.getAnsweringNode(), Text.quote(name()))));
    }

    static List<NodeReplica> replicasIn(ClusterStatus status) {
        return status.getNodesList().stream()
                .flatMap(node -> node.getReplicasList().stream()
                        .map(replica -> new NodeReplica(node.getNode().getNodeId(), replica)))
                .toList();
    }

    void confirm() throws IOException {
        confirmation.require(output);
    }

    void execute(UnsafeRecoveryRequest.Builder unsafeRecovery) {
        cluster.ask(AdminRequest.newBuilder()
                .setUnsafeRecovery(unsafeRecovery.setPartition(partition))
                .build());
    }

    /** Polls the status until the condition holds or the timeout passes, and returns whether it held. */
    boolean await(Predicate<ClusterStatus> condition) throws InterruptedException {
        for (long began = System.nanoTime(); !condition.test(fetchStatus()); Thread.sleep(100)) {
            if (System.nanoTime() - began > MILLISECONDS.toNanos(ClusterOptions.TIMEOUT_MS)) {
                return false;
            }
        }
        return true;
    }
}
