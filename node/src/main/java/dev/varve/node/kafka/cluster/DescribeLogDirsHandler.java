package dev.varve.node.kafka.cluster;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.net.ApiHandler;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.metadata.TopicImage;
import dev.varve.node.util.Futures;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.replica.Request;
import dev.varve.replication.state.DataDirectory;
import dev.varve.storage.segment.SegmentMetadata;
import java.io.IOException;
import java.nio.file.FileStore;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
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

/** The sizes of this node's replicas, by data directory. A replica that is offline is left out. */
public record DescribeLogDirsHandler(ClusterState cluster, Map<UUID, DataDirectory> directories)
        implements ApiHandler<DescribeLogDirsRequestData> {
    private static final long TIMEOUT_MS = 5000;

    private record Sized(UUID directory, String topic, int partition, long bytes) {}

    @Override
    public void handle(DescribeLogDirsRequestData request, RequestContext context) {
        List<CompletableFuture<Optional<Sized>>> sizes = new ArrayList<>();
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
        context.replyWhen(Futures.all(sizes)
                .thenApplyAsync(all -> new DescribeLogDirsResponseData()
                        .setResults(directories.values().stream()
                                .map(directory -> describe(
                                        directory,
                                        all.stream()
                                                .flatMap(Optional::stream)
                                                .filter(sized ->
                                                        sized.directory().equals(directory.id()))
                                                .toList()))
                                .toList())));
    }

    private CompletableFuture<Optional<Sized>> sizeOf(TopicImage topic, int index) {
        ReplicaHandle replica = cluster.replicas().find(topic.partitionId(index));
        if (replica == null) {
            return completedFuture(Optional.empty());
        }
        return replica.call(Request.Inspect::new, TIMEOUT_MS)
                .thenApply(answer -> answer.map(facts -> new Sized(
                        replica.directoryId(),
                        topic.name(),
                        index,
                        facts.segments().stream()
                                .mapToLong(SegmentMetadata::sizeInBytes)
                                .sum())));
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
                                        .map(sized -> new DescribeLogDirsPartition()
                                                .setPartitionIndex(sized.partition())
                                                .setPartitionSize(sized.bytes()))
                                        .toList())));
        try {
            FileStore store = Files.getFileStore(directory.path());
            return result.setTotalBytes(store.getTotalSpace()).setUsableBytes(store.getUsableSpace());
        } catch (IOException e) {
            return result.setErrorCode(Errors.KAFKA_STORAGE_ERROR.code());
        }
    }
}
