package dev.varve.node.metrics;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toMap;

import dev.varve.node.metadata.QuotaType;
import dev.varve.node.quota.ClientAccounts;
import dev.varve.node.quota.ClientUsage;
import dev.varve.proto.console.NodeStats;
import io.prometheus.metrics.model.snapshots.CounterSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshot;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;

/** The figures of the busiest and the throttled clients. Others have no series, since clients pick their own ids. */
public record ClientMetrics(ClientAccounts clients) {

    /** The label of all the ids of one user that the node has no room to tell apart. */
    private static final String OTHER_IDS = "(others)";

    List<MetricSnapshot> collect() {
        // An id may be spelt like that label, and a scrape with two equal series would fail.
        Map<Labels, ClientUsage> listed = clients.busiest().stream()
                .collect(toMap(
                        client -> Labels.of(
                                "user", client.user(), "client_id", requireNonNullElse(client.clientId(), OTHER_IDS)),
                        client -> client,
                        (first, second) -> first));
        Map<Labels, QuotaType> types =
                Stream.of(QuotaType.values()).collect(toMap(type -> Labels.of("quota", type.key()), type -> type));
        return List.of(
                counter("client_bytes_in", "Bytes of a client's Produce requests.", listed, client ->
                        (double) client.total(QuotaType.PRODUCE)),
                counter("client_bytes_out", "Bytes of records that it fetched.", listed, client ->
                        (double) client.total(QuotaType.FETCH)),
                counter(
                        "client_request_seconds",
                        "The event loops' time for its requests.",
                        listed,
                        client -> (double) client.total(QuotaType.REQUEST) / 1e9),
                counter(
                        "client_throttled_seconds",
                        "How long quotas have paused its connections.",
                        listed,
                        client -> (double) client.throttledNanos() / 1e9),
                counter(
                        "throttled_seconds",
                        "How long this quota has paused the connections of all clients.",
                        types,
                        type -> (double) clients.throttledNanos(type) / 1e9));
    }

    private static <T> MetricSnapshot counter(
            String name, String help, Map<Labels, T> sources, ToDoubleFunction<T> value) {
        CounterSnapshot.Builder counter =
                CounterSnapshot.builder().name("varve_" + name).help(help);
        sources.forEach((labels, source) -> counter.dataPoint(CounterSnapshot.CounterDataPointSnapshot.builder()
                .labels(labels)
                .value(value.applyAsDouble(source))
                .build()));
        return counter.build();
    }

    public NodeStats addTo(NodeStats stats) {
        NodeStats.Builder added = stats.toBuilder();
        for (ClientUsage client : clients.busiest()) {
            NodeStats.Client.Builder entry = added.addClientsBuilder()
                    .setUser(client.user())
                    .setBytesIn(client.perSecond(QuotaType.PRODUCE))
                    .setBytesOut(client.perSecond(QuotaType.FETCH))
                    .setRequestPercentage(client.perSecond(QuotaType.REQUEST) / QuotaType.REQUEST.unitsPerSecond(1))
                    .addAllThrottledBy(client.throttledBy().stream()
                            .sorted()
                            .map(QuotaType::key)
                            .toList());
            Optional.ofNullable(client.clientId()).ifPresent(entry::setClientId);
        }
        return added.build();
    }
}
