package dev.varve.node.kafka.cluster;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import dev.varve.node.disk.UnreadableDirectory;
import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.net.ApiHandler;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.metadata.DirectoryBindings;
import dev.varve.node.metadata.TopicImage;
import dev.varve.node.util.Futures;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.replica.DirectoryBinding;
import dev.varve.replication.replica.ReplicaSpec;
import dev.varve.replication.replica.Request;
import dev.varve.replication.state.DataDirectory;
import dev.varve.storage.directory.LogDirectory;
import dev.varve.storage.segment.SegmentFile;
import dev.varve.storage.segment.SegmentMetadata;
import java.io.IOException;
import java.nio.file.FileStore;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.apache.kafka.common.message.DescribeLogDirsRequestData;
import org.apache.kafka.common.message.DescribeLogDirsRequestData.DescribableLogDirTopic;
import org.apache.kafka.common.message.DescribeLogDirsResponseData;
import org.apache.kafka.common.message.DescribeLogDirsResponseData.DescribeLogDirsPartition;
import org.apache.kafka.common.message.DescribeLogDirsResponseData.DescribeLogDirsResult;
import org.apache.kafka.common.message.DescribeLogDirsResponseData.DescribeLogDirsTopic;
import org.apache.kafka.common.protocol.Errors;

/**
 * The sizes of this node's replicas, by data directory. A replica that is moving shows in its target as a future one,
 * and a replica that is offline is left out.
 */
public record DescribeLogDirsHandler(
        ClusterState cluster, Map<UUID, DataDirectory> directories, List<UnreadableDirectory> unreadable)
        implements ApiHandler<DescribeLogDirsRequestData> {
    private static final long TIMEOUT_MS = 5000;

    private record Sized(UUID directory, String topic, DescribeLogDirsPartition partition) {}

    @Override
    public void handle(DescribeLogDirsRequestData request, RequestContext context) {
        List<CompletableFuture<List<Sized>>> sizes = new ArrayList<>();
        for (TopicImage topic : cluster.image().topics().values()) {
            DescribableLogDirTopic asked =
                    request.topics() == null ? null : request.topics().find(topic.name());
            IntStream indexes = request.topics() == null
                    ? IntStream.range(0, topic.partitions().size())
                    : asked == null
                            ? IntStream.empty()
                            : asked.partitions().stream()
                                    .mapToInt(Integer::intValue)
                                    .distinct()
                                    .filter(topic::hasPartition);
            indexes.forEach(index -> sizes.add(sizeOf(topic, index)));
        }
        context.chargeEntries(sizes.size());
        // Off the event loop, because asking a file system for its space may wait for the disk.
        context.replyWhen(Futures.all(sizes).thenApplyAsync(all -> {
            Map<UUID, List<Sized>> byDirectory =
                    all.stream().flatMap(List::stream).collect(groupingBy(Sized::directory));
            List<DescribeLogDirsResult> results = new ArrayList<>();
            directories.forEach(
                    (id, directory) -> results.add(describe(directory, byDirectory.getOrDefault(id, List.of()))));
            unreadable.forEach(directory -> results.add(new DescribeLogDirsResult()
                    .setLogDir(directory.path().toString())
                    .setErrorCode(Errors.KAFKA_STORAGE_ERROR.code())));
            return new DescribeLogDirsResponseData().setResults(results);
        }));
    }

    private CompletableFuture<List<Sized>> sizeOf(TopicImage topic, int index) {
        ReplicaHandle replica = cluster.replicas().find(topic.partitionId(index));
        if (replica == null) {
            return completedFuture(List.of());
        }
        return replica.call(Request.Inspect::new, TIMEOUT_MS)
                .thenApplyAsync(answer ->
                        answer.map(facts -> sizesOf(replica, facts.segments())).orElse(List.of()));
    }

    private List<Sized> sizesOf(ReplicaHandle replica, List<SegmentMetadata> segments) {
        ReplicaSpec spec = replica.spec();
        UUID home = replica.directoryId();
        List<Sized> sizes = new ArrayList<>();
        long bytes = segments.stream().mapToLong(SegmentMetadata::sizeInBytes).sum();
        sizes.add(new Sized(home, spec.topic(), partitionOf(spec).setPartitionSize(bytes)));
        DirectoryBindings.find(cluster.image(), spec)
                .map(DirectoryBinding::wanted)
                .filter(wanted -> !wanted.equals(home))
                .map(directories::get)
                .ifPresent(future ->
                        sizes.add(new Sized(future.id(), spec.topic(), describeCopy(spec, segments, future))));
        return sizes;
    }

    /** The lag counts all offsets of each segment that has not been copied in full. */
    private static DescribeLogDirsPartition describeCopy(
            ReplicaSpec spec, List<SegmentMetadata> segments, DataDirectory future) {
        LogDirectory copy =
                future.partitionDirectory(spec.topic(), spec.partition().index());
        long bytes = 0;
        long lag = 0;
        for (SegmentMetadata segment : segments) {
            long copied;
            try {
                copied = copy.disk().size(SegmentFile.LOG.in(copy.path(), segment.baseOffset()));
            } catch (IOException notCopied) {
                copied = 0;
            }
            bytes += copied;
            lag += copied < segment.sizeInBytes() ? segment.endOffset() - segment.baseOffset() : 0;
        }
        return partitionOf(spec).setIsFutureKey(true).setPartitionSize(bytes).setOffsetLag(lag);
    }

    private static DescribeLogDirsPartition partitionOf(ReplicaSpec spec) {
        return new DescribeLogDirsPartition().setPartitionIndex(spec.partition().index());
    }

    private static DescribeLogDirsResult describe(DataDirectory directory, List<Sized> replicas) {
        DescribeLogDirsResult result =
                new DescribeLogDirsResult().setLogDir(directory.path().toString());
        replicas.stream()
                .collect(groupingBy(Sized::topic, TreeMap::new, toList()))
                .forEach((topic, partitions) -> result.topics()
                        .add(new DescribeLogDirsTopic()
                                .setName(topic)
                                .setPartitions(partitions.stream()
                                        .map(Sized::partition)
                                        .toList())));
        try {
            FileStore store = Files.getFileStore(directory.path());
            return result.setTotalBytes(store.getTotalSpace()).setUsableBytes(store.getUsableSpace());
        } catch (IOException e) {
            return result.setErrorCode(Errors.KAFKA_STORAGE_ERROR.code());
        }
    }
}
