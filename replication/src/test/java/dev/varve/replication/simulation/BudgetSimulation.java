package dev.varve.replication.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.replication.PartitionId;
import dev.varve.replication.raft.DiskSpaceLevel;
import dev.varve.replication.replica.ReplicaConfig;
import dev.varve.replication.replica.ReplicaDescription;
import dev.varve.replication.replica.ReplicaEvent;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.Request;
import dev.varve.replication.replica.maintenance.DiskBudgetEnforcer;
import dev.varve.replication.simulation.Coverage.Event;
import dev.varve.replication.simulator.SimulatedNode;
import dev.varve.replication.state.DataDirectory;
import dev.varve.replication.state.DiskBudget;
import dev.varve.storage.retention.BudgetConsent;
import dev.varve.storage.retention.Deletion;
import dev.varve.storage.retention.DeletionReason;
import dev.varve.storage.retention.GroupHold;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.simulator.SimulatedDisk;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.jspecify.annotations.Nullable;

/**
 * One seed of the disk budget. The disks differ in size, and take several times their capacity. One clock may be wrong, one
 * budget may be absurdly small, and a topic may consent only after it has written wide segments.
 *
 * <p>No record may ever go without consent, or inside its minimum. While all nodes are in contact, no disk may fill or refuse
 * a write, and no more may go than is needed. Each deletion must name a node that asked for it.
 */
final class BudgetSimulation {
    private static final long DAY_MS = 86_400_000;
    private static final int PARTITIONS = 4;
    private static final int SLOW = 2;
    private static final int WITHOUT_CONSENT = 3;
    private static final int MAX_BATCH_RECORDS = 3;
    private static final long TICK_MS = 500;
    private static final long MAX_MINIMUM_MS = 2500;

    private final SimulatedCluster cluster;
    private final RandomGenerator random;
    private final Outages outages;
    private final long[] minMs = new long[PARTITIONS];
    private final long[] logStarts = new long[PARTITIONS];
    private final List<Arrivals> arrivals =
            Stream.generate(Arrivals::new).limit(PARTITIONS).toList();
    private final Map<SimulatedNode, Integer> capacities = new HashMap<>();
    private final Map<SimulatedNode, Long> setBudgets = new HashMap<>();
    private final Map<SimulatedNode, DataDirectory> directories = new HashMap<>();

    /** By node and partition, the highest offset that was ever asked for. */
    private final Map<List<Integer>, Long> asked = new HashMap<>();

    private final @Nullable SimulatedNode misconfigured;
    private boolean calm;
    private int deletions;

    private BudgetSimulation(long seed) {
        RandomGenerator shape = new SplittableRandom(~seed);
        cluster = new SimulatedCluster(
                seed, List.of(1, 3, 3, 3, 5).get(shape.nextInt(5)), PARTITIONS, SimulatedCluster.durable());
        random = cluster.random;
        outages = new Outages(cluster);
        for (SimulatedNode node : cluster.nodes) {
            int capacity = random.nextInt(180_000, random.nextBoolean() ? 300_000 : 3_000_000);
            capacities.put(node, capacity);
            setBudgets.put(
                    node, random.nextBoolean() && node.id > 0 ? DiskBudget.UNSET : random.nextLong(130_000, 200_000));
            node.disk.leaveRoom(capacity + 60_000);
        }
        misconfigured = cluster.nodes.size() > 1 && random.nextInt(4) == 0 ? outages.anyNode() : null;
        if (misconfigured != null) {
            setBudgets.put(misconfigured, 1000L);
        }
        for (int partition = 0; partition < PARTITIONS; partition++) {
            int index = partition;
            minMs[index] = index == WITHOUT_CONSENT
                    ? RetentionPolicy.NO_LIMIT
                    : random.nextInt(3) == 0 ? 0 : random.nextLong(MAX_MINIMUM_MS);
            cluster.useConfig(index, configOf(index, index > 0 || random.nextBoolean()));
            cluster.histories.get(index).onLogStartAsked(index == WITHOUT_CONSENT ? 0 : Long.MAX_VALUE);
            cluster.histories.get(index).observer = (before, now) -> onStatus(index, before, now);
        }
        cluster.hasBudgets = true;
        cluster.onDirectoryOpened = this::enforceBudget;
    }

    private ReplicaConfig configOf(int partition, boolean consents) {
        return SimulatedCluster.with(
                RetentionPolicy.KEEP_ALL.with(
                        GroupHold.NONE, consents ? BudgetConsent.after(minMs[partition]) : BudgetConsent.NONE),
                1 << 30,
                consents ? 1 : 0);
    }

    static Map<Event, Number> run(long seed) {
        BudgetSimulation simulation = new BudgetSimulation(seed);
        try {
            return simulation.run();
        } catch (AssertionError e) {
            throw new AssertionError(
                    "%sat %d, minimums %s, %s%s"
                            .formatted(
                                    simulation.outages.log(),
                                    simulation.cluster.scheduler.nowMs(),
                                    Arrays.toString(simulation.minMs),
                                    simulation.describeDisks(),
                                    simulation.cluster.describe()),
                    e);
        }
    }

    private List<String> describeDisks() {
        return cluster.nodes.stream()
                .map(node -> "node %d (clock %+d) uses %d of %d"
                        .formatted(
                                node.id,
                                node.clockSkewMs,
                                node.disk.usedBytes(),
                                budgetOf(node).bytes()))
                .toList();
    }

    private DiskBudget budgetOf(SimulatedNode node) {
        return directories.get(node).budget();
    }

    private Map<Event, Number> run() {
        cluster.nodes.forEach(SimulatedNode::start);
        List<RetryingProducer> producers = IntStream.range(0, PARTITIONS)
                .mapToObj(partition -> new RetryingProducer(
                        cluster,
                        partition,
                        1,
                        partition < SLOW ? random.nextInt(60, 200) : partition == SLOW ? 1500 : 4000,
                        sequence -> batch(),
                        (offset, record) -> {}))
                .toList();
        cluster.scheduler.advance(random.nextInt(8000));
        cluster.useConfig(0, configOf(0, true));
        cluster.nodes.forEach(node -> node.run(() ->
                node.driverOf(0).ifPresent(driver -> driver.submit(new ReplicaEvent.Configure(configOf(0, true))))));
        // Of the minority that may be wrong, the node with the absurd budget is one already.
        if (cluster.nodes.size() > 1 && random.nextBoolean()) {
            (misconfigured != null && cluster.nodes.size() == 3 ? misconfigured : outages.anyNode()).clockSkewMs =
                    List.of(-DAY_MS, -5000L, 5000L, 400 * DAY_MS).get(random.nextInt(4));
        }
        runCalmly(random.nextInt(15_000, 30_000));
        for (int round = 0; round < 2; round++) {
            outages.inject(misconfigured == null);
            cluster.nodes.stream()
                    .filter(node -> node.disk.totalBytes(SimulatedDisk.ROOT) == Long.MAX_VALUE)
                    .forEach(node -> node.disk.leaveRoom(capacities.get(node) + 60_000));
            outages.heal();
            cluster.scheduler.runUntil(this::isInSync, 60_000);
            cluster.scheduler.advance(MAX_MINIMUM_MS + 2000);
            runCalmly(random.nextInt(8000));
        }
        producers.forEach(RetryingProducer::stop);
        producers.forEach(RetryingProducer::finish);
        runCalmly(2000);
        cluster.nodes.forEach(this::requireWithinBudget);
        cluster.nodes.forEach(this::requireTrueReasons);
        return Map.of(
                Event.SCHEDULED_TASK,
                cluster.scheduler.eventsScheduled(),
                Event.DELETED_RECORD,
                LongStream.of(logStarts).sum(),
                Event.BUDGET_DELETION,
                deletions);
    }

    private boolean isInSync() {
        return IntStream.range(0, PARTITIONS)
                .allMatch(partition -> cluster.leaderOf(partition)
                        .filter(leader -> leader.status(partition).inSyncNodes().size()
                                >= cluster.nodes.size() - (misconfigured == null ? 0 : 1))
                        .isPresent());
    }

    private SimpleRecord[] batch() {
        return Stream.generate(() -> new SimpleRecord(0, new byte[random.nextInt(250)]))
                .limit(random.nextInt(1, MAX_BATCH_RECORDS + 1))
                .toArray(SimpleRecord[]::new);
    }

    private void runCalmly(long durationMs) {
        calm = true;
        for (long left = durationMs; left > 0; left -= 100) {
            cluster.scheduler.advance(100);
            cluster.assertNoReplicaFailed();
            cluster.nodes.stream()
                    .filter(node -> node != misconfigured)
                    .forEach(node -> assertThat(directories.get(node).spaceLevel())
                            .as("the disk of node %d", node.id)
                            .isEqualTo(DiskSpaceLevel.OK));
        }
        calm = false;
    }

    private void onStatus(int partition, ReplicaStatus before, ReplicaStatus now) {
        long nowMs = cluster.scheduler.nowMs();
        arrivals.get(partition).onStatus(before, now, nowMs);
        if (now.logStart() > logStarts[partition]) {
            logStarts[partition] = now.logStart();
            deletions++;
            assertThat(nowMs - arrivals.get(partition).timeOf(now.logStart() - 1))
                    .as("the age at which offset %d of partition %d went", now.logStart() - 1, partition)
                    .isGreaterThanOrEqualTo(minMs[partition]);
            if (calm && misconfigured == null) {
                cluster.scheduler.after(200, this::requireNotTooMuchGone);
            }
        }
    }

    /** Two nodes can ask at once, each for segments that end elsewhere, and a segment here is 1% of the budget. */
    private void requireNotTooMuchGone() {
        if (calm) {
            assertThat(cluster.nodes.stream()
                            .mapToDouble(node -> (double) node.disk.usedBytes()
                                    / budgetOf(node).bytes())
                            .max()
                            .orElseThrow())
                    .as("the share of its budget that the fullest node uses after a deletion")
                    .isGreaterThan(0.85);
        }
    }

    private void requireWithinBudget(SimulatedNode node) {
        // A directory counts as one block, which is a byte here.
        assertThat(budgetOf(node).usedBytes())
                .as("the bytes that node %d has counted", node.id)
                .isEqualTo(node.disk.usedBytes() + PARTITIONS + 1);
        if (node != misconfigured) {
            assertThat(node.disk.usedBytes())
                    .as("the bytes on node %d", node.id)
                    .isLessThanOrEqualTo(budgetOf(node).bytes());
        } else {
            assertThat(budgetOf(node).refusesWrites()).isTrue();
        }
    }

    private void requireTrueReasons(SimulatedNode node) {
        for (int partition = 0; partition < PARTITIONS; partition++) {
            ReplicaResult<ReplicaDescription> answer = cluster.ask(node, partition, Request.Inspect::new);
            for (Deletion deletion : answer instanceof ReplicaResult.Done<ReplicaDescription> done
                    ? done.value().deletions()
                    : List.<Deletion>of()) {
                assertThat(deletion.cause()).isEqualTo(DeletionReason.DISK_BUDGET);
                if (deletion.limit() >= 0) {
                    assertThat(asked.getOrDefault(List.of((int) deletion.limit(), partition), 0L))
                            .as("what was asked for %s of partition %d", deletion, partition)
                            .isGreaterThan(deletion.toOffset() - MAX_BATCH_RECORDS);
                }
            }
        }
    }

    private void enforceBudget(SimulatedNode node, DataDirectory directory) {
        directories.put(node, directory);
        try {
            directory.budget().count(SimulatedDisk.ROOT);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        tick(node, directory, new DiskBudgetEnforcer(directory.budget(), new Host(node)));
    }

    private void tick(SimulatedNode node, DataDirectory directory, DiskBudgetEnforcer enforcer) {
        node.watchSpace();
        directory.budget().onSpaceMeasured();
        enforcer.check();
        node.later(TICK_MS, () -> tick(node, directory, enforcer));
    }

    private final class Host implements DiskBudgetEnforcer.Host {
        private final SimulatedNode node;

        Host(SimulatedNode node) {
            this.node = node;
        }

        @Override
        public long monotonicMs() {
            return cluster.scheduler.nowMs();
        }

        @Override
        public void after(long delayMs, Runnable task) {
            node.later(delayMs, task);
        }

        @Override
        public long setBytes() {
            return setBudgets.get(node);
        }

        @Override
        public List<PartitionId> consentingReplicas() {
            return IntStream.range(0, PARTITIONS)
                    .filter(index ->
                            node.configOf(index).log().retention().consent().isGiven()
                                    && node.driverOf(index).isPresent())
                    .mapToObj(SimulatedCluster::partitionId)
                    .toList();
        }

        @Override
        public boolean hasLeader(PartitionId partition) {
            return node.leaders.leaderOf(partition).isPresent();
        }

        @Override
        public void describe(List<PartitionId> partitions, Consumer<Map<PartitionId, ReplicaDescription>> then) {
            Map<PartitionId, ReplicaDescription> answers = new HashMap<>();
            AtomicInteger awaited = new AtomicInteger(partitions.size());
            partitions.forEach(partition -> node.handle(partition.index(), new Request.Inspect(outcome -> {
                if (outcome instanceof ReplicaResult.Done<ReplicaDescription> done) {
                    answers.put(partition, done.value());
                }
                if (awaited.decrementAndGet() == 0) {
                    then.accept(answers);
                }
            })));
        }

        @Override
        public void wake(PartitionId partition) {
            asked.merge(
                    List.of(node.id, partition.index()),
                    budgetOf(node).requestOf(partition).wantedBelow(),
                    Math::max);
            node.run(() ->
                    node.driverOf(partition.index()).ifPresent(driver -> driver.submit(new ReplicaEvent.Maintain())));
        }
    }
}
