package dev.varve.node.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedOutputStream;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.PrintStream;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "consume",
        description = "Prints records' values, one a line, and waits for more until Ctrl-C.",
        footer = "%nExample: varve consume --topic orders --from-beginning --max-messages 10")
final class ConsumeCommand implements Callable<Integer> {
    private static final Duration POLL = Duration.ofMillis(100);
    private static final byte[] NULL = "null".getBytes(UTF_8);

    @Mixin
    private final ClusterOptions cluster = new ClusterOptions();

    @Mixin
    private final TopicOption topic = new TopicOption();

    @Option(names = "--from-beginning", description = "Start at the oldest record, and not with the next new one.")
    private boolean fromBeginning;

    @Option(names = "--partition", paramLabel = "N", description = "Read only this partition.")
    private @Nullable Integer partition;

    @Option(names = "--max-messages", paramLabel = "N", description = "Exit after this many records.")
    private long maxMessages = Long.MAX_VALUE;

    @Option(names = "--timeout-ms", paramLabel = "MS", description = "Exit when no record has come for this long.")
    private long timeoutMs = Long.MAX_VALUE;

    @Option(names = "--key-separator", paramLabel = "TEXT", description = "Print each key and this before its value.")
    private @Nullable String keySeparator;

    @Override
    public Integer call() {
        String name = topic.required();
        if (maxMessages < 0 || timeoutMs < 0) {
            throw new CommandException("--max-messages and --timeout-ms cannot be negative");
        }
        Map<String, Object> settings = cluster.clientSettings();
        settings.put("allow.auto.create.topics", false);
        settings.put("auto.offset.reset", fromBeginning ? "earliest" : "latest");
        settings.put("fetch.max.wait.ms", 250); // Closing waits for the last fetch.
        try (var consumer = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
            List<TopicPartition> partitions =
                    partitionsToRead(name, consumer.partitionsFor(name).size());
            consumer.assign(partitions);
            partitions.forEach(consumer::position); // So that the timeout measures silence, and not connecting.
            print(consumer);
        }
        return 0;
    }

    private List<TopicPartition> partitionsToRead(String name, int count) {
        if (count == 0) {
            throw TopicOption.unknown(name);
        }
        if (partition != null && (partition < 0 || partition >= count)) {
            throw new CommandException(
                    "--partition is %d, and %s has the partitions 0 to %d".formatted(partition, name, count - 1));
        }
        return (partition != null ? IntStream.of(partition) : IntStream.range(0, count))
                .mapToObj(index -> new TopicPartition(name, index))
                .toList();
    }

    private void print(KafkaConsumer<byte[], byte[]> consumer) {
        PrintStream output =
                new PrintStream(new BufferedOutputStream(new FileOutputStream(FileDescriptor.out)), false, UTF_8);
        long left = maxMessages;
        long quietSince = System.nanoTime();
        // checkError flushes, and is true once the reader of a pipe has gone.
        while (!output.checkError() && left > 0 && (System.nanoTime() - quietSince) / 1_000_000 <= timeoutMs) {
            for (ConsumerRecord<byte[], byte[]> record : consumer.poll(POLL)) {
                if (left-- <= 0) {
                    break;
                }
                if (keySeparator != null) {
                    output.writeBytes(Objects.requireNonNullElse(record.key(), NULL));
                    output.print(keySeparator);
                }
                output.writeBytes(Objects.requireNonNullElse(record.value(), NULL));
                output.write('\n');
                quietSince = System.nanoTime();
            }
        }
    }
}
