package dev.varve.node.kafka.cluster;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.varve.node.controller.ControllerClient;
import dev.varve.node.controller.TopicNames;
import dev.varve.node.disk.UnreadableDirectory;
import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.net.ApiHandler;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.metadata.DirectoryBindings;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.TopicImage;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.ControllerCommand.ReplicaDirectories;
import dev.varve.proto.metadata.ReplicaAssignment;
import dev.varve.replication.Protos;
import dev.varve.replication.state.DataDirectory;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.message.AlterReplicaLogDirsRequestData;
import org.apache.kafka.common.message.AlterReplicaLogDirsResponseData;
import org.apache.kafka.common.message.AlterReplicaLogDirsResponseData.AlterReplicaLogDirPartitionResult;
import org.apache.kafka.common.message.AlterReplicaLogDirsResponseData.AlterReplicaLogDirTopicResult;
import org.apache.kafka.common.protocol.Errors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Handles AlterReplicaLogDirs, by asking the controller to begin the moves. As in Kafka, a directory that is named for
 * a replica that is not on this node yet is refused, but remembered until the replica arrives or the node stops.
 */
public final class AlterReplicaLogDirsHandler implements ApiHandler<AlterReplicaLogDirsRequestData> {
    private static final Logger LOG = LoggerFactory.getLogger(AlterReplicaLogDirsHandler.class);
    private static final long CONTROLLER_MS = 20_000;
    private static final int MAX_REMEMBERED = 10_000;

    private final ClusterState cluster;
    private final ControllerClient controller;
    private final Map<UUID, DataDirectory> directories;
    private final List<UnreadableDirectory> unreadable;

    /** The oldest first. Guarded by this. */
    private final Map<TopicPartition, UUID> remembered = new LinkedHashMap<>();

    public AlterReplicaLogDirsHandler(
            ClusterState cluster,
            ControllerClient controller,
            Map<UUID, DataDirectory> directories,
            List<UnreadableDirectory> unreadable) {
        this.cluster = cluster;
        this.controller = controller;
        this.directories = directories;
        this.unreadable = unreadable;
        cluster.metadata().addListener(this::moveArrivedReplicas);
    }

    @Override
    public void handle(AlterReplicaLogDirsRequestData request, RequestContext context) {
        // If a partition is named twice, the last directory counts.
        Map<TopicPartition, String> paths = new LinkedHashMap<>();
        request.dirs()
                .forEach(directory -> directory
                        .topics()
                        .forEach(topic -> topic.partitions()
                                .forEach(index ->
                                        paths.put(new TopicPartition(topic.name(), index), directory.path()))));
        context.chargeEntries(paths.size());
        ReplicaDirectories.Builder moves = ReplicaDirectories.newBuilder();
        Map<String, AlterReplicaLogDirTopicResult> topics = new LinkedHashMap<>();
        List<AlterReplicaLogDirPartitionResult> sent = new ArrayList<>();
        paths.forEach((partition, path) -> {
            var result = new AlterReplicaLogDirPartitionResult().setPartitionIndex(partition.partition());
            topics.computeIfAbsent(partition.topic(), name -> new AlterReplicaLogDirTopicResult().setTopicName(name))
                    .partitions()
                    .add(result);
            answerOrAdd(partition, path, moves)
                    .ifPresentOrElse(error -> result.setErrorCode(error.code()), () -> sent.add(result));
        });
        context.replyWhen(begin(moves).thenApply(error -> {
            sent.forEach(result -> result.setErrorCode(error.code()));
            return new AlterReplicaLogDirsResponseData().setResults(List.copyOf(topics.values()));
        }));
    }

    /** Returns the answer, unless it depends on the controller. */
    private synchronized Optional<Errors> answerOrAdd(
            TopicPartition partition, String path, ReplicaDirectories.Builder moves) {
        Optional<UUID> directory = directories.values().stream()
                .filter(each -> each.path().toString().equals(path))
                .map(DataDirectory::id)
                .findFirst();
        if (directory.isEmpty()) {
            return Optional.of(
                    unreadable.stream().anyMatch(each -> each.path().toString().equals(path))
                            ? Errors.KAFKA_STORAGE_ERROR
                            : Errors.LOG_DIR_NOT_FOUND);
        }
        MetadataImage image = cluster.image();
        remembered.remove(partition);
        Optional<ReplicaAssignment> replica = ownReplica(image, partition);
        if (replica.isEmpty()) {
            remember(partition, directory.get());
            return Optional.of(
                    topicOf(image, partition).isPresent()
                            ? Errors.REPLICA_NOT_AVAILABLE
                            : Errors.UNKNOWN_TOPIC_OR_PARTITION);
        }
        return add(image, partition, replica.get(), directory.get(), moves)
                ? Optional.empty()
                : Optional.of(Errors.NONE);
    }

    private void remember(TopicPartition partition, UUID directory) {
        if (TopicNames.isLegal(partition.topic())) {
            remembered.put(partition, directory);
        }
        if (remembered.size() > MAX_REMEMBERED) {
            remembered.remove(remembered.keySet().iterator().next());
        }
    }

    private synchronized void moveArrivedReplicas(MetadataImage image) {
        ReplicaDirectories.Builder moves = ReplicaDirectories.newBuilder();
        for (TopicPartition partition : List.copyOf(remembered.keySet())) {
            ownReplica(image, partition)
                    .ifPresent(replica -> Optional.ofNullable(remembered.remove(partition))
                            .ifPresent(directory -> add(image, partition, replica, directory, moves)));
        }
        var unused = begin(moves);
    }

    /** Returns false if the replica is in that directory already, or on its way there. */
    private static boolean add(
            MetadataImage image,
            TopicPartition partition,
            ReplicaAssignment replica,
            UUID directory,
            ReplicaDirectories.Builder moves) {
        if (DirectoryBindings.of(replica).wanted().equals(directory)) {
            return false;
        }
        moves.addEntriesBuilder()
                .setPartition(
                        Protos.toProto(topicOf(image, partition).orElseThrow().partitionId(partition.partition())))
                .setReplicaId(replica.getReplica().getId())
                .setDirectoryId(Protos.toProto(directory));
        return true;
    }

    private CompletableFuture<Errors> begin(ReplicaDirectories.Builder moves) {
        if (moves.getEntriesCount() == 0) {
            return completedFuture(Errors.NONE);
        }
        return controller
                .execute(
                        ControllerCommand.newBuilder()
                                .setRequestDirectories(moves)
                                .build(),
                        CONTROLLER_MS)
                .thenApply(reply -> {
                    Errors error = Errors.forCode((short) reply.getErrorCode());
                    if (error != Errors.NONE) {
                        // The response has no field for a message.
                        LOG.warn("cannot move replicas between data directories: {}", reply.getErrorMessage());
                    }
                    return error;
                });
    }

    private Optional<ReplicaAssignment> ownReplica(MetadataImage image, TopicPartition partition) {
        return topicOf(image, partition).stream()
                .flatMap(topic -> TopicImage.running(topic.partitions().get(partition.partition())).stream())
                .filter(replica ->
                        replica.getReplica().getNodeId() == cluster.self().getNodeId())
                .findFirst();
    }

    private static Optional<TopicImage> topicOf(MetadataImage image, TopicPartition partition) {
        return image.topic(partition.topic()).filter(topic -> topic.hasPartition(partition.partition()));
    }
}
