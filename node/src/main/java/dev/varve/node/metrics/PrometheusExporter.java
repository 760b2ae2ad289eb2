package dev.varve.node.metrics;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toMap;

import dev.varve.node.cluster.OfflineReplicas;
import dev.varve.node.cluster.TopicHealth;
import dev.varve.node.config.NodeDefaults;
import dev.varve.node.config.ServerConfig;
import dev.varve.node.config.TopicSettings;
import dev.varve.node.coordinator.transaction.TransactionCounters;
import dev.varve.node.limit.Limit;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.MetadataView;
import dev.varve.node.metadata.TopicImage;
import dev.varve.node.mirror.Mirrors;
import dev.varve.node.quota.ClientAccounts;
import dev.varve.node.rpc.RpcClient;
import dev.varve.node.security.Credentials;
import dev.varve.proto.console.NodeStats;
import dev.varve.proto.console.NodeStatsRequest;
import dev.varve.replication.PartitionId;
import dev.varve.replication.actor.LocalReplicas;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.peer.LeaderRegistry;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.StableOffset;
import dev.varve.replication.replica.TopicCounters;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.prometheus.metrics.instrumentation.jvm.JvmGarbageCollectorMetrics;
import io.prometheus.metrics.instrumentation.jvm.JvmMemoryMetrics;
import io.prometheus.metrics.instrumentation.jvm.ProcessMetrics;
import io.prometheus.metrics.model.registry.MultiCollector;
import io.prometheus.metrics.model.snapshots.CounterSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshot;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Writes a node's metrics in Prometheus's text format. All but the timers are worked out when they are scraped. */
public final class PrometheusExporter {
    public static final String CONTENT_TYPE = PrometheusTextFormatWriter.CONTENT_TYPE;

    private final ServerConfig config;
    private final Meters meters;
    private final ReplicaStatsCollector nodeStats;
    private final MetadataView metadata;
    private final LeaderRegistry leaders;
    private final LocalReplicas replicas;
    private final GroupLagMetrics groupLag;
    private final MirrorMetrics mirrors;
    private final ClientMetrics clients;
    private final CredentialMetrics credentials;

    public PrometheusExporter(
            ServerConfig config,
            Meters meters,
            ReplicaStatsCollector nodeStats,
            MetadataView metadata,
            LeaderRegistry leaders,
            LocalReplicas replicas,
            RpcClient nodes,
            Mirrors mirrors,
            ClientAccounts clients,
            Credentials credentials) {
        this.clients = new ClientMetrics(clients);
        this.credentials = new CredentialMetrics(credentials);
        this.mirrors = new MirrorMetrics(config.nodeId(), leaders, mirrors);
        this.config = config;
        this.meters = meters;
        this.nodeStats = nodeStats;
        this.metadata = metadata;
        this.leaders = leaders;
        this.replicas = replicas;
        this.groupLag = new GroupLagMetrics(
                config.nodeId(), metadata, leaders, nodes, meters.limits().named("lag_series"));
        meters.registry.register((MultiCollector) this::collect);
        ProcessMetrics.builder().register(meters.registry);
        JvmMemoryMetrics.builder().register(meters.registry);
        JvmGarbageCollectorMetrics.builder().register(meters.registry);
    }

    /** Blocks while the replicas are asked for their statistics. */
    public byte[] scrape() throws IOException {
        ByteArrayOutputStream text = new ByteArrayOutputStream();
        PrometheusTextFormatWriter.create().write(text, meters.registry.scrape());
        return text.toByteArray();
    }

    private MetricSnapshots collect() {
        NodeStats taken = nodeStats.take(NodeStatsRequest.getDefaultInstance()).join();
        List<MetricSnapshot> all = new ArrayList<>();
        Stream.of(TopicCounters.Kind.values()).forEach(kind -> all.add(counter(kind)));
        addContents(new Gauges<>(all, "topic", taken.getTopicsMap()));
        all.add(transactionsEnded());
        all.addAll(groupLag.collect());
        all.addAll(mirrors.collect());
        all.addAll(clients.collect());
        all.addAll(credentials.collect());
        addLimits(all);
        addHealth(all, new OfflineReplicas().add(config.nodeId(), taken.getOfflineList()));
        addNodeLimits(all);
        new Gauges<>(
                        all,
                        "directory",
                        taken.getDirectoriesList().stream()
                                .filter(directory -> directory.getTotalBytes() > 0)
                                .collect(toMap(NodeStats.Directory::getPath, directory -> directory)))
                .add("disk_size_bytes", "The file system's size.", NodeStats.Directory::getTotalBytes)
                .add("disk_free_bytes", "What is left of it.", NodeStats.Directory::getFreeBytes)
                .add(
                        "disk_full_in_seconds",
                        "Until it is full, at the replicas' present rates and limits.",
                        directory -> directory.hasFullInMs()
                                ? directory.getFullInMs() / 1e3
                                : directory.getIncomplete() ? Double.NaN : Double.POSITIVE_INFINITY);
        all.addAll(RetentionMetrics.of(taken));
        return new MetricSnapshots(all);
    }

    private CounterSnapshot counter(TopicCounters.Kind kind) {
        CounterSnapshot.Builder counter = CounterSnapshot.builder()
                .name("varve_" + kind.name().toLowerCase(Locale.ROOT))
                .help(
                        switch (kind) {
                            case RECORDS_IN -> "Records that producers wrote through this node.";
                            case BYTES_IN -> "Their bytes, as stored.";
                            case REPLICATION_BYTES_IN -> "Bytes of records that this node's followers were sent.";
                            case BYTES_OUT -> "Bytes of records that consumers fetched from this node.";
                            case ELECTIONS_WON -> "Elections that this node's replicas won.";
                            case ELECTIONS_BEGUN -> "Elections that this node's replicas began.";
                            case TRUNCATIONS -> "Times that a replica discarded records which its leader lacked.";
                            case TRUNCATED_RECORDS -> "Those records.";
                            case TRUNCATED_ACKNOWLEDGED_RECORDS ->
                                "Those of them that it had acknowledged with acks=1 or 0, since it was last opened.";
                            case SEGMENTS_ROLLED -> "Segments closed.";
                            case SEGMENTS_DELETED -> "Segments deleted below the log start.";
                            case SEGMENTS_REPAIRED -> "Damaged segments or indexes made whole.";
                        });
        meters.topics.forEach((topic, counters) -> counter.dataPoint(CounterSnapshot.CounterDataPointSnapshot.builder()
                .labels(Labels.of("topic", topic))
                .value((double) counters.count(kind))
                .build()));
        return counter.build();
    }

    private CounterSnapshot transactionsEnded() {
        CounterSnapshot.Builder counter = CounterSnapshot.builder()
                .name("varve_transactions")
                .help("Transactions that this node's coordinators have ended.");
        for (TransactionCounters.Outcome outcome : TransactionCounters.Outcome.values()) {
            counter.dataPoint(CounterSnapshot.CounterDataPointSnapshot.builder()
                    .labels(Labels.of("outcome", outcome.name().toLowerCase(Locale.ROOT)))
                    .value((double) meters.transactions().of(outcome))
                    .build());
        }
        return counter.build();
    }

    private static void addContents(Gauges<NodeStats.Topic> topics) {
        topics.add("log_bytes", "In this node's segments.", NodeStats.Topic::getBytes)
                .add("log_segments", "This node's segments.", NodeStats.Topic::getSegments)
                .add(
                        "oldest_record_age_seconds",
                        "Since the oldest record on this node's disk arrived.",
                        topic -> topic.getOldestAgeMs() / 1e3)
                .add(
                        "replica_lag_records",
                        "The most that a follower is behind a leader on this node.",
                        NodeStats.Topic::getFollowerLag)
                .add(
                        "replicas_past_limit",
                        "Replicas that hold more than retention allows.",
                        NodeStats.Topic::getPastLimit)
                .add(
                        "replicas_arriving_expired",
                        "Replicas with records that were expired when they came.",
                        NodeStats.Topic::getArrivingExpired)
                .add(
                        "replicas_cleaner_blocked",
                        "Replicas that cannot be compacted.",
                        NodeStats.Topic::getCleanerBlocked);
    }

    private void addLimits(List<MetricSnapshot> all) {
        MetadataImage image = metadata.image();
        NodeDefaults defaults = image.defaultsFor(config);
        new Gauges<>(
                        all,
                        "topic",
                        image.topics().values().stream()
                                .collect(toMap(
                                        TopicImage::name,
                                        topic -> new TopicSettings(topic.settings(), defaults).retention())))
                .add(
                        "retention_limit_seconds",
                        "retention.ms.",
                        policy -> policy.limitsTime() ? policy.timeMs() / 1e3 : Double.POSITIVE_INFINITY)
                .add(
                        "retention_bound_seconds",
                        "retention.ms and its slack: the age by which a record is off the disk.",
                        policy -> policy.limitsTime() ? policy.timeBoundMs() / 1e3 : Double.POSITIVE_INFINITY)
                .add(
                        "retention_limit_bytes",
                        "retention.bytes, for each replica.",
                        policy -> policy.limitsBytes() ? (double) policy.bytes() : Double.POSITIVE_INFINITY);
    }

    private void addNodeLimits(List<MetricSnapshot> all) {
        Map<String, Limit> limits = meters.limits().all().stream().collect(toMap(Limit::name, limit -> limit));
        new Gauges<>(all, "limit", limits)
                .add(
                        "limit_reached",
                        "1 if the node has reached this limit within the last minute.",
                        limit -> limit.recentEffect().isPresent() ? 1 : 0);
    }

    private void addHealth(List<MetricSnapshot> all, OfflineReplicas offline) {
        new Gauges<>(
                        all,
                        "topic",
                        metadata.image().topics().values().stream()
                                .collect(toMap(TopicImage::name, topic -> TopicHealth.of(topic, leaders, offline))))
                .add("partitions_leaderless", "In the whole cluster, as this node sees it.", TopicHealth::leaderless)
                .add(
                        "partitions_under_replicated",
                        "In the whole cluster, as this node sees it.",
                        TopicHealth::underReplicated);
        new Gauges<>(
                        all,
                        "topic",
                        this.replicas.all().stream()
                                .collect(groupingBy(
                                        replica -> replica.spec().topic(),
                                        Collectors.mapping(ReplicaHandle::status, toList()))))
                .add("replicas", "On this node.", List::size)
                .add("replicas_leading", "Those that lead.", counting(ReplicaStatus::serving))
                .add("replicas_offline", "Those that are not running.", counting(ReplicaStatus.OFFLINE::equals))
                .add(
                        "replicas_damaged",
                        "Those that lack records and wait for a good copy.",
                        counting(status -> !status.holes().isEmpty()))
                .add(
                        "stable_offset_lag_records",
                        "The most records that an open transaction hides from read_committed consumers, on a leader here.",
                        mostOnLeaders(status -> status.stable().isKnown()
                                ? (double)
                                        (status.commitOffset() - status.stable().offset())
                                : Double.NaN))
                .add(
                        "stable_offset_held_seconds",
                        "The longest that one transaction has held a last stable offset back, on a leader here.",
                        mostOnLeaders(status -> heldSeconds(status.stable(), System.currentTimeMillis())));
        all.add(GaugeSnapshot.builder()
                .name("varve_controller_known")
                .help("1 if the metadata has a leader that this node can reach.")
                .dataPoint(GaugeSnapshot.GaugeDataPointSnapshot.builder()
                        .value(leaders.leaderOf(PartitionId.METADATA).isPresent() ? 1 : 0)
                        .build())
                .build());
    }

    static double heldSeconds(StableOffset stable, long nowMs) {
        if (!stable.isKnown()) {
            return Double.NaN;
        }
        return stable.holder().isEmpty() ? 0 : Math.max(0, nowMs - stable.heldSinceMs()) / 1e3;
    }

    private static ToDoubleFunction<List<ReplicaStatus>> counting(Predicate<ReplicaStatus> test) {
        return replicas -> (double) replicas.stream().filter(test).count();
    }

    /** With no leader on this node, nothing is held back here. */
    private static ToDoubleFunction<List<ReplicaStatus>> mostOnLeaders(ToDoubleFunction<ReplicaStatus> value) {
        return replicas -> replicas.stream()
                .filter(ReplicaStatus::serving)
                .mapToDouble(value)
                .max()
                .orElse(0);
    }
}
