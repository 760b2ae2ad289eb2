package dev.varve.cli.dev;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.netty.util.concurrent.DefaultThreadFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executors;
import java.util.random.RandomGenerator;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.slf4j.LoggerFactory;

/** The load of {@code varve dev --demo}: a topic for each kind of retention, and a fast and a slow consumer group. */
final class Demo {
    private static final long TICK_MS = 100;
    private static final List<String> PLACES = List.of("attic", "cellar", "garden", "hall", "kitchen", "porch");
    private static final List<NewTopic> TOPICS = List.of(
            topic("sensor-readings", 1, Map.of("retention.ms", "40000", "retention.slack.ratio", "0.25")),
            topic(
                    "page-views",
                    3,
                    Map.of("retention.ms", "-1", "retention.bytes", "1048576", "retention.slack.ratio", "0.2")),
            topic(
                    "stock-levels",
                    1,
                    Map.of("cleanup.policy", "compact", "segment.ms", "5000", "delete.retention.ms", "20000")));

    private final Map<String, Object> settings;
    private final RandomGenerator random = new SplittableRandom();

    Demo(String servers) {
        settings = Map.of(
                "bootstrap.servers",
                servers,
                "client.id",
                "varve-demo",
                "enable.metrics.push",
                false,
                "metric.reporters",
                "");
    }

    private static NewTopic topic(String name, int partitions, Map<String, String> settings) {
        return new NewTopic(name, Optional.of(partitions), Optional.empty()).configs(settings);
    }

    /** Returns once the topics exist. The load runs until the process ends. */
    void start() throws ExecutionException, InterruptedException {
        try (Admin admin = Admin.create(settings)) {
            Set<String> existing = admin.listTopics().names().get();
            admin.createTopics(TOPICS.stream()
                            .filter(topic -> !existing.contains(topic.name()))
                            .toList())
                    .all()
                    .get();
        }
        Producer<String, String> producer =
                new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
        repeat(TICK_MS, () -> write(producer));
        read("dashboard", List.of("sensor-readings", "page-views"), 1000);
        read("slow-archiver", List.of("sensor-readings"), 15_000);
    }

    private void write(Producer<String, String> producer) {
        String place = PLACES.get(random.nextInt(PLACES.size()));
        List<ProducerRecord<String, String>> records = new ArrayList<>();
        records.add(new ProducerRecord<>(
                "sensor-readings",
                place,
                "{\"place\":\"%s\",\"celsius\":%.1f}".formatted(place, random.nextGaussian(19, 2))));
        records.add(new ProducerRecord<>(
                "stock-levels",
                "item-" + random.nextInt(30),
                random.nextInt(20) == 0 ? null : "{\"count\":" + random.nextInt(500) + "}"));
        for (int view = random.nextInt(40, 100); view > 0; view--) {
            records.add(new ProducerRecord<>(
                    "page-views",
                    "visitor-" + random.nextInt(1000),
                    "{\"path\":\"/items/%d\",\"status\":200,\"millis\":%d}"
                            .formatted(random.nextInt(30), random.nextInt(5, 300))));
        }
        for (ProducerRecord<String, String> record : records) {
            var unused = producer.send(record);
        }
    }

    /** Starts a consumer that commits only at this interval, so that the console has lag to show. */
    private void read(String group, List<String> topics, int commitEveryMs) {
        Map<String, Object> own = new HashMap<>(settings);
        own.putAll(Map.of(
                "group.id",
                group,
                "auto.offset.reset",
                "earliest",
                "auto.commit.interval.ms",
                commitEveryMs,
                "max.poll.records",
                10_000,
                "session.timeout.ms",
                6000));
        var consumer = new KafkaConsumer<>(own, new StringDeserializer(), new StringDeserializer());
        consumer.subscribe(topics);
        repeat(5 * TICK_MS, () -> consumer.poll(Duration.ofMillis(TICK_MS)));
    }

    /** Repeats a task and ignores its failures, because users are meant to break this cluster. */
    private static void repeat(long everyMs, Runnable round) {
        var unused = Executors.newSingleThreadScheduledExecutor(new DefaultThreadFactory("varve-demo", true))
                .scheduleWithFixedDelay(
                        () -> {
                            try {
                                round.run();
                            } catch (KafkaException e) {
                                LoggerFactory.getLogger(Demo.class).debug("the demo misses a round", e);
                            }
                        },
                        0,
                        everyMs,
                        MILLISECONDS);
    }
}
