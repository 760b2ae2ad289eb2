package dev.varve.cli.inspect;

import static dev.varve.node.util.HumanFormat.size;
import static java.util.stream.Collectors.toMap;

import dev.varve.cli.client.ClusterOptions;
import dev.varve.cli.client.CommandException;
import dev.varve.cli.client.TopicOption;
import dev.varve.cli.output.Table;
import dev.varve.node.config.NodeDefaults;
import dev.varve.node.config.TopicSettings;
import dev.varve.node.config.Units;
import dev.varve.node.report.retention.DiskPlan;
import dev.varve.node.util.HumanFormat;
import dev.varve.node.util.Json;
import dev.varve.proto.operations.BudgetState;
import dev.varve.proto.operations.NodeHealth;
import dev.varve.proto.operations.StatusRequest;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code varve plan}: prints a {@link DiskPlan}, for measured or given write rates. */
@Command(
        name = "plan",
        description = {
            "Works out the disk that topics will need, and how much history they will keep.",
            "It measures the topic named, or every topic. With --rate and no topic, it needs no cluster."
        },
        footer = "%nExample: varve plan --rate 20MiB/s --partitions 12 --retention-ms 3d")
public final class PlanCommand implements Callable<Integer> {
    private static final int DEFAULT_NODES = 3;
    private static final int MAX_COUNT = 50_000;

    @Mixin
    private final ClusterOptions cluster = new ClusterOptions();

    @Mixin
    private final TopicOption topic = new TopicOption();

    @Mixin
    private final ConfigOverrides overrides = new ConfigOverrides();

    @Option(
            names = "--rate",
            paramLabel = "SIZE/s",
            description = "What the whole topic takes in, as stored: 20MiB/s, or 1TB/d.")
    private @Nullable String rate;

    @Option(names = "--partitions", paramLabel = "N", description = "Default: the topic's, or 1.")
    private @Nullable Integer partitions;

    @Option(
            names = "--replication-factor",
            paramLabel = "N",
            description = "Default: the topic's, or the number of nodes, at most 3.")
    private @Nullable Integer replicas;

    @Option(names = "--nodes", paramLabel = "N", description = "Default: those that have the topic, or 3.")
    private @Nullable Integer nodes;

    @Option(names = "--disk-budget", paramLabel = "SIZE", description = "Of each node. Default: the nodes' own.")
    private @Nullable String diskBudget;

    @Option(names = "--json", description = "Print JSON.")
    private boolean json;

    @Override
    public Integer call() throws IOException, ExecutionException, InterruptedException {
        Map<String, String> changes = overrides.settings();
        List<DiskPlan.Load> loads = new ArrayList<>();
        boolean offline = rate != null && topic.given().isEmpty();
        List<DiskPlan.Load> measuredLoads = new ArrayList<>();
        if (offline) {
            int nodeCount =
                    Objects.requireNonNullElse(nodes, Math.max(DEFAULT_NODES, Objects.requireNonNullElse(replicas, 0)));
            loads.add(even(
                    "(planned)",
                    new TopicSettings(changes, NodeDefaults.NONE).requireWorkable(),
                    0,
                    1,
                    Math.min(nodeCount, DEFAULT_NODES),
                    nodeCount));
        } else {
            for (String name : topic.given().isPresent() ? Set.of(topic.required()) : allTopics()) {
                DiskPlan.Load measured = DiskPlan.Load.measure(
                        name, InspectTarget.inspect(cluster, name, null, OptionalLong.empty(), changes));
                measuredLoads.add(measured);
                int nodeCount = (int) measured.nodes().stream()
                        .flatMap(List::stream)
                        .distinct()
                        .count();
                loads.add(
                        Stream.of(rate, partitions, replicas, nodes).allMatch(Objects::isNull)
                                ? measured
                                : even(
                                        name,
                                        measured.settings(),
                                        measured.totalRate(),
                                        measured.nodes().size(),
                                        measured.nodes().get(0).size(),
                                        nodeCount));
            }
        }
        DiskPlan plan = withBudgets(loads, measuredLoads, offline);
        if (json) {
            Json.print(plan);
        } else {
            print(plan);
        }
        return 0;
    }

    /** A consenting topic's history depends on all that shares its nodes, so the other topics are measured too. */
    private DiskPlan withBudgets(List<DiskPlan.Load> loads, List<DiskPlan.Load> measured, boolean offline)
            throws IOException, ExecutionException, InterruptedException {
        if (diskBudget == null
                && (offline
                        || loads.stream()
                                .noneMatch(load ->
                                        load.settings().retention().consent().isGiven()))) {
            return DiskPlan.of(loads, List.of(), Map.of());
        }
        List<DiskPlan.Load> others = new ArrayList<>();
        for (String name : topic.given().isPresent() ? allTopics() : Set.<String>of()) {
            if (!name.equals(topic.required())) {
                others.add(DiskPlan.Load.measure(
                        name, InspectTarget.inspect(cluster, name, null, OptionalLong.empty(), Map.of())));
            }
        }
        Map<Integer, List<NodeHealth.Directory>> directories = offline
                ? Map.of()
                : cluster.status(StatusRequest.getDefaultInstance()).getNodesList().stream()
                        .collect(toMap(node -> node.getNode().getNodeId(), NodeHealth::getDirectoriesList));
        Map<Integer, DiskPlan.Budget> budgets = new TreeMap<>();
        loads.stream()
                .flatMap(load -> load.nodes().stream())
                .flatMap(List::stream)
                .distinct()
                .forEach(node -> budgets.put(
                        node,
                        budgetOf(
                                node,
                                directories.getOrDefault(node, List.of()),
                                Stream.concat(measured.stream(), others.stream())
                                        .mapToLong(load -> load.bytesOn(node))
                                        .sum())));
        return DiskPlan.of(loads, others, budgets);
    }

    private DiskPlan.Budget budgetOf(int node, List<NodeHealth.Directory> directories, long measuredBytes) {
        if (diskBudget == null
                && (directories.isEmpty() || !directories.stream().allMatch(NodeHealth.Directory::hasBudget))) {
            throw new CommandException("the disk budget of node %d is not known; give --disk-budget".formatted(node));
        }
        List<BudgetState> states =
                directories.stream().map(NodeHealth.Directory::getBudget).toList();
        return new DiskPlan.Budget(
                diskBudget != null
                        ? Units.size("--disk-budget", diskBudget)
                        : states.stream().mapToLong(BudgetState::getBudgetBytes).sum(),
                Math.max(0, states.stream().mapToLong(BudgetState::getUsedBytes).sum() - measuredBytes));
    }

    private Set<String> allTopics() throws ExecutionException, InterruptedException {
        try (Admin admin = Admin.create(cluster.clientSettings())) {
            Set<String> names = new TreeSet<>(admin.listTopics().names().get());
            if (names.isEmpty()) {
                throw new CommandException("the cluster has no topics to measure; give --rate");
            }
            return names;
        }
    }

    /** An evenly spread load with these figures, each overridden by its flag if that was given. */
    private DiskPlan.Load even(
            String name,
            TopicSettings settings,
            double bytesPerSecond,
            int partitionCount,
            int replicaCount,
            int nodeCount) {
        int allNodes = within("--nodes", nodes, nodeCount, MAX_COUNT);
        return DiskPlan.Load.even(
                name,
                settings,
                rate == null ? bytesPerSecond : Units.rate("--rate", rate),
                within("--partitions", partitions, partitionCount, MAX_COUNT),
                within("--replication-factor", replicas, replicaCount, Math.min(allNodes, 100)),
                allNodes,
                rate == null);
    }

    private static int within(String flag, @Nullable Integer given, int otherwise, int most) {
        int value = Objects.requireNonNullElse(given, otherwise);
        if (value < 1 || value > most) {
            throw new CommandException("%s is %d, but must be from 1 to %d".formatted(flag, value, most));
        }
        return value;
    }

    private static void print(DiskPlan plan) {
        Table topics = new Table(
                "TOPIC",
                "PARTITIONS",
                "REPLICAS",
                "RATE",
                "LIMITED BY",
                "HISTORY",
                "AT THE LIMIT",
                "EXPECTED",
                "WORST CASE",
                "OVERSHOOT");
        for (DiskPlan.Topic each : plan.topics()) {
            topics.add(
                    each.name(),
                    each.partitions(),
                    each.replicationFactor(),
                    size(each.bytesPerSecond()) + "/s" + (each.measured() ? " (measured)" : ""),
                    each.limitedBy().replace('_', ' '),
                    each.historyMs() == null ? "all" : HumanFormat.duration(each.historyMs()),
                    shown(each.bytes().limit()),
                    shown(each.bytes().expected()),
                    shown(each.bytes().worst()),
                    each.overshoot() == null ? "-" : "%.1f%%".formatted(100 * each.overshoot()));
        }
        topics.print();
        System.out.println();
        Table disks = new Table("DISK", "EXPECTED", "WORST CASE", "");
        plan.nodes()
                .forEach((node, bytes) ->
                        disks.add("node " + node, shown(bytes.expected()), shown(bytes.worst()), growth(bytes)));
        disks.add(
                "cluster",
                shown(plan.cluster().expected()),
                shown(plan.cluster().worst()),
                growth(plan.cluster()));
        disks.print();
        if (!plan.overBudget().isEmpty()) {
            System.out.printf(
                    "%nThe disk budget of %s is too small for the topics' retention.min.ms and for those that have none.%n",
                    HumanFormat.nodes(plan.overBudget()));
        }
        System.out.println(
                "\nThese are segment bytes at a steady rate, before any compaction. Indexes add about 0.5%.");
    }

    private static String shown(@Nullable Long bytes) {
        return bytes == null ? "unbounded" : size(bytes);
    }

    private static String growth(DiskPlan.Bytes bytes) {
        return bytes.expected() == null ? "grows by " + size(bytes.growthPerDay()) + " a day" : "";
    }
}
