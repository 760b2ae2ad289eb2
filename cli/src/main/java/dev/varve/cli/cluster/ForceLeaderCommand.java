package dev.varve.cli.cluster;

import dev.varve.cli.client.CommandException;
import dev.varve.node.report.status.StatusReport;
import dev.varve.node.util.Text;
import dev.varve.proto.operations.ClusterStatus;
import dev.varve.proto.operations.PartitionHealth;
import dev.varve.proto.operations.ReplicaHealth;
import dev.varve.proto.operations.UnsafeRecoveryRequest;
import dev.varve.replication.PartitionId;
import dev.varve.replication.raft.ForcedElectionEpochs;
import java.io.IOException;
import java.io.PrintStream;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** {@code varve cluster force-leader}: the manual counterpart of Kafka's unclean leader election. */
@Command(
        name = "force-leader",
        description = {
            "Makes the best replica that is left lead a partition whose majority is gone for good.",
            "It says what may be lost, and asks first. It works on __cluster_metadata-0 too."
        },
        footer = "%nExample: varve cluster force-leader orders-0")
final class ForceLeaderCommand implements Callable<Integer> {
    private static final Comparator<DataLossConfirmation.NodeReplica> BY_LOG =
            Comparator.<DataLossConfirmation.NodeReplica, Boolean>comparing(
                            each -> !each.replica().getLost())
                    .thenComparingInt(
                            each -> each.replica().getLastLeaderChange().getEpoch())
                    .thenComparingLong(each -> each.replica().getEndOffset())
                    .thenComparingInt(each -> -each.replica().getHolesCount());

    /** Records from {@code endOffset} on may have been lost. */
    record Forced(String partition, int leader, long endOffset) {}

    @Mixin
    private final DataLossConfirmation confirmation = new DataLossConfirmation();

    @Override
    public Integer call() throws IOException, InterruptedException {
        ClusterStatus status = confirmation.fetchStatus();
        PartitionHealth partition = confirmation.partitionIn(status);
        if (partition.hasLeader()) {
            throw new CommandException("%s has a leader, on node %d, so there is nothing to force"
                    .formatted(confirmation.name(), partition.getLeader()));
        }
        confirmation.requireNoneIsMerelyCutOff(status);
        List<DataLossConfirmation.NodeReplica> replicas = DataLossConfirmation.replicasIn(status);
        DataLossConfirmation.NodeReplica best = replicas.stream()
                .filter(each ->
                        each.replica().getProblem().isEmpty() || each.replica().getLost())
                .max(BY_LOG)
                .orElseThrow(() -> new CommandException(
                        "no replica of %s runs on a node that can be reached; start one of the nodes %s, or reassign the partition"
                                .formatted(confirmation.name(), partition.getNodesList())));
        int term = ForcedElectionEpochs.after(
                        replicas.stream()
                                .mapToInt(each -> each.replica().getTerm())
                                .max()
                                .orElseThrow(),
                        best.node())
                .orElseThrow(
                        () -> new CommandException(confirmation.name() + " has been forced as often as it can be"));

        PrintStream progress = confirmation.output.progress();
        progress.println(confirmation.name() + " has no leader.");
        Map<Integer, String> lines = new TreeMap<>();
        partition.getNodesList().forEach(node -> lines.put(node, "cannot be reached"));
        replicas.forEach(each -> lines.put(each.node(), describe(each.replica())));
        lines.forEach((node, line) -> progress.printf("  node %d %s%n", node, Text.oneLine(line)));
        progress.printf("Node %d would lead alone, and every other replica would be rebuilt from it.%n", best.node());
        progress.println(
                best.replica().getEndOffset() == 0
                        ? "It holds nothing, so all records would be lost, and offsets would begin again at 0."
                        : "Records from offset %d on, and any that it holds from a deposed leader, may have been acknowledged otherwise: they would be lost, and their offsets used again."
                                .formatted(best.replica().getEndOffset()));
        if (partition.getPartition().getTopic().equals(PartitionId.METADATA_TOPIC)) {
            progress.println("Here those are the latest changes to topics, settings and assignments.");
        }
        progress.println("If the missing replicas can come back, wait for them, and lose nothing.");
        confirmation.confirm();

        confirmation.execute(
                UnsafeRecoveryRequest.newBuilder().setNodeId(best.node()).setForceTerm(term));
        if (!confirmation.await(now -> confirmation.partitionIn(now).hasLeader())) {
            throw new CommandException(
                    "node %d was forced, but does not lead yet; see 'varve cluster status'".formatted(best.node()));
        }
        confirmation.output.print(
                new Forced(confirmation.name(), best.node(), best.replica().getEndOffset()),
                "Node %d leads %s.".formatted(best.node(), confirmation.name()));
        return 0;
    }

    private static String describe(ReplicaHealth replica) {
        if (!replica.getProblem().isEmpty()) {
            return (replica.getLost() ? "has lost its replica: " : "has its replica offline: ") + replica.getProblem();
        }
        return (replica.getEndOffset() == 0
                        ? "holds no record"
                        : "holds records up to offset %d, of epoch %d"
                                .formatted(
                                        replica.getEndOffset() - 1,
                                        replica.getLastLeaderChange().getEpoch()))
                + (replica.getInDoubt() ? ", and may have had more" : "")
                + (replica.getHolesCount() > 0 ? ", but lacks " + StatusReport.describe(replica.getHolesList()) : "");
    }
}
