package dev.varve.cli.chaos;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.varve.cli.client.ClusterOptions;
import dev.varve.replication.Failures;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.locks.LockSupport;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.DescribeTopicsOptions;
import org.apache.kafka.clients.admin.ListOffsetsOptions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.CommitFailedException;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RebalanceInProgressException;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Runs a producer, a consumer group and an observer of leaders and log starts, and records all that they do and see.
 */
public final class ChaosWorkload implements AutoCloseable {
    private static final long SEND_EVERY_MS = 20;
    private static final long OBSERVE_EVERY_MS = 200;
    private static final int REQUEST_MS = 2000;
    private static final int CONSUMERS = 2;

    /** One partition's history while it is being recorded. Its monitor guards every field. */
    static final class TrackedPartition {
        final TopicPartition partition;
        final PartitionHistory.Guarantee guarantee;
        final List<PartitionHistory.Write> writes = new ArrayList<>();
        final List<PartitionHistory.Ownership> ownerships = new ArrayList<>();
        final List<PartitionHistory.LogStart> logStarts = new ArrayList<>();
        int unanswered;
        long endOffset;
        long readOffset;
        long committed;
        long deletedBelow;
        int leader = -1;
        long observedMs;

        TrackedPartition(String topic, int index, PartitionHistory.Guarantee guarantee) {
            this.partition = new TopicPartition(topic, index);
            this.guarantee = guarantee;
        }
    }

    final List<TrackedPartition> trackedPartitions;
    final List<TimelinePage.Leader> leaders = new CopyOnWriteArrayList<>();
    final Admin admin;

    /** Errors that a client gave up on. Each one is a violation. */
    final Set<String> failures = ConcurrentHashMap.newKeySet();

    private final List<WorkloadTopic> topics;
    private final Map<String, Object> settings;
    private final RandomGenerator random;
    private final List<Thread> threads = new ArrayList<>();
    private long startMs;
    private volatile boolean producing = true;
    private volatile boolean running = true;

    public ChaosWorkload(String servers, long seed, List<WorkloadTopic> topics) {
        this.topics = topics;
        trackedPartitions = topics.stream()
                .flatMap(topic -> IntStream.range(0, topic.partitions())
                        .mapToObj(index -> new TrackedPartition(topic.name(), index, topic.guarantee())))
                .toList();
        random = new SplittableRandom(~seed);
        settings = clientSettings(servers);
        admin = Admin.create(settings);
    }

    /** Clients that notice a fault soon. */
    static Map<String, Object> clientSettings(String servers) {
        return Map.of(
                "bootstrap.servers",
                servers,
                "enable.metrics.push",
                false,
                "request.timeout.ms",
                REQUEST_MS,
                "retry.backoff.ms",
                20,
                "retry.backoff.max.ms",
                200,
                "reconnect.backoff.max.ms",
                200,
                "metadata.max.age.ms",
                1000,
                "socket.connection.setup.timeout.ms",
                1000,
                "socket.connection.setup.timeout.max.ms",
                1000);
    }

    /** Creates the topics, and starts the clients. */
    public void start(int replicationFactor) throws ExecutionException, InterruptedException {
        // The main admin client has a short timeout, so it could retry this and be told that the topics exist.
        try (Admin slowAdmin = Admin.create(with(Map.of("request.timeout.ms", ClusterOptions.TIMEOUT_MS)))) {
            slowAdmin
                    .createTopics(topics.stream()
                            .map(topic -> new NewTopic(topic.name(), topic.partitions(), (short) replicationFactor)
                                    .configs(topic.configs()))
                            .toList())
                    .all()
                    .get();
        }
        startMs = System.currentTimeMillis();
        spawn(this::produce);
        spawn(this::observe);
        IntStream.range(0, CONSUMERS).forEach(member -> spawn(this::consume));
    }

    long nowMs() {
        return System.currentTimeMillis() - startMs;
    }

    private List<String> topicNames() {
        return topics.stream().map(WorkloadTopic::name).toList();
    }

    /** The offset that the group has committed, which rises only while both writes and reads succeed. */
    public long committed(TopicPartition partition) {
        TrackedPartition tracked = trackedFor(partition);
        synchronized (tracked) {
            return tracked.committed;
        }
    }

    /** Excuses the loss of the records below this offset, which the caller is about to delete. */
    public void expectDeletion(TopicPartition partition, long below) {
        TrackedPartition tracked = trackedFor(partition);
        synchronized (tracked) {
            tracked.deletedBelow = Math.max(tracked.deletedBelow, below);
        }
    }

    void stopProducing() {
        producing = false;
    }

    /** Whether every write has its answer, and the group has read all that is to be kept. */
    boolean isSettled() {
        return !threads.get(0).isAlive()
                && trackedPartitions.stream().allMatch(tracked -> {
                    synchronized (tracked) {
                        return tracked.unanswered == 0
                                && (tracked.readOffset >= tracked.endOffset
                                        || !(tracked.guarantee instanceof PartitionHistory.Guarantee.KeepAll));
                    }
                });
    }

    private void spawn(Runnable client) {
        Thread thread = new Thread(client, "varve-chaos-" + threads.size());
        thread.setDaemon(true);
        thread.setUncaughtExceptionHandler((ended, cause) -> failures.add(Failures.describe(cause)));
        threads.add(thread);
        thread.start();
    }

    private Map<String, Object> with(Map<String, Object> more) {
        Map<String, Object> all = new HashMap<>(settings);
        all.putAll(more);
        return all;
    }

    private void produce() {
        try (var producer = new KafkaProducer<>(
                with(Map.of("delivery.timeout.ms", Integer.MAX_VALUE, "max.block.ms", Long.MAX_VALUE, "linger.ms", 0)),
                new StringSerializer(),
                new StringSerializer())) {
            for (int serial = 0; producing; serial++) {
                for (TrackedPartition tracked : trackedPartitions) {
                    // Each key is written for a while and then never again, so that a deleted key that reappeared would
                    // still be there at the end.
                    boolean tombstone = tracked.guarantee instanceof PartitionHistory.Guarantee.KeepLatestPerKey
                            && random.nextInt(3) == 0;
                    send(
                            producer,
                            tracked,
                            new PartitionHistory.Entry(
                                    "key-" + (serial / 10 + random.nextInt(8)),
                                    tombstone ? null : serial + "-" + "x".repeat(random.nextInt(200))));
                }
                LockSupport.parkNanos(MILLISECONDS.toNanos(SEND_EVERY_MS));
            }
        }
    }

    private void send(KafkaProducer<String, String> producer, TrackedPartition tracked, PartitionHistory.Entry entry) {
        long sentAtMs = nowMs();
        int index;
        synchronized (tracked) {
            index = tracked.writes.size();
            tracked.writes.add(new PartitionHistory.Write(
                    entry, sentAtMs, PartitionHistory.Write.UNACKNOWLEDGED, PartitionHistory.Write.UNACKNOWLEDGED));
            tracked.unanswered++;
        }
        var record = new ProducerRecord<>(
                tracked.partition.topic(),
                tracked.partition.partition(),
                startMs + sentAtMs,
                entry.key(),
                entry.value());
        var unused = producer.send(record, (written, failure) -> {
            synchronized (tracked) {
                tracked.unanswered--;
                if (failure != null) {
                    failures.add("a write to %s has failed: %s"
                            .formatted(tracked.partition, failure.getClass().getSimpleName()));
                } else {
                    tracked.writes.set(index, new PartitionHistory.Write(entry, sentAtMs, nowMs(), written.offset()));
                    tracked.endOffset = Math.max(tracked.endOffset, written.offset() + 1);
                }
            }
        });
    }

    private void consume() {
        Map<TopicPartition, PartitionHistory.Ownership> ownerships = new HashMap<>();
        var consumer = new KafkaConsumer<>(
                with(Map.of(
                        "group.id",
                        "chaos",
                        "auto.offset.reset",
                        "earliest",
                        "enable.auto.commit",
                        false,
                        "session.timeout.ms",
                        6000,
                        "heartbeat.interval.ms",
                        500,
                        "fetch.max.wait.ms",
                        100)),
                new StringDeserializer(),
                new StringDeserializer());
        consumer.subscribe(topicNames(), new ConsumerRebalanceListener() {
            @Override
            public void onPartitionsRevoked(Collection<TopicPartition> partitions) {}

            @Override
            public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
                for (TrackedPartition tracked :
                        partitions.stream().map(ChaosWorkload.this::trackedFor).toList()) {
                    synchronized (tracked) {
                        PartitionHistory.Ownership ownership =
                                new PartitionHistory.Ownership(tracked.committed, new ArrayList<>());
                        tracked.ownerships.add(ownership);
                        ownerships.put(tracked.partition, ownership);
                    }
                }
            }
        });
        while (running) {
            ConsumerRecords<String, String> records = consumer.poll(Duration.ofMillis(100));
            for (ConsumerRecord<String, String> record : records) {
                TrackedPartition tracked = trackedFor(new TopicPartition(record.topic(), record.partition()));
                synchronized (tracked) {
                    requireNonNull(ownerships.get(tracked.partition))
                            .reads()
                            .add(new PartitionHistory.Read(
                                    record.offset(), new PartitionHistory.Entry(record.key(), record.value())));
                    tracked.readOffset = Math.max(tracked.readOffset, record.offset() + 1);
                }
            }
            commit(consumer, records.nextOffsets());
        }
    }

    private void commit(KafkaConsumer<String, String> consumer, Map<TopicPartition, OffsetAndMetadata> offsets) {
        try {
            consumer.commitSync(offsets, Duration.ofMillis(REQUEST_MS));
        } catch (RetriableException | CommitFailedException | RebalanceInProgressException e) {
            return; // The records may be read again, and the check allows for that.
        }
        offsets.forEach((partition, offset) -> {
            TrackedPartition tracked = trackedFor(partition);
            synchronized (tracked) {
                tracked.committed = Math.max(tracked.committed, offset.offset());
            }
        });
    }

    private TrackedPartition trackedFor(TopicPartition partition) {
        return trackedPartitions.stream()
                .filter(tracked -> tracked.partition.equals(partition))
                .findFirst()
                .orElseThrow();
    }

    /** Polls the leaders and log starts. While no node answers, it records that there is no leader. */
    private void observe() {
        while (running) {
            long askedMs = nowMs();
            var unused = admin.describeTopics(topicNames(), new DescribeTopicsOptions().timeoutMs(REQUEST_MS))
                    .allTopicNames()
                    .whenComplete((described, failure) -> {
                        for (TrackedPartition tracked : trackedPartitions) {
                            Node leader = failure != null
                                    ? null
                                    : requireNonNull(described.get(tracked.partition.topic()))
                                            .partitions()
                                            .get(tracked.partition.partition())
                                            .leader();
                            onLeader(tracked, leader == null ? -1 : leader.id(), askedMs);
                        }
                    });
            for (TrackedPartition tracked : trackedPartitions.stream()
                    .filter(each -> each.guarantee instanceof PartitionHistory.Guarantee.KeepForTime)
                    .toList()) {
                admin.listOffsets(
                                Map.of(tracked.partition, OffsetSpec.earliest()),
                                new ListOffsetsOptions().timeoutMs(REQUEST_MS))
                        .partitionResult(tracked.partition)
                        .toCompletionStage()
                        .thenAccept(start -> {
                            synchronized (tracked) {
                                tracked.logStarts.add(new PartitionHistory.LogStart(nowMs(), start.offset()));
                            }
                        });
            }
            LockSupport.parkNanos(MILLISECONDS.toNanos(OBSERVE_EVERY_MS));
        }
    }

    private void onLeader(TrackedPartition tracked, int node, long askedMs) {
        synchronized (tracked) {
            if (askedMs < tracked.observedMs) {
                return;
            }
            tracked.observedMs = askedMs;
            if (tracked.leader != node) {
                tracked.leader = node;
                leaders.add(new TimelinePage.Leader(tracked.partition.toString(), node, askedMs));
            }
        }
    }

    static PartitionHistory historyOf(
            TrackedPartition tracked, Map<Integer, NavigableMap<Long, PartitionHistory.Entry>> replicas) {
        synchronized (tracked) {
            return new PartitionHistory(
                    tracked.partition.toString(),
                    tracked.deletedBelow > 0
                            ? new PartitionHistory.Guarantee.KeepFromOffset(tracked.deletedBelow)
                            : tracked.guarantee,
                    List.copyOf(tracked.writes),
                    tracked.ownerships.stream()
                            .map(ownership -> new PartitionHistory.Ownership(
                                    ownership.committed(), List.copyOf(ownership.reads())))
                            .toList(),
                    List.copyOf(tracked.logStarts),
                    replicas);
        }
    }

    /** The clients' threads end with the process. */
    @Override
    public void close() {
        producing = false;
        running = false;
        admin.close(Duration.ZERO);
    }
}
