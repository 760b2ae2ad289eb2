package dev.varve.it.security;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** Writes numbered records one after the other, until one fails or it is told to finish. */
final class SteadyWriter implements AutoCloseable {

    private final KafkaProducer<String, String> producer;
    private final AtomicInteger acknowledged = new AtomicInteger();
    private final CompletableFuture<Void> writing;
    private volatile boolean finishing;

    SteadyWriter(Map<String, Object> settings, String topic) {
        producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
        writing = CompletableFuture.runAsync(
                () -> {
                    while (!finishing) {
                        try {
                            assertThat(producer.send(new ProducerRecord<>(topic, 0, null, "record"))
                                            .get()
                                            .offset())
                                    .isEqualTo(acknowledged.get());
                            acknowledged.incrementAndGet();
                        } catch (InterruptedException | ExecutionException e) {
                            throw new AssertionError("a write has failed", e);
                        }
                    }
                },
                task -> new Thread(task).start());
    }

    void awaitProgress() {
        int before = acknowledged.get();
        eventually().until(() -> writing.isDone() || acknowledged.get() > before + 5);
        assertThat(writing).isNotDone();
    }

    double metric(String name) {
        return producer.metrics().entrySet().stream()
                .filter(entry -> entry.getKey().name().equals(name)
                        && entry.getKey().group().equals("producer-metrics"))
                .mapToDouble(entry -> (double) entry.getValue().metricValue())
                .findFirst()
                .orElseThrow();
    }

    @Override
    public void close() {
        finishing = true;
        try {
            writing.join();
        } finally {
            producer.close(Duration.ZERO);
        }
    }
}
