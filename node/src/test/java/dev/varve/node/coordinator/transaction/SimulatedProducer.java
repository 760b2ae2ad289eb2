package dev.varve.node.coordinator.transaction;

import static dev.varve.node.coordinator.transaction.SimulatedTransactionCluster.COMPACTED;
import static dev.varve.node.coordinator.transaction.SimulatedTransactionCluster.LEDGER;
import static dev.varve.node.coordinator.transaction.SimulatedTransactionCluster.OFFSETS;
import static dev.varve.node.coordinator.transaction.SimulatedTransactionCluster.STATE;
import static dev.varve.node.coordinator.transaction.SimulatedTransactionCluster.TRIMMED;

import dev.varve.node.coordinator.ClientInfo;
import dev.varve.node.coordinator.group.CommittedOffset;
import dev.varve.node.coordinator.group.GroupRequest;
import dev.varve.node.coordinator.transaction.TransactionHistory.Told;
import dev.varve.node.coordinator.transaction.TransactionHistory.Transaction;
import dev.varve.node.kafka.common.KafkaErrors;
import dev.varve.replication.raft.Payload;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.Request;
import dev.varve.replication.replica.transaction.Enrolment;
import dev.varve.replication.simulation.SimulatedReplicas;
import dev.varve.storage.producer.AppendInfo;
import dev.varve.storage.testing.Batches;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.LongFunction;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData;
import org.apache.kafka.common.protocol.Errors;

/** One instance of a transactional producer, of either protocol. It retries as Kafka's clients do, until it is fenced. */
final class SimulatedProducer {
    static final String GROUP = "group";
    static final ClientInfo CALLER = new ClientInfo("User:a", "client", "/127.0.0.1", (short) 5);

    /** {@code bumps} chooses KIP-890's protocol. A {@code reckless} producer sometimes leaves a transaction to time out. */
    record Settings(String id, boolean bumps, int timeoutMs, boolean reckless) {}

    private record Answer(Errors error, ProducerEpoch producer) {}

    private final SimulatedTransactionCluster cluster;
    private final SimulatedReplicas replicas;
    private final RandomGenerator random;
    private final Settings settings;
    private final Consumer<Errors> onFenced;
    private final Map<Integer, Integer> sequences = new HashMap<>();

    /** By node, when the present connection to it was opened. */
    private final Map<Integer, Long> connections = new HashMap<>();

    private ProducerEpoch producer = ProducerEpoch.NONE;
    private boolean stopping;
    private boolean done;

    SimulatedProducer(SimulatedTransactionCluster cluster, Settings settings, Consumer<Errors> onFenced) {
        this.cluster = cluster;
        this.replicas = cluster.replicas;
        this.random = replicas.random();
        this.settings = settings;
        this.onFenced = onFenced;
    }

    /** Takes the id over. With an epoch, it goes on from that, as if an earlier instance had been given it. */
    void start(ProducerEpoch from) {
        producer = from;
        init();
    }

    /** It begins no further transaction. */
    void stop() {
        stopping = true;
    }

    boolean hasId() {
        return !producer.equals(ProducerEpoch.NONE);
    }

    boolean isDone() {
        return done;
    }

    static TopicPartition sourceOf(String transactionalId) {
        return new TopicPartition(transactionalId, 0);
    }

    private void init() {
        ProducerEpoch expected = producer;
        askCoordinator(
                false,
                connectedAtMs -> new TransactionChange.Init(
                        settings.id(), settings.timeoutMs(), expected, CALLER, cluster.nextProducerId()),
                this::beginNext);
    }

    private void beginNext() {
        done = stopping;
        if (!done) {
            replicas.after(random.nextBoolean() ? 0 : random.nextInt(400), this::begin);
        }
    }

    private void begin() {
        Transaction transaction = cluster.history.begin(settings.id());
        List<Integer> writes = new ArrayList<>(List.of(LEDGER));
        Stream.of(LEDGER, COMPACTED, COMPACTED, TRIMMED, TRIMMED, OFFSETS)
                .filter(each -> random.nextBoolean())
                .forEach(writes::add);
        Collections.shuffle(writes, new Random(random.nextLong()));
        if (settings.bumps()) {
            write(transaction, writes);
            return;
        }
        List<TransactionPartition> partitions = writes.stream()
                .distinct()
                .map(SimulatedTransactionCluster::partition)
                .toList();
        ProducerEpoch own = producer;
        askCoordinator(
                false,
                connectedAtMs -> new TransactionChange.AddPartitions(settings.id(), own, partitions, connectedAtMs),
                () -> write(transaction, writes));
    }

    private void write(Transaction transaction, List<Integer> left) {
        if (left.isEmpty()) {
            boolean abandons = settings.reckless() && random.nextInt(15) == 0;
            replicas.after(
                    abandons ? 2L * settings.timeoutMs() : random.nextInt(8) == 0 ? random.nextInt(1500) : 0,
                    () -> end(transaction, random.nextInt(4) > 0, this::beginNext));
            return;
        }
        int partition = left.get(0);
        Function<Integer, CompletableFuture<Errors>> request =
                partition == OFFSETS ? offsetCommit(transaction) : produce(transaction, partition);
        sendWrite(transaction, partition, request, () -> write(transaction, left.subList(1, left.size())));
    }

    private void sendWrite(
            Transaction transaction,
            int partition,
            Function<Integer, CompletableFuture<Errors>> request,
            Runnable next) {
        int leader = replicas.anyLeaderOf(partition);
        // Offsets have no sequence numbers, so under the older protocol a late copy could join the next transaction.
        boolean mayBeLate = settings.bumps() || partition != OFFSETS;
        cluster.calls.call(mayBeLate, () -> request.apply(leader), Errors.REQUEST_TIMED_OUT, error -> {
            boolean retriable = error.exception() instanceof RetriableException;
            if (error == Errors.NONE) {
                next.run();
            } else if (retriable && random.nextInt(8) > 0 && (mayBeLate || error != Errors.REQUEST_TIMED_OUT)) {
                replicas.after(random.nextInt(1, 200), () -> sendWrite(transaction, partition, request, next));
            } else if (retriable || error == Errors.INVALID_PRODUCER_EPOCH) {
                // The write may yet arrive. Under the older protocol, a client takes a new epoch after such an abort.
                end(transaction, false, settings.bumps() ? this::beginNext : this::init);
            } else {
                fail(error);
            }
        });
    }

    private Function<Integer, CompletableFuture<Errors>> produce(Transaction transaction, int partition) {
        ProducerEpoch own = producer;
        int sequence = sequences.merge(partition, 1, Integer::sum) - 1;
        String key = "key-" + (transaction.number / 8 + random.nextInt(6));
        String value = partition == COMPACTED && random.nextInt(4) == 0
                ? null
                : transaction.number + "/" + sequence + "x".repeat(random.nextInt(150));
        return leader -> {
            CompletableFuture<Errors> result = new CompletableFuture<>();
            ByteBuffer batch = Batches.transactional(
                    own.producerId(), own.epoch(), sequence, key + "=" + Objects.requireNonNullElse(value, ""));
            var produce = new Request.Produce(Payload.of(batch), true, 2000, OptionalLong.empty(), outcome -> {
                if (outcome instanceof ReplicaResult.Done<AppendInfo> written) {
                    var write = new TransactionHistory.Write(
                            partition, written.value().baseOffset(), key, value);
                    if (!transaction.writes.contains(write)) {
                        transaction.writes.add(write);
                    }
                }
                result.complete(errorOf(outcome));
            });
            replicas.send(
                    leader,
                    partition,
                    new Request.ProduceInTransaction(
                            produce,
                            settings.bumps(),
                            cluster.enrolment(settings.id(), own, settings.bumps(), partition)));
            return result;
        };
    }

    private static Errors errorOf(ReplicaResult<AppendInfo> outcome) {
        if (outcome instanceof ReplicaResult.Refused<AppendInfo> refused) {
            return KafkaErrors.of(refused.reason());
        } else if (outcome instanceof ReplicaResult.NotEnrolled<AppendInfo> outside) {
            return errorOf(outside.refusal());
        }
        return outcome instanceof ReplicaResult.Invalid<AppendInfo> invalid
                ? KafkaErrors.of(invalid.cause().error())
                : Errors.NONE;
    }

    private static Errors errorOf(Enrolment.Refused refusal) {
        return KafkaErrors.of(refusal.reason(), true, Errors.NOT_ENOUGH_REPLICAS);
    }

    private Function<Integer, CompletableFuture<Errors>> offsetCommit(Transaction transaction) {
        transaction.wroteOffset = true;
        var request = new GroupRequest.CommitInTransaction(
                new TxnOffsetCommitRequestData()
                        .setGroupId(GROUP)
                        .setProducerId(producer.producerId())
                        .setProducerEpoch(producer.epoch()),
                Map.of(
                        sourceOf(settings.id()),
                        new CommittedOffset(transaction.number, 0, "", 0, new UUID(1, 1), 1, false)),
                CALLER,
                cluster.enrolment(settings.id(), producer, settings.bumps(), OFFSETS));
        return leader -> cluster.groups
                .submit(leader, request)
                .thenApply(refusal -> refusal.map(SimulatedProducer::errorOf).orElse(Errors.NONE))
                .exceptionally(Errors::forException);
    }

    private void end(Transaction transaction, boolean commit, Runnable next) {
        ProducerEpoch own = producer;
        transaction.told = commit ? Told.UNKNOWN : Told.ABORTED;
        askCoordinator(
                settings.bumps(),
                connectedAtMs -> settings.bumps()
                        ? new TransactionChange.EndWithBump(settings.id(), own, commit, cluster.nextProducerId())
                        : new TransactionChange.EndInSameEpoch(settings.id(), own, commit, connectedAtMs),
                () -> {
                    transaction.told = commit ? Told.COMMITTED : Told.ABORTED;
                    next.run();
                });
    }

    /** A request that times out may still arrive, and the next attempt uses a new connection. */
    private void askCoordinator(boolean mayRepeat, LongFunction<TransactionChange> request, Runnable next) {
        int node = replicas.anyLeaderOf(STATE);
        TransactionChange change = request.apply(connections.computeIfAbsent(node, absent -> replicas.nowMs()));
        cluster.calls.call(
                mayRepeat,
                () -> cluster.coordinators
                        .submit(node, change)
                        .handle((granted, refusal) -> refusal == null
                                ? new Answer(Errors.NONE, granted.producer())
                                : new Answer(Errors.forException(refusal), ProducerEpoch.NONE)),
                new Answer(Errors.NETWORK_EXCEPTION, ProducerEpoch.NONE),
                answer -> {
                    if (answer.error() == Errors.NONE) {
                        adopt(answer.producer());
                        next.run();
                    } else if (answer.error().exception() instanceof RetriableException) {
                        if (answer.error() == Errors.NETWORK_EXCEPTION) {
                            connections.remove(node);
                        }
                        replicas.after(random.nextInt(1, 200), () -> askCoordinator(mayRepeat, request, next));
                    } else {
                        fail(answer.error());
                    }
                });
    }

    private void adopt(ProducerEpoch granted) {
        if (!granted.equals(producer)) {
            sequences.clear();
        }
        producer = granted;
    }

    private void fail(Errors error) {
        done = true;
        onFenced.accept(error);
    }
}
