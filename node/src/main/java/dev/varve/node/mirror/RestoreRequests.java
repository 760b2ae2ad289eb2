package dev.varve.node.mirror;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.protobuf.ByteString;
import dev.varve.node.config.TopicSetting;
import dev.varve.node.config.TopicSettings;
import dev.varve.node.metadata.TopicImage;
import dev.varve.node.mirror.source.SourceTopic;
import dev.varve.node.util.Futures;
import dev.varve.node.util.Text;
import dev.varve.proto.common.PartitionRef;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.mirror.MirrorPlan;
import dev.varve.proto.mirror.MirrorReply;
import dev.varve.proto.mirror.MirrorRequest;
import dev.varve.replication.Failures;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.copy.CopyChunk;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.stream.Stream;

/** A node's part of {@code varve restore}, which reads the files and sends their batches to the partitions' leaders. */
record RestoreRequests(MirrorServices services, Executor workers) {

    private static final String FROM_FILES = "";

    /** Creates the topic, or finds the one that an interrupted restore has left. It blocks. */
    MirrorPlan begin(MirrorRequest.BeginRestore request, boolean dryRun) throws IOException {
        String name = request.getTopic();
        var source = new SourceTopic(
                name,
                Protos.fromProto(request.getSourceTopicId()),
                request.getPartitions(),
                request.getReplicationFactor(),
                request.getSourceSettingsMap(),
                Set.copyOf(request.getOwnSettingsList()));
        CopiedTopic copied = services.translate(source).with(request.getOverridesMap());
        Optional<TopicImage> earlier = services.image().topic(name);
        if (earlier.isEmpty()) {
            services.execute(ControllerCommand.newBuilder()
                    .setValidateOnly(dryRun)
                    .setCreateTopic(copied.creation(name, source.partitions(), FROM_FILES, source.id())));
        } else if (!earlier.get().isCopyingFrom(FROM_FILES)
                || !earlier.get().copy().orElseThrow().getSourceTopicId().equals(request.getSourceTopicId())
                || earlier.get().partitions().size() != source.partitions()) {
            throw new IOException(
                    "the topic %s exists, and is never overwritten; --as gives the restored topic another name"
                            .formatted(Text.quote(name)));
        } else if (!earlier.get()
                .settings()
                .entrySet()
                .containsAll(TopicSettings.validate(request.getOverridesMap()).entrySet())) {
            throw new IOException(
                    "an interrupted restore has begun the topic %s with other settings than --config gives; delete the topic, and restore it again"
                            .formatted(Text.quote(name)));
        }
        Optional<TopicImage> topic = services.image().topic(name);
        Map<String, String> own = topic.map(TopicImage::settings).orElse(copied.settings());
        TopicSettings effective = new TopicSettings(own, services.image().defaultsFor(services.config()));
        MirrorPlan.Topic.Builder planned = copied.toPlan(name, source.partitions())
                .clearSettings()
                .putAllSettings(own)
                .setResumed(earlier.isPresent());
        Stream.of(TopicSetting.values())
                .forEach(setting -> planned.putEffectiveSettings(setting.key(), effective.get(setting)));
        topic.ifPresent(found -> planned.setTopicId(Protos.toProto(found.id())));
        return MirrorPlan.newBuilder().addTopics(planned).build();
    }

    CompletableFuture<MirrorReply> position(PartitionRef partition) {
        return askLeader(
                partition,
                target -> target.position(workers).thenApply(position -> {
                    MirrorReply.Position.Builder answer =
                            MirrorReply.Position.newBuilder().setEndOffset(position.endOffset());
                    Optional.ofNullable(position.last())
                            .ifPresent(header -> answer.setLastHeader(ByteString.copyFrom(header.header())));
                    return answer;
                }));
    }

    /** It checks every checksum, so it is not for an event loop. */
    CompletableFuture<MirrorReply> append(MirrorRequest.AppendChunks request) throws IOException {
        List<CopyChunk> chunks = new ArrayList<>();
        for (MirrorRequest.Chunk chunk : request.getChunksList()) {
            try {
                chunks.add(CopyChunk.parse(
                        ByteBuffer.wrap(chunk.getBatches().toByteArray()),
                        chunk.getFirstArrivalMs(),
                        chunk.getLastArrivalMs()));
            } catch (InvalidBatchException e) {
                throw new IOException("the node has been sent damaged records: " + e.getMessage(), e);
            }
        }
        return askLeader(
                request.getPartition(),
                target -> Futures.all(chunks.stream().map(target::append).toList())
                        .thenCompose(committed -> target.followLogStart(request.getLogStart()))
                        .thenApply(start -> MirrorReply.Position.newBuilder()
                                .setEndOffset(target.replica().status().commitOffset())));
    }

    private CompletableFuture<MirrorReply> askLeader(
            PartitionRef ref, Function<CopyTarget, CompletableFuture<MirrorReply.Position.Builder>> request) {
        PartitionId partition = Protos.fromProto(ref);
        ReplicaHandle replica = services.replicas().find(partition);
        if (replica == null
                || services.image()
                        .topic(partition.topicId())
                        .filter(topic -> topic.isCopyingFrom(FROM_FILES))
                        .isEmpty()) {
            return completedFuture(MirrorReply.newBuilder()
                    .setNotNow("its leader knows of no such restore")
                    .build());
        }
        return request.apply(new CopyTarget(replica))
                .thenApply(position ->
                        MirrorReply.newBuilder().setPosition(position).build())
                .exceptionally(refusal -> MirrorReply.newBuilder()
                        .setNotNow(Failures.describe(refusal))
                        .build());
    }
}
