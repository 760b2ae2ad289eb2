package dev.varve.node.mirror;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toMap;

import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.TopicImage;
import dev.varve.node.rpc.RpcMethods;
import dev.varve.node.util.Futures;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.mirror.EndCopyReply;
import dev.varve.proto.mirror.EndCopyRequest;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import dev.varve.replication.actor.LocalReplicas;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.replica.PromotionQuorum;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.Request;
import dev.varve.replication.replica.WriteMode;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Finishes the promotions that have begun, on the controller's node. It finds out where each partition's copy has ended, and
 * records those offsets, which makes the topic writable.
 */
final class PromotionDriver extends MirrorThread {

    private static final Logger LOG = LoggerFactory.getLogger(PromotionDriver.class);
    private static final long RETRY_MS = 100;
    private static final long REPLICA_MS = 2000;

    private final MirrorServices services;

    PromotionDriver(MirrorServices services) {
        this.services = services;
    }

    static void begin(MirrorServices services, List<TopicImage> topics) throws IOException {
        services.execute(ControllerCommand.newBuilder()
                .setBeginPromotion(ControllerCommand.BeginPromotion.newBuilder()
                        .addAllTopicIds(topics.stream()
                                .map(topic -> Protos.toProto(topic.id()))
                                .toList())));
    }

    static List<TopicImage> promoting(MetadataImage image) {
        return image.topics().values().stream()
                .filter(topic -> topic.mode() == WriteMode.PROMOTING)
                .toList();
    }

    @Override
    long step() {
        MetadataImage image = services.image();
        List<TopicImage> topics = promoting(image);
        if (services.isController() && !topics.isEmpty()) {
            EndCopyRequest request = EndCopyRequest.newBuilder()
                    .putAllConfigVersions(topics.stream().collect(toMap(TopicImage::name, image::configVersionOf)))
                    .build();
            Map<PartitionId, List<PromotionQuorum.Report>> reports =
                    services.askAll(RpcMethods.END_COPY, request).join().stream()
                            .flatMap(node -> node.getReplicasList().stream())
                            .collect(groupingBy(
                                    replica -> Protos.fromProto(replica.getPartition()),
                                    mapping(PromotionDriver::fromProto, toList())));
            topics.forEach(topic -> finish(topic, reports));
        }
        return RETRY_MS;
    }

    private void finish(TopicImage topic, Map<PartitionId, List<PromotionQuorum.Report>> reports) {
        List<Long> ends = IntStream.range(0, topic.partitions().size())
                .mapToObj(index -> PromotionQuorum.endOffset(reports.getOrDefault(topic.partitionId(index), List.of())))
                .flatMapToLong(OptionalLong::stream)
                .boxed()
                .toList();
        try {
            if (ends.size() == topic.partitions().size()) {
                services.execute(ControllerCommand.newBuilder()
                        .setFinishPromotion(ControllerCommand.FinishPromotion.newBuilder()
                                .setTopicId(Protos.toProto(topic.id()))
                                .addAllCopiedBelow(ends)));
                LOG.info("promoted the topic {}, which now takes writes", topic.name());
            }
        } catch (IOException e) {
            LOG.warn("the topic {} is not promoted yet: {}", topic.name(), e.getMessage());
        }
    }

    /** Answers for this node's replicas. */
    static CompletableFuture<EndCopyReply> endCopies(LocalReplicas replicas, EndCopyRequest request) {
        return Futures.all(replicas.all().stream()
                        .filter(replica ->
                                request.containsConfigVersions(replica.spec().topic()))
                        .map(replica -> endCopy(
                                replica,
                                request.getConfigVersionsOrThrow(replica.spec().topic())))
                        .toList())
                .thenApply(all -> EndCopyReply.newBuilder().addAllReplicas(all).build());
    }

    private static CompletableFuture<EndCopyReply.Replica> endCopy(ReplicaHandle replica, long configVersion) {
        ReplicaStatus before = replica.status();
        return replica.<Long>call(replyTo -> new Request.EndCopy(configVersion, replyTo), REPLICA_MS)
                .thenApply(answer -> {
                    PromotionQuorum.Report report =
                            PromotionQuorum.Report.of(replica.spec().self(), before, answer, replica.status());
                    EndCopyReply.Replica.Builder encoded = EndCopyReply.Replica.newBuilder()
                            .setPartition(Protos.toProto(replica.spec().partition()))
                            .setReplicaId(report.replicaId())
                            .setEpoch(report.epoch())
                            .addAllVoters(report.voters());
                    report.endOffset().ifPresent(encoded::setEndOffset);
                    return encoded.build();
                });
    }

    private static PromotionQuorum.Report fromProto(EndCopyReply.Replica replica) {
        return new PromotionQuorum.Report(
                replica.getReplicaId(),
                replica.getEpoch(),
                replica.hasEndOffset() ? OptionalLong.of(replica.getEndOffset()) : OptionalLong.empty(),
                replica.getVotersList());
    }

    @Override
    void release() {}
}
