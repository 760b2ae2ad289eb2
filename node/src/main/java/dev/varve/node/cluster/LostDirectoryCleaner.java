package dev.varve.node.cluster;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.varve.node.config.NodeDefaults;
import dev.varve.node.config.ServerConfig;
import dev.varve.node.config.TopicSettings;
import dev.varve.node.disk.LogDirMonitor;
import dev.varve.node.disk.LostDirectory;
import dev.varve.node.disk.LostDirectoryFate;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.TopicImage;
import dev.varve.node.util.HumanFormat;
import dev.varve.proto.operations.NodeHealth;
import dev.varve.proto.operations.PartitionName;
import dev.varve.proto.operations.StatusRequest;
import dev.varve.replication.Failures;
import dev.varve.replication.PartitionId;
import dev.varve.replication.RateLimitedLogger;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.peer.LeaderAnnouncement;
import dev.varve.replication.raft.DiskSpaceLevel;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.state.DataDirectory;
import dev.varve.replication.state.DiskBudget;
import dev.varve.replication.state.StateLog;
import dev.varve.storage.directory.LogDirectory;
import dev.varve.storage.retention.DiskBudgetPlanner;
import dev.varve.storage.retention.RetentionPolicy;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Deletes the {@code *.lost} directories of one data directory once they are no longer needed, and lists the rest for {@code status}. */
public final class LostDirectoryCleaner implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(LostDirectoryCleaner.class);
    private static final long PAUSE_MS = 500;

    private record Partition(PartitionId id, PartitionName name, Collection<Integer> nodes) {}

    private final ServerConfig config;
    private final LocalNode node;
    private final ClusterAdmin clusterAdmin;
    private final LogDirMonitor monitor;
    private final DataDirectory data;
    private final ScheduledExecutorService thread =
            Executors.newSingleThreadScheduledExecutor(new DefaultThreadFactory("varve-lost", true));

    /** The lost directories under each entry of the data directory. */
    private final Map<String, List<LostDirectory>> found = new TreeMap<>();

    private final Map<String, RateLimitedLogger> failures = new TreeMap<>();

    /** Topics of lost directories that this node has seen in the metadata. If one disappears, it was deleted. */
    private final Set<UUID> seenTopics = new HashSet<>();

    private @Nullable List<NodeHealth> nodesThisRound;

    public LostDirectoryCleaner(ServerConfig config, ClusterAdmin clusterAdmin, LogDirMonitor monitor) {
        this.config = config;
        this.node = clusterAdmin.node();
        this.clusterAdmin = clusterAdmin;
        this.monitor = monitor;
        this.data = monitor.data();
    }

    /** Call it once the metadata is ready. */
    public void start() {
        var unused = thread.scheduleWithFixedDelay(this::clean, 0, PAUSE_MS, MILLISECONDS);
    }

    private void clean() {
        List<String> entries = monitor.lostEntries();
        found.keySet().retainAll(entries);
        failures.keySet().retainAll(entries);
        nodesThisRound = null;
        List<NodeHealth.SetAside> kept = new ArrayList<>();
        for (String name : entries) {
            try {
                clean(name, kept);
            } catch (NoSuchFileException deletedByAnOperator) {
                found.remove(name);
            } catch (IOException | RuntimeException e) {
                failures.computeIfAbsent(name, unused -> new RateLimitedLogger(LOG, RateLimitedLogger.Policy.RETRIES))
                        .warn("cannot clean up " + data.path().resolve(name) + ": " + Failures.describe(e));
            }
        }
        monitor.showSetAside(kept.stream().limit(Health.MAX_LISTED).toList());
    }

    private void clean(String name, List<NodeHealth.SetAside> kept) throws IOException {
        Path entry = data.path().resolve(name);
        List<LostDirectory> left = found.containsKey(name) ? found.get(name) : LostDirectory.in(data.files(), entry);
        found.put(name, left);
        for (Iterator<LostDirectory> each = left.iterator(); each.hasNext(); ) {
            deleteOrDescribe(each.next()).ifPresentOrElse(kept::add, each::remove);
        }
        if (LostDirectory.isOfADataDirectory(entry)
                && Set.of(StateLog.FILE_NAME).containsAll(data.files().disk().list(entry))) {
            new LogDirectory(data.files(), entry).delete();
        }
    }

    /** Deletes what is due, and describes what is left. */
    private Optional<NodeHealth.SetAside> deleteOrDescribe(LostDirectory lost) throws IOException {
        MetadataImage image = node.metadata().image();
        Optional<TopicImage> topic =
                lost.topicId.isPresent() ? image.topic(lost.topicId.get()) : image.topic(lost.topic);
        topic.ifPresent(known -> seenTopics.add(known.id()));
        Optional<Partition> partition = partitionOf(lost, topic);
        boolean topicDeleted = topic.isEmpty()
                && (lost.topicId.filter(seenTopics::contains).isPresent()
                        || image.issued().contains(lost.replicaId));
        LostDirectoryFate fate = partition
                .map(known -> fateOf(lost, known))
                .orElse(topicDeleted ? LostDirectoryFate.TOPIC_DELETED : LostDirectoryFate.UNKNOWN_TOPIC);

        RetentionPolicy retention = topic.map(known -> new TopicSettings(known.settings(), image.defaultsFor(config)))
                .or(() -> lost.settings
                        .filter(own -> partition.isEmpty())
                        .map(own -> new TopicSettings(own, NodeDefaults.NONE)))
                .map(TopicSettings::retention)
                .orElse(RetentionPolicy.KEEP_ALL);
        long logStart = partition
                .map(known -> node.replicas().find(known.id()))
                .map(replica -> replica.status().logStart())
                .orElse(0L);
        if (fate.deletes || !lost.applyRetention(retention, logStart, System.currentTimeMillis())) {
            lost.delete();
            LOG.info(
                    "deletes {}: {}",
                    lost.path(),
                    fate.deletes ? fate.reason : "retention would have taken its records");
            return Optional.empty();
        }
        String end = fate == LostDirectoryFate.AWAITS_REBUILD
                ? ""
                : retention.limitsTime() && !retention.hold().isSet()
                        ? "; it goes when you delete it, or after retention.ms (%s)"
                                .formatted(HumanFormat.duration(retention.timeMs()))
                        : "; delete it once you have no use for it";
        return Optional.of(NodeHealth.SetAside.newBuilder()
                .setPartition(partition.map(Partition::name).orElse(nameOf(lost.topic, lost.partition)))
                .setPath(lost.path().toString())
                .setBytes(lost.bytes())
                .setReason(fate.reason + end)
                .build());
    }

    private Optional<Partition> partitionOf(LostDirectory lost, Optional<TopicImage> topic) {
        int index = lost.partition;
        if (lost.topic.equals(PartitionId.METADATA_TOPIC)) {
            return Optional.of(new Partition(
                    PartitionId.METADATA,
                    nameOf(lost.topic, index),
                    Set.copyOf(node.quorum().wantedNodes(node.metadata().image()))));
        }
        return topic.filter(known -> known.hasPartition(index))
                .map(known ->
                        new Partition(known.partitionId(index), nameOf(known.name(), index), known.nodesOf(index)));
    }

    private static PartitionName nameOf(String topic, int index) {
        return PartitionName.newBuilder().setTopic(topic).setIndex(index).build();
    }

    private LostDirectoryFate fateOf(LostDirectory lost, Partition partition) {
        Optional<LostDirectoryFate.Rebuild> rebuild = node.leaders()
                .leaderOf(partition.id())
                .map(leader -> new LostDirectoryFate.Rebuild(
                        leader.epoch(),
                        partition.nodes().contains(config.nodeId()),
                        Optional.ofNullable(node.replicas().find(partition.id()))
                                .filter(replica -> isRebuilt(replica, leader))
                                .isPresent(),
                        needsRoomOf(lost),
                        () -> majorityIsIntact(partition, leader)));
        return LostDirectoryFate.of(lost.isCutTail, lost.era, rebuild);
    }

    private boolean isRebuilt(ReplicaHandle replica, LeaderAnnouncement leader) {
        ReplicaStatus status = replica.status();
        return status.current()
                && status.holes().isEmpty()
                && status.epochHistory().last().voters().contains(replica.spec().self())
                && leader.inSyncNodes().contains(config.nodeId());
    }

    /** The new replica will be about as large as the lost one. */
    private boolean needsRoomOf(LostDirectory lost) {
        DiskBudget budget = data.budget();
        return data.spaceLevel() != DiskSpaceLevel.OK
                || (budget.isInUse()
                        && budget.isKnown()
                        && budget.usedBytes() + lost.bytes() > DiskBudgetPlanner.HIGH * budget.bytes())
                || data.space().freeBytes() < lost.bytes() + data.space().resumeBytes();
    }

    /** A replica that is in sync may still have a hole, which only its own node knows of. */
    private boolean majorityIsIntact(Partition partition, LeaderAnnouncement leader) {
        if (nodesThisRound == null) {
            nodesThisRound = clusterAdmin
                    .status(StatusRequest.getDefaultInstance())
                    .join()
                    .getNodesList();
        }
        long intact = nodesThisRound.stream()
                .filter(other -> other.getReachable() && other.getReplicasCount() < Health.MAX_LISTED)
                .filter(other -> other.getReplicasList().stream()
                        .noneMatch(unhealthy -> unhealthy.getPartition().equals(partition.name())))
                .filter(other -> leader.inSyncNodes().contains(other.getNode().getNodeId()))
                .count();
        return intact > partition.nodes().size() / 2;
    }

    @Override
    public void close() {
        thread.shutdown();
    }
}
