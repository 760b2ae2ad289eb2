package dev.varve.it.harness;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.testing.Wire;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.TopicPartitionInfo;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.FindCoordinatorResponseData;
import org.apache.kafka.common.requests.FindCoordinatorRequest;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.jspecify.annotations.Nullable;

/**
 * Nodes on loopback, and Kafka's Java clients for them. Nodes run in the test's JVM, unless {@link #withProcesses}
 * names them. Closing ends them all.
 */
public final class Cluster implements AutoCloseable {
    public final List<Server> nodes = new ArrayList<>();
    private final Path directory;
    private final String voters;
    private @Nullable Admin admin;

    public Cluster(Path directory, int size) {
        this.directory = directory;
        IntStream.rangeClosed(1, size).forEach(id -> nodes.add(new Server(directory, id)));
        voters = nodes.stream().map(Server::voter).collect(Collectors.joining(","));
        nodes.forEach(node -> node.settings.put("controller.quorum.voters", voters));
    }

    /** From their next start on, exactly these nodes run as processes, which can be killed, paused or limited. */
    public Cluster withProcesses(Integer... ids) {
        nodes.forEach(node -> node.ownProcess = List.of(ids).contains(node.id));
        return this;
    }

    /** From their next start on, all nodes run in the test's JVM again. */
    public Cluster withoutProcesses() {
        return withProcesses();
    }

    /** Ends every node at once: processes are killed, and the others stop cleanly. */
    public void endAll() {
        nodes.stream().map(Server::discard).toList().forEach(CompletableFuture::join);
    }

    /** Starts the nodes that are not running, and waits until all serve clients. */
    public Cluster start() throws IOException {
        for (Server node : nodes) {
            if (!node.isRunning()) {
                node.start();
            }
        }
        nodes.forEach(Server::awaitServing);
        return this;
    }

    /** A node outside the voters, not yet started. */
    public Server addBroker() {
        Server broker = new Server(directory, nodes.size() + 1);
        broker.settings.putAll(Map.of("process.roles", "broker", "controller.quorum.voters", voters));
        nodes.add(broker);
        return broker;
    }

    public Server node(int id) {
        return nodes.get(id - 1);
    }

    public String bootstrap() {
        return nodes.stream().map(Server::address).collect(Collectors.joining(","));
    }

    public Admin admin() {
        if (admin == null) {
            admin = Admin.create(settings(Map.of()));
        }
        return admin;
    }

    public KafkaProducer<String, String> producer(Map<String, Object> settings) {
        return new KafkaProducer<>(settings(settings), new StringSerializer(), new StringSerializer());
    }

    public KafkaConsumer<String, String> consumer(Map<String, Object> settings) {
        Map<String, Object> all = settings(Map.of("auto.offset.reset", "earliest", "fetch.max.wait.ms", 50));
        all.putAll(settings);
        return new KafkaConsumer<>(all, new StringDeserializer(), new StringDeserializer());
    }

    private Map<String, Object> settings(Map<String, Object> more) {
        Map<String, Object> settings = new HashMap<>(
                Map.of("bootstrap.servers", bootstrap(), "retry.backoff.ms", 20, "reconnect.backoff.max.ms", 100));
        settings.putAll(more);
        return settings;
    }

    /** With the default number of replicas. */
    public Uuid createTopic(String name, int partitions, Map<String, String> settings) throws Exception {
        return admin().createTopics(
                        List.of(new NewTopic(name, Optional.of(partitions), Optional.empty()).configs(settings)))
                .topicId(name)
                .get();
    }

    /** Creates a topic of one partition on these nodes, of which the first leads. */
    public void createTopicOn(String name, List<Integer> replicas, Map<String, String> settings) throws Exception {
        admin().createTopics(List.of(new NewTopic(name, Map.of(0, replicas)).configs(settings)))
                .all()
                .get();
    }

    /** Finds a group's name, with this prefix, whose coordinator is the node. */
    public String groupCoordinatedBy(Server node, String prefix) throws IOException {
        return keyCoordinatedBy(node, FindCoordinatorRequest.CoordinatorType.GROUP, prefix);
    }

    public String transactionalIdCoordinatedBy(Server node, String prefix) throws IOException {
        return keyCoordinatedBy(node, FindCoordinatorRequest.CoordinatorType.TRANSACTION, prefix);
    }

    private static String keyCoordinatedBy(Server node, FindCoordinatorRequest.CoordinatorType type, String prefix)
            throws IOException {
        AtomicInteger attempts = new AtomicInteger();
        FindCoordinatorRequestData request = new FindCoordinatorRequestData().setKeyType(type.id());
        try (Wire wire = new Wire(node.port)) {
            eventually()
                    .until(() -> wire.call(
                                            request.setKey(prefix + attempts.incrementAndGet()),
                                            3,
                                            new FindCoordinatorResponseData())
                                    .nodeId()
                            == node.id);
        }
        return request.key();
    }

    public List<TopicPartitionInfo> partitions(String topic) throws Exception {
        return admin().describeTopics(List.of(topic))
                .allTopicNames()
                .get()
                .get(topic)
                .partitions();
    }

    public Server leaderOf(String topic) {
        return node(eventually()
                .ignoreExceptions()
                .until(() -> partitions(topic).get(0).leader().id(), id -> id > 0 && node(id).isRunning()));
    }

    public void awaitInSync(String topic, int replicas) {
        eventually()
                .ignoreExceptions()
                .untilAsserted(() -> assertThat(partitions(topic))
                        .allSatisfy(partition -> assertThat(partition.isr()).hasSize(replicas)));
    }

    /** Runs one of Varve's commands against this cluster. */
    public Processes.Result varve(String input, Object... arguments) {
        return Commands.varveWithInput(input, aimedHere(arguments));
    }

    /** The same, as a process. */
    public ProcessBuilder command(Object... arguments) {
        return Processes.varve(aimedHere(arguments));
    }

    private Object[] aimedHere(Object... arguments) {
        return Stream.concat(Stream.of(arguments), Stream.of("--bootstrap-server", bootstrap()))
                .toArray();
    }

    public void awaitHealth() {
        eventually().pollInterval(Duration.ofMillis(200)).untilAsserted(() -> {
            Processes.Result status = varve("", "cluster", "status");
            assertThat(status.lines()).last().asString().matches("All is well\\.|Nothing has failed, .*");
        });
    }

    public void awaitIdenticalReplicas(String partition) {
        eventually()
                .ignoreExceptionsMatching(cause -> cause instanceof IOException)
                .untilAsserted(() -> {
                    ByteBuffer first = nodes.get(0).bytesOf(partition);
                    assertThat(first.remaining()).isPositive();
                    for (Server node : nodes) {
                        assertThat(node.bytesOf(partition))
                                .as("node %d's %s", node.id, partition)
                                .isEqualTo(first);
                    }
                });
    }

    /** Writes to partition 0, and waits for the acknowledgements. */
    public void write(String topic, List<String> values, Map<String, Object> settings) throws Exception {
        try (var producer = producer(settings)) {
            for (var sent : values.stream()
                    .map(value -> producer.send(new ProducerRecord<>(topic, 0, null, value)))
                    .toList()) {
                sent.get();
            }
        }
    }

    public List<ConsumerRecord<String, String>> readAll(String topic, int partition) {
        TopicPartition source = new TopicPartition(topic, partition);
        List<ConsumerRecord<String, String>> records = new ArrayList<>();
        try (var consumer = consumer(Map.of())) {
            consumer.assign(List.of(source));
            long end = consumer.endOffsets(List.of(source)).get(source);
            // The timeout is for each step forward, since a log of thousands of segments takes as many fetches.
            while (consumer.position(source) < end) {
                long before = consumer.position(source);
                eventually().pollInterval(Duration.ofNanos(1)).until(() -> {
                    consumer.poll(Duration.ofMillis(50)).forEach(records::add);
                    return consumer.position(source) > before;
                });
            }
        }
        return records;
    }

    /** Returns partition 0's new log start. */
    public long deleteRecords(String topic, long below) throws Exception {
        TopicPartition partition = new TopicPartition(topic, 0);
        return admin().deleteRecords(Map.of(partition, RecordsToDelete.beforeOffset(below)))
                .lowWatermarks()
                .get(partition)
                .get()
                .lowWatermark();
    }

    public List<String> values(String topic) {
        return readAll(topic, 0).stream().map(ConsumerRecord::value).toList();
    }

    public static List<String> numbered(String prefix, int count) {
        return IntStream.range(0, count).mapToObj(i -> prefix + "-" + i).toList();
    }

    /** No test may leave a stack trace or a leaked buffer in a node's log. */
    @Override
    public void close() throws IOException {
        if (admin != null) {
            admin.close(Duration.ZERO);
        }
        endAll();
        for (Server node : nodes) {
            assertThat(node.allLogs()).doesNotContain("\tat ", "LEAK");
        }
    }
}
