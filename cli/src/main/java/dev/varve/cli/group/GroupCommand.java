package dev.varve.cli.group;

import static java.util.Objects.requireNonNull;

import dev.varve.cli.client.ClusterOptions;
import dev.varve.cli.client.CommandException;
import dev.varve.cli.client.ControllerWatch;
import dev.varve.cli.client.GroupOption;
import dev.varve.cli.output.ExitStatus;
import dev.varve.cli.output.Output;
import dev.varve.cli.output.Table;
import dev.varve.node.util.HumanFormat;
import dev.varve.node.util.Json;
import dev.varve.node.util.Text;
import dev.varve.replication.Failures;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.GroupListing;
import org.apache.kafka.common.errors.GroupIdNotFoundException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code varve group}: the counterpart of kafka-consumer-groups.sh. */
@Command(
        name = "group",
        description = "Lists, describes, resets and deletes consumer groups.",
        footer = "%nExample: varve group list",
        subcommands = GroupResetCommand.class)
public final class GroupCommand {
    @Command(
            name = "list",
            description = {"Shows every group with its lag.", "Exits with 3 if a lag cannot be found out."},
            footer = "%nExample: varve group list")
    int list(@Mixin ClusterOptions cluster, @Option(names = "--json", description = "Print JSON.") boolean json)
            throws ExecutionException, InterruptedException, IOException {
        List<GroupReport> reports = new ArrayList<>();
        try (Admin admin = Admin.create(cluster.clientSettings())) {
            GroupReport.Loader loader = new GroupReport.Loader(admin, cluster);
            for (String group : cluster.await(admin.listGroups().all()).stream()
                    .map(GroupListing::groupId)
                    .sorted()
                    .toList()) {
                try {
                    reports.add(loader.read(group));
                } catch (ExecutionException e) {
                    // One that was deleted just now is left out, and one that cannot be read must not hide the rest.
                    if (!(e.getCause() instanceof GroupIdNotFoundException)) {
                        System.err.println("varve: the group " + Text.quote(group) + " cannot be read: "
                                + Text.oneLine(Failures.describe(e)));
                        reports.add(GroupReport.unreadable(group));
                    }
                }
            }
        }
        if (json) {
            Json.print(Map.of("groups", reports));
        } else {
            print(reports);
        }
        return reports.stream().anyMatch(GroupReport::isIncomplete) ? ExitStatus.FOUND_PROBLEM : 0;
    }

    private static void print(List<GroupReport> reports) {
        Table table = new Table("GROUP", "STATE", "MEMBERS", "LAG", "PROTOCOL", "COORDINATOR", "");
        reports.forEach(report -> table.add(
                Text.oneLine(report.group()),
                report.state(),
                Table.orDash(report.members()),
                report.lag().toText(),
                Table.orDash(report.type()),
                Table.orDash(report.coordinator()),
                report.atRisk() ? "at risk from retention" : ""));
        table.print();
    }

    @Command(
            name = "describe",
            description = {
                "Shows a group's position and lag in each partition, and flags lag that retention is about to overtake.",
                "Exits with 3 if it flags any, or cannot ask a partition's leader."
            },
            footer = "%nExample: varve group describe billing")
    int describe(
            @Mixin ClusterOptions cluster,
            @Mixin GroupOption group,
            @Option(names = "--json", description = "Print JSON.") boolean json)
            throws ExecutionException, InterruptedException, IOException {
        String name = group.required();
        GroupReport report;
        try (Admin admin = Admin.create(cluster.clientSettings())) {
            report = new GroupReport.Loader(admin, cluster).read(name);
        }
        if (json) {
            Json.print(report);
        } else {
            System.out.printf(
                    "%s: %s, %s, lag %s%n",
                    Text.oneLine(name),
                    report.state(),
                    HumanFormat.count(requireNonNull(report.members()), "member"),
                    report.lag().toText());
            System.out.printf(
                    "  It uses the %s protocol, and node %d coordinates it.%n", report.type(), report.coordinator());
            Table table = new Table("TOPIC", "PARTITION", "COMMITTED", "END", "LAG", "MEMBER", "");
            report.partitions()
                    .forEach(each -> table.add(
                            each.topic(),
                            each.partition(),
                            Table.orDash(each.committed()),
                            Table.orDash(each.end()),
                            each.committed() == null ? "-" : each.lag().toText(),
                            Table.orDash(each.member()),
                            Objects.requireNonNullElse(
                                    each.risk(), each.end() == null ? "no leader could be asked" : "")));
            table.print();
        }
        return report.atRisk() || report.isIncomplete() ? ExitStatus.FOUND_PROBLEM : 0;
    }

    @Command(
            name = "delete",
            description = "Deletes a group that has no members, with its offsets.",
            footer = "%nExample: varve group delete billing")
    void delete(@Mixin ClusterOptions cluster, @Mixin GroupOption group, @Mixin Output output)
            throws ExecutionException, InterruptedException {
        String name = group.required();
        try (Admin admin = Admin.create(cluster.clientSettings())) {
            ControllerWatch watch = cluster.watchController();
            try {
                requireNoMembers(admin, name);
            } finally {
                watch.stop();
            }
            admin.deleteConsumerGroups(List.of(name)).all().get();
        }
        output.print(Map.of("group", name, "deleted", true), "Deleted " + Text.oneLine(name) + ".");
    }

    static void requireNoMembers(Admin admin, String group) throws ExecutionException, InterruptedException {
        int members = GroupDescription.of(admin, group).members().size();
        if (members > 0) {
            throw new CommandException("the group %s has %s; stop its consumers first"
                    .formatted(Text.quote(group), HumanFormat.count(members, "member")));
        }
    }
}
