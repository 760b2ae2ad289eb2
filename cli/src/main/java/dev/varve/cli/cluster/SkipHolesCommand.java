package dev.varve.cli.cluster;

import dev.varve.cli.client.CommandException;
import dev.varve.node.report.retention.StableOffsetReport;
import dev.varve.node.report.status.StatusReport;
import dev.varve.node.util.HumanFormat;
import dev.varve.proto.admin.InspectResponse;
import dev.varve.proto.admin.ReplicaReport;
import dev.varve.proto.operations.ClusterStatus;
import dev.varve.proto.operations.PartitionHealth;
import dev.varve.proto.operations.UnsafeRecoveryRequest;
import dev.varve.replication.PartitionId;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/**
 * {@code varve cluster skip-holes}: drops corrupt ranges that no replica can repair, so that consumers can read past
 * them.
 */
@Command(
        name = "skip-holes",
        description =
                "Gives up the damaged records of a partition that no running replica has, so that readers can pass. It asks first.",
        footer = "%nExample: varve cluster skip-holes orders-0")
final class SkipHolesCommand implements Callable<Integer> {
    record Skipped(String partition, List<Integer> nodes, boolean finished) {}

    @Mixin
    private final DataLossConfirmation confirmation = new DataLossConfirmation();

    @Override
    public Integer call() throws IOException, InterruptedException {
        ClusterStatus status = confirmation.fetchStatus();
        PartitionHealth partition = confirmation.partitionIn(status);
        if (partition.getPartition().getTopic().equals(PartitionId.METADATA_TOPIC)) {
            throw new CommandException("later events of the metadata depend on earlier ones, so none can be skipped");
        }
        List<DataLossConfirmation.NodeReplica> damaged = withHoles(status);
        if (damaged.isEmpty()) {
            throw new CommandException("no running replica of " + confirmation.name() + " knows of a hole");
        }
        confirmation.requireNoneIsMerelyCutOff(status);
        damaged.forEach(each -> confirmation
                .output
                .progress()
                .printf(
                        "Node %d lacks %s.%n",
                        each.node(), StatusReport.describe(each.replica().getHolesList())));
        List<Integer> absent = new ArrayList<>(partition.getNodesList());
        DataLossConfirmation.replicasIn(status).stream()
                .filter(each -> each.replica().getProblem().isEmpty())
                .forEach(each -> absent.remove(Integer.valueOf(each.node())));
        confirmation
                .output
                .progress()
                .println("Those that no running replica has would be gone for good."
                        + (absent.isEmpty()
                                ? ""
                                : " The nodes " + absent
                                        + " may still have them, and would then differ from the others."));
        transactionsTouched(confirmation.inspect()).forEach(confirmation.output.progress()::println);
        confirmation.confirm();

        skipOn(damaged);
        boolean finished = confirmation.await(now -> withHoles(now).isEmpty());
        confirmation.output.print(
                new Skipped(
                        confirmation.name(),
                        damaged.stream()
                                .map(DataLossConfirmation.NodeReplica::node)
                                .toList(),
                        finished),
                finished
                        ? confirmation.name() + " has no holes now."
                        : "The segments are still being rewritten; see 'varve cluster status'.");
        return 0;
    }

    static List<String> transactionsTouched(InspectResponse reports) {
        if (reports.getReplicasList().stream().noneMatch(ReplicaReport::hasOpenAtHoles)) {
            return List.of(
                    "Any transaction that was open where a hole begins would count as aborted in this partition. The nodes could not say whether there is one.");
        }
        return reports.getReplicasList().stream()
                .flatMap(report -> report.getOpenAtHoles().getTransactionsList().stream())
                .distinct()
                .map(open ->
                        "A hole may hide the outcome of %s, so its records from offset %d up to that hole would count as aborted."
                                .formatted(
                                        StableOffsetReport.nameOf(
                                                open.getProducerId(), reports.getTransactionalIdsMap()),
                                        open.getFirstOffset()))
                .toList();
    }

    /** Each node is asked separately and cannot undo it, so a failure must name those that have already done it. */
    private void skipOn(List<DataLossConfirmation.NodeReplica> damaged) {
        List<Integer> done = new ArrayList<>();
        for (DataLossConfirmation.NodeReplica each : damaged) {
            try {
                confirmation.execute(UnsafeRecoveryRequest.newBuilder()
                        .setNodeId(each.node())
                        .setSkipHoles(true));
                done.add(each.node());
            } catch (CommandException e) {
                throw done.isEmpty()
                        ? e
                        : new CommandException("the holes are given up on %s, but asking node %d has failed: %s"
                                .formatted(HumanFormat.nodes(done), each.node(), e.getMessage()));
            }
        }
    }

    private static List<DataLossConfirmation.NodeReplica> withHoles(ClusterStatus status) {
        return DataLossConfirmation.replicasIn(status).stream()
                .filter(each -> each.replica().getHolesCount() > 0)
                .toList();
    }
}
