package dev.varve.node.mirror;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;
import static java.util.stream.Collectors.groupingBy;

import dev.varve.node.coordinator.CoordinatorTopic;
import dev.varve.node.coordinator.group.CommittedOffset;
import dev.varve.node.coordinator.group.GroupRequest;
import dev.varve.node.coordinator.group.OffsetsTopic;
import dev.varve.node.metadata.TopicImage;
import dev.varve.node.rpc.RpcMethods;
import dev.varve.node.util.Futures;
import dev.varve.node.util.Polling;
import dev.varve.node.util.Text;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.mirror.GroupOffsetsImport;
import dev.varve.proto.mirror.ImportResult;
import dev.varve.replication.Failures;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import dev.varve.replication.replica.WriteMode;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.apache.kafka.common.TopicPartition;

/** Gives another cluster's committed offsets to this cluster's groups. */
record OffsetImporter(MirrorServices services) {

    private static final int OFFSETS_PER_CALL = 2000;
    private static final long ELECTIONS_MS = 5000;

    /** Sends each group's offsets to its coordinator. None may be beyond the copied end, or its consumer would be reset. It blocks. */
    ImportResult send(List<GroupOffsetsImport.Offset> offsets) throws IOException {
        if (offsets.isEmpty()) {
            return ImportResult.getDefaultInstance();
        }
        if (services.image().topic(OffsetsTopic.NAME).isEmpty()) {
            services.execute(ControllerCommand.newBuilder()
                    .setCreateTopic(OffsetsTopic.of(services.config().groups())
                            .creation(services.image().brokers().size())));
        }
        TopicImage topic = services.image()
                .topic(OffsetsTopic.NAME)
                .orElseThrow(() -> new IOException("the groups' topic is being created"));
        Polling.until(
                        () -> IntStream.range(0, topic.partitions().size())
                                .allMatch(index -> services.leaderOf(topic.partitionId(index))
                                        .isPresent()),
                        50,
                        ELECTIONS_MS)
                .join();
        ImportResult.Builder result = ImportResult.newBuilder();
        offsets.stream()
                .collect(
                        groupingBy(offset -> services.leaderOf(CoordinatorTopic.partitionOf(offset.getGroup(), topic))))
                .forEach((node, own) -> {
                    for (int from = 0; from < own.size(); from += OFFSETS_PER_CALL) {
                        GroupOffsetsImport some = GroupOffsetsImport.newBuilder()
                                .addAllOffsets(own.subList(from, Math.min(own.size(), from + OFFSETS_PER_CALL)))
                                .build();
                        result.mergeFrom(node.map(id -> services.nodes().call(id, RpcMethods.IMPORT_OFFSETS, some))
                                .orElseGet(() -> failedFuture(new IOException("it has no coordinator")))
                                .exceptionally(
                                        failure -> refused(some.getOffsets(0).getGroup(), failure))
                                .join());
                    }
                });
        return result.build();
    }

    /** On the coordinators' node. */
    CompletableFuture<ImportResult> store(GroupOffsetsImport request) {
        return Futures.all(
                        request.getOffsetsList().stream()
                                .collect(groupingBy(GroupOffsetsImport.Offset::getGroup))
                                .entrySet()
                                .stream()
                                .map(group -> store(group.getKey(), group.getValue()))
                                .toList())
                .thenApply(results -> {
                    ImportResult.Builder all = ImportResult.newBuilder();
                    results.forEach(all::mergeFrom);
                    return all.build();
                });
    }

    private CompletableFuture<ImportResult> store(String group, List<GroupOffsetsImport.Offset> offsets) {
        Map<TopicPartition, CommittedOffset> imported = new HashMap<>();
        for (GroupOffsetsImport.Offset offset : offsets) {
            PartitionId partition = Protos.fromProto(offset.getPartition());
            Optional<TopicImage> topic = services.image()
                    .topic(partition.topicId())
                    .filter(found -> found.hasPartition(partition.index()) && found.mode() == WriteMode.COPYING);
            if (topic.isEmpty()) {
                return completedFuture(refused(group, new IOException("its coordinator knows of no such copy")));
            }
            // Too long a note is dropped, since the group must not lose its position over it.
            String metadata =
                    offset.getMetadata().length() > services.config().groups().maxMetadataBytes()
                            ? ""
                            : offset.getMetadata();
            imported.put(
                    new TopicPartition(topic.get().name(), partition.index()),
                    CommittedOffset.imported(topic.get(), offset.getOffset(), metadata, System.currentTimeMillis()));
        }
        return services.groups()
                .ask(group, new GroupRequest.ImportOffsets(group, imported))
                .thenApply(taken -> taken
                        ? ImportResult.getDefaultInstance()
                        : ImportResult.newBuilder().addKept(group).build())
                .exceptionally(failure -> refused(group, failure));
    }

    private static ImportResult refused(String group, Throwable cause) {
        return ImportResult.newBuilder()
                .setProblem("the group %s cannot take its offsets now: %s"
                        .formatted(Text.quote(group), Failures.describe(cause)))
                .build();
    }
}
