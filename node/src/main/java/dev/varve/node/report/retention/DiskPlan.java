package dev.varve.node.report.retention;

import static java.util.Objects.requireNonNull;

import dev.varve.node.config.TopicSetting;
import dev.varve.node.config.TopicSettings;
import dev.varve.node.util.HumanFormat;
import dev.varve.storage.retention.BudgetForecast;
import dev.varve.storage.retention.DiskUse;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.retention.SaturatingTime;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The output of {@code varve plan}: the disk use that steady write rates level off at. A figure is null if it grows
 * without bound.
 *
 * @param nodes by id
 * @param cluster the sum over all replicas
 * @param overBudget the nodes whose budget is too small for the topics' minimums and for those that gave no consent
 */
public record DiskPlan(List<Topic> topics, SortedMap<Integer, Bytes> nodes, Bytes cluster, List<Integer> overBudget) {
    /** The budgets of one node's directories together. {@code otherBytes} are in no measured topic. */
    public record Budget(long bytes, long otherBytes) {}

    /**
     * {@code limit} is the size if retention were exact, and {@code growthPerDay} is the growth of topics with no
     * limit.
     */
    public record Bytes(
            @Nullable Long limit,
            @Nullable Long expected,
            @Nullable Long worst,
            long growthPerDay) {
        static final Bytes ZERO = new Bytes(0L, 0L, 0L, 0);

        Bytes plus(Bytes other) {
            return new Bytes(
                    sum(limit, other.limit),
                    sum(expected, other.expected),
                    sum(worst, other.worst),
                    SaturatingTime.plus(growthPerDay, other.growthPerDay));
        }

        private static @Nullable Long sum(@Nullable Long one, @Nullable Long other) {
            return one == null || other == null ? null : SaturatingTime.plus(one, other);
        }

        /** How far the worst case is over the limit, as a share of it. */
        public @Nullable Double overshoot() {
            return limit == null || worst == null || limit == 0 ? null : Math.max(0, (double) worst / limit - 1);
        }
    }

    /** {@code limitedBy} is "age", "size", "disk_budget" or "nothing", for the partition that keeps the least history. That is null for ever. */
    public record Topic(
            String name,
            int partitions,
            int replicationFactor,
            long bytesPerSecond,
            boolean measured,
            String limitedBy,
            @Nullable Long historyMs,
            Bytes bytes,
            @Nullable Double overshoot) {}

    /** A topic's write rate, replica nodes and present size, for each partition. */
    public record Load(
            String name,
            TopicSettings settings,
            List<Double> bytesPerSecond,
            List<List<Integer>> nodes,
            List<Long> presentBytes,
            boolean measured) {
        /** The same total rate over this many partitions, spread evenly over the nodes 1 to {@code nodeCount}. */
        public static Load even(
                String name,
                TopicSettings settings,
                double rate,
                int partitions,
                int replicas,
                int nodeCount,
                boolean measured) {
            return new Load(
                    name,
                    settings,
                    Collections.nCopies(partitions, rate / partitions),
                    IntStream.range(0, partitions)
                            .mapToObj(index -> IntStream.range(0, replicas)
                                    .mapToObj(rank -> (index * replicas + rank) % nodeCount + 1)
                                    .toList())
                            .toList(),
                    Collections.nCopies(partitions, 0L),
                    measured);
        }

        /** Estimates each partition's rate as the size of its log, divided by the age of its oldest record. */
        public static Load measure(String name, List<PartitionReport> partitions) throws IOException {
            List<Double> rates = new ArrayList<>();
            List<List<Integer>> nodes = new ArrayList<>();
            List<Long> sizes = new ArrayList<>();
            ReplicaRetention replica = null;
            for (PartitionReport report : partitions) {
                replica = report.representative()
                        .orElseThrow(() -> new IOException("no replica of " + report.name + " could be asked"));
                sizes.add(replica.bytes());
                rates.add(1000.0
                        * replica.bytes()
                        / Math.max(
                                1000,
                                replica.description().nowMs()
                                        - replica.description()
                                                .segments()
                                                .get(0)
                                                .firstArrivalMs()));
                nodes.add(Stream.concat(
                                report.answered.stream().map(each -> requireNonNull(each.node())),
                                report.unanswered.keySet().stream())
                        .toList());
            }
            return new Load(name, requireNonNull(replica).settings(), rates, nodes, sizes, true);
        }

        /** What this node holds of it now. */
        public long bytesOn(int node) {
            return IntStream.range(0, nodes.size())
                    .filter(index -> nodes.get(index).contains(node))
                    .mapToLong(presentBytes::get)
                    .sum();
        }

        private Stream<BudgetForecast.Load> replicasOn(int node) {
            RetentionPolicy policy = settings.retention();
            int segmentBytes = settings.integer(TopicSetting.SEGMENT_BYTES);
            return IntStream.range(0, nodes.size())
                    .filter(index -> nodes.get(index).contains(node))
                    .mapToObj(index -> new BudgetForecast.Load(
                            bytesPerSecond.get(index), presentBytes.get(index), policy, segmentBytes));
        }

        public double totalRate() {
            return bytesPerSecond.stream().mapToDouble(Double::doubleValue).sum();
        }
    }

    /** {@code others} share the nodes' budgets, and are not shown. */
    public static DiskPlan of(List<Load> loads, List<Load> others, Map<Integer, Budget> budgets) {
        SortedMap<Integer, BudgetForecast> forecasts = new TreeMap<>();
        budgets.forEach((node, budget) -> forecasts.put(
                node,
                BudgetForecast.of(
                        Stream.concat(loads.stream(), others.stream())
                                .flatMap(load -> load.replicasOn(node))
                                .toList(),
                        budget.otherBytes(),
                        budget.bytes())));
        SortedMap<Integer, Bytes> nodes = new TreeMap<>();
        List<Topic> topics =
                loads.stream().map(load -> topicOf(load, forecasts, nodes)).toList();
        return new DiskPlan(
                topics,
                nodes,
                nodes.values().stream().reduce(Bytes.ZERO, Bytes::plus),
                forecasts.entrySet().stream()
                        .filter(node -> !node.getValue().fits())
                        .map(Map.Entry::getKey)
                        .toList());
    }

    /** Adds its replicas to the nodes' sums. */
    private static Topic topicOf(Load load, Map<Integer, BudgetForecast> forecasts, Map<Integer, Bytes> nodes) {
        RetentionPolicy policy = load.settings().retention();
        int segmentBytes = load.settings().integer(TopicSetting.SEGMENT_BYTES);
        Bytes total = Bytes.ZERO;
        String limitedBy = "nothing";
        long leastHistoryMs = SaturatingTime.NEVER;
        for (int index = 0; index < load.nodes().size(); index++) {
            double rate = load.bytesPerSecond().get(index);
            // The node with the least room deletes for all replicas.
            long budgetMs = load.nodes().get(index).stream()
                    .map(forecasts::get)
                    .filter(Objects::nonNull)
                    .mapToLong(forecast -> forecast.historyMsOf(policy))
                    .min()
                    .orElse(SaturatingTime.NEVER);
            Optional<DiskUse> use = DiskUse.of(rate, policy, segmentBytes, budgetMs);
            Bytes replica = use.map(each -> new Bytes(
                            Math.round(each.limitBytes()),
                            Math.round(each.expectedBytes()),
                            Math.round(each.worstBytes()),
                            0))
                    .orElse(new Bytes(null, null, null, Math.round(rate * 86_400)));
            for (int node : load.nodes().get(index)) {
                nodes.merge(node, replica, Bytes::plus);
                total = total.plus(replica);
            }
            if (use.isPresent() && (use.get().historyMs() < leastHistoryMs || limitedBy.equals("nothing"))) {
                leastHistoryMs = use.get().historyMs();
                limitedBy = HumanFormat.id(use.get().cause());
            }
        }
        return new Topic(
                load.name(),
                load.nodes().size(),
                load.nodes().get(0).size(),
                Math.round(load.totalRate()),
                load.measured(),
                limitedBy,
                leastHistoryMs == SaturatingTime.NEVER ? null : leastHistoryMs,
                total,
                total.overshoot());
    }
}
