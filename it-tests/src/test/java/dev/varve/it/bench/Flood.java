package dev.varve.it.bench;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** What {@code flood.py} does with librdkafka, with the Java client and its defaults. It runs as a process of its own. */
final class Flood {

    private Flood() {}

    public static void main(String[] arguments) {
        Map<String, Object> settings = Map.of("bootstrap.servers", arguments[0], "client.id", "flood");
        String topic = arguments[1];
        AtomicLong total = new AtomicLong();
        var unused = Executors.newSingleThreadScheduledExecutor()
                .scheduleAtFixedRate(() -> System.out.println(total), 1, 1, TimeUnit.SECONDS);
        if (arguments[2].equals("produce")) {
            produce(settings, topic, total);
        } else {
            consume(settings, topic, total);
        }
    }

    private static void produce(Map<String, Object> settings, String topic, AtomicLong total) {
        byte[] value = new byte[1024];
        try (var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer())) {
            while (true) {
                var unused = producer.send(new ProducerRecord<>(topic, value), (written, failure) -> {
                    if (failure != null) {
                        System.err.println(failure);
                        Runtime.getRuntime().halt(1);
                    }
                    total.addAndGet(value.length);
                });
            }
        }
    }

    private static void consume(Map<String, Object> settings, String topic, AtomicLong total) {
        try (var consumer = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
            consumer.assign(consumer.partitionsFor(topic).stream()
                    .map(each -> new TopicPartition(topic, each.partition()))
                    .toList());
            consumer.seekToBeginning(List.of());
            while (true) {
                consumer.poll(Duration.ofSeconds(1)).forEach(record -> total.addAndGet(record.value().length));
            }
        }
    }
}
