package dev.varve.cli.records;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.varve.cli.client.ClusterOptions;
import dev.varve.cli.client.CommandException;
import dev.varve.cli.client.ControllerWatch;
import dev.varve.cli.client.TopicOption;
import dev.varve.node.util.HumanFormat;
import dev.varve.node.util.Text;
import dev.varve.replication.Failures;
import java.io.IOException;
import java.util.Arrays;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code varve produce}: the counterpart of kafka-console-producer.sh. */
@Command(
        name = "produce",
        description = "Writes each line of standard input as a record. It exits with 0 only when all are acknowledged.",
        footer = "%nExample: echo 'order-7:paid' | varve produce --topic orders --key-separator :")
public final class ProduceCommand implements Callable<Integer> {
    private static final int MAX_LINE_BYTES = 16 << 20;

    @Mixin
    private final ClusterOptions cluster = new ClusterOptions();

    @Mixin
    private final TopicOption topic = new TopicOption();

    @Option(
            names = "--key-separator",
            paramLabel = "TEXT",
            description = "What comes before this in a line is the record's key.")
    private @Nullable String keySeparator;

    @Option(
            names = "--compression-codec",
            paramLabel = "CODEC",
            description = "none (the default), gzip, snappy, lz4 or zstd.")
    private String codec = "none";

    @Option(
            names = "--json",
            description = "Read the lines that 'varve consume --json' and 'varve dump --records --json' print.")
    private boolean json;

    @Option(names = "--partition", paramLabel = "N", description = "Write every record to this partition.")
    private @Nullable Integer partition;

    @Option(
            names = "--repartition",
            description = "With --json: choose each record's partition by its key, whatever its line says.")
    private boolean repartition;

    private final AtomicReference<@Nullable String> failure = new AtomicReference<>();
    private final AtomicLong acknowledged = new AtomicLong();

    @Override
    public Integer call() throws IOException {
        String name = topic.required();
        checkOptions();
        Map<String, Object> settings = cluster.clientSettings();
        settings.put("compression.type", codec.toLowerCase(Locale.ROOT));
        settings.put("max.request.size", 2 * MAX_LINE_BYTES); // The topic's own limit decides.
        settings.put("max.block.ms", ClusterOptions.TIMEOUT_MS);
        settings.put("request.timeout.ms", ClusterOptions.TIMEOUT_MS / 3);
        settings.put("delivery.timeout.ms", ClusterOptions.TIMEOUT_MS);
        LineReader lines = new LineReader(System.in, json ? JsonLineParser.MAX_LINE_BYTES : MAX_LINE_BYTES);
        // Only the first write can need a controller: for a producer id, or to create the topic.
        ControllerWatch watch = null;
        try (Producer<byte[], byte[]> producer =
                new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer())) {
            for (byte[] line; failure.get() == null && (line = lines.next()) != null; ) {
                long number = lines.number();
                Optional<ProducerRecord<byte[], byte[]>> record =
                        json ? new JsonLineParser(name, number).parse(line) : Optional.of(recordOf(name, line, number));
                if (record.isEmpty()) {
                    continue;
                }
                ControllerWatch firstWrite = watch == null ? cluster.watchController() : watch;
                watch = firstWrite;
                var unused = producer.send(placed(record.get(), producer, number), (written, error) -> {
                    firstWrite.stop();
                    if (error == null) {
                        acknowledged.incrementAndGet();
                    } else {
                        failure.compareAndSet(null, notAcknowledged(number, error));
                    }
                });
            }
        } catch (CommandException badLine) {
            failure.compareAndSet(null, badLine.getMessage());
        }
        String problem = failure.get();
        if (problem != null) {
            throw new CommandException(
                    "%s (%s acknowledged)".formatted(problem, HumanFormat.count(acknowledged.get(), "other line")));
        }
        return 0;
    }

    private void checkOptions() {
        if ("".equals(keySeparator)) {
            throw new CommandException("--key-separator is empty");
        }
        if (json && keySeparator != null) {
            throw new CommandException("with --json each line has a field for its key, so --key-separator has no use");
        }
        if (repartition && (!json || partition != null)) {
            throw new CommandException("--repartition needs --json, and rules --partition out");
        }
        if (partition != null && partition < 0) {
            throw new CommandException("--partition cannot be negative");
        }
    }

    /** Checks the partition, because the producer would wait for a missing one to appear. */
    private ProducerRecord<byte[], byte[]> placed(
            ProducerRecord<byte[], byte[]> record, Producer<byte[], byte[]> producer, long number) {
        Integer target = repartition || partition != null ? partition : record.partition();
        if (target != null) {
            int count;
            try {
                count = producer.partitionsFor(record.topic()).size();
            } catch (KafkaException e) {
                throw new CommandException(notAcknowledged(number, e));
            }
            if (target >= count) {
                throw new CommandException("line %d is for partition %d, and %s has only %s%s"
                        .formatted(
                                number,
                                target,
                                record.topic(),
                                HumanFormat.count(count, "partition"),
                                partition == null ? "; add partitions, or pass --repartition" : ""));
            }
        }
        return new ProducerRecord<>(
                record.topic(), target, record.timestamp(), record.key(), record.value(), record.headers());
    }

    private static String notAcknowledged(long number, Exception error) {
        return "line %d was not acknowledged: %s".formatted(number, Failures.describe(error));
    }

    private ProducerRecord<byte[], byte[]> recordOf(String name, byte[] line, long number) {
        if (keySeparator == null) {
            return new ProducerRecord<>(name, line);
        }
        byte[] separator = keySeparator.getBytes(UTF_8);
        for (int at = 0; at + separator.length <= line.length; at++) {
            if (Arrays.equals(line, at, at + separator.length, separator, 0, separator.length)) {
                return new ProducerRecord<>(
                        name, Arrays.copyOf(line, at), Arrays.copyOfRange(line, at + separator.length, line.length));
            }
        }
        throw new CommandException("line %d has no key separator %s".formatted(number, Text.quote(keySeparator)));
    }
}
