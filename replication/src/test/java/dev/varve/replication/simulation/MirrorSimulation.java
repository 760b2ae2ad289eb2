package dev.varve.replication.simulation;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.replication.replica.ConfigFreshness;
import dev.varve.replication.replica.PromotionQuorum;
import dev.varve.replication.replica.ReplicaConfig;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.Request;
import dev.varve.replication.replica.WriteMode;
import dev.varve.replication.simulation.Coverage.Event;
import dev.varve.replication.simulator.SimulatedNode;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.copy.CopyChunk;
import dev.varve.storage.copy.CopyCursor;
import dev.varve.storage.copy.SourceDivergedException;
import dev.varve.storage.copy.SourceRead;
import dev.varve.storage.producer.AppendInfo;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.testing.Batches;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.random.RandomGenerator;
import org.apache.kafka.common.record.internal.SimpleRecord;

/**
 * One seed of a copy and its forced promotion, under every kind of fault. Nodes learn of each phase late, and the source goes
 * on growing afterwards. A client writes from the start, with the producer id, epoch and sequence numbers of the copied
 * batches.
 */
final class MirrorSimulation {

    private static final int PRODUCER_ID = 1;
    private static final int TIMEOUT_MS = 800;
    private static final int MAX_METADATA_LAG_MS = 5000;

    private final SimulatedCluster cluster;
    private final RandomGenerator random;
    private final NavigableMap<Long, Batch> sourceByEnd = new TreeMap<>();
    private final NavigableMap<Long, SimpleRecord> acknowledged = new TreeMap<>();
    private ReplicaConfig latest = configOf(WriteMode.COPYING, 0);
    private int sourceSequence;
    private int staleAttempts;
    private boolean ending;

    private MirrorSimulation(long seed) {
        RandomGenerator shape = new SplittableRandom(~seed);
        cluster = new SimulatedCluster(
                seed, List.of(1, 3, 3, 3, 5).get(shape.nextInt(5)), shape.nextInt(2), 1, SimulatedCluster.durable());
        cluster.useWriteAheadLogAtRandom();
        random = cluster.random;
        cluster.nodes.forEach(node -> node.configure(latest));
    }

    static Map<Event, Number> run(long seed) {
        return new MirrorSimulation(seed).run();
    }

    private static ReplicaConfig configOf(WriteMode mode, long copiedBelow) {
        return SimulatedCluster.with(
                        RetentionPolicy.KEEP_ALL,
                        2048,
                        List.of(WriteMode.values()).indexOf(mode))
                .asCopy(mode, copiedBelow);
    }

    private Map<Event, Number> run() {
        cluster.nodes.forEach(SimulatedNode::start);
        growSource();
        cluster.nodes.forEach(this::copy);
        cluster.scheduler.after(random.nextInt(2000, 10_000), () -> {
            commit(configOf(WriteMode.PROMOTING, 0));
            promote();
        });
        var producer = new RetryingProducer(
                cluster,
                0,
                PRODUCER_ID,
                150,
                sequence -> new SimpleRecord[] {new SimpleRecord(0, null, ("here-" + sequence).getBytes(UTF_8))},
                acknowledged::put);
        new Faults(cluster).injectThenHeal(20_000);
        new Operator(cluster).restoreLeaders();
        assertThat(cluster.scheduler.runUntil(
                        () -> cluster.nodes.stream().allMatch(node -> node.config.mode() == WriteMode.CLIENTS), 30_000))
                .as("the promotion ends")
                .isTrue();
        producer.finish();
        ending = true;
        cluster.runUntilQuiet();
        cluster.scrub();
        cluster.runUntilQuiet();
        cluster.assertNoReplicaFailed();

        long promotedAt = latest.log().copiedBelow();
        for (SimulatedNode node : cluster.holders(0)) {
            requireCopyThenClients(cluster.readAll(node, 0), promotedAt);
            assertThat(node.status(0).stable().offset())
                    .as("no transaction stays open")
                    .isEqualTo(node.status(0).endOffset());
        }
        return Map.of(
                Event.SCHEDULED_TASK,
                cluster.scheduler.eventsScheduled(),
                Event.COPIED_RECORD,
                sourceByEnd.headMap(promotedAt).size(),
                Event.STALE_COPIER,
                staleAttempts);
    }

    /** Below the promotion offset are the source's batches with none left out, and at the end aborts. */
    private void requireCopyThenClients(ByteBuffer log, long promotedAt) {
        List<Batch> copied = new ArrayList<>();
        for (int at = 0; at < log.limit(); at += new Batch(log, at).sizeInBytes()) {
            Batch batch = new Batch(log, at);
            if (batch.baseOffset() < promotedAt && batch.recordCount() > 0 && !batch.isControl()) {
                copied.add(batch);
            }
        }
        long sourceEnd = copied.isEmpty() ? 0 : copied.get(copied.size() - 1).endOffset();
        assertThat(copied.stream().map(MirrorSimulation::identity))
                .isEqualTo(sourceByEnd.headMap(sourceEnd, true).values().stream()
                        .map(MirrorSimulation::identity)
                        .toList());
        assertThat(acknowledged.firstKey()).isEqualTo(promotedAt);
        assertThat(Batches.records(log).tailMap(promotedAt)).isEqualTo(acknowledged);
    }

    private static String identity(Batch batch) {
        return batch.baseOffset() + ":" + batch.storedChecksum();
    }

    private void growSource() {
        long end = sourceByEnd.isEmpty() ? 0 : sourceByEnd.lastKey();
        String value = "source-" + end;
        Batch batch = Batch.first(
                random.nextInt(20) == 0
                        ? Batches.transactional(2 + random.nextInt(3), 0, 0, value)
                        : Batches.idempotent(PRODUCER_ID, 0, sourceSequence++ % 4, value));
        batch.place(end + (random.nextInt(5) == 0 ? random.nextInt(10) : 0), 99);
        sourceByEnd.put(batch.endOffset(), batch);
        later(random.nextInt(200), this::growSource);
    }

    private void later(long delayMs, Runnable action) {
        if (!ending) {
            cluster.scheduler.after(delayMs, action);
        }
    }

    /** A node that is behind may take its settings for current as long as a confirmation lasts. */
    private void commit(ReplicaConfig next) {
        latest = next;
        for (SimulatedNode node : cluster.nodes) {
            cluster.scheduler.after(
                    random.nextLong(ConfigFreshness.VALID_MS), () -> node.knowSettings(node.config.equals(latest)));
            cluster.scheduler.after(random.nextInt(random.nextBoolean() ? 50 : MAX_METADATA_LAG_MS), () -> {
                node.configure(latest);
                node.knowSettings(true);
            });
        }
    }

    private void copy(SimulatedNode node) {
        if (!node.status(0).serving() || node.config.mode() != WriteMode.COPYING) {
            later(50, () -> copy(node));
            return;
        }
        staleAttempts += latest.mode() == WriteMode.COPYING ? 0 : 1;
        this.<Long>ask(
                node,
                Request.BeginCopy::new,
                position -> position.ifPresentOrElse(
                        end -> append(node, new CopyCursor(end, null)), () -> later(50, () -> copy(node))));
    }

    private void append(SimulatedNode node, CopyCursor cursor) {
        List<Batch> batches = sourceByEnd.tailMap(cursor.nextRead(), false).values().stream()
                .limit(random.nextInt(1, 8))
                .toList();
        List<CopyChunk> chunks;
        try {
            chunks = cursor.advance(
                    new SourceRead(batches, 0, sourceByEnd.lastKey(), Optional.empty()),
                    RetentionPolicy.KEEP_ALL,
                    node.wallClockMs());
        } catch (SourceDivergedException e) {
            throw new AssertionError("node " + node.id + " copies after a batch that is not the source's", e);
        }
        if (chunks.isEmpty()) {
            later(30, () -> append(node, cursor));
            return;
        }
        this.<AppendInfo>ask(
                node,
                replyTo -> new Request.AppendCopied(chunks.get(0), TIMEOUT_MS, replyTo),
                written ->
                        later(random.nextInt(30), written.isPresent() ? () -> append(node, cursor) : () -> copy(node)));
    }

    private void promote() {
        List<PromotionQuorum.Report> reports = new ArrayList<>();
        for (SimulatedNode node : cluster.nodes) {
            cluster.scheduler.after(random.nextInt(100), () -> {
                ReplicaStatus before = node.status(0);
                cluster.controller
                        .planOf(0)
                        .replicaOn(node.id)
                        .ifPresent(self -> this.<Long>ask(
                                node,
                                replyTo -> new Request.EndCopy(
                                        configOf(WriteMode.PROMOTING, 0).version(), replyTo),
                                answer ->
                                        reports.add(PromotionQuorum.Report.of(self, before, answer, node.status(0)))));
            });
        }
        later(
                150,
                () -> PromotionQuorum.endOffset(reports)
                        .ifPresentOrElse(end -> commit(configOf(WriteMode.CLIENTS, end)), this::promote));
    }

    /** The answer is empty after a refusal, or if the node is silent. */
    private <T> void ask(
            SimulatedNode node, Function<Consumer<ReplicaResult<T>>, Request> request, Consumer<Optional<T>> onAnswer) {
        AtomicBoolean answered = new AtomicBoolean();
        Consumer<Optional<T>> once = answer -> {
            if (!answered.getAndSet(true)) {
                cluster.scheduler.after(0, () -> onAnswer.accept(answer));
            }
        };
        node.handle(
                0,
                request.apply(result -> once.accept(
                        result instanceof ReplicaResult.Done<T> done ? Optional.of(done.value()) : Optional.empty())));
        cluster.scheduler.after(TIMEOUT_MS + 200, () -> once.accept(Optional.empty()));
    }
}
