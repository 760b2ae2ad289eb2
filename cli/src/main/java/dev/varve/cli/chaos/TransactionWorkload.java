package dev.varve.cli.chaos;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.stream.Collectors.toMap;

import dev.varve.cli.chaos.TransactionHistory.Outcome;
import dev.varve.cli.chaos.TransactionHistory.Read;
import dev.varve.cli.chaos.TransactionHistory.StableOffset;
import dev.varve.cli.chaos.TransactionHistory.Transaction;
import dev.varve.cli.client.ClusterOptions;
import dev.varve.replication.Failures;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.locks.LockSupport;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ListOffsetsOptions;
import org.apache.kafka.clients.admin.ListOffsetsResult;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Runs transactional producers, a {@code read_committed} consumer and an observer of the last stable offsets. Producers
 * commit most transactions, abort some, and sometimes end in the middle of one, for a new instance to take over.
 */
public final class TransactionWorkload implements AutoCloseable {
    private static final int PRODUCERS = 2;
    private static final long PAUSE_MS = 50;
    private static final long OBSERVE_EVERY_MS = 100;
    private static final int REQUEST_MS = 2000;
    private static final long SETTLE_MS = 60_000;
    private static final Duration POLL = Duration.ofMillis(100);
    private static final List<TopicPartition> PARTITIONS = List.of(
            new TopicPartition("transactions", 0),
            new TopicPartition("transactions", 1),
            new TopicPartition("transactions-buffered", 0));

    /** What the run did, and the guarantees that it broke. */
    public record Result(TransactionHistory history, List<Violation> violations) {}

    private final Map<String, Object> settings;
    private final long seed;
    private final Admin admin;
    private final Map<String, Transaction> transactions = new ConcurrentSkipListMap<>();
    private final List<Read> live = Collections.synchronizedList(new ArrayList<>());
    private final List<StableOffset> stableOffsets = Collections.synchronizedList(new ArrayList<>());
    private final Map<TopicPartition, Long> livePositions = new ConcurrentHashMap<>();
    private final Set<String> failures = ConcurrentHashMap.newKeySet();
    private final List<Thread> producers = new ArrayList<>();
    private volatile boolean producing = true;
    private volatile boolean running = true;

    public TransactionWorkload(String servers, long seed) {
        this.settings = ChaosWorkload.clientSettings(servers);
        this.seed = seed;
        admin = Admin.create(settings);
    }

    /** Creates the topics, and starts the clients. */
    public void start(int replicationFactor) throws ExecutionException, InterruptedException {
        try (Admin slowAdmin = Admin.create(with(Map.of("request.timeout.ms", ClusterOptions.TIMEOUT_MS)))) {
            slowAdmin
                    .createTopics(List.of(
                            new NewTopic(PARTITIONS.get(0).topic(), 2, (short) replicationFactor)
                                    .configs(Map.of("segment.bytes", "32768")),
                            new NewTopic(PARTITIONS.get(2).topic(), 1, (short) replicationFactor)
                                    .configs(Map.of("flush.messages", "1000000"))))
                    .all()
                    .get();
        }
        IntStream.range(0, PRODUCERS)
                .forEach(index ->
                        producers.add(spawn(() -> produce("chaos-" + index, new SplittableRandom(seed + index)))));
        spawn(this::readLive);
        spawn(this::observe);
    }

    public long committed() {
        return transactions.values().stream()
                .filter(each -> each.outcome() == Outcome.COMMITTED)
                .count();
    }

    private Thread spawn(Runnable client) {
        Thread thread = new Thread(client, "varve-chaos-transactions");
        thread.setDaemon(true);
        thread.setUncaughtExceptionHandler((ended, cause) -> failures.add(Failures.describe(cause)));
        thread.start();
        return thread;
    }

    private Map<String, Object> with(Map<String, Object> more) {
        Map<String, Object> all = new HashMap<>(settings);
        all.putAll(more);
        return all;
    }

    /** The last instance starts after the last transaction, and so aborts what its predecessor has left open. */
    private void produce(String id, RandomGenerator random) {
        int serial = 0;
        for (boolean last = false; !last; ) {
            last = !producing;
            var producer = new KafkaProducer<>(
                    with(Map.of(
                            "transactional.id",
                            id,
                            "transaction.timeout.ms",
                            20_000,
                            "max.block.ms",
                            Long.MAX_VALUE,
                            "linger.ms",
                            0)),
                    new StringSerializer(),
                    new StringSerializer());
            try {
                producer.initTransactions();
                while (producing && transact(producer, id + "#" + serial++, random)) {
                    LockSupport.parkNanos(MILLISECONDS.toNanos(PAUSE_MS));
                }
            } catch (KafkaException timedOutOrFenced) {
                last = false; // A fault may outlast the transaction's timeout. A new instance goes on, as in an
                // application.
            } finally {
                producer.close(Duration.ZERO);
            }
        }
    }

    /** Returns false if the producer is to end without finishing the transaction. */
    private boolean transact(KafkaProducer<String, String> producer, String name, RandomGenerator random) {
        int records = random.nextInt(PARTITIONS.size(), 3 * PARTITIONS.size());
        int fate = random.nextInt(50);
        transactions.put(name, new Transaction(name, records, Outcome.ABORTED));
        producer.beginTransaction();
        for (int record = 0; record < records; record++) {
            TopicPartition partition = PARTITIONS.get(record % PARTITIONS.size());
            var unused = producer.send(
                    new ProducerRecord<>(partition.topic(), partition.partition(), name, Integer.toString(record)));
        }
        producer.flush();
        if (fate >= 12) {
            transactions.put(name, new Transaction(name, records, Outcome.UNKNOWN));
            producer.commitTransaction();
            transactions.put(name, new Transaction(name, records, Outcome.COMMITTED));
        } else if (fate > 0) {
            producer.abortTransaction();
        }
        return fate > 0;
    }

    private KafkaConsumer<String, String> newConsumer() {
        var consumer = new KafkaConsumer<>(
                with(Map.of(
                        "isolation.level",
                        "read_committed",
                        "auto.offset.reset",
                        "earliest",
                        "fetch.max.wait.ms",
                        100)),
                new StringDeserializer(),
                new StringDeserializer());
        consumer.assign(PARTITIONS);
        return consumer;
    }

    private void readLive() {
        try (var consumer = newConsumer()) {
            while (running) {
                poll(consumer, live, livePositions);
            }
        }
    }

    private static void poll(
            KafkaConsumer<String, String> consumer, List<Read> reads, Map<TopicPartition, Long> positions) {
        for (ConsumerRecord<String, String> record : consumer.poll(POLL)) {
            reads.add(new Read(
                    record.topic() + "-" + record.partition(),
                    record.offset(),
                    record.key(),
                    Integer.parseInt(record.value())));
        }
        for (TopicPartition partition : PARTITIONS) {
            try {
                positions.put(partition, consumer.position(partition, Duration.ZERO));
            } catch (TimeoutException noLeaderYet) {
                // It has read nothing there.
            }
        }
    }

    private void observe() {
        while (running) {
            Map<TopicPartition, Long> before = endOffsets(IsolationLevel.READ_UNCOMMITTED);
            Map<TopicPartition, Long> stable = endOffsets(IsolationLevel.READ_COMMITTED);
            Map<TopicPartition, Long> after = endOffsets(IsolationLevel.READ_UNCOMMITTED);
            stable.forEach((partition, offset) -> stableOffsets.add(new StableOffset(
                    partition.toString(),
                    offset,
                    Math.min(before.getOrDefault(partition, -1L), after.getOrDefault(partition, -1L)))));
            LockSupport.parkNanos(MILLISECONDS.toNanos(OBSERVE_EVERY_MS));
        }
    }

    /** Without the partitions that do not answer. */
    private Map<TopicPartition, Long> endOffsets(IsolationLevel level) {
        ListOffsetsResult result = admin.listOffsets(
                PARTITIONS.stream().collect(toMap(partition -> partition, partition -> OffsetSpec.latest())),
                new ListOffsetsOptions(level).timeoutMs(REQUEST_MS));
        Map<TopicPartition, Long> offsets = new HashMap<>();
        for (TopicPartition partition : PARTITIONS) {
            result.partitionResult(partition)
                    .toCompletionStage()
                    .handle((end, failure) -> failure == null ? offsets.put(partition, end.offset()) : null)
                    .toCompletableFuture()
                    .join();
        }
        return offsets;
    }

    /** Call it after healing. It ends the transactions, reads everything once more, and checks the history. */
    public Result finish() {
        producing = false;
        long deadlineNanos = System.nanoTime() + MILLISECONDS.toNanos(SETTLE_MS);
        List<Read> afterwards = new ArrayList<>();
        Map<TopicPartition, Long> positions = new HashMap<>();
        boolean settled = false;
        try (var consumer = newConsumer()) {
            while (!settled && System.nanoTime() - deadlineNanos < 0) {
                poll(consumer, afterwards, positions);
                settled = producers.stream().noneMatch(Thread::isAlive)
                        && positions.size() == PARTITIONS.size()
                        && positions.equals(endOffsets(IsolationLevel.READ_UNCOMMITTED))
                        && positions.equals(livePositions);
            }
        }
        var history = new TransactionHistory(
                List.copyOf(transactions.values()), List.copyOf(live), afterwards, List.copyOf(stableOffsets));
        List<Violation> violations = new ArrayList<>(TransactionChecker.check(history));
        if (!settled || committed() == 0) {
            failures.add("after healing, %d transactions have committed, and read_committed consumers stay at %s"
                    .formatted(committed(), positions));
        }
        failures.forEach(failure -> violations.add(new Violation(Violation.Kind.STUCK, "the transactions", failure)));
        return new Result(history, violations);
    }

    /** The clients' threads end with the process. */
    @Override
    public void close() {
        producing = false;
        running = false;
        admin.close(Duration.ZERO);
    }
}
