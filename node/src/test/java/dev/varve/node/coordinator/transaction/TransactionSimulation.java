package dev.varve.node.coordinator.transaction;

import static dev.varve.node.coordinator.transaction.SimulatedTransactionCluster.COMPACTED;
import static dev.varve.node.coordinator.transaction.SimulatedTransactionCluster.LEDGER;
import static dev.varve.node.coordinator.transaction.SimulatedTransactionCluster.PARTITIONS;
import static dev.varve.node.coordinator.transaction.SimulatedTransactionCluster.STATE;
import static dev.varve.node.coordinator.transaction.SimulatedTransactionCluster.TRIMMED;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.coordinator.group.GroupOffsets;
import dev.varve.node.coordinator.group.GroupRequest;
import dev.varve.node.coordinator.transaction.TransactionHistory.Transaction;
import dev.varve.replication.raft.Payload;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.Request;
import dev.varve.replication.replica.StableSlice;
import dev.varve.replication.simulation.Coverage.Event;
import dev.varve.replication.simulation.SeededSimulation;
import dev.varve.replication.simulation.SimulatedReplicas;
import dev.varve.storage.disk.CachedFile;
import dev.varve.storage.producer.AppendInfo;
import dev.varve.storage.testing.ReadCommitted;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;

/**
 * One seed of transactional producers, both coordinators and their partitions, under every fault of the replication
 * simulation and with requests that come late or twice. Afterwards no transaction may be open, every replica must show
 * exactly the committed ones, and a replay of the coordinators' logs must give what they had in memory.
 */
public final class TransactionSimulation {
    public static final SeededSimulation SEEDED = new SeededSimulation() {
        @Override
        public Map<Event, Number> simulate(long seed) {
            return new TransactionSimulation(seed).run();
        }

        @Override
        public String toString() {
            return "transactions";
        }
    };

    private static final int FAULTS_END_MS = 12_000;
    private static final List<String> IDS = List.of("a", "b", "c");

    private final SimulatedTransactionCluster cluster;
    private final SimulatedReplicas replicas;
    private final RandomGenerator random;
    private final List<SimulatedProducer> producers = new ArrayList<>();

    /** How many instances each id has had. Only the latest is restarted. */
    private final Map<String, Integer> instances = new HashMap<>();

    /** In such a run no transaction times out and no id is taken over, so nothing may fence a producer. */
    private final boolean undisturbed;

    private boolean stopping;
    private int fenced;

    private TransactionSimulation(long seed) {
        cluster = new SimulatedTransactionCluster(seed);
        replicas = cluster.replicas;
        random = replicas.random();
        undisturbed = random.nextInt(3) == 0;
    }

    private Map<Event, Number> run() {
        ProducerEpoch nearlyExhausted = startCluster();
        IDS.forEach(id -> startProducer(id, id.equals(IDS.get(0)) ? nearlyExhausted : ProducerEpoch.NONE));
        replicas.await("the producers have their ids", () -> producers.stream().allMatch(SimulatedProducer::hasId));
        cluster.calls.faultRate = random.nextDouble(0.04);
        readOrTrim();
        takeOverSometimes();
        replicas.injectFaultsThenHeal(FAULTS_END_MS);
        cluster.calls.faultRate = 0;
        stopping = true;
        producers.forEach(SimulatedProducer::stop);
        replicas.await("the producers finish", () -> producers.stream().allMatch(SimulatedProducer::isDone));
        replicas.advance(4000); // The last late requests arrive, and the cleaners finish.
        endGhostTransactions();
        replicas.scrub();
        replicas.advance(1000);
        replicas.await("no transaction hangs", this::isSettled);
        return check(nearlyExhausted);
    }

    /** The first id is stored before its coordinator loads, with an epoch that will soon run out. */
    private ProducerEpoch startCluster() {
        ProducerEpoch old =
                new ProducerEpoch(cluster.nextProducerId(), (short) (Short.MAX_VALUE - random.nextInt(2, 12)));
        SimpleRecord record = TransactionRecords.of(
                TransactionMetadata.initialized(IDS.get(0), old, ProducerEpoch.NONE, 1000, replicas.wallClockMs(0)), 0);
        replicas.start();
        replicas.await("the cluster starts", this::isSettled);
        replicas.<AppendInfo>ask(
                replicas.anyLeaderOf(STATE),
                STATE,
                replyTo -> new Request.Produce(
                        Payload.of(MemoryRecords.withRecords(Compression.NONE, record)
                                .buffer()),
                        true,
                        2000,
                        OptionalLong.empty(),
                        replyTo));
        replicas.cutAllPower();
        replicas.start();
        replicas.await("the cluster starts again", this::isSettled);
        return old;
    }

    private void startProducer(String id, ProducerEpoch from) {
        var settings = new SimulatedProducer.Settings(
                id, random.nextBoolean(), undisturbed ? 600_000 : random.nextInt(500, 4000), !undisturbed);
        int instance = instances.merge(id, 1, Integer::sum);
        SimulatedProducer producer = new SimulatedProducer(cluster, settings, error -> {
            assertThat(undisturbed)
                    .as("%s got %s, and nothing has fenced it", id, error)
                    .isFalse();
            assertThat(error)
                    .isIn(Errors.PRODUCER_FENCED, Errors.INVALID_PRODUCER_ID_MAPPING, Errors.INVALID_TXN_STATE);
            fenced++;
            replicas.after(random.nextInt(1000), () -> {
                if (!stopping && instances.get(id) == instance) {
                    startProducer(id, ProducerEpoch.NONE);
                }
            });
        });
        producers.add(producer);
        producer.start(from);
    }

    /** The earlier instance goes on until it is fenced. */
    private void takeOverSometimes() {
        replicas.after(random.nextInt(12_000), () -> {
            if (!undisturbed && !stopping) {
                startProducer(IDS.get(random.nextInt(IDS.size())), ProducerEpoch.NONE);
                takeOverSometimes();
            }
        });
    }

    /** Under the older protocol a late AddPartitionsToTxn opens an empty transaction, whose timeout may be long. */
    private void endGhostTransactions() {
        for (String id : undisturbed ? IDS : List.<String>of()) {
            cluster.coordinators.ask(new TransactionChange.Init(
                    id, 1000, ProducerEpoch.NONE, SimulatedProducer.CALLER, cluster.nextProducerId()));
        }
        replicas.await(
                "the coordinator ends every transaction",
                () -> cluster.coordinators.ask(new TransactionRequest.ListAll()).stream()
                        .noneMatch(each -> each.state().isOpen()));
    }

    private void readOrTrim() {
        if (stopping) {
            return;
        }
        int node = random.nextInt(replicas.size());
        int partition = random.nextInt(LEDGER, PARTITIONS);
        ReplicaStatus status = replicas.status(node, partition);
        int corruptions = replicas.corruptionsOn(node);
        replicas.send(
                node,
                partition,
                new Request.ReadStable(
                        Math.max(status.logStart(), status.commitOffset() - random.nextInt(1, 40)),
                        random.nextInt(2000),
                        outcome -> {
                            if (outcome instanceof ReplicaResult.Done<StableSlice> done
                                    && replicas.corruptionsOn(node) == corruptions) {
                                decode(done.value()).ifPresent(cluster.history::onRead);
                            }
                        }));
        if (partition == TRIMMED && random.nextInt(8) == 0) {
            replicas.deleteRecordsBelow(TRIMMED, Math.max(0, status.commitOffset() - random.nextInt(10)));
        }
        replicas.after(random.nextInt(60), this::readOrTrim);
    }

    /** Empty if the segment has been replaced since it was read. */
    private static Optional<ReadCommitted> decode(StableSlice read) {
        try {
            return Optional.of(ReadCommitted.of(read.slice().copy(), read.aborted()));
        } catch (IOException e) {
            if (!CachedFile.wasClosed(e)) {
                throw new UncheckedIOException(e);
            }
            return Optional.empty();
        }
    }

    private boolean isSettled() {
        return IntStream.range(0, PARTITIONS).allMatch(partition -> {
            ReplicaStatus leader = replicas.status(replicas.anyLeaderOf(partition), partition);
            return leader.serving()
                    && replicas.holdersOf(partition).stream()
                            .map(node -> replicas.status(node, partition))
                            .allMatch(status -> !status.equals(ReplicaStatus.OFFLINE)
                                    && status.holes().isEmpty()
                                    && status.stable().holder().isEmpty()
                                    && status.stable().offset() == leader.endOffset()
                                    && status.logStart() == leader.logStart());
        });
    }

    private Map<Event, Number> check(ProducerEpoch nearlyExhausted) {
        List<Transaction> committed = cluster.history.committed(
                readAll(replicas.anyLeaderOf(LEDGER), LEDGER).shown());
        assertReplicasShow(committed);
        List<TransactionMetadata> ids = cluster.coordinators.ask(new TransactionRequest.ListAll());
        assertOffsetsOf(committed);
        int compactedTransactions = (int) committed.stream()
                .filter(each -> each.writes.stream().anyMatch(write -> write.partition() == COMPACTED))
                .count();
        int markersLeft = readAll(replicas.anyLeaderOf(COMPACTED), COMPACTED).markers();

        replicas.cutAllPower();
        replicas.start();
        replicas.await("the cluster recovers", this::isSettled);
        assertThat(cluster.coordinators.ask(new TransactionRequest.ListAll()))
                .as("the replayed ids")
                .containsExactlyInAnyOrderElementsOf(ids);
        assertOffsetsOf(committed);
        assertReplicasShow(committed);
        return Map.of(
                Event.SCHEDULED_TASK,
                replicas.eventsScheduled(),
                Event.COMMITTED_TRANSACTION,
                committed.size(),
                Event.ABORTED_TRANSACTION,
                cluster.history.size() - committed.size(),
                Event.TIMED_OUT_TRANSACTION,
                cluster.counters.of(TransactionCounters.Outcome.TIMED_OUT),
                Event.FENCED_PRODUCER,
                fenced,
                Event.REPLACED_PRODUCER_ID,
                ids.stream().noneMatch(each -> each.producer().producerId() == nearlyExhausted.producerId()) ? 1 : 0,
                Event.REMOVED_MARKER,
                Math.max(0, compactedTransactions - markersLeft),
                Event.REPEATED_MESSAGE,
                cluster.calls.disturbed);
    }

    private void assertReplicasShow(List<Transaction> committed) {
        for (int partition = LEDGER; partition < PARTITIONS; partition++) {
            for (int node : replicas.holdersOf(partition)) {
                TransactionHistory.assertShows(
                        "partition %d on node %d".formatted(partition, node),
                        committed,
                        partition,
                        replicas.status(node, partition).logStart(),
                        partition == COMPACTED,
                        readAll(node, partition).shown());
            }
        }
    }

    /** An id's transactions follow each other, so the last one that committed an offset has the highest. */
    private void assertOffsetsOf(List<Transaction> committed) {
        GroupOffsets offsets = cluster.groups.ask(new GroupRequest.FetchOffsets(SimulatedProducer.GROUP));
        Map<TopicPartition, Long> expected = new HashMap<>();
        committed.stream()
                .filter(each -> each.wroteOffset)
                .forEach(each -> expected.put(SimulatedProducer.sourceOf(each.transactionalId), (long) each.number));
        assertThat(offsets.unstable()).isEmpty();
        assertThat(offsets.committed().entrySet().stream()
                        .collect(
                                toMap(Map.Entry::getKey, each -> each.getValue().offset())))
                .as("the group's offsets")
                .isEqualTo(expected);
    }

    /** A read that meets damage or a replaced segment is repeated, as a consumer's is. */
    private ReadCommitted readAll(int node, int partition) {
        NavigableMap<Long, SimpleRecord> shown = new TreeMap<>();
        int markers = 0;
        long deadlineMs = replicas.nowMs() + 60_000;
        for (long offset = replicas.status(node, partition).logStart();
                offset < replicas.status(node, partition).commitOffset(); ) {
            long from = offset;
            ReplicaResult<StableSlice> outcome = replicas.ask(
                    node, partition, replyTo -> new Request.ReadStable(from, random.nextInt(3000), replyTo));
            StableSlice slice = outcome instanceof ReplicaResult.Done<StableSlice> done ? done.value() : null;
            ReadCommitted read = slice == null ? null : decode(slice).orElse(null);
            if (read != null) {
                shown.putAll(read.shown());
                markers += read.markers();
                offset = slice.slice().endOffset();
            } else {
                assertThat(replicas.nowMs())
                        .as("node %d answers %s at offset %d of partition %d", node, outcome, offset, partition)
                        .isLessThan(deadlineMs);
                replicas.advance(100);
            }
        }
        return new ReadCommitted(shown, new TreeMap<>(), markers);
    }
}
