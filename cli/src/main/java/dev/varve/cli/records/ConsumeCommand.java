package dev.varve.cli.records;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.stream.Collectors.toMap;

import dev.varve.cli.client.ClusterOptions;
import dev.varve.cli.client.CommandException;
import dev.varve.cli.client.ControllerWatch;
import dev.varve.cli.client.IsolationOption;
import dev.varve.cli.client.TopicOption;
import dev.varve.node.util.Json;
import java.io.BufferedOutputStream;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.PrintStream;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.CommitFailedException;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RebalanceInProgressException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code varve consume}: the counterpart of kafka-console-consumer.sh. */
@Command(
        name = "consume",
        description = "Prints records' values, one a line, and waits for more until Ctrl-C.",
        footer = "%nExample: varve consume --topic orders --from-beginning --max-messages 10")
public final class ConsumeCommand implements Callable<Integer> {
    private static final Duration POLL = Duration.ofMillis(100);
    private static final long CLOSE_MS = 5000;
    private static final byte[] NULL = "null".getBytes(UTF_8);

    @Mixin
    private final ClusterOptions cluster = new ClusterOptions();

    @Mixin
    private final TopicOption topic = new TopicOption();

    @Mixin
    private final IsolationOption isolation = new IsolationOption();

    @Option(names = "--from-beginning", description = "Start at the oldest record, and not with the next new one.")
    private boolean fromBeginning;

    @Option(names = "--partition", paramLabel = "N", description = "Read only this partition.")
    private @Nullable Integer partition;

    @Option(
            names = "--group",
            paramLabel = "GROUP",
            description = "Share the partitions with this group, go on from its offsets, and commit what was printed.")
    private @Nullable String group;

    @Option(names = "--max-messages", paramLabel = "N", description = "Exit after this many records.")
    private long maxMessages = Long.MAX_VALUE;

    @Option(names = "--timeout-ms", paramLabel = "MS", description = "Exit after waiting this long for a record.")
    private long timeoutMs = Long.MAX_VALUE;

    @Option(names = "--key-separator", paramLabel = "TEXT", description = "Print each key and this before its value.")
    private @Nullable String keySeparator;

    @Option(
            names = "--json",
            description = "Print each record as one JSON object a line, with its offset, time and headers.")
    private boolean json;

    private volatile boolean interrupted;
    private boolean warnedOfHeaderKeys;

    @Override
    public Integer call() {
        String name = topic.required();
        if (maxMessages < 0 || timeoutMs < 0) {
            throw new CommandException("--max-messages and --timeout-ms cannot be negative");
        }
        if (group != null && (partition != null || group.isBlank())) {
            throw new CommandException(
                    partition != null ? "--group chooses the partitions, so --partition cannot" : "--group is empty");
        }
        Map<String, Object> settings = cluster.clientSettings();
        Optional.ofNullable(group)
                .ifPresent(id -> settings.putAll(Map.of("group.id", id, "enable.auto.commit", false)));
        isolation.given().ifPresent(level -> settings.put("isolation.level", level.toString()));
        settings.put("allow.auto.create.topics", false);
        settings.put("auto.offset.reset", fromBeginning ? "earliest" : "latest");
        settings.put("fetch.max.wait.ms", 250); // Closing waits for the last fetch.
        CompletableFuture<Void> closed = new CompletableFuture<>();
        // On Ctrl-C the group is left properly, so that the others need not wait for this member's session to end.
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            interrupted = true;
            closed.completeOnTimeout(null, CLOSE_MS, MILLISECONDS).join();
        }));
        try (var consumer = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
            ControllerWatch watch = cluster.watchController();
            int count = consumer.partitionsFor(name).size();
            watch.stop();
            List<TopicPartition> partitions = partitionsToRead(name, count);
            if (group != null) {
                consumer.subscribe(List.of(name), new StartingPoints(consumer));
            } else {
                consumer.assign(partitions);
                partitions.forEach(consumer::position); // So that the timeout measures silence, and not connecting.
            }
            print(consumer);
        } finally {
            closed.complete(null);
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
        long silentMs = 0;
        // checkError flushes, and is true once the reader of a pipe has gone.
        while (!output.checkError() && !interrupted && left > 0 && silentMs <= timeoutMs) {
            boolean joining =
                    consumer.assignment().isEmpty() && consumer.groupMetadata().generationId() < 0;
            long polledNanos = System.nanoTime();
            ConsumerRecords<byte[], byte[]> records = consumer.poll(POLL);
            // Only waiting for records counts towards the timeout: not joining the group, a slow pipe, or a pause of
            // this process.
            long waitedMs = Math.min(NANOSECONDS.toMillis(System.nanoTime() - polledNanos), POLL.toMillis());
            silentMs = joining || !records.isEmpty() ? 0 : silentMs + waitedMs;
            Map<TopicPartition, OffsetAndMetadata> printed = new HashMap<>();
            for (ConsumerRecord<byte[], byte[]> record : records) {
                if (left-- <= 0) {
                    break;
                }
                print(record, output);
                printed.put(
                        new TopicPartition(record.topic(), record.partition()),
                        new OffsetAndMetadata(record.offset() + 1, record.leaderEpoch(), ""));
            }
            if (group != null && !printed.isEmpty() && !output.checkError()) {
                commit(consumer, printed);
            }
        }
    }

    private void print(ConsumerRecord<byte[], byte[]> record, PrintStream output) {
        if (json) {
            ConsumedRecord line = ConsumedRecord.of(record);
            if (!warnedOfHeaderKeys && line.mayHaveAlteredHeaderKey()) {
                warnedOfHeaderKeys = true;
                System.err.printf(
                        "varve: a header's key at offset %d of partition %d may not be UTF-8, and is printed with"
                                + " U+FFFD; 'varve dump --records' shows such keys exactly%n",
                        record.offset(), record.partition());
            }
            output.writeBytes(Json.line(line));
            return;
        }
        if (keySeparator != null) {
            output.writeBytes(Objects.requireNonNullElse(record.key(), NULL));
            output.print(keySeparator);
        }
        output.writeBytes(Objects.requireNonNullElse(record.value(), NULL));
        output.write('\n');
    }

    private static void commit(KafkaConsumer<byte[], byte[]> consumer, Map<TopicPartition, OffsetAndMetadata> printed) {
        try {
            consumer.commitSync(printed);
        } catch (CommitFailedException | RebalanceInProgressException e) {
            System.err.println("varve: the group has rebalanced, so the last records may be printed again");
        }
    }

    /**
     * Commits the starting offset of each assigned partition. Otherwise records written to an idle partition between
     * two runs would be skipped.
     */
    private record StartingPoints(KafkaConsumer<byte[], byte[]> consumer) implements ConsumerRebalanceListener {
        @Override
        public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
            commit(
                    consumer,
                    partitions.stream()
                            .collect(toMap(each -> each, each -> new OffsetAndMetadata(consumer.position(each)))));
        }

        @Override
        public void onPartitionsRevoked(Collection<TopicPartition> partitions) {}
    }
}
