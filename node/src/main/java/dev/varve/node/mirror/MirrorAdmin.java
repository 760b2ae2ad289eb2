package dev.varve.node.mirror;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import com.google.protobuf.ByteString;
import dev.varve.node.metadata.FeatureLevel;
import dev.varve.node.metadata.TopicImage;
import dev.varve.node.mirror.source.SourceAdmin;
import dev.varve.node.mirror.source.SourceSettings;
import dev.varve.node.rpc.RpcMethods;
import dev.varve.node.util.Text;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.Mirror;
import dev.varve.proto.mirror.MirrorPlan;
import dev.varve.proto.mirror.MirrorReply;
import dev.varve.proto.mirror.MirrorRequest;
import dev.varve.proto.mirror.SourceOffsets;
import dev.varve.replication.PartitionId;
import dev.varve.storage.copy.SourceRead;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.kafka.common.TopicPartition;

/** Answers the requests of {@code varve mirror} and {@code varve restore}. Thread-safe. */
public record MirrorAdmin(MirrorServices services, Mirrors mirrors, Supplier<String> clusterId, Executor workers) {

    /** Fails with an exception whose message is for the operator. */
    public CompletableFuture<MirrorReply> handle(MirrorRequest request) {
        if (!services.metadata().ready().isDone()) {
            return failedFuture(
                    new IOException("the node has not caught up with the metadata yet; see 'varve cluster status'"));
        }
        if (request.hasStatus()) {
            return mirrors.status()
                    .thenApply(
                            status -> MirrorReply.newBuilder().setStatus(status).build());
        }
        return completedFuture(request)
                .thenComposeAsync(
                        asked -> {
                            try {
                                services.image().require(FeatureLevel.MIRRORS, "a mirror or a restore");
                                return answer(asked);
                            } catch (IOException e) {
                                return failedFuture(e);
                            }
                        },
                        workers);
    }

    private CompletableFuture<MirrorReply> answer(MirrorRequest request) throws IOException {
        RestoreRequests restore = new RestoreRequests(services, workers);
        MirrorReply.Builder reply = MirrorReply.newBuilder();
        return switch (request.getKindCase()) {
            case START -> done(reply.setPlan(start(request.getStart(), request.getDryRun())));
            case STOP -> {
                services.execute(ControllerCommand.newBuilder().setStopMirror(request.getStop()));
                yield done(reply);
            }
            case PROMOTE ->
                services.nodes()
                        .call(
                                services.leaderOf(PartitionId.METADATA)
                                        .orElseThrow(() ->
                                                new IOException("there is no controller; see 'varve cluster status'")),
                                RpcMethods.PROMOTE,
                                request.getPromote())
                        .thenApply(result -> reply.setPromotion(result).build());
            case SOURCE_OFFSETS ->
                done(reply.setSourceOffsets(
                        sourceOffsets(request.getSourceOffsets().getNamesList())));
            case READ_SOURCE -> done(reply.setFetched(readSource(request.getReadSource())));
            case BEGIN_RESTORE -> done(reply.setPlan(restore.begin(request.getBeginRestore(), request.getDryRun())));
            case POSITION -> restore.position(request.getPosition());
            case APPEND -> restore.append(request.getAppend());
            case IMPORT_OFFSETS ->
                done(reply.setImported(new OffsetImporter(services)
                        .send(request.getImportOffsets().getOffsetsList())));
            case STATUS, KIND_NOT_SET ->
                throw new IOException("the node's release of Varve does not know this request");
        };
    }

    private static CompletableFuture<MirrorReply> done(MirrorReply.Builder reply) {
        return completedFuture(reply.build());
    }

    private MirrorPlan start(Mirror asked, boolean dryRun) throws IOException {
        MirrorPlan plan = new MirrorPlanner(services, clusterId.get()).plan(asked);
        services.execute(ControllerCommand.newBuilder()
                .setValidateOnly(dryRun)
                .setStartMirror(asked.toBuilder().setClusterId(plan.getClusterId())));
        return plan;
    }

    /** The topics must have one source. */
    private SourceOffsets sourceOffsets(List<String> names) throws IOException {
        List<TopicPartition> partitions = new ArrayList<>();
        for (String name : names) {
            IntStream.range(0, mirrored(name).partitions().size())
                    .forEach(index -> partitions.add(new TopicPartition(name, index)));
        }
        SourceOffsets.Builder answer = SourceOffsets.newBuilder();
        if (!names.isEmpty()) {
            Mirror mirror = mirrorOf(mirrored(names.get(0)));
            try (SourceAdmin source = new SourceAdmin(SourceSettings.forClients(mirror))) {
                source.requireCluster(mirror.getClusterId());
                Map<TopicPartition, SourceAdmin.Offsets> offsets = source.offsets(partitions);
                for (TopicPartition partition : partitions) {
                    SourceAdmin.Offsets found = requireNonNull(offsets.get(partition));
                    answer.addPartitionsBuilder()
                            .setTopic(partition.topic())
                            .setIndex(partition.partition())
                            .setLogStart(found.logStart())
                            .setStableOffset(found.stableOffset())
                            .setEndOffset(found.endOffset());
                }
            }
        }
        return answer.build();
    }

    private MirrorReply.Fetched readSource(MirrorRequest.ReadSource request) throws IOException {
        TopicImage topic = mirrored(request.getTopic());
        SourceRead read = mirrors.relayOf(mirrorOf(topic))
                .read(Mirrors.sourceOf(topic, request.getPartition()), request.getOffset());
        return MirrorReply.Fetched.newBuilder()
                .setLogStart(read.logStart())
                .setEndOffset(read.endOffset())
                .setBatches(ByteString.copyFrom(read.batches().stream()
                        .map(batch -> ByteString.copyFrom(batch.bytes()))
                        .toList()))
                .build();
    }

    private TopicImage mirrored(String name) throws IOException {
        return services.image()
                .topic(name)
                .filter(topic -> topic.copy().isPresent())
                .orElseThrow(() ->
                        new IOException("the topic %s is no copy of another cluster's".formatted(Text.quote(name))));
    }

    private Mirror mirrorOf(TopicImage topic) throws IOException {
        return Optional.ofNullable(services.image()
                        .mirrors()
                        .get(topic.copy().orElseThrow().getClusterId()))
                .orElseThrow(
                        () -> new IOException("the mirror of %s has been stopped".formatted(Text.quote(topic.name()))));
    }
}
