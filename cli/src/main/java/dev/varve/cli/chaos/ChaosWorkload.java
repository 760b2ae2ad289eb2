package dev.varve.cli.chaos;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.stream.Collectors.toSet;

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

/** A producer, a consumer group and an observer, which write down all that they do and see. */
final class ChaosWorkload implements AutoCloseable {
    static final long RETENTION_MS = 5000;
    private static final long SEND_EVERY_MS = 20;
    private static final long OBSERVE_EVERY_MS = 200;
    private static final int REQUEST_MS = 2000;
    private static final int CONSUMERS = 2;

    /** One partition's history while it is being made. Its lock guards all of it. */
    static final class Lane {
        final TopicPartition partition;
        final History.Promise promise;
        final List<History.Write> writes = new ArrayList<>();
        final List<History.Ownership> ownerships = new ArrayList<>();
        final List<History.LogStart> logStarts = new ArrayList<>();
        int unanswered;
        long endOffset;
        long readOffset;
        long committed;
        int leader = -1;
        long observedMs;

        Lane(String topic, int index, History.Promise promise) {
            this.partition = new TopicPartition(topic, index);
            this.promise = promise;
        }
    }

    final List<Lane> lanes = List.of(
            new Lane("plain", 0, new History.Promise.Everything()),
            new Lane("plain", 1, new History.Promise.Everything()),
            new Lane("buffered", 0, new History.Promise.Everything()),
            new Lane("short", 0, new History.Promise.ForATime(RETENTION_MS)),
            new Lane("compacted", 0, new History.Promise.LatestOfEachKey()));
    final List<Timeline.Leader> leaders = new CopyOnWriteArrayList<>();
    final Admin admin;

    /** What a client gave up with, which none should. */
    final Set<String> failures = ConcurrentHashMap.newKeySet();

    private final Map<String, Object> settings;
    private final RandomGenerator random;
    private final List<Thread> threads = new ArrayList<>();
    private long startMs;
    private volatile boolean producing = true;
    private volatile boolean running = true;

    ChaosWorkload(String servers, long seed) {
        random = new SplittableRandom(~seed);
        settings = Map.of(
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
        admin = Admin.create(settings);
    }

    void start() throws ExecutionException, InterruptedException {
        // Not through the impatient client, which would send this again and be told that the topics exist.
        try (Admin patient = Admin.create(with(Map.of("request.timeout.ms", ClusterOptions.TIMEOUT_MS)))) {
            patient.createTopics(List.of(
                            new NewTopic("plain", 2, (short) 3).configs(Map.of("segment.bytes", "32768")),
                            new NewTopic("buffered", 1, (short) 3).configs(Map.of("flush.messages", "1000000")),
                            new NewTopic("short", 1, (short) 3)
                                    .configs(Map.of("retention.ms", Long.toString(RETENTION_MS))),
                            new NewTopic("compacted", 1, (short) 3)
                                    .configs(Map.of(
                                            "cleanup.policy",
                                            "compact",
                                            "delete.retention.ms",
                                            "1000",
                                            "segment.ms",
                                            "1000",
                                            "min.cleanable.dirty.ratio",
                                            "0"))))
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

    void stopProducing() {
        producing = false;
    }

    /** Whether every write has its answer, and the group has read all that is to be kept. */
    boolean isSettled() {
        return !threads.get(0).isAlive()
                && lanes.stream().allMatch(lane -> {
                    synchronized (lane) {
                        return lane.unanswered == 0
                                && (lane.readOffset >= lane.endOffset
                                        || !(lane.promise instanceof History.Promise.Everything));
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
                for (Lane lane : lanes) {
                    // Keys are written for a while and then never again, so that one which came back would stay.
                    boolean tombstone =
                            lane.promise instanceof History.Promise.LatestOfEachKey && random.nextInt(3) == 0;
                    send(
                            producer,
                            lane,
                            new History.Entry(
                                    "key-" + (serial / 10 + random.nextInt(8)),
                                    tombstone ? null : serial + "-" + "x".repeat(random.nextInt(200))));
                }
                LockSupport.parkNanos(MILLISECONDS.toNanos(SEND_EVERY_MS));
            }
        }
    }

    private void send(KafkaProducer<String, String> producer, Lane lane, History.Entry entry) {
        long sentAtMs = nowMs();
        int index;
        synchronized (lane) {
            index = lane.writes.size();
            lane.writes.add(
                    new History.Write(entry, sentAtMs, History.Write.UNACKNOWLEDGED, History.Write.UNACKNOWLEDGED));
            lane.unanswered++;
        }
        var record = new ProducerRecord<>(
                lane.partition.topic(), lane.partition.partition(), startMs + sentAtMs, entry.key(), entry.value());
        var unused = producer.send(record, (written, failure) -> {
            synchronized (lane) {
                lane.unanswered--;
                if (failure != null) {
                    failures.add("a write to %s has failed: %s"
                            .formatted(lane.partition, failure.getClass().getSimpleName()));
                } else {
                    lane.writes.set(index, new History.Write(entry, sentAtMs, nowMs(), written.offset()));
                    lane.endOffset = Math.max(lane.endOffset, written.offset() + 1);
                }
            }
        });
    }

    private void consume() {
        Map<TopicPartition, History.Ownership> ownerships = new HashMap<>();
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
        consumer.subscribe(
                lanes.stream().map(lane -> lane.partition.topic()).collect(toSet()), new ConsumerRebalanceListener() {
                    @Override
                    public void onPartitionsRevoked(Collection<TopicPartition> partitions) {}

                    @Override
                    public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
                        for (Lane lane : partitions.stream()
                                .map(ChaosWorkload.this::laneOf)
                                .toList()) {
                            synchronized (lane) {
                                History.Ownership ownership = new History.Ownership(lane.committed, new ArrayList<>());
                                lane.ownerships.add(ownership);
                                ownerships.put(lane.partition, ownership);
                            }
                        }
                    }
                });
        while (running) {
            ConsumerRecords<String, String> records = consumer.poll(Duration.ofMillis(100));
            for (ConsumerRecord<String, String> record : records) {
                Lane lane = laneOf(new TopicPartition(record.topic(), record.partition()));
                synchronized (lane) {
                    requireNonNull(ownerships.get(lane.partition))
                            .reads()
                            .add(new History.Read(record.offset(), new History.Entry(record.key(), record.value())));
                    lane.readOffset = Math.max(lane.readOffset, record.offset() + 1);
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
            Lane lane = laneOf(partition);
            synchronized (lane) {
                lane.committed = Math.max(lane.committed, offset.offset());
            }
        });
    }

    private Lane laneOf(TopicPartition partition) {
        return lanes.stream()
                .filter(lane -> lane.partition.equals(partition))
                .findFirst()
                .orElseThrow();
    }

    /** While no node answers, no leader is shown. */
    private void observe() {
        while (running) {
            long askedMs = nowMs();
            Set<String> topics =
                    lanes.stream().map(lane -> lane.partition.topic()).collect(toSet());
            var unused = admin.describeTopics(topics, new DescribeTopicsOptions().timeoutMs(REQUEST_MS))
                    .allTopicNames()
                    .whenComplete((described, failure) -> {
                        for (Lane lane : lanes) {
                            Node leader = failure != null
                                    ? null
                                    : requireNonNull(described.get(lane.partition.topic()))
                                            .partitions()
                                            .get(lane.partition.partition())
                                            .leader();
                            onLeader(lane, leader == null ? -1 : leader.id(), askedMs);
                        }
                    });
            for (Lane lane : lanes.stream()
                    .filter(each -> each.promise instanceof History.Promise.ForATime)
                    .toList()) {
                admin.listOffsets(
                                Map.of(lane.partition, OffsetSpec.earliest()),
                                new ListOffsetsOptions().timeoutMs(REQUEST_MS))
                        .partitionResult(lane.partition)
                        .toCompletionStage()
                        .thenAccept(start -> {
                            synchronized (lane) {
                                lane.logStarts.add(new History.LogStart(nowMs(), start.offset()));
                            }
                        });
            }
            LockSupport.parkNanos(MILLISECONDS.toNanos(OBSERVE_EVERY_MS));
        }
    }

    private void onLeader(Lane lane, int node, long askedMs) {
        synchronized (lane) {
            if (askedMs < lane.observedMs) {
                return;
            }
            lane.observedMs = askedMs;
            if (lane.leader != node) {
                lane.leader = node;
                leaders.add(new Timeline.Leader(lane.partition.toString(), node, askedMs));
            }
        }
    }

    static History historyOf(Lane lane, Map<Integer, NavigableMap<Long, History.Entry>> replicas) {
        synchronized (lane) {
            return new History(
                    lane.partition.toString(),
                    lane.promise,
                    List.copyOf(lane.writes),
                    lane.ownerships.stream()
                            .map(ownership ->
                                    new History.Ownership(ownership.committed(), List.copyOf(ownership.reads())))
                            .toList(),
                    List.copyOf(lane.logStarts),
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
