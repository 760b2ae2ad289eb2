package dev.varve.cli.cluster;

import dev.varve.cli.output.Table;
import dev.varve.node.report.status.Notice;
import dev.varve.node.report.status.ProblemGroup;
import dev.varve.node.report.status.StatusReport;
import dev.varve.node.util.HumanFormat;
import dev.varve.node.util.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** Prints a {@link StatusReport} as text. */
final class StatusTable {
    private static final int MAX_PRINTED = 30;
    private static final int MAX_NAMED = 8;

    private StatusTable() {}

    static void print(StatusReport report) {
        System.out.printf(
                "%s%s, %s%n",
                report.clusterId().isEmpty() ? "No cluster is founded yet" : "Cluster " + report.clusterId(),
                report.featureLevel() == null ? "" : " at feature level " + report.featureLevel(),
                report.controller() == null
                        ? "with no controller"
                        : "with its controller on node " + report.controller());
        Table table = new Table("NODE", "ADDRESS", "RACK", "STATE", "REPLICAS", "LEADERS");
        report.nodes()
                .forEach(node -> table.add(
                        node.id(),
                        Table.orDash(node.address()),
                        Table.orDash(node.rack()),
                        node.state()
                                + (node.trouble() == null ? "" : ", " + Text.oneLine(node.trouble()))
                                + (node.drained() ? ", drained" : ""),
                        Table.orDash(node.replicas()),
                        Table.orDash(node.leaders())));
        table.print();
        if (!report.voters().isEmpty()) {
            System.out.println("Voters: " + HumanFormat.nodes(report.voters()));
        }
        StatusReport.Counts counts = report.partitions();
        Integer total = counts.total();
        System.out.println(
                total == null
                        ? "The partitions are not known to the node that answers."
                        : "%s: %d with no leader, %d%s under-replicated, %d moving"
                                .formatted(
                                        HumanFormat.count(total, "partition"),
                                        counts.leaderless(),
                                        counts.underReplicated(),
                                        // Only a leader knows which replicas are in sync.
                                        Objects.equals(counts.leaderless(), 0) ? "" : " of the others",
                                        counts.moving()));
        report.causes().stream()
                .limit(MAX_PRINTED)
                .forEach(cause -> System.out.println("  " + Text.oneLine(toText(cause))));
        if (report.causes().size() > MAX_PRINTED) {
            System.out.printf(
                    "  and %d more; --json lists them%n", report.causes().size() - MAX_PRINTED);
        }
        report.notices()
                .forEach(notice -> System.out.println(
                        (notice.atRisk() ? "Warning: " : "Notice: ") + Text.oneLine(notice.text()) + "."));
        System.out.println(
                switch (report.condition()) {
                    case HEALTHY ->
                        report.notices().stream().anyMatch(Notice::atRisk)
                                ? "Nothing has failed, but the cluster would not survive a lost disk."
                                : "All is well.";
                    case DEGRADED -> "Degraded: every partition has a leader, but not all is well.";
                    case UNAVAILABLE -> "Unavailable: a partition with no leader takes no reads or writes.";
                    case NO_MAJORITY -> "No majority: too few of the controller's voters can be reached to elect one.";
                });
    }

    static String toText(ProblemGroup cause) {
        if (cause.count() == 1) {
            return cause.text();
        }
        List<String> names =
                new ArrayList<>(cause.partitions().stream().limit(MAX_NAMED).toList());
        if (cause.partitions().size() > MAX_NAMED) {
            names.add(cause.partitions().size() - MAX_NAMED + " more");
        }
        if (cause.internalPartitions() > 0) {
            names.add(cause.internalPartitions() + " internal");
        }
        return cause.text() + ": " + String.join(", ", names);
    }
}
