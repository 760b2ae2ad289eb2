package dev.varve.cli.cluster;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.varve.cli.client.ClusterOptions;
import dev.varve.cli.output.ExitStatus;
import dev.varve.cli.output.Table;
import dev.varve.node.report.status.StatusReport;
import dev.varve.node.util.HumanFormat;
import dev.varve.node.util.Json;
import dev.varve.proto.admin.AdminRequest;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.ControllerReply;
import dev.varve.proto.operations.StatusRequest;
import java.util.List;
import java.util.Optional;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.ElectionType;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code varve cluster}: shows the cluster's health, and drains and rebalances nodes. */
@Command(
        name = "cluster",
        description = "Shows and changes where replicas and leaders are.",
        footer = "%nExample: varve cluster status",
        subcommands = {ForceLeaderCommand.class, SkipHolesCommand.class})
public final class ClusterCommand {
    private static final long POLL_MS = 250;
    private static final int MAX_PRINTED = 30;

    /** The options that {@code drain} and {@code rebalance} share. */
    static final class MoveOptions {
        @Mixin
        private final ClusterOptions cluster = new ClusterOptions();

        @Option(names = "--dry-run", description = "Print the moves, and make none.")
        private boolean dryRun;

        @Option(names = "--no-wait", description = "Return once the moves have begun.")
        private boolean noWait;
    }

    @Command(
            name = "status",
            description = {
                "Shows the nodes, and all that is not well. It needs no controller.",
                "Exits with 3 if anything is not."
            },
            footer = "%nExample: varve cluster status --json")
    int status(@Mixin ClusterOptions cluster, @Option(names = "--json", description = "Print JSON.") boolean json) {
        StatusReport report = StatusReport.of(cluster.status(StatusRequest.getDefaultInstance()));
        if (json) {
            Json.print(report);
        } else {
            StatusTable.print(report);
        }
        return report.healthy() ? 0 : ExitStatus.FOUND_PROBLEM;
    }

    @Command(
            name = "drain",
            description =
                    "Moves a node's replicas to other nodes, or where there is none, its leadership. It then gets nothing new.",
            footer = "%nExample: varve cluster drain 3")
    int drain(
            @Mixin MoveOptions options,
            @Parameters(paramLabel = "NODE", description = "Its node.id.") int node,
            @Option(names = "--undo", description = "Let the node have replicas again. A rebalance gives it some.")
                    boolean undo)
            throws Exception {
        return move(
                options,
                AdminRequest.newBuilder()
                        .setDrain(ControllerCommand.Drain.newBuilder()
                                .setNodeId(node)
                                .setUndo(undo)));
    }

    @Command(
            name = "rebalance",
            description =
                    "Spreads replicas over racks and running nodes, and gives each partition to its preferred leader.",
            footer = "%nExample: varve cluster rebalance --dry-run")
    int rebalance(@Mixin MoveOptions options) throws Exception {
        return move(options, AdminRequest.newBuilder().setRebalance(true));
    }

    private static int move(MoveOptions options, AdminRequest.Builder request) throws Exception {
        List<ControllerReply.Planned> plan = options.cluster
                .ask(request.setDryRun(options.dryRun).build())
                .getPlan()
                .getPlannedList();
        if (!plan.isEmpty()) {
            Table table = new Table("PARTITION", "FROM", "TO");
            plan.stream()
                    .limit(options.dryRun ? Long.MAX_VALUE : MAX_PRINTED)
                    .forEach(move -> table.add(
                            move.getTopic() + "-" + move.getIndex(), move.getFromNodesList(), move.getToNodesList()));
            table.print();
            if (!options.dryRun && plan.size() > MAX_PRINTED) {
                System.out.printf("  and %d more%n", plan.size() - MAX_PRINTED);
            }
        }
        System.out.println(
                (options.dryRun ? "Would move " : "Moving ") + HumanFormat.count(plan.size(), "partition") + ".");
        if (options.dryRun || options.noWait) {
            return 0;
        }
        awaitMoves(options.cluster);
        try (Admin admin = Admin.create(options.cluster.clientSettings())) {
            long left = admin.electLeaders(ElectionType.PREFERRED, null).partitions().get().values().stream()
                    .filter(Optional::isPresent)
                    .count();
            System.out.println(
                    left == 0
                            ? "Done."
                            : "Done, but %s cannot go to the preferred leader now."
                                    .formatted(HumanFormat.count(left, "partition")));
        }
        return 0;
    }

    private static void awaitMoves(ClusterOptions cluster) throws InterruptedException {
        long reportedNanos = System.nanoTime();
        for (Integer left;
                (left = StatusReport.of(cluster.status(StatusRequest.getDefaultInstance()))
                                        .partitions()
                                        .moving())
                                == null
                        || left > 0;
                Thread.sleep(POLL_MS)) {
            if (System.nanoTime() - reportedNanos > SECONDS.toNanos(10)) {
                reportedNanos = System.nanoTime();
                System.out.printf(
                        "%s still moving. That goes on if you press Ctrl-C; 'varve cluster status' says more.%n",
                        left == null ? "Partitions may be" : HumanFormat.count(left, "partition"));
            }
        }
    }
}
