package dev.varve.replication.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.replication.PartitionId;
import dev.varve.replication.replica.GroupOffsetCache;
import dev.varve.replication.replica.ReplicaDescription;
import dev.varve.replication.replica.ReplicaEvent;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.Request;
import dev.varve.replication.simulation.Coverage.Event;
import dev.varve.replication.simulator.SimulatedNode;
import dev.varve.storage.retention.BudgetConsent;
import dev.varve.storage.retention.DeletionReason;
import dev.varve.storage.retention.GroupHold;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.retention.SaturatingTime;
import dev.varve.storage.retention.SegmentExpiry;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;
import org.apache.kafka.common.record.internal.SimpleRecord;

/**
 * One seed of {@code retention.groups}. The groups read at their own pace, pause and are reset. Their coordinator answers late
 * or not at all, one clock may be wrong, and nodes fail.
 *
 * <p>No record may go before it has expired and every group has committed past it. While all are in contact, it must be off every
 * disk within the slack of the later of the two. The replicas must give the true reasons.
 */
final class HoldSimulation {
    private static final long DAY_MS = 86_400_000;
    private static final long POLL_MS = 500;

    /** How long a reset may go unheeded: an answer is valid that long, and then its replica has to be woken and heard. */
    private static final long RESET_MS = GroupOffsetCache.VALID_MS + POLL_MS + 100;

    private static final PartitionId PARTITION = SimulatedCluster.partitionId(0);

    private final SimulatedCluster cluster;
    private final RandomGenerator random;
    private final Outages outages;
    private final RetentionPolicy policy;
    private final Arrivals arrivals = new Arrivals();

    /** Each group's commits, by time. */
    private final Map<String, NavigableMap<Long, Long>> commits = new TreeMap<>();

    private long logStart;
    private long committedEnd;
    private boolean coordinatorIsAway;
    private boolean reading = true;
    private int resets;

    private HoldSimulation(long seed) {
        RandomGenerator shape = new SplittableRandom(~seed);
        List<String> groups = shape.nextBoolean() ? List.of("billing") : List.of("audit", "billing");
        policy = new RetentionPolicy(
                        shape.nextBoolean() ? 0 : shape.nextLong(500, 25_000),
                        RetentionPolicy.NO_LIMIT,
                        0.1,
                        true,
                        SaturatingTime.NEVER,
                        0,
                        300_000,
                        60_000,
                        null)
                .with(new GroupHold(groups, Map.of()), BudgetConsent.NONE);
        cluster =
                new SimulatedCluster(seed, List.of(1, 3, 3, 3, 5).get(shape.nextInt(5)), 1, SimulatedCluster.durable());
        cluster.useWriteAheadLogAtRandom();
        random = cluster.random;
        outages = new Outages(cluster);
        cluster.nodes.forEach(node -> node.configure(SimulatedCluster.with(policy, random.nextInt(1024, 20_000), 0)));
        if (cluster.nodes.size() > 1 && random.nextBoolean()) {
            outages.anyNode().clockSkewMs = random.nextBoolean() ? -DAY_MS : 400 * DAY_MS;
        }
        groups.forEach(group -> commits.put(group, new TreeMap<>(Map.of(Long.MIN_VALUE, GroupHold.NO_OFFSET))));
        cluster.histories.get(0).onLogStartAsked(Long.MAX_VALUE);
        cluster.histories.get(0).observer = this::onStatus;
        cluster.onDirectoryOpened = (node, directory) -> poll(node);
    }

    static Map<Event, Number> run(long seed) {
        HoldSimulation simulation = new HoldSimulation(seed);
        try {
            return simulation.run();
        } catch (AssertionError e) {
            throw new AssertionError(
                    "%sat %d, under %s%s"
                            .formatted(
                                    simulation.outages.log(),
                                    simulation.nowMs(),
                                    simulation.policy,
                                    simulation.cluster.describe()),
                    e);
        }
    }

    private long nowMs() {
        return cluster.scheduler.nowMs();
    }

    private Map<Event, Number> run() {
        cluster.nodes.forEach(SimulatedNode::start);
        RetryingProducer producer = new RetryingProducer(
                cluster,
                0,
                1,
                random.nextInt(40, 500),
                sequence -> Stream.generate(() -> new SimpleRecord(0, new byte[random.nextInt(250)]))
                        .limit(random.nextInt(1, 4))
                        .toArray(SimpleRecord[]::new),
                (offset, record) -> {});
        commits.keySet().forEach(group -> cluster.scheduler.after(random.nextInt(5000), () -> read(group)));
        for (int round = 0; round < 3; round++) {
            runCheckingLateness(random.nextInt(15_000));
            coordinatorIsAway = random.nextBoolean();
            if (random.nextBoolean()) {
                outages.inject(false);
            } else {
                cluster.scheduler.advance(random.nextInt(15_000));
            }
            coordinatorIsAway = false;
            outages.heal();
        }
        runCheckingLateness(random.nextInt(15_000));
        producer.finish();
        reading = false;
        runCheckingLateness(policy.timeMs() + policy.slackMs() + POLL_MS);
        cluster.nodes.forEach(this::requireTrueReasons);
        return Map.of(
                Event.SCHEDULED_TASK,
                cluster.scheduler.eventsScheduled(),
                Event.CONSUMED_RECORD,
                logStart,
                Event.GROUP_RESET,
                resets);
    }

    private void read(String group) {
        if (!reading) {
            return;
        }
        long offset = Math.max(logStart, commits.get(group).lastEntry().getValue());
        boolean reset = random.nextInt(25) == 0;
        resets += reset ? 1 : 0;
        if (!coordinatorIsAway) {
            commits.get(group)
                    .put(
                            nowMs(),
                            reset
                                    ? Math.max(0, offset - random.nextInt(100))
                                    : Math.min(committedEnd, offset + random.nextInt(60)));
        }
        cluster.scheduler.after(1 + random.nextInt(random.nextInt(10) == 0 ? 15_000 : 1000), () -> read(group));
    }

    /** As a node's poller does. An answer that was delayed may come after a later one. */
    private void poll(SimulatedNode node) {
        wakeForNews(node);
        long askedAtMs = nowMs();
        commits.forEach((group, history) -> {
            long offset = history.lastEntry().getValue();
            if (!coordinatorIsAway || random.nextInt(10) == 0) {
                node.later(random.nextInt(coordinatorIsAway ? 20_000 : 20), () -> {
                    node.groupOffsets.put(
                            group,
                            new GroupOffsetCache.Answer(
                                    askedAtMs, true, offset < 0 ? Map.of() : Map.of(PARTITION, offset)));
                    wakeForNews(node);
                });
            }
        });
        node.later(POLL_MS, () -> poll(node));
    }

    private void wakeForNews(SimulatedNode node) {
        if (node.groupOffsets.hasNewsFor(PARTITION, policy.hold().groups())) {
            node.submitToAll(new ReplicaEvent.Maintain());
        }
    }

    private void onStatus(ReplicaStatus before, ReplicaStatus now) {
        arrivals.onStatus(before, now, nowMs());
        committedEnd = Math.max(committedEnd, now.commitOffset());
        if (now.logStart() > logStart) {
            logStart = now.logStart();
            requireNotEarly(logStart, before.serving() && now.serving() ? nowMs() - RESET_MS : 0);
        }
    }

    /** Each group must have stood there at some time since {@code sinceMs}. A move that a new leader finds stored can be of any age. */
    private void requireNotEarly(long start, long sinceMs) {
        commits.forEach((group, history) -> assertThat(Collections.max(
                        history.tailMap(history.floorKey(sinceMs)).values()))
                .as("the offset of %s when the log start moved", group)
                .isGreaterThanOrEqualTo(start));
        assertThat(nowMs() - arrivals.timeOf(start - 1))
                .as("the age at which offset %d went", start - 1)
                .isGreaterThanOrEqualTo(policy.timeMs());
    }

    private void runCheckingLateness(long durationMs) {
        long beganMs = nowMs();
        for (long left = durationMs; left > 0; left -= 50) {
            cluster.scheduler.advance(50);
            cluster.assertNoReplicaFailed();
            for (SimulatedNode node : cluster.nodes) {
                Long oldest = node.segmentFiles().ceilingKey(0L);
                if (oldest != null) {
                    long freeSinceMs = Math.max(
                            Math.max(beganMs, arrivals.timeOf(oldest) + policy.timeMs()),
                            readSinceMs(arrivals.batchEndOf(oldest)));
                    assertThat(nowMs() - freeSinceMs)
                            .as("how long node %d has kept offset %d for nobody", node.id, oldest)
                            .isLessThanOrEqualTo(policy.slackMs());
                }
            }
        }
    }

    /** Since when every group has stood at this offset or beyond. Now, if one does not. */
    private long readSinceMs(long offset) {
        long sinceMs = 0;
        for (NavigableMap<Long, Long> history : commits.values()) {
            sinceMs = Math.max(
                    sinceMs,
                    history.descendingMap().entrySet().stream()
                            .takeWhile(commit -> commit.getValue() >= offset)
                            .mapToLong(Map.Entry::getKey)
                            .min()
                            .orElse(nowMs()));
        }
        return sinceMs;
    }

    private void requireTrueReasons(SimulatedNode node) {
        ReplicaDescription replica = ((ReplicaResult.Done<ReplicaDescription>)
                        cluster.<ReplicaDescription>ask(node, 0, Request.Inspect::new))
                .value();
        assertThat(replica.deletions())
                .allMatch(
                        deletion -> deletion.cause() == DeletionReason.CONSUMED && deletion.limit() == policy.timeMs());
        GroupHold hold = replica.withOffsets(policy).hold();
        commits.forEach((group, history) -> assertThat(hold.offsets())
                .containsEntry(group, history.lastEntry().getValue()));
        assertThat(replica.logStart().offset())
                .as("the log start on node %d", node.id)
                .isGreaterThanOrEqualTo(hold.offset());
        if (replica.logStart().offset() < replica.commitOffset()) {
            assertThat(replica.decide(policy)
                            .expiryAt(replica.logStart().offset())
                            .orElseThrow()
                            .reason())
                    .isEqualTo(SegmentExpiry.Reason.HELD);
        }
    }
}
