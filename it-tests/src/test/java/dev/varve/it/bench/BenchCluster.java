package dev.varve.it.bench;

import dev.varve.cli.bench.BenchResult;
import dev.varve.cli.bench.LoadGenerator;
import dev.varve.cli.bench.Workload;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.TopicPartitionInfo;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.awaitility.Awaitility;

/** Three nodes of either product on loopback, from the same settings. Closing kills them and deletes their data. */
final class BenchCluster implements AutoCloseable {
    static final List<Integer> IDS = List.of(1, 2, 3);
    static final Map<String, String> BUFFERED = Map.of("flush.messages", Long.toString(Long.MAX_VALUE));
    static final Map<String, String> DURABLE = Map.of("flush.messages", "1");
    private static final int FIRST_PORT = 31_000;
    private static final Duration TIMEOUT = Duration.ofMinutes(10);

    /** The result of one period of load, and the resources that all nodes used for it. */
    record Measured(BenchResult figures, Usage usage, Usage client, CoreTime cores) {
        private static final int QUIET_JIT_PERCENT = 10;

        boolean isWarm() {
            return usage.jitPercent() < QUIET_JIT_PERCENT;
        }

        /** Of the CPU time that the client and the nodes have used together. */
        double clientPercent() {
            return 100 * client.cpuSeconds() / (client.cpuSeconds() + usage.cpuSeconds());
        }
    }

    final Map<String, Object> clientSettings = Map.of(
            "bootstrap.servers",
            joined(id -> "127.0.0.1:" + portOf(id)),
            "retry.backoff.ms",
            20,
            "retry.backoff.max.ms",
            100,
            "reconnect.backoff.ms",
            20,
            "reconnect.backoff.max.ms",
            100,
            "default.api.timeout.ms",
            (int) TIMEOUT.toMillis(),
            "enable.metrics.push",
            false);
    final Admin admin = Admin.create(clientSettings);
    private final Product product;
    private final String clusterId = Uuid.randomUuid().toString();
    private final Path directory = Files.createTempDirectory("varve-bench-");
    private final Map<Integer, Process> running = new ConcurrentHashMap<>();
    private final Thread onSignal = new Thread(this::killAndDelete);

    BenchCluster(Product product, List<String> extraSettings) throws IOException, InterruptedException {
        this.product = product;
        Runtime.getRuntime().addShutdownHook(onSignal);
        for (int id : IDS) {
            List<String> settings = new ArrayList<>(List.of(
                    "node.id=" + id,
                    "process.roles=broker,controller",
                    "controller.listener.names=CONTROLLER",
                    "listeners=PLAINTEXT://127.0.0.1:%d,CONTROLLER://127.0.0.1:%d"
                            .formatted(portOf(id), portOf(id) + 1),
                    "controller.quorum.voters=" + joined(voter -> voter + "@127.0.0.1:" + (portOf(voter) + 1)),
                    "log.dirs=" + dataOf(id)));
            settings.addAll(extraSettings);
            settings.addAll(product.ownSettings(portOf(id) + 2));
            product.format(Files.write(fileOf(id), settings), clusterId);
        }
    }

    static int portOf(int id) {
        return FIRST_PORT + 10 * id;
    }

    Path dataOf(int id) {
        return directory.resolve("data-" + id);
    }

    /** Starts all nodes, and returns once a record has been acknowledged. */
    BenchCluster start() throws Exception {
        for (int id : IDS) {
            start(id);
        }
        await(() -> admin.describeCluster().nodes().get().size() == IDS.size());
        create("first", 1, Map.of());
        try (var producer = producer()) {
            writeToAll(producer, "first", 1);
        }
        return this;
    }

    void start(int id) throws IOException {
        running.put(
                id,
                product.server(fileOf(id))
                        .redirectErrorStream(true)
                        .redirectOutput(ProcessBuilder.Redirect.appendTo(
                                directory.resolve(id + ".log").toFile()))
                        .start());
    }

    void kill(int id) {
        running.remove(id).destroyForcibly().onExit().join();
    }

    /** Sends SIGTERM, and waits for the controlled shutdown. */
    void stop(int id) throws InterruptedException, IOException {
        Process node = running.get(id);
        node.destroy();
        if (!node.waitFor(TIMEOUT.toSeconds(), TimeUnit.SECONDS)) {
            throw new IOException("node " + id + " does not stop on SIGTERM");
        }
        running.remove(id);
    }

    void freeze(int id, Duration length) throws IOException, InterruptedException {
        signal(id, "STOP");
        Thread.sleep(length.toMillis());
        signal(id, "CONT");
    }

    /** Gives a stopped node an empty disk. */
    void wipe(int id) throws IOException, InterruptedException {
        deleteTree(dataOf(id));
        product.format(fileOf(id), clusterId);
    }

    private void signal(int id, String signal) throws IOException, InterruptedException {
        String command = "kill -" + signal + " " + running.get(id).pid();
        if (new ProcessBuilder("sh", "-c", command).start().waitFor() != 0) {
            throw new IOException(command + " has failed");
        }
    }

    void create(String topic, int partitions, Map<String, String> settings) throws Exception {
        Map<String, String> all = new HashMap<>(settings);
        all.put("min.insync.replicas", "2");
        admin.createTopics(List.of(new NewTopic(topic, partitions, (short) IDS.size()).configs(all)))
                .all()
                .get();
        awaitInSync(topic);
    }

    /** Waits until the files are gone too, so that deleting them does not slow the next measurement. */
    void delete(String topic) throws Exception {
        admin.deleteTopics(List.of(topic)).all().get();
        await(() -> {
            try (Stream<Path> all = Files.walk(directory, 2)) {
                return all.noneMatch(path -> path.getFileName().toString().startsWith(topic + "-"));
            }
        });
    }

    void awaitInSync(String topic) {
        await(() -> partitionsOf(topic).stream()
                .allMatch(partition ->
                        partition.leader() != null && partition.isr().size() == IDS.size()));
    }

    int leaderOf(String topic) throws Exception {
        return partitionsOf(topic).get(0).leader().id();
    }

    private List<TopicPartitionInfo> partitionsOf(String topic) throws Exception {
        return admin.describeTopics(List.of(topic))
                .allTopicNames()
                .get()
                .get(topic)
                .partitions();
    }

    /** With small batches, because the producer allocates one for each of thousands of partitions. */
    Producer<byte[], byte[]> producer() {
        return producer(Map.of("batch.size", 128));
    }

    Producer<byte[], byte[]> producer(Map<String, Object> overrides) {
        Map<String, Object> settings = new HashMap<>(clientSettings);
        settings.put("delivery.timeout.ms", (int) TIMEOUT.toMillis());
        settings.putAll(overrides);
        return new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
    }

    static void writeToAll(Producer<byte[], byte[]> producer, String topic, int partitions) throws Exception {
        List<Future<?>> sent = new ArrayList<>();
        for (int index = 0; index < partitions; index++) {
            sent.add(producer.send(new ProducerRecord<>(topic, index, null, new byte[1])));
        }
        for (Future<?> each : sent) {
            each.get();
        }
    }

    Measured measure(Workload workload, Duration warmUp, Duration length, long maxBytes) throws Exception {
        awaitLeaders(workload.topic());
        try (LoadGenerator load = new LoadGenerator(clientSettings, workload)) {
            load.run(warmUp, maxBytes, soFar -> {});
            return measure(() -> load.run(length, maxBytes, soFar -> {}));
        }
    }

    /**
     * Waits until every leader answers. A Kafka broker that is still becoming leader may refuse a producer's first
     * batch and accept its second, after which the first can never be written.
     */
    void awaitLeaders(String topic) throws Exception {
        admin.listOffsets(partitionsOf(topic).stream()
                        .collect(Collectors.toMap(
                                partition -> new TopicPartition(topic, partition.partition()),
                                partition -> OffsetSpec.latest())))
                .all()
                .get();
    }

    Measured measure(Callable<BenchResult> work) throws Exception {
        long self = ProcessHandle.current().pid();
        Usage before = usage();
        Usage clientBefore = Usage.of(self);
        CoreTime coresBefore = CoreTime.now();
        BenchResult figures = work.call();
        if (figures.failed() > 0) {
            throw new IOException(figures.failed() + " records have failed");
        }
        return new Measured(
                figures,
                usage().since(before),
                Usage.of(self).since(clientBefore),
                CoreTime.now().since(coresBefore));
    }

    /** Repeats a measurement until the JIT compilers are quiet or the warm-up time is over, and returns the last. */
    Measured measureWhenWarm(Workload workload, Duration warmUp, Duration length) throws Exception {
        awaitLeaders(workload.topic());
        try (LoadGenerator load = new LoadGenerator(clientSettings, workload)) {
            load.run(Duration.ofSeconds(2), Long.MAX_VALUE, soFar -> {}); // The producers connect.
            for (Duration spent = Duration.ZERO; ; spent = spent.plus(length)) {
                Measured run = measure(() -> load.run(length, Long.MAX_VALUE, soFar -> {}));
                if (run.isWarm() || spent.compareTo(warmUp) >= 0) {
                    return run;
                }
            }
        }
    }

    Usage usage() throws IOException {
        Usage sum = Usage.NONE;
        for (Process node : running.values()) {
            sum = sum.plus(Usage.of(node.pid()));
        }
        return sum;
    }

    static void await(Callable<Boolean> condition) {
        Awaitility.await()
                .atMost(TIMEOUT)
                .pollInSameThread()
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(50))
                .ignoreExceptions()
                .until(condition);
    }

    static void deleteTree(Path root) {
        try (Stream<Path> all = Files.walk(root)) {
            for (Path path : all.sorted(Comparator.reverseOrder()).toList()) {
                Files.delete(path);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() {
        admin.close(Duration.ZERO);
        Runtime.getRuntime().removeShutdownHook(onSignal);
        killAndDelete();
    }

    private void killAndDelete() {
        List.copyOf(running.keySet()).forEach(this::kill);
        deleteTree(directory);
    }

    private Path fileOf(int id) {
        return directory.resolve(id + ".properties");
    }

    private static String joined(IntFunction<String> entry) {
        return IDS.stream().map(entry::apply).collect(Collectors.joining(","));
    }
}
