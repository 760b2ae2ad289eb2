package dev.varve.node.cli;

import dev.varve.node.config.Text;
import dev.varve.node.tools.StatusReport;
import dev.varve.node.tools.Words;

/** Prints a {@link StatusReport} for people. */
final class StatusTable {
    private static final int MAX_PRINTED = 30;

    private StatusTable() {}

    static void print(StatusReport report) {
        System.out.printf(
                "%s, %s%n",
                report.clusterId().isEmpty() ? "No cluster is founded yet" : "Cluster " + report.clusterId(),
                report.controller() == null
                        ? "with no controller"
                        : "with its controller on node " + report.controller());
        Table table = new Table("NODE", "ADDRESS", "RACK", "STATE", "REPLICAS", "LEADERS");
        report.nodes()
                .forEach(node -> table.add(
                        node.id(),
                        Table.orDash(node.address()),
                        Table.orDash(node.rack()),
                        node.state() + (node.drained() ? ", drained" : ""),
                        Table.orDash(node.replicas()),
                        Table.orDash(node.leaders())));
        table.print();
        StatusReport.Counts counts = report.partitions();
        System.out.printf(
                "%s: %d with no leader, %d under-replicated, %d moving%n",
                Words.count(counts.total(), "partition"),
                counts.leaderless(),
                counts.underReplicated(),
                counts.moving());
        report.problems().stream()
                .limit(MAX_PRINTED)
                .forEach(problem -> System.out.println("  " + Text.oneLine(problem.text())));
        if (report.healthy() || report.problems().size() > MAX_PRINTED) {
            System.out.println(report.healthy() ? "All is well." : "  and more; --json lists them");
        }
    }
}
