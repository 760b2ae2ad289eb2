package dev.varve.cli.cluster;

import dev.varve.cli.client.ClusterOptions;
import dev.varve.cli.output.ExitStatus;
import dev.varve.cli.output.Output;
import dev.varve.node.report.status.StatusReport;
import dev.varve.proto.admin.AdminRequest;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.operations.StatusRequest;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code varve cluster}: shows the cluster's health, and drains and rebalances nodes. */
@Command(
        name = "cluster",
        description = "Shows and changes where replicas and leaders are.",
        footer = "%nExample: varve cluster status",
        subcommands = {
            BudgetCommand.class,
            UpgradeCommand.class,
            MembershipCommand.AddVoter.class,
            MembershipCommand.RemoveVoter.class,
            MembershipCommand.Remove.class,
            ForceLeaderCommand.class,
            SkipHolesCommand.class
        })
public final class ClusterCommand {
    @Command(
            name = "status",
            description = {
                "Shows the nodes, and all that is not well. It needs no controller.",
                "Exits with 3 if anything is not."
            },
            footer = "%nExample: varve cluster status --json")
    int status(@Mixin ClusterOptions cluster, @Mixin Output output) {
        StatusReport report = StatusReport.of(cluster.status(StatusRequest.getDefaultInstance()));
        output.print(report, () -> StatusTable.print(report));
        return report.healthy() ? 0 : ExitStatus.FOUND_PROBLEM;
    }

    @Command(
            name = "drain",
            description =
                    "Moves a node's replicas to other nodes, or where there is none, its leadership. It then gets nothing new.",
            footer = "%nExample: varve cluster drain 3")
    void drain(
            @Mixin PartitionMoves moves,
            @Parameters(paramLabel = "NODE", description = "Its node.id.") int node,
            @Option(names = "--undo", description = "Let the node have replicas again. A rebalance gives it some.")
                    boolean undo)
            throws Exception {
        moves.run(AdminRequest.newBuilder()
                .setDrain(ControllerCommand.Drain.newBuilder().setNodeId(node).setUndo(undo)));
    }

    @Command(
            name = "rebalance",
            description =
                    "Spreads replicas over racks and running nodes, and gives each partition to its preferred leader.",
            footer = "%nExample: varve cluster rebalance --dry-run")
    void rebalance(
            @Mixin PartitionMoves moves,
            @Option(
                            names = "--replication-factor",
                            paramLabel = "N",
                            description = "Also raise every topic that has fewer replicas to N.")
                    Optional<Integer> factor)
            throws Exception {
        if (factor.isPresent()) {
            moves.changeReplicationFactor(Optional.empty(), factor.get());
        } else {
            moves.run(AdminRequest.newBuilder().setRebalance(true));
        }
    }
}
