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
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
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

    private final AtomicReference<@Nullable String> failure = new AtomicReference<>();
    private final AtomicLong acknowledged = new AtomicLong();

    @Override
    public Integer call() throws IOException {
        String name = topic.required();
        if ("".equals(keySeparator)) {
            throw new CommandException("--key-separator is empty");
        }
        Map<String, Object> settings = cluster.clientSettings();
        settings.put("compression.type", codec.toLowerCase(Locale.ROOT));
        settings.put("max.request.size", 2 * MAX_LINE_BYTES); // The topic's own limit decides.
        settings.put("max.block.ms", ClusterOptions.TIMEOUT_MS);
        settings.put("request.timeout.ms", ClusterOptions.TIMEOUT_MS / 3);
        settings.put("delivery.timeout.ms", ClusterOptions.TIMEOUT_MS);
        LineReader lines = new LineReader(System.in, MAX_LINE_BYTES);
        // Only the first write can need a controller: for a producer id, or to create the topic.
        ControllerWatch watch = null;
        try (Producer<byte[], byte[]> producer =
                new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer())) {
            for (byte[] line; failure.get() == null && (line = lines.next()) != null; ) {
                long number = lines.number();
                ControllerWatch firstWrite = watch == null ? cluster.watchController() : watch;
                watch = firstWrite;
                var unused = producer.send(recordOf(name, line, number), (written, error) -> {
                    firstWrite.stop();
                    if (error == null) {
                        acknowledged.incrementAndGet();
                    } else {
                        failure.compareAndSet(
                                null, "line %d was not acknowledged: %s".formatted(number, Failures.describe(error)));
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
