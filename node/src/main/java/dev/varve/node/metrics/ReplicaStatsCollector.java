package dev.varve.node.metrics;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.stream.Collectors.toSet;

import dev.varve.node.cluster.OfflineReplicas;
import dev.varve.node.report.retention.RetentionLagRisk;
import dev.varve.node.util.Futures;
import dev.varve.proto.console.NodeStats;
import dev.varve.proto.console.NodeStatsRequest;
import dev.varve.proto.operations.BudgetState;
import dev.varve.proto.operations.NodeHealth;
import dev.varve.replication.actor.LocalReplicas;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.replica.GroupOffsetCache;
import dev.varve.replication.replica.ReplicaDescription;
import dev.varve.replication.replica.ReplicaSpec;
import dev.varve.replication.replica.Request;
import dev.varve.replication.replica.TopicCounters;
import dev.varve.replication.state.DataDirectory;
import dev.varve.storage.retention.SaturatingTime;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;

/**
 * Collects statistics from this node's replicas. It caches them for half a second, so that more callers add no load.
 * Thread-safe.
 */
public final class ReplicaStatsCollector {
    private static final long FRESH_NANOS = MILLISECONDS.toNanos(500);
    private static final long ANSWER_MS = 1000;
    private static final int MAX_LISTED_REPLICAS = 50_000;

    private final int nodeId;
    private final LocalReplicas replicas;
    private final Map<UUID, DataDirectory> directories;
    private final GroupOffsetCache groupOffsets;
    private final Meters meters;
    private volatile String consoleUrl = "";
    private CompletableFuture<NodeStats> latest = completedFuture(NodeStats.getDefaultInstance());
    private long takenNanos = System.nanoTime() - FRESH_NANOS;

    public ReplicaStatsCollector(
            int nodeId,
            LocalReplicas replicas,
            Map<UUID, DataDirectory> directories,
            GroupOffsetCache groupOffsets,
            Meters meters) {
        this.groupOffsets = groupOffsets;
        this.nodeId = nodeId;
        this.replicas = replicas;
        this.directories = directories;
        this.meters = meters;
    }

    public void setConsoleUrl(String url) {
        consoleUrl = url;
    }

    /** A replica that is offline or does not answer is left out, and its topic and directory are marked incomplete. */
    public CompletableFuture<NodeStats> take(NodeStatsRequest request) {
        Set<String> listed = Set.copyOf(request.getTopicsList());
        return cachedStats().thenApplyAsync(nodeStats -> {
            NodeStats.Builder answer = nodeStats.toBuilder()
                    .setConsoleUrl(consoleUrl)
                    .setTraffic(trafficOf(meters.total))
                    .clearReplicas();
            nodeStats
                    .getTopicsMap()
                    .forEach((name, topic) -> Optional.ofNullable(meters.topics.get(name))
                            .ifPresent(counters -> answer.putTopics(
                                    name,
                                    topic.toBuilder()
                                            .setTraffic(trafficOf(counters))
                                            .build())));
            nodeStats.getReplicasList().stream()
                    .filter(replica -> listed.contains(replica.getPartition().getTopic()))
                    .limit(MAX_LISTED_REPLICAS)
                    .forEach(answer::addReplicas);
            return answer.build();
        });
    }

    /** Adds the budgets' outlooks and the holds to a node's status. It asks no replica unless either is in use, and never waits long. */
    public CompletableFuture<NodeHealth> addRetentionTo(NodeHealth health) {
        if (directories.values().stream()
                        .noneMatch(directory -> directory.budget().isInUse())
                && replicas.all().stream()
                        .noneMatch(replica ->
                                replica.config().log().retention().hold().isSet())) {
            return completedFuture(health);
        }
        return cachedStats()
                .thenApply(stats -> {
                    NodeHealth.Builder added = health.toBuilder().addAllHolds(stats.getHoldsList());
                    stats.getDirectoriesList().stream()
                            .filter(NodeStats.Directory::hasBudget)
                            .forEach(measured -> added.getDirectoriesBuilderList().stream()
                                    .filter(directory -> directory.getPath().equals(measured.getPath()))
                                    .forEach(directory -> directory.setBudget(measured.getBudget())));
                    return added.build();
                })
                .completeOnTimeout(health, ANSWER_MS + ANSWER_MS / 4, MILLISECONDS);
    }

    private synchronized CompletableFuture<NodeStats> cachedStats() {
        if (latest.isDone() && System.nanoTime() - takenNanos >= FRESH_NANOS) {
            takenNanos = System.nanoTime();
            List<ReplicaHandle> asked = List.copyOf(replicas.all());
            latest = CompletableFuture.supplyAsync(() ->
                            asked.stream().map(ReplicaStatsCollector::statsOf).toList())
                    .thenCompose(Futures::all)
                    .thenApplyAsync(all -> summarise(
                            asked, all.stream().flatMap(Optional::stream).toList()));
        }
        return latest;
    }

    private static CompletableFuture<Optional<ReplicaStats>> statsOf(ReplicaHandle replica) {
        return replica.call(Request.Inspect::new, ANSWER_MS)
                .thenApply(description -> description.map(found -> ReplicaStats.of(replica, found)));
    }

    private NodeStats summarise(List<ReplicaHandle> asked, List<ReplicaStats> allStats) {
        NodeStats.Builder nodeStats = NodeStats.newBuilder().setNodeId(nodeId);
        Map<String, NodeStats.Topic.Builder> topics = new HashMap<>();
        for (ReplicaStats stats : allStats) {
            ReplicaSpec spec = stats.replica().spec();
            add(stats, topics.computeIfAbsent(spec.topic(), name -> NodeStats.Topic.newBuilder()));
            nodeStats.addReplicas(NodeStats.Replica.newBuilder()
                    .setPartition(OfflineReplicas.nameOf(stats.replica()))
                    .setLeading(stats.description().leading()
                            && stats.replica().status().serving())
                    .setAtRiskBelow(RetentionLagRisk.atRiskBelow(stats.description(), stats.policy()))
                    .setLogStart(stats.description().logStart().offset())
                    .setCommitOffset(stats.description().commitOffset())
                    .setBytes(stats.bytes())
                    .setSegments(stats.description().segments().size()));
        }
        topics.forEach((name, topic) -> nodeStats.putTopics(name, topic.build()));
        Set<ReplicaHandle> answered =
                allStats.stream().map(ReplicaStats::replica).collect(toSet());
        List<ReplicaHandle> unanswered =
                asked.stream().filter(replica -> !answered.contains(replica)).toList();
        nodeStats
                .addAllOffline(OfflineReplicas.among(unanswered))
                .addAllIncompleteTopics(unanswered.stream()
                        .map(replica -> replica.spec().topic())
                        .distinct()
                        .toList());
        HoldWarnings holds = new HoldWarnings(groupOffsets);
        directories.forEach((id, directory) -> {
            List<ReplicaStats> held = allStats.stream()
                    .filter(stats -> stats.replica().directoryId().equals(id))
                    .toList();
            NodeStats.Directory described = new DirectoryStats(
                            directory,
                            held,
                            unanswered.stream()
                                    .noneMatch(replica -> replica.directoryId().equals(id)))
                    .describe();
            nodeStats.addDirectories(described);
            BudgetState.Outlook outlook = described.getBudget().getOutlook();
            held.forEach(
                    stats -> holds.add(stats, outlook.hasHistoryMs() ? outlook.getHistoryMs() : SaturatingTime.NEVER));
        });
        nodeStats.addAllHolds(holds.all());
        return nodeStats.build();
    }

    private static void add(ReplicaStats stats, NodeStats.Topic.Builder topic) {
        ReplicaDescription description = stats.description();
        topic.setBytes(topic.getBytes() + stats.bytes())
                .setSegments(topic.getSegments() + description.segments().size())
                .setFollowerLag(Math.max(topic.getFollowerLag(), description.followerLag()))
                .setHeldBytes(topic.getHeldBytes() + stats.heldBytes())
                .setHeldMs(Math.max(topic.getHeldMs(), stats.overdueMs()))
                .setPastLimit(topic.getPastLimit() + (stats.isPastLimit() ? 1 : 0))
                .setArrivingExpired(topic.getArrivingExpired()
                        + (description.staleTimestamps(stats.policy()).findAny().isPresent() ? 1 : 0))
                .setCleanerBlocked(
                        topic.getCleanerBlocked() + (description.cleanerError().isEmpty() ? 0 : 1));
        stats.oldestAgeMs().ifPresent(ageMs -> topic.setOldestAgeMs(Math.max(topic.getOldestAgeMs(), ageMs)));
    }

    private static NodeStats.Traffic trafficOf(TopicCounters counters) {
        return NodeStats.Traffic.newBuilder()
                .setRecordsIn(counters.count(TopicCounters.Kind.RECORDS_IN))
                .setBytesIn(counters.count(TopicCounters.Kind.BYTES_IN))
                .setBytesOut(counters.count(TopicCounters.Kind.BYTES_OUT))
                .build();
    }
}
