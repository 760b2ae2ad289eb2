package dev.varve.replication.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.replication.replica.ReplicaDescription;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.Request;
import dev.varve.replication.simulation.Coverage.Event;
import dev.varve.replication.simulator.SimulatedNode;
import dev.varve.storage.retention.DeletionForecast;
import dev.varve.storage.retention.RetentionDecision;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.retention.SaturatingTime;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.random.RandomGenerator;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;

/**
 * One seed of retention. Replicas have different segment sizes, one clock may be wrong, timestamps may be arbitrary,
 * nodes stay down for longer than records live, and a size limit may be set after large segments were written.
 *
 * <p>Nothing may ever be deleted early. Once all nodes are in contact, nothing may be deleted late, and the {@link
 * DeletionForecast} must come true.
 */
final class RetentionSimulation {
    private static final long DAY_MS = 86_400_000;
    private static final long SMALL_SKEW_MS = 5000;
    private static final int MAX_BATCH_BYTES = 900;

    /** The messages and disk writes between a retention decision and the deletion. */
    private static final long REACTION_MS = 100;

    private record Sent(long timestamp, double bytes) {}

    private final SimulatedCluster cluster;
    private final RandomGenerator random;
    private final RetentionPolicy policy;
    private final NavigableMap<Long, Sent> sent = new TreeMap<>();
    private final Map<Long, Long> arrivedAtMs = new HashMap<>();
    private final Map<Long, Long> passedAtMs = new HashMap<>();
    private final int timestampDisorder;
    private final boolean sizeLimitComesLate;
    private final Outages outages;
    private double bytesPerRecord;
    private long logStart;
    private int restarts;
    private long clockErrorMs;

    private RetentionSimulation(long seed) {
        RandomGenerator shape = new SplittableRandom(~seed);
        int limits = shape.nextInt(4);
        policy = new RetentionPolicy(
                limits == 0 ? -1 : shape.nextLong(3000, 25_000),
                limits <= 1 ? shape.nextLong(10_000, 40_000) : -1,
                List.of(0.1, 0.1, 0.3).get(shape.nextInt(3)),
                shape.nextInt(5) < 3,
                shape.nextBoolean() ? SaturatingTime.NEVER : 700,
                500,
                300_000,
                60_000,
                null);
        cluster =
                new SimulatedCluster(seed, List.of(1, 3, 3, 3, 5).get(shape.nextInt(5)), 1, SimulatedCluster.durable());
        cluster.useWriteAheadLogAtRandom();
        random = cluster.random;
        outages = new Outages(cluster);
        timestampDisorder = random.nextInt(3);
        sizeLimitComesLate = limits == 0 && shape.nextInt(3) > 0;
        cluster.nodes.forEach(node -> node.configure(
                sizeLimitComesLate
                        ? SimulatedCluster.with(RetentionPolicy.KEEP_ALL, random.nextInt(30_000, 300_000), 0)
                        : SimulatedCluster.with(policy, random.nextInt(1024, 6000), 0)));
        if (cluster.nodes.size() > 1 && random.nextBoolean()) {
            outages.anyNode().clockSkewMs = List.of(-DAY_MS, -SMALL_SKEW_MS, SMALL_SKEW_MS, 400 * DAY_MS)
                    .get(random.nextInt(4));
        }
        cluster.histories.get(0).onLogStartAsked(Long.MAX_VALUE);
        cluster.histories.get(0).observer = this::onStatus;
    }

    static Map<Event, Number> run(long seed) {
        RetentionSimulation simulation = new RetentionSimulation(seed);
        try {
            return simulation.run();
        } catch (AssertionError e) {
            throw new AssertionError(simulation.outages.log() + simulation.describeReplicas(), e);
        }
    }

    private String describeReplicas() {
        StringBuilder text = new StringBuilder("%nat %d, under %s".formatted(cluster.scheduler.nowMs(), policy));
        for (SimulatedNode node : cluster.nodes) {
            node.handle(0, new Request.Inspect(outcome -> {
                if (outcome instanceof ReplicaResult.Done<ReplicaDescription> done) {
                    text.append("%nnode %d, clock %+d, %s:"
                            .formatted(node.id, node.clockSkewMs, done.value().logStart()));
                    long zeroMs = SimulatedNode.EPOCH_MS + node.clockSkewMs;
                    done.value().segments().stream()
                            .limit(4)
                            .forEach(segment -> text.append("%n  %d-%d, %s, noted as arriving %d..%d, truly %d..%d"
                                    .formatted(
                                            segment.baseOffset(),
                                            segment.endOffset(),
                                            segment.rollReason(),
                                            segment.firstArrivalMs() - zeroMs,
                                            segment.lastArrivalMs() - zeroMs,
                                            arrivedAtMs.get(segment.baseOffset()),
                                            arrivedAtMs.get(segment.endOffset() - 1))));
                }
            }));
        }
        cluster.scheduler.advance(0);
        return text.toString();
    }

    private Map<Event, Number> run() {
        cluster.nodes.forEach(SimulatedNode::start);
        RetryingProducer producer = new RetryingProducer(
                cluster,
                0,
                1,
                random.nextInt(40, 500),
                sequence -> batch(),
                (offset, record) -> sent.put(offset, new Sent(record.timestamp(), bytesPerRecord)));
        for (int round = 0; round < 3; round++) {
            runCheckingLateness(random.nextInt(8000));
            if (sizeLimitComesLate && round == 2) {
                setSizeLimit();
            }
            // A copied segment takes the newer of two arrival times, so a small clock error can make a majority that
            // late.
            if (outages.inject(true)
                    && cluster.nodes.stream().anyMatch(node -> Math.abs(node.clockSkewMs) == SMALL_SKEW_MS)) {
                clockErrorMs = SMALL_SKEW_MS;
            }
            outages.heal();
        }
        // With more writes, a wide segment would go whole in the end.
        runCheckingLateness(sizeLimitComesLate ? 0 : random.nextInt(20_000));
        producer.finish();
        runCheckingLateness(2000);
        if (policy.limitsBytes()) {
            cluster.nodes.forEach(node -> assertThat(node.segmentFiles().values().stream()
                            .mapToLong(Long::longValue)
                            .sum())
                    .as("bytes on node %d", node.id)
                    .isLessThanOrEqualTo(policy.bytes() + MAX_BATCH_BYTES));
        }
        int forecasts = policy.limitsTime() ? checkForecast() : 0;
        cluster.runUntilQuiet();
        cluster.assertNoReplicaFailed();
        return Map.of(
                Event.SCHEDULED_TASK,
                cluster.scheduler.eventsScheduled(),
                Event.DELETED_RECORD,
                passedAtMs.size(),
                Event.FORECAST,
                forecasts,
                Event.RESTART_AT_LOG_START,
                restarts);
    }

    /** The next fault then strikes while the wide segments are being split. */
    private void setSizeLimit() {
        outages.log().append("size limit at %d, ".formatted(cluster.scheduler.nowMs()));
        cluster.nodes.forEach(node -> node.configure(SimulatedCluster.with(policy, 1 << 30, 1)));
        cluster.scheduler.advance(random.nextInt(60));
    }

    private SimpleRecord[] batch() {
        long nowMs = SimulatedNode.EPOCH_MS + cluster.scheduler.nowMs();
        long timestamp = timestampDisorder == 0 || random.nextInt(timestampDisorder == 1 ? 20 : 1) > 0
                ? nowMs
                : List.of(-1L, 0L, nowMs / 1000, nowMs - 4000, nowMs + 3000, nowMs + 999 * DAY_MS)
                        .get(random.nextInt(6));
        SimpleRecord[] records = Stream.generate(() -> new SimpleRecord(timestamp, new byte[random.nextInt(250)]))
                .limit(random.nextInt(1, 4))
                .toArray(SimpleRecord[]::new);
        bytesPerRecord =
                (double) MemoryRecords.withRecords(Compression.NONE, records).sizeInBytes() / records.length;
        return records;
    }

    private void onStatus(ReplicaStatus before, ReplicaStatus now) {
        for (long offset = before.endOffset();
                before.leading() && now.leading() && offset < now.endOffset();
                offset++) {
            arrivedAtMs.put(offset, cluster.scheduler.nowMs());
        }
        restarts += before.epoch() >= 0 && now.logStart() > before.endOffset() ? 1 : 0;
        if (now.logStart() > logStart) {
            // A moment later, when the producer has heard where its last batch went.
            long from = logStart;
            long atMs = cluster.scheduler.nowMs();
            logStart = now.logStart();
            LongStream.range(from, logStart).forEach(offset -> passedAtMs.put(offset, atMs));
            cluster.scheduler.after(1, () -> requireNotEarly(from, now.logStart(), atMs));
        }
    }

    private void requireNotEarly(long from, long to, long atMs) {

        sent.subMap(from, to).forEach((offset, record) -> {
            double bytesKept = policy.limitsBytes()
                    ? sent.tailMap(offset, false).values().stream()
                            .mapToDouble(Sent::bytes)
                            .sum()
                    : 0;
            // One batch may be written and not yet acknowledged.
            if (bytesKept > 0 && bytesKept + MAX_BATCH_BYTES >= policy.bytes() * (1 - policy.slackRatio())) {
                return;
            }
            long arrivalMs = arrivedAtMs.get(offset);
            long ageFromMs = policy.byArrival() || record.timestamp() < 0
                    ? arrivalMs
                    : Math.min(arrivalMs, record.timestamp() - SimulatedNode.EPOCH_MS);
            assertThat(policy.limitsTime() && atMs - ageFromMs >= policy.timeMs())
                    .as("offset %d went at an age of %d ms, with %.0f bytes kept", offset, atMs - ageFromMs, bytesKept)
                    .isTrue();
        });
    }

    private void runCheckingLateness(long durationMs) {
        for (long left = durationMs; left > 0; left -= 50) {
            cluster.scheduler.advance(50);
            cluster.assertNoReplicaFailed();
            for (SimulatedNode node : policy.limitsTime() ? cluster.nodes : List.<SimulatedNode>of()) {
                Long oldest = node.segmentFiles().ceilingKey(0L);
                if (oldest != null) {
                    assertThat(cluster.scheduler.nowMs() - arrivedAtMs.get(oldest))
                            .as("the age of offset %d on node %d", oldest, node.id)
                            .isLessThanOrEqualTo(policy.timeMs() + policy.slackMs() + clockErrorMs);
                }
            }
        }
    }

    /** Checks that records and files go when the forecast says. Returns the number of records checked. */
    private int checkForecast() {
        List<DeletionForecast.Vote> votes = new ArrayList<>();
        cluster.nodes.forEach(node -> node.handle(0, new Request.Inspect(outcome -> {
            ReplicaDescription metadata = ((ReplicaResult.Done<ReplicaDescription>) outcome).value();
            votes.add(new DeletionForecast.Vote(
                    RetentionDecision.of(
                            metadata.segments(),
                            metadata.logStart().base(),
                            metadata.commitOffset(),
                            policy,
                            metadata.nowMs()),
                    metadata.nowMs()));
        })));

        Map<SimulatedNode, RetentionDecision> decisions = new LinkedHashMap<>();
        cluster.scheduler.advance(0);
        if (votes.size() < cluster.nodes.size()) {
            return 0; // One is in the middle of an fsync.
        }
        cluster.nodes.forEach(node -> decisions.put(node, votes.get(node.id).decision()));
        DeletionForecast forecast = new DeletionForecast(votes, votes.size());
        long askedAtMs = cluster.scheduler.nowMs();
        long askedFrom = logStart;
        decisions.forEach((node, decision) -> decision.expiries().stream()
                .filter(expiry ->
                        expiry.segment().sizeInBytes() > 0 && expiry.segment().endOffset() > askedFrom)
                .forEach(expiry -> {
                    long waitMs = forecast.unlinkedInMs(expiry, policy);
                    long base = expiry.segment().baseOffset();
                    if (waitMs > policy.deleteDelayMs() + REACTION_MS) {
                        cluster.scheduler.after(
                                waitMs - 1,
                                () -> assertThat(node.segmentFiles().containsKey(base))
                                        .as("segment %d is on node %d until the time foretold", base, node.id)
                                        .isTrue());
                    }
                    cluster.scheduler.after(
                            waitMs + 2 * REACTION_MS,
                            () -> assertThat(node.segmentFiles())
                                    .as("node %d after the time foretold", node.id)
                                    .doesNotContainKey(base));
                }));
        runCheckingLateness(policy.timeMs() + policy.slackMs() + clockErrorMs);
        sent.tailMap(askedFrom)
                .keySet()
                .forEach(offset -> assertThat(passedAtMs.get(offset) - askedAtMs - forecast.unreadableInMs(offset))
                        .as("how much later than foretold offset %d went", offset)
                        .isBetween(0L, 2 * REACTION_MS));
        return sent.tailMap(askedFrom).size();
    }
}
