package dev.varve.node.mirror;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.supplyAsync;

import com.google.protobuf.Empty;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.TopicImage;
import dev.varve.node.mirror.source.SourcePartition;
import dev.varve.node.rpc.RpcMethods;
import dev.varve.node.rpc.RpcServer;
import dev.varve.node.util.Text;
import dev.varve.proto.metadata.Mirror;
import dev.varve.proto.mirror.CopyProgress;
import dev.varve.proto.mirror.MirrorStatus;
import dev.varve.proto.mirror.Promotion;
import dev.varve.proto.mirror.PromotionResult;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.WriteMode;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** Runs the threads of the mirrors and promotions that the metadata names, and none while it names none. Thread-safe. */
public final class Mirrors implements AutoCloseable {

    /** {@code connection} is what the threads were started with. */
    private record Running(Mirror connection, MirrorFetcher fetcher, MirrorSync sync, SourceRelay relay) {

        void stop(Executor workers) {
            workers.execute(relay::close);
            fetcher.stop();
            sync.stop();
        }
    }

    private final MirrorServices services;
    private final Executor workers;
    private final Map<String, Running> running = new ConcurrentHashMap<>();
    private @Nullable PromotionDriver promotions;
    private boolean closed;

    /** {@code workers} run what blocks. */
    public Mirrors(MirrorServices services, Executor workers) {
        this.services = services;
        this.workers = workers;
    }

    public void registerWith(RpcServer server) {
        server.register(RpcMethods.COPY_PROGRESS, nothing -> supplyAsync(this::progress));
        server.register(RpcMethods.END_COPY, request -> PromotionDriver.endCopies(services.replicas(), request));
        server.register(RpcMethods.IMPORT_OFFSETS, new OffsetImporter(services)::store);
        server.register(RpcMethods.PROMOTE, request -> supplyAsync(() -> promote(request), workers));
    }

    public synchronized void onImage(MetadataImage image) {
        if (closed) {
            return;
        }
        running.values().removeIf(each -> {
            Mirror now = image.mirrors().get(each.connection().getClusterId());
            boolean outdated = now == null || !connectionOf(now).equals(each.connection());
            if (outdated) {
                each.stop(workers);
            }
            return outdated;
        });
        image.mirrors()
                .forEach(
                        (clusterId, mirror) -> running.computeIfAbsent(clusterId, none -> start(connectionOf(mirror))));
        if (PromotionDriver.promoting(image).isEmpty()) {
            stopPromotions();
        } else if (promotions == null) {
            promotions = new PromotionDriver(services);
            promotions.start("varve-promote");
        }
    }

    private static Mirror connectionOf(Mirror mirror) {
        return mirror.toBuilder().clearCopiedAcls().clearFinishedTopics().build();
    }

    private Running start(Mirror mirror) {
        Running started = new Running(
                mirror, new MirrorFetcher(services, mirror), new MirrorSync(services, mirror), new SourceRelay(mirror));
        started.fetcher().start("varve-mirror-fetch");
        started.sync().start("varve-mirror-sync");
        return started;
    }

    SourceRelay relayOf(Mirror mirror) throws IOException {
        return Optional.ofNullable(running.get(mirror.getClusterId()))
                .orElseThrow(() -> new IOException("the mirror has been stopped"))
                .relay();
    }

    static SourcePartition sourceOf(TopicImage topic, int index) {
        return new SourcePartition(
                topic.name(), Protos.fromProto(topic.copy().orElseThrow().getSourceTopicId()), index);
    }

    /** This node's part of the status. */
    private CopyProgress progress() {
        CopyProgress.Builder progress = CopyProgress.newBuilder();
        for (ReplicaHandle replica : services.replicas().all()) {
            ReplicaStatus status = replica.status();
            if (status.serving() && replica.config().mode() != WriteMode.CLIENTS) {
                PartitionId id = replica.spec().partition();
                CopyProgress.Partition.Builder partition = progress.addPartitionsBuilder()
                        .setPartition(Protos.toProto(id))
                        .setEpoch(status.epoch())
                        .setLogStart(status.logStart())
                        .setStableOffset(status.stable().offset())
                        .setEndOffset(status.commitOffset());
                running.values().forEach(each -> each.fetcher().copyOf(id).ifPresent(copy -> copy.describe(partition)));
            }
        }
        running.values().forEach(each -> each.sync().describe().ifPresent(progress::addSyncs));
        return progress.build();
    }

    /** The whole cluster's. A cluster that copies nothing asks no node. */
    public CompletableFuture<MirrorStatus> status() {
        MirrorStatus.Builder status = describe(services.image());
        return status.getSourcesCount() + status.getTopicsCount() == 0
                ? completedFuture(status.build())
                : services.askAll(RpcMethods.COPY_PROGRESS, Empty.getDefaultInstance())
                        .thenApply(nodes -> status.addAllNodes(nodes).build());
    }

    private static MirrorStatus.Builder describe(MetadataImage image) {
        MirrorStatus.Builder status = MirrorStatus.newBuilder();
        image.mirrors()
                .values()
                .forEach(mirror -> status.addSourcesBuilder()
                        .setClusterId(mirror.getClusterId())
                        .setBootstrapServers(mirror.getBootstrapServers())
                        .setTopicRegex(mirror.getTopicRegex())
                        .setCopyAcls(mirror.getCopyAcls())
                        .setThrottleBytes(mirror.getThrottleBytes()));
        image.topics()
                .values()
                .forEach(topic -> topic.copy()
                        .filter(copy -> topic.mode() != WriteMode.CLIENTS
                                || image.mirrors().containsKey(copy.getClusterId()))
                        .ifPresent(copy -> status.addTopicsBuilder()
                                .setName(topic.name())
                                .setTopicId(Protos.toProto(topic.id()))
                                .setPartitions(topic.partitions().size())
                                .setClusterId(copy.getClusterId())
                                .setPhase(copy.getPhase())
                                .setFailure(copy.getFailure())));
        return status;
    }

    private PromotionResult promote(Promotion request) {
        try {
            List<TopicImage> topics = new ArrayList<>();
            for (String name : request.getTopicsList()) {
                topics.add(services.image()
                        .topic(name)
                        .filter(topic -> topic.copy().isPresent())
                        .orElseThrow(() -> new IOException(
                                "the topic %s is no copy of another cluster's".formatted(Text.quote(name)))));
            }
            topics.removeIf(topic -> topic.mode() != WriteMode.COPYING);
            if (request.getForce() || (topics.isEmpty() && !request.hasAllOf())) {
                PromotionDriver.begin(services, topics);
                return PromotionResult.getDefaultInstance();
            }
            return PromotionResult.newBuilder()
                    .addAllNotes(syncOf(request, topics).promote(topics, request.hasAllOf()))
                    .build();
        } catch (IOException e) {
            return PromotionResult.newBuilder()
                    .setRefusal(String.valueOf(e.getMessage()))
                    .build();
        }
    }

    private MirrorSync syncOf(Promotion request, List<TopicImage> topics) throws IOException {
        String clusterId = request.hasAllOf()
                ? request.getAllOf()
                : topics.get(0).copy().orElseThrow().getClusterId();
        Running mirror = running.get(clusterId);
        for (TopicImage topic : topics) {
            if (mirror == null
                    || !topic.isCopyingFrom(clusterId)
                    || !topic.copy().orElseThrow().getFailure().isEmpty()) {
                throw new IOException("the topic %s is not being copied from that source; see 'varve mirror status'"
                        .formatted(Text.quote(topic.name())));
            }
        }
        return Optional.ofNullable(mirror)
                .orElseThrow(() -> new IOException("the mirror has been stopped"))
                .sync();
    }

    private void stopPromotions() {
        if (promotions != null) {
            promotions.stop();
            promotions = null;
        }
    }

    @Override
    public synchronized void close() {
        closed = true;
        running.values().forEach(each -> each.stop(workers));
        running.clear();
        stopPromotions();
    }
}
