package dev.varve.node.mirror;

import static java.util.stream.Collectors.toSet;

import dev.varve.node.disk.RateLimit;
import dev.varve.node.limit.MemoryLimits;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.mirror.source.SourceClient;
import dev.varve.node.mirror.source.SourceLeaders;
import dev.varve.node.mirror.source.SourceSettings;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.Mirror;
import dev.varve.replication.Failures;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import dev.varve.replication.RateLimitedLogger;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.WriteMode;
import dev.varve.storage.copy.SourceDivergedException;
import dev.varve.storage.copy.SourceRead;
import java.io.IOException;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.kafka.common.Node;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Copies the records of one mirror's partitions that this node leads, like Kafka's ReplicaFetcherThread. It keeps one
 * request under way to each broker of the source, and stops fetching while its share of memory is uncommitted.
 */
final class MirrorFetcher extends MirrorThread {

    private static final Logger LOG = LoggerFactory.getLogger(MirrorFetcher.class);

    private static final long SCAN_MS = 200;
    private static final long REFRESH_LEADERS_MS = 250;
    private static final int POLL_MS = 50;
    private static final int IDLE_WAIT_MS = 250;
    private static final int BUSY_WAIT_MS = 10;
    private static final int MAX_FETCH_BYTES = 4 << 20;

    private final MirrorServices services;
    private final Mirror mirror;
    private final RateLimit throttle = new RateLimit();
    private final RateLimitedLogger problems;
    private final Map<PartitionId, PartitionCopy> copies = new ConcurrentHashMap<>();
    /** The same, with the one that was last given records at the end, so that a backlog starves no other partition. */
    private final Set<PartitionCopy> inTurn = new LinkedHashSet<>();
    /** Replicas' answers. Bounded by the requests that are under way. */
    private final Queue<Runnable> answers = new ConcurrentLinkedQueue<>();

    private volatile @Nullable SourceClient client;
    private @Nullable SourceLeaders leaders;
    private boolean leadersAreStale = true;
    private long refreshAtMs = Long.MIN_VALUE;
    private long scanAtMs = Long.MIN_VALUE;

    MirrorFetcher(MirrorServices services, Mirror mirror) {
        this.services = services;
        this.mirror = mirror;
        this.problems = RateLimitedLogger.forRetries(
                LOG, "the mirror of " + mirror.getBootstrapServers() + ":", MirrorServices::nowMs);
        if (mirror.getThrottleBytes() > 0) {
            throttle.setRate(mirror.getThrottleBytes());
        }
    }

    /** Any thread may call it. */
    Optional<PartitionCopy> copyOf(PartitionId partition) {
        return Optional.ofNullable(copies.get(partition));
    }

    @Override
    long step() {
        for (Runnable answer; (answer = answers.poll()) != null; ) {
            answer.run();
        }
        long nowMs = MirrorServices.nowMs();
        if (nowMs >= scanAtMs) {
            scanAtMs = nowMs + SCAN_MS;
            scan();
        }
        if (copies.isEmpty()) {
            release();
            return SCAN_MS;
        }
        try {
            SourceClient source = client != null ? client : new SourceClient(SourceSettings.forClients(mirror));
            client = source;
            if (leaders == null || (leadersAreStale && nowMs >= refreshAtMs)) {
                leaders = source.leaders(
                                inTurn.stream().map(copy -> copy.source.topic()).collect(toSet()))
                        .requireCluster(mirror.getClusterId());
                leadersAreStale = false;
                refreshAtMs = MirrorServices.nowMs() + REFRESH_LEADERS_MS;
            }
            send(source, leaders);
            source.poll(answers.isEmpty() ? POLL_MS : 0);
            return 0;
        } catch (IOException e) {
            problems.error(String.valueOf(e.getMessage()));
            inTurn.forEach(copy -> onFailed(copy, e));
            release();
            return 2 * REFRESH_LEADERS_MS;
        }
    }

    private void scan() {
        Map<PartitionId, PartitionCopy> current = new HashMap<>();
        MetadataImage image = services.image();
        for (ReplicaHandle replica : services.replicas().all()) {
            PartitionId id = replica.spec().partition();
            ReplicaStatus status = replica.status();
            if (status.serving() && replica.config().mode() == WriteMode.COPYING) {
                image.topic(id.topicId())
                        .filter(topic -> topic.isCopyingFrom(mirror.getClusterId())
                                && topic.copy().orElseThrow().getFailure().isEmpty())
                        .ifPresent(topic -> current.put(
                                id,
                                copyOf(id)
                                        .filter(known -> known.isOf(replica))
                                        .orElseGet(() -> new PartitionCopy(
                                                replica,
                                                status.epoch(),
                                                Mirrors.sourceOf(topic, id.index()),
                                                this::post))));
            }
        }
        copies.keySet().retainAll(current.keySet());
        copies.putAll(current);
        inTurn.retainAll(Set.copyOf(current.values()));
        leadersAreStale |= inTurn.addAll(current.values());
    }

    private void post(Runnable answer) {
        answers.add(answer);
        Optional.ofNullable(client).ifPresent(SourceClient::wakeUp);
    }

    private void send(SourceClient source, SourceLeaders known) {
        long nowMs = MirrorServices.nowMs();
        Map<Node, Map<SourceClient.Wanted, PartitionCopy>> byBroker = new HashMap<>();
        for (PartitionCopy copy : inTurn) {
            try {
                if (copy.prepare(nowMs)) {
                    SourceLeaders.Leader leader = known.of(copy.source);
                    byBroker.computeIfAbsent(leader.node(), none -> new LinkedHashMap<>())
                            .put(copy.wanted(leader), copy);
                }
            } catch (IOException e) {
                onFailed(copy, e);
            }
        }
        long budget = MemoryLimits.OF_THIS_PROCESS.mirrorBytes()
                / Math.max(1, services.image().mirrors().size())
                / 2;
        if (!throttle.hasRoom()
                || inTurn.stream().mapToLong(PartitionCopy::uncommittedBytes).sum() >= budget) {
            return;
        }
        long rate = mirror.getThrottleBytes() > 0 ? mirror.getThrottleBytes() : Long.MAX_VALUE;
        int maxBytes = (int) Math.max(
                1,
                Math.min(
                        MAX_FETCH_BYTES,
                        Math.min(budget, rate / 2) / Math.max(1, known.brokers().size())));
        int maxWaitMs = inTurn.stream().anyMatch(PartitionCopy::isBusy) ? BUSY_WAIT_MS : IDLE_WAIT_MS;
        byBroker.forEach((broker, wanted) -> {
            try {
                if (source.isReady(broker) && !askForLogStarts(source, broker, wanted)) {
                    whenAnswered(
                            source.fetch(broker, List.copyOf(wanted.keySet()), maxBytes, maxWaitMs),
                            wanted,
                            this::onFetched);
                }
            } catch (IOException e) {
                wanted.values().forEach(copy -> onFailed(copy, e));
            }
        });
    }

    /** Returns whether any partition needed that. */
    private boolean askForLogStarts(SourceClient source, Node broker, Map<SourceClient.Wanted, PartitionCopy> ready) {
        Map<SourceClient.Wanted, PartitionCopy> wanted = new HashMap<>(ready);
        wanted.values().removeIf(copy -> !copy.needsSourceStart());
        if (!wanted.isEmpty()) {
            whenAnswered(source.logStarts(broker, List.copyOf(wanted.keySet())), wanted, PartitionCopy::onSourceStart);
        }
        return !wanted.isEmpty();
    }

    private interface AnswerHandler<T> {
        void take(PartitionCopy copy, T answer) throws IOException;
    }

    private <T> void whenAnswered(
            CompletableFuture<Map<SourceClient.Wanted, T>> response,
            Map<SourceClient.Wanted, PartitionCopy> asked,
            AnswerHandler<T> handler) {
        var unused = response.whenComplete((all, failure) -> post(() -> asked.forEach((wanted, copy) -> {
            if (!inTurn.contains(copy) || !copy.awaits(wanted)) {
                return;
            }
            try {
                T answer = failure == null ? all.get(wanted) : null;
                if (answer == null) {
                    throw new IOException(
                            failure == null
                                    ? "the partition's leader at the source has changed"
                                    : Failures.describe(failure));
                }
                handler.take(copy, answer);
            } catch (SourceDivergedException e) {
                giveUp(copy, e);
            } catch (IOException e) {
                onFailed(copy, e);
            }
        })));
    }

    private void onFetched(PartitionCopy copy, SourceClient.Fetched fetched) throws IOException {
        if (fetched.isOutOfRange()) {
            copy.onOutOfRange();
            return;
        }
        SourceRead read = fetched.read();
        throttle.spend((int) read.sizeInBytes());
        copy.onRead(read, MirrorServices.nowMs());
        if (!read.batches().isEmpty()) {
            inTurn.remove(copy);
            inTurn.add(copy);
        }
    }

    private void onFailed(PartitionCopy copy, IOException cause) {
        leadersAreStale = true;
        copy.onSourceFailed(String.valueOf(cause.getMessage()), MirrorServices.nowMs());
    }

    /** It goes into the metadata, because the source may soon delete the batch that shows it. Until then it recurs. */
    private void giveUp(PartitionCopy copy, SourceDivergedException cause) {
        onFailed(copy, cause);
        String failure = copy.source + ": " + cause.getMessage();
        problems.error("stops at " + failure);
        try {
            services.execute(ControllerCommand.newBuilder()
                    .setUpdateCopy(ControllerCommand.UpdateCopy.newBuilder()
                            .setTopicId(Protos.toProto(copy.topicId()))
                            .setFailure(failure)));
        } catch (IOException e) {
            problems.error("cannot record that: " + e.getMessage());
        }
    }

    @Override
    void release() {
        Optional.ofNullable(client).ifPresent(SourceClient::close);
        client = null;
        leaders = null;
    }
}
