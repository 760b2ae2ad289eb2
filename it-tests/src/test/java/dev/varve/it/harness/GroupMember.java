package dev.varve.it.harness;

import static dev.varve.node.testing.Waiting.eventually;

import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.common.TopicPartition;

/** Kafka's Java consumer on a thread of its own. It commits each batch, and notes what it has read only after that. */
public final class GroupMember implements AutoCloseable, ConsumerRebalanceListener {
    public final List<TopicPartition> revoked = new CopyOnWriteArrayList<>();
    public final List<String> committed = new CopyOnWriteArrayList<>();
    public volatile int generation;
    private final CompletableFuture<Void> running;
    private volatile int partitions;
    private volatile boolean closing;

    public GroupMember(Cluster cluster, String group, String topic, Map<String, Object> more) {
        Map<String, Object> settings =
                new HashMap<>(Map.of("group.id", group, "enable.auto.commit", false, "heartbeat.interval.ms", 200));
        settings.putAll(more);
        running = CompletableFuture.runAsync(
                () -> {
                    try (var consumer = cluster.consumer(settings)) {
                        consumer.subscribe(List.of(topic), this);
                        while (!closing) {
                            var records = consumer.poll(Duration.ofMillis(50));
                            if (!records.isEmpty()) {
                                consumer.commitSync();
                                records.forEach(record -> committed.add(record.value()));
                            }
                            generation = consumer.groupMetadata().generationId();
                            partitions = consumer.assignment().size();
                        }
                    }
                },
                task -> new Thread(task).start());
    }

    public void awaitPartitions(int count) {
        eventually().failFast(running::isDone).until(() -> partitions == count);
    }

    @Override
    public void onPartitionsRevoked(Collection<TopicPartition> lost) {
        revoked.addAll(lost);
    }

    @Override
    public void onPartitionsAssigned(Collection<TopicPartition> gained) {}

    @Override
    public void close() {
        closing = true;
        running.join();
    }
}
