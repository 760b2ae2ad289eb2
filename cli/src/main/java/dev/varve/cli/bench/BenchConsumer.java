package dev.varve.cli.bench;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.serialization.ByteBufferDeserializer;

/**
 * Consumes all of a topic's partitions without a group, to measure read throughput and end-to-end latency. Not
 * thread-safe.
 */
public final class BenchConsumer implements AutoCloseable {
    private static final Duration POLL = Duration.ofMillis(100);
    private static final long SECOND_NANOS = 1_000_000_000;
    private static final long STALL_NANOS = 30 * SECOND_NANOS;

    private final KafkaConsumer<ByteBuffer, ByteBuffer> consumer;
    private final List<TopicPartition> partitions;

    public BenchConsumer(Map<String, Object> clientSettings, String topic) {
        Map<String, Object> settings = new HashMap<>(
                Map.of("max.poll.records", 10_000, "receive.buffer.bytes", -1, "auto.offset.reset", "earliest"));
        settings.putAll(clientSettings);
        settings.remove("group.id");
        consumer = new KafkaConsumer<>(settings, new ByteBufferDeserializer(), new ByteBufferDeserializer());
        partitions = consumer.partitionsFor(topic).stream()
                .map(each -> new TopicPartition(topic, each.partition()))
                .toList();
        consumer.assign(partitions);
        consumer.endOffsets(partitions).forEach(consumer::seek);
    }

    /** Reads from the beginning to the present end, or until the time is up. */
    public BenchResult catchUp(Duration longest, Consumer<BenchResult> eachSecond) {
        Map<TopicPartition, Long> ends = consumer.endOffsets(partitions);
        consumer.beginningOffsets(partitions).forEach(consumer::seek);
        long start = System.nanoTime();
        long reported = start;
        long progressed = start;
        long records = 0;
        long bytes = 0;
        while (System.nanoTime() - start < longest.toNanos()
                && partitions.stream().anyMatch(each -> consumer.position(each) < ends.getOrDefault(each, 0L))) {
            long before = records;
            for (ConsumerRecord<ByteBuffer, ByteBuffer> record : consumer.poll(POLL)) {
                records++;
                bytes += Math.max(0, record.serializedValueSize());
            }
            long now = System.nanoTime();
            progressed = records > before ? now : progressed;
            if (now - progressed > STALL_NANOS) {
                throw new TimeoutException("no record has come for 30 s");
            }
            if (now - reported >= SECOND_NANOS) {
                reported = now;
                eachSecond.accept(BenchResult.of(now - start, records, bytes));
            }
        }
        return BenchResult.of(System.nanoTime() - start, records, bytes);
    }

    void follow(BenchRun run, BooleanSupplier allAnswered) {
        BenchRecorder recorder = run.recorder();
        long lastRecordNanos = System.nanoTime();
        while (!allAnswered.getAsBoolean() || recorder.received.sum() < recorder.acknowledged.sum()) {
            for (ConsumerRecord<ByteBuffer, ByteBuffer> record : consumer.poll(POLL)) {
                ByteBuffer value = record.value();
                lastRecordNanos = System.nanoTime();
                if (value != null && value.remaining() >= Workload.MIN_RECORD_BYTES && value.getLong() == run.id()) {
                    recorder.onReceived(lastRecordNanos - value.getLong());
                }
            }
            if (allAnswered.getAsBoolean() && System.nanoTime() - lastRecordNanos > STALL_NANOS) {
                throw new TimeoutException("%d acknowledged records did not reach the consumer"
                        .formatted(recorder.acknowledged.sum() - recorder.received.sum()));
            }
        }
    }

    @Override
    public void close() {
        consumer.close(CloseOptions.timeout(Duration.ZERO));
    }
}
