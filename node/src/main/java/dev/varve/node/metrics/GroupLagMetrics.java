package dev.varve.node.metrics;

import static java.util.Comparator.comparingDouble;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.stream.Collectors.toMap;

import dev.varve.node.limit.Limit;
import dev.varve.node.metadata.FeatureLevel;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.MetadataView;
import dev.varve.node.rpc.RpcClient;
import dev.varve.node.rpc.RpcMethod;
import dev.varve.node.rpc.RpcMethods;
import dev.varve.node.util.Futures;
import dev.varve.proto.console.GroupListing;
import dev.varve.proto.console.GroupsRequest;
import dev.varve.proto.console.LagReply;
import dev.varve.proto.console.LagRequest;
import dev.varve.replication.peer.LeaderRegistry;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshot;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.ToDoubleFunction;
import org.jspecify.annotations.Nullable;

/** The lag of the groups that this node coordinates, for each group and topic. It asks the partitions' leaders at each scrape. */
record GroupLagMetrics(int nodeId, MetadataView metadata, LeaderRegistry leaders, RpcClient nodes, Limit limit) {
    /** Pairs of a group and a topic. */
    static final int MAX_SERIES = 5000;

    private static final long ANSWER_MS = 2000;

    /** A figure is NaN if the lag in any of the topic's partitions is not known. */
    record Series(String group, String topic, double records, double seconds, double overtakenInSeconds) {
        static Series of(String group, String topic, LagReply.@Nullable Lag lag) {
            return lag == null
                    ? new Series(group, topic, Double.NaN, Double.NaN, Double.NaN)
                    : new Series(
                            group,
                            topic,
                            (double) lag.getRecords(),
                            lag.getAgeMs() / 1e3,
                            lag.hasOvertakenInMs() ? lag.getOvertakenInMs() / 1e3 : Double.POSITIVE_INFINITY);
        }

        Series plus(Series other) {
            return new Series(
                    group,
                    topic,
                    records + other.records,
                    Math.max(seconds, other.seconds),
                    Math.min(overtakenInSeconds, other.overtakenInSeconds));
        }
    }

    /** Blocks while it asks. */
    List<MetricSnapshot> collect() {
        GroupListing listing = ask(
                        nodeId,
                        RpcMethods.LIST_GROUPS,
                        GroupsRequest.getDefaultInstance(),
                        GroupListing.getDefaultInstance())
                .join();
        List<Series> series = seriesOf(listing, measure(listing), limit);
        return List.of(
                gauge(
                        "lag_records",
                        "Records that the group has not committed, over the topic's partitions.",
                        series,
                        Series::records),
                gauge("lag_seconds", "The age of the oldest of those.", series, Series::seconds),
                gauge(
                        "overtaken_in_seconds",
                        "Until retention deletes one of those.",
                        series,
                        Series::overtakenInSeconds));
    }

    /** At the limit, the groups that lag the most are kept. */
    static List<Series> seriesOf(GroupListing listing, Map<GroupListing.Position, LagReply.Lag> lags, Limit limit) {
        Map<List<String>, Series> all = new HashMap<>();
        listing.getGroupsList()
                .forEach(group -> group.getPositionsList().forEach(position -> {
                    String topic = position.getPartition().getTopic();
                    all.merge(
                            List.of(group.getId(), topic),
                            Series.of(group.getId(), topic, lags.get(position)),
                            Series::plus);
                }));
        if (all.size() > MAX_SERIES || listing.getTruncated()) {
            limit.reached(
                    "the node coordinates too many groups and offsets for its metrics, so some have no lag there");
        }
        return all.values().stream()
                .sorted(comparingDouble(Series::records).reversed())
                .limit(MAX_SERIES)
                .toList();
    }

    private Map<GroupListing.Position, LagReply.Lag> measure(GroupListing listing) {
        MetadataImage image = metadata.image();
        Map<Integer, LagRequest.Builder> byLeader = new HashMap<>();
        listing.getGroupsList().stream()
                .flatMap(group -> group.getPositionsList().stream())
                .distinct()
                .forEach(position -> image.topic(position.getPartition().getTopic())
                        .flatMap(topic -> leaders.leaderOf(
                                topic.partitionId(position.getPartition().getIndex())))
                        .map(announcement -> announcement.leader().nodeId())
                        .filter(leader -> leader == nodeId || image.supports(FeatureLevel.LAG_METRICS))
                        .ifPresent(leader -> byLeader.computeIfAbsent(leader, none -> LagRequest.newBuilder())
                                .addPositions(position)));
        return Futures.all(byLeader.entrySet().stream()
                        .map(each -> ask(
                                each.getKey(), RpcMethods.LAG, each.getValue().build(), LagReply.getDefaultInstance()))
                        .toList())
                .join()
                .stream()
                .flatMap(reply -> reply.getLagsList().stream())
                .collect(toMap(LagReply.Lag::getPosition, lag -> lag));
    }

    private <Q, R> CompletableFuture<R> ask(int node, RpcMethod<Q, R> method, Q request, R otherwise) {
        return nodes.call(node, method, request)
                .exceptionally(failure -> otherwise)
                .completeOnTimeout(otherwise, ANSWER_MS, MILLISECONDS);
    }

    private static GaugeSnapshot gauge(String name, String help, List<Series> all, ToDoubleFunction<Series> value) {
        GaugeSnapshot.Builder gauge =
                GaugeSnapshot.builder().name("varve_group_" + name).help(help);
        all.forEach(series -> gauge.dataPoint(GaugeSnapshot.GaugeDataPointSnapshot.builder()
                .labels(Labels.of("group", series.group(), "topic", series.topic()))
                .value(value.applyAsDouble(series))
                .build()));
        return gauge.build();
    }
}
