package dev.varve.it.bench;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/**
 * Writes records numbered from 0 to a new topic of one partition, at a steady rate. The producer is idempotent, so
 * record N must end up at offset N, whatever fails in between.
 */
final class NumberedWriter implements AutoCloseable {
    private static final Pattern LABEL = Pattern.compile("<record (\\d+)>");
    private static final Duration READ_TIMEOUT = Duration.ofMinutes(2);

    final TopicPartition partition;
    private final BenchCluster cluster;
    private final int recordBytes;
    private final Producer<byte[], byte[]> producer;
    private final ScheduledExecutorService sender = Executors.newSingleThreadScheduledExecutor();
    private final List<Long> sentAtMs = new ArrayList<>();
    private int acknowledged;
    private long lastAckNanos = System.nanoTime();
    private long longestGapNanos;
    private Exception failure;

    NumberedWriter(BenchCluster cluster, String topic, int recordsPerSecond, int recordBytes) {
        this.cluster = cluster;
        this.partition = new TopicPartition(topic, 0);
        this.recordBytes = recordBytes;
        // With the default request timeout of 30 s, a frozen leader would measure only the client.
        this.producer = cluster.producer(Map.of("request.timeout.ms", 1000, "linger.ms", 0));
        var unused = sender.scheduleAtFixedRate(this::sendNext, 0, 1_000_000 / recordsPerSecond, TimeUnit.MICROSECONDS);
    }

    /** The numbers of the records in some bytes, such as a segment file. */
    static BitSet numbersIn(byte[] bytes) {
        BitSet numbers = new BitSet();
        LABEL.matcher(new String(bytes, ISO_8859_1))
                .results()
                .forEach(label -> numbers.set(Integer.parseInt(label.group(1))));
        return numbers;
    }

    synchronized long sentAtMs(int number) {
        return sentAtMs.get(number);
    }

    /** Acknowledgements come in order, so this is also the lowest number that has none yet. */
    synchronized int acknowledged() throws IOException {
        if (failure != null) {
            throw new IOException("a write to " + partition + " has failed", failure);
        }
        return acknowledged;
    }

    /** Waits until a record that is sent after this call has been acknowledged. */
    synchronized void awaitNextWrite() throws IOException, InterruptedException {
        int next = sentAtMs.size();
        while (acknowledged() <= next) {
            wait(); // The producer's delivery timeout bounds this.
        }
    }

    /** The longest time between two acknowledgements since the last call. */
    synchronized Duration takeLongestGap() {
        Duration gap = Duration.ofNanos(longestGapNanos);
        longestGapNanos = 0;
        return gap;
    }

    /** Stops sending, and waits for the outstanding acknowledgements. */
    void stop() throws InterruptedException {
        sender.shutdown();
        if (!sender.awaitTermination(READ_TIMEOUT.toSeconds(), TimeUnit.SECONDS)) {
            throw new IllegalStateException("the producer of " + partition + " is blocked");
        }
        producer.flush();
    }

    /** After {@link #stop}, reads from an offset to the end, and throws if a record is lost, repeated or changed. */
    void verifyFrom(int first) throws IOException {
        int end = acknowledged();
        try (var consumer =
                new KafkaConsumer<>(cluster.clientSettings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
            consumer.assign(List.of(partition));
            consumer.seek(partition, first);
            long deadline = System.nanoTime() + READ_TIMEOUT.toNanos();
            int next = first;
            while (next < end && System.nanoTime() - deadline < 0) {
                for (ConsumerRecord<byte[], byte[]> record : consumer.poll(Duration.ofSeconds(1))) {
                    if (record.offset() != next || !Arrays.equals(record.value(), valueOf(next))) {
                        throw new IOException("%s: expected record %d, but offset %d holds %s"
                                .formatted(partition, next, record.offset(), numbersIn(record.value())));
                    }
                    next++;
                }
            }
            long logEnd = consumer.endOffsets(List.of(partition)).get(partition);
            if (next != end || logEnd != end) {
                throw new IOException(
                        "%s: %d records were acknowledged, but reading stopped at %d and the log ends at %d"
                                .formatted(partition, end, next, logEnd));
            }
        }
    }

    @Override
    public void close() {
        sender.shutdownNow();
        producer.close(Duration.ZERO);
    }

    private void sendNext() {
        long nowMs = System.currentTimeMillis();
        int number;
        synchronized (this) {
            number = sentAtMs.size();
            sentAtMs.add(nowMs);
        }
        try {
            var unused = producer.send(
                    new ProducerRecord<>(partition.topic(), partition.partition(), nowMs, null, valueOf(number)),
                    (metadata, error) -> onCompletion(error));
        } catch (RuntimeException e) {
            onCompletion(e);
        }
    }

    private synchronized void onCompletion(Exception error) {
        if (error == null) {
            long now = System.nanoTime();
            longestGapNanos = Math.max(longestGapNanos, now - lastAckNanos);
            lastAckNanos = now;
            acknowledged++;
        } else if (failure == null) {
            failure = error;
        }
        notifyAll();
    }

    private byte[] valueOf(int number) {
        return Arrays.copyOf(("<record " + number + ">").getBytes(ISO_8859_1), recordBytes);
    }
}
