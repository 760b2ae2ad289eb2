package dev.varve.cli.cluster;

import static java.util.Objects.requireNonNull;

import dev.varve.cli.client.ClusterOptions;
import dev.varve.cli.client.CommandException;
import dev.varve.cli.client.Confirmation;
import dev.varve.cli.output.ExitStatus;
import dev.varve.cli.output.Output;
import dev.varve.cli.output.Table;
import dev.varve.node.config.NodeDefaults;
import dev.varve.node.config.Units;
import dev.varve.node.report.status.BudgetReport;
import dev.varve.node.util.HumanFormat;
import dev.varve.node.util.Text;
import dev.varve.proto.operations.BudgetState;
import dev.varve.proto.operations.NodeHealth;
import dev.varve.proto.operations.StatusRequest;
import dev.varve.replication.state.DiskBudget;
import dev.varve.storage.retention.DiskBudgetPlanner;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.AlterConfigsOptions;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.DescribeConfigsOptions;
import org.apache.kafka.common.config.ConfigResource;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code varve cluster budget}: shows and changes {@code disk.budget.bytes}. */
@Command(
        name = "budget",
        description = {
            "Shows each data directory against its disk budget, or sets the budget.",
            "It asks first if the new budget would delete records or refuse writes."
        },
        footer = "%nExample: varve cluster budget 800GiB --dry-run")
final class BudgetCommand implements Callable<Integer> {
    @Mixin
    private final ClusterOptions cluster = new ClusterOptions();

    @Mixin
    private final Output output = new Output();

    @Mixin
    private final Confirmation confirmation = new Confirmation();

    @Parameters(paramLabel = "SIZE", arity = "0..1", description = "What each data directory may use.")
    private @Nullable String size;

    @Option(names = "--unset", description = "Go back to the default, which keeps the file system 85%% full at most.")
    private boolean unset;

    @Option(
            names = "--node",
            paramLabel = "NODE",
            description = "Only this node. Its own budget overrides the cluster's.")
    private @Nullable Integer node;

    @Option(names = "--dry-run", description = "Only show what the new budget would do.")
    private boolean dryRun;

    /** {@code budget} is null for a node that does not answer, or has not measured the directory yet. */
    private record Directory(
            int node, @Nullable String path, @Nullable BudgetReport budget) {}

    private record Change(boolean changed, List<String> effects) {}

    @Override
    public Integer call() throws IOException, ExecutionException, InterruptedException {
        if (size != null && unset) {
            throw new CommandException("give a size or --unset, and not both");
        }
        List<NodeHealth> nodes = cluster.status(StatusRequest.getDefaultInstance()).getNodesList().stream()
                .filter(each -> node == null || each.getNode().getNodeId() == node)
                .toList();
        if (nodes.isEmpty()) {
            throw new CommandException("there is no node %d; see 'varve cluster status'".formatted(node));
        }
        if (size == null && !unset) {
            return show(nodes);
        }
        change(nodes, size == null ? null : Units.size("the budget", size));
        return 0;
    }

    private int show(List<NodeHealth> nodes) {
        List<Directory> all = new ArrayList<>();
        for (NodeHealth each : nodes) {
            int id = each.getNode().getNodeId();
            each.getDirectoriesList()
                    .forEach(directory -> all.add(new Directory(
                            id,
                            directory.getPath(),
                            directory.hasBudget() ? BudgetReport.of(directory.getBudget()) : null)));
            if (each.getDirectoriesCount() == 0) {
                all.add(new Directory(id, null, null));
            }
        }
        output.print(Map.of("directories", all), () -> {
            Table table = new Table("NODE", "DIRECTORY", "BUDGET", "USED", "MAY GO", "HISTORY");
            all.forEach(directory -> addRow(table, directory));
            table.print();
        });
        return all.stream().allMatch(directory -> directory.budget() != null) ? 0 : ExitStatus.FOUND_PROBLEM;
    }

    private static void addRow(Table table, Directory directory) {
        BudgetReport budget = directory.budget();
        if (budget == null) {
            table.add(directory.node(), Table.orDash(directory.path()), "unknown", "unknown", "unknown", "unknown");
            return;
        }
        Long releasable = budget.releasableBytes();
        Long historyMs = budget.historyMs();
        table.add(
                directory.node(),
                Table.orDash(directory.path()),
                HumanFormat.size(budget.budgetBytes()) + (budget.set() ? "" : " (default)"),
                HumanFormat.size(budget.usedBytes()),
                !budget.hasConsent() ? "no consent" : releasable == null ? "unknown" : HumanFormat.size(releasable),
                !budget.hasConsent()
                        ? "-"
                        : releasable == null
                                ? "unknown"
                                : historyMs == null
                                        ? "all"
                                        : historyMs == 0 ? "the minimum" : HumanFormat.duration(historyMs));
    }

    private void change(List<NodeHealth> nodes, @Nullable Long bytes)
            throws IOException, ExecutionException, InterruptedException {
        var edit = Map.<ConfigResource, Collection<AlterConfigOp>>of(
                new ConfigResource(ConfigResource.Type.BROKER, node == null ? "" : node.toString()),
                List.of(new AlterConfigOp(
                        new ConfigEntry(NodeDefaults.DISK_BUDGET, String.valueOf(bytes)),
                        bytes == null ? AlterConfigOp.OpType.DELETE : AlterConfigOp.OpType.SET)));
        try (Admin admin = Admin.create(cluster.clientSettings())) {
            cluster.await(admin.incrementalAlterConfigs(edit, new AlterConfigsOptions().validateOnly(true))
                    .all());
            List<String> effects = new ArrayList<>();
            for (NodeHealth each : nodes) {
                int id = each.getNode().getNodeId();
                if (!each.getReachable()) {
                    effects.add("Node %d does not answer, so the effect there is not known.".formatted(id));
                } else {
                    inForceAfter(admin, id, bytes)
                            .ifPresent(setting -> each.getDirectoriesList()
                                    .forEach(directory ->
                                            effectOn(id, directory, setting).ifPresent(effects::add)));
                }
            }
            effects.forEach(effect -> output.progress().println(Text.oneLine(effect)));
            if (!dryRun) {
                if (!effects.isEmpty()) {
                    confirmation.require(output);
                }
                cluster.await(admin.incrementalAlterConfigs(edit).all());
            }
            output.print(
                    new Change(!dryRun, effects),
                    dryRun
                            ? (effects.isEmpty() ? "That budget would delete nothing now. " : "")
                                    + "This was a dry run, and nothing was changed."
                            : "%s is now %s."
                                    .formatted(
                                            node == null
                                                    ? "The cluster's budget"
                                                    : "Node %d's own budget".formatted(node),
                                            bytes == null ? "unset" : HumanFormat.size(bytes) + " for each directory"));
        }
    }

    /** A node's setting after the change. Empty if one of higher precedence hides the change. */
    private Optional<Long> inForceAfter(Admin admin, int id, @Nullable Long bytes)
            throws ExecutionException, InterruptedException {
        ConfigResource resource = new ConfigResource(ConfigResource.Type.BROKER, Integer.toString(id));
        Config config = requireNonNull(cluster.await(
                        admin.describeConfigs(List.of(resource), new DescribeConfigsOptions().includeSynonyms(true))
                                .all())
                .get(resource));
        ConfigEntry.ConfigSource changed = node == null
                ? ConfigEntry.ConfigSource.DYNAMIC_DEFAULT_BROKER_CONFIG
                : ConfigEntry.ConfigSource.DYNAMIC_BROKER_CONFIG;
        Optional<ConfigEntry.ConfigSynonym> other = Stream.ofNullable(config.get(NodeDefaults.DISK_BUDGET))
                .flatMap(entry -> entry.synonyms().stream())
                .filter(synonym -> synonym.source() != changed)
                .findFirst();
        if (other.filter(synonym -> synonym.source() == ConfigEntry.ConfigSource.DYNAMIC_BROKER_CONFIG)
                .isPresent()) {
            output.progress().println("Node %d keeps its own budget.".formatted(id));
            return Optional.empty();
        }
        return Optional.of(
                bytes != null
                        ? bytes
                        : other.map(synonym -> Long.parseLong(synonym.value())).orElse(DiskBudget.UNSET));
    }

    private static Optional<String> effectOn(int node, NodeHealth.Directory directory, long setting) {
        BudgetState state = directory.getBudget();
        String name = "%s on node %d".formatted(directory.getPath(), node);
        long budget = setting == DiskBudget.UNSET ? state.getDefaultBytes() : setting;
        if (directory.hasBudget() && state.getUsedBytes() < DiskBudgetPlanner.HIGH * budget) {
            return Optional.empty();
        }
        if (!directory.hasBudget() || (state.getHasConsent() && !state.hasOutlook())) {
            return Optional.of("The effect on %s is not known.".formatted(name));
        }
        long deleted = Math.min(
                state.getOutlook().getReleasableBytes(),
                state.getUsedBytes() - (long) (DiskBudgetPlanner.LOW * budget));
        List<String> effects = new ArrayList<>();
        if (deleted > 0) {
            effects.add(
                    "delete about %s now, from every replica of those records".formatted(HumanFormat.size(deleted)));
        }
        if (setting != DiskBudget.UNSET && state.getUsedBytes() - deleted > budget) {
            effects.add("refuse writes");
        }
        return effects.isEmpty()
                ? Optional.empty()
                : Optional.of("%s holds %s, and would %s."
                        .formatted(name, HumanFormat.size(state.getUsedBytes()), String.join(", and ", effects)));
    }
}
