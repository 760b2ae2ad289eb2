package dev.varve.it.bench;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.ObjDoubleConsumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/**
 * Small transactions over three partitions: their rate, the delay from a commit to a {@code read_committed} consumer, and
 * the pause when their coordinator is killed. Topics, nodes and the producer have their defaults.
 */
record Transactions(BenchCluster cluster, Duration warmUp, Duration length, ObjDoubleConsumer<String> figures) {
    private static final String TOPIC = "transactions";
    private static final int PARTITIONS = 3;
    private static final int RECORD_BYTES = 100;
    private static final int MANY_PRODUCERS = 8;
    private static final int QUIET_JIT_PERCENT = 10;

    /** Slow enough for both products, so that both are measured under the same load. */
    private static final Duration PACE = Duration.ofMillis(50);

    private static final Duration AFTER_KILL = Duration.ofSeconds(3);

    /** When {@code commitTransaction} was called, and when it returned. */
    private record Commit(long calledNanos, long returnedNanos) {}

    void run() throws Exception {
        cluster.create(TOPIC, PARTITIONS, Map.of());
        cluster.awaitLeaders(TOPIC);
        warm();
        figures.accept("One producer, transactions/s", rateOf(1));
        figures.accept(MANY_PRODUCERS + " producers, transactions/s", rateOf(MANY_PRODUCERS));
        figures.accept("From commitTransaction to a consumer, p99 ms", commitToConsumerP99Ms());
        figures.accept(
                "Longest pause in commits after `kill -9` of the coordinator, s",
                pauseAfterKill().toNanos() / 1e9);
    }

    private void warm() throws Exception {
        for (Duration spent = Duration.ZERO; spent.compareTo(warmUp) < 0; spent = spent.plus(length)) {
            Usage before = cluster.usage();
            rateOf(MANY_PRODUCERS);
            if (cluster.usage().since(before).jitPercent() < QUIET_JIT_PERCENT) {
                return;
            }
        }
    }

    private double rateOf(int count) throws Exception {
        List<Producer<byte[], byte[]>> producers = IntStream.range(0, count)
                .mapToObj(index -> producer("rate-" + index))
                .toList();
        ExecutorService threads = Executors.newFixedThreadPool(count);
        try {
            long startNanos = System.nanoTime();
            long commits = 0;
            for (Future<Integer> each : threads.invokeAll(producers.stream()
                    .<Callable<Integer>>map(producer -> () -> commitWhile(
                                    producer, Duration.ZERO, () -> System.nanoTime() - startNanos < length.toNanos())
                            .size())
                    .toList())) {
                commits += each.get();
            }
            return commits * 1e9 / (System.nanoTime() - startNanos);
        } finally {
            threads.shutdownNow();
            producers.forEach(Producer::close);
        }
    }

    /** A transaction has arrived when the consumer has all its records. */
    private double commitToConsumerP99Ms() throws Exception {
        Map<String, Object> settings = new HashMap<>(cluster.clientSettings);
        settings.put("isolation.level", "read_committed");
        try (var producer = producer("latency");
                var consumer =
                        new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
            List<TopicPartition> partitions = IntStream.range(0, PARTITIONS)
                    .mapToObj(index -> new TopicPartition(TOPIC, index))
                    .toList();
            consumer.assign(partitions);
            partitions.forEach(consumer::position);
            consumer.poll(Duration.ofSeconds(1));
            long startNanos = System.nanoTime();
            var writing = CompletableFuture.supplyAsync(
                    () -> commitWhile(producer, PACE, () -> System.nanoTime() - startNanos < 3 * length.toNanos()));
            List<List<Long>> arrivals = Stream.<List<Long>>generate(ArrayList::new)
                    .limit(PARTITIONS)
                    .toList();
            while (!writing.isDone()
                    || arrivals.stream()
                            .anyMatch(each -> each.size() < writing.join().size())) {
                consumer.poll(Duration.ofMillis(100))
                        .forEach(record -> arrivals.get(record.partition()).add(System.nanoTime()));
                if (System.nanoTime() - startNanos > 10 * length.toNanos()) {
                    throw new IOException("committed transactions do not reach the consumer");
                }
            }
            List<Commit> commits = writing.join();
            long[] delays = IntStream.range(0, commits.size())
                    .mapToLong(index -> arrivals.stream()
                                    .mapToLong(each -> each.get(index))
                                    .max()
                                    .orElseThrow()
                            - commits.get(index).calledNanos())
                    .sorted()
                    .toArray();
            return delays[(int) Math.ceil(0.99 * delays.length) - 1] / 1e6;
        }
    }

    private Duration pauseAfterKill() throws Exception {
        try (var producer = producer("failover")) {
            int coordinator = cluster.admin
                    .describeTransactions(List.of("failover"))
                    .description("failover")
                    .get()
                    .coordinatorId();
            AtomicBoolean running = new AtomicBoolean(true);
            var writing = CompletableFuture.supplyAsync(() -> commitWhile(producer, Duration.ZERO, running::get));
            Thread.sleep(AFTER_KILL.toMillis());
            cluster.kill(coordinator);
            Thread.sleep(AFTER_KILL.toMillis());
            running.set(false);
            List<Commit> commits = writing.get();
            return Duration.ofNanos(IntStream.range(1, commits.size())
                    .mapToLong(index -> commits.get(index).returnedNanos()
                            - commits.get(index - 1).returnedNanos())
                    .max()
                    .orElseThrow());
        }
    }

    /** Its first transaction opens its connections. */
    private Producer<byte[], byte[]> producer(String id) {
        Producer<byte[], byte[]> producer = cluster.producer(Map.of("transactional.id", id));
        producer.initTransactions();
        commit(producer);
        return producer;
    }

    private static List<Commit> commitWhile(Producer<byte[], byte[]> producer, Duration pace, BooleanSupplier wanted) {
        List<Commit> commits = new ArrayList<>();
        for (long startNanos = System.nanoTime(); wanted.getAsBoolean(); ) {
            commits.add(commit(producer));
            LockSupport.parkNanos(startNanos + commits.size() * pace.toNanos() - System.nanoTime());
        }
        return commits;
    }

    private static Commit commit(Producer<byte[], byte[]> producer) {
        producer.beginTransaction();
        for (int partition = 0; partition < PARTITIONS; partition++) {
            var unused = producer.send(new ProducerRecord<>(TOPIC, partition, null, new byte[RECORD_BYTES]));
        }
        long calledNanos = System.nanoTime();
        producer.commitTransaction();
        return new Commit(calledNanos, System.nanoTime());
    }
}
