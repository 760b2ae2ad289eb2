package dev.varve.it.mirror;

import static dev.varve.node.testing.Waiting.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Clients for either side of a copy, Kafka or Varve. */
record Side(String servers) {

    /** All of a record that a copy must keep. */
    record Seen(long timestamp, String key, String value, List<String> headers) {

        static Seen of(ConsumerRecord<String, String> record) {
            return new Seen(
                    record.timestamp(),
                    record.key(),
                    record.value(),
                    Stream.of(record.headers().toArray())
                            .map(header -> header.key() + "="
                                    + (header.value() == null ? null : new String(header.value(), UTF_8)))
                            .toList());
        }
    }

    Map<String, Object> settings(Map<String, Object> more) {
        Map<String, Object> settings = new HashMap<>(Map.of(
                "bootstrap.servers",
                servers,
                "retry.backoff.ms",
                20,
                "reconnect.backoff.max.ms",
                200,
                "enable.metrics.push",
                false));
        settings.putAll(more);
        return settings;
    }

    Admin admin() {
        return Admin.create(settings(Map.of()));
    }

    KafkaProducer<String, String> producer(Map<String, Object> more) {
        return new KafkaProducer<>(settings(more), new StringSerializer(), new StringSerializer());
    }

    KafkaConsumer<String, String> consumer(Map<String, Object> more) {
        Map<String, Object> settings =
                settings(Map.of("auto.offset.reset", "none", "enable.auto.commit", false, "fetch.max.wait.ms", 20));
        settings.putAll(more);
        return new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
    }

    /** By partition and offset. */
    Map<Integer, NavigableMap<Long, Seen>> read(String topic, String isolation) {
        Map<Integer, NavigableMap<Long, Seen>> all = new TreeMap<>();
        try (var consumer = consumer(Map.of("isolation.level", isolation, "auto.offset.reset", "earliest"))) {
            List<TopicPartition> partitions = consumer.partitionsFor(topic).stream()
                    .map(each -> new TopicPartition(topic, each.partition()))
                    .toList();
            partitions.forEach(partition -> all.put(partition.partition(), new TreeMap<>()));
            consumer.assign(partitions);
            Map<TopicPartition, Long> ends = consumer.endOffsets(partitions);
            eventually().pollInterval(Duration.ofNanos(1)).until(() -> {
                consumer.poll(Duration.ofMillis(20))
                        .forEach(record -> all.get(record.partition()).put(record.offset(), Seen.of(record)));
                return partitions.stream().allMatch(partition -> consumer.position(partition) >= ends.get(partition));
            });
        }
        return all;
    }

    long offset(String topic, OffsetSpec which) throws Exception {
        try (Admin admin = admin()) {
            TopicPartition first = new TopicPartition(topic, 0);
            return admin.listOffsets(Map.of(first, which))
                    .partitionResult(first)
                    .get()
                    .offset();
        }
    }
}
