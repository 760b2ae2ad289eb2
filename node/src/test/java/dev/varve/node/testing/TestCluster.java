package dev.varve.node.testing;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.config.ServerConfig;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.common.message.CreateTopicsResponseData.CreatableTopicResult;
import org.apache.kafka.common.utils.Utils;

/**
 * The place to test a rule of the Kafka API: real nodes, with real replicas and coordinators, whose clients connect in
 * memory. A request takes the whole path from the frame reader to the disk, with no client library to retry or to hide
 * an error. Nodes reach each other over loopback, and have no HTTP port.
 *
 * <pre>{@code
 * @AutoClose
 * private static final TestCluster CLUSTER = TestCluster.ofOneNode(Map.of());
 *
 * String topic = CLUSTER.createTopic(1, Map.of());
 * assertThat(CLUSTER.connect().write(topic, Batches.of("a")).baseOffset()).isZero();
 * }</pre>
 */
public final class TestCluster implements AutoCloseable {
    private final Path directory;
    private final List<ServerConfig> configs = new ArrayList<>();
    private final List<InProcessNode> nodes = new ArrayList<>();
    private int topics;

    private TestCluster(Path directory) {
        this.directory = directory;
    }

    public static TestCluster ofOneNode(Map<String, String> settings) {
        return of(1, settings);
    }

    /** Returns when all nodes serve clients. Their ids count from 1, and each has these settings. */
    public static TestCluster of(int size, Map<String, String> settings) {
        try {
            TestCluster cluster = new TestCluster(Files.createTempDirectory("varve-test"));
            cluster.start(size, settings);
            return cluster;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void start(int size, Map<String, String> settings) {
        List<Integer> ports =
                Stream.generate(() -> FreePorts.reserve(3)).limit(size).toList();
        String voters = IntStream.rangeClosed(1, size)
                .mapToObj(id -> id + "@127.0.0.1:" + (ports.get(id - 1) + 1))
                .collect(joining(","));
        for (int id = 1; id <= size; id++) {
            int port = ports.get(id - 1);
            Map<String, String> file = new HashMap<>();
            file.put("node.id", Integer.toString(id));
            file.put("listeners", "PLAINTEXT://127.0.0.1:%d,CONTROLLER://127.0.0.1:%d".formatted(port, port + 1));
            file.put("controller.quorum.voters", voters);
            file.put("cluster.port", Integer.toString(port + 2));
            file.put("http.enable", "false");
            file.put("log.dirs", data(id).toString());
            file.put("group.initial.rebalance.delay.ms", "0");
            file.put("offsets.topic.num.partitions", "1");
            file.put("transaction.state.log.num.partitions", "1");
            file.putAll(settings);
            configs.add(ServerConfig.of(file));
        }
        configs.forEach(config -> nodes.add(new InProcessNode(config)));
        nodes.forEach(InProcessNode::awaitServing);
    }

    /** The settings for SASL/PLAIN logins of these users. Each one's password is its name and "-secret". */
    public static Map<String, String> withLogins(String... users) {
        return new HashMap<>(Map.of(
                "listener.security.protocol.map",
                "PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT",
                "sasl.enabled.mechanisms",
                "PLAIN",
                "listener.name.plaintext.plain.sasl.jaas.config",
                Stream.of(users)
                        .map(user -> "user_%s=\"%s-secret\"".formatted(user, user))
                        .collect(joining(
                                " ", "org.apache.kafka.common.security.plain.PlainLoginModule required ", ";"))));
    }

    /** Connects to node 1. A connection need not be closed. */
    public Wire connect() {
        return connect(1);
    }

    public Wire connect(int nodeId) {
        return connectFrom("127.0.0.1", nodeId);
    }

    /** The node sees a client with this IP address. */
    public Wire connectFrom(String address, int nodeId) {
        return nodes.get(nodeId - 1).connectInMemory(new InetSocketAddress(address, 1));
    }

    /** Creates a topic with a fresh name, whose only replicas are on node 1, and returns when it takes writes. */
    public String createTopic(int partitions, Map<String, String> settings) throws IOException {
        return createTopicOn(List.of(1), partitions, settings).name();
    }

    /** The same, with every partition on these nodes, of which the first leads. */
    public CreatableTopicResult createTopicOn(List<Integer> replicas, int partitions, Map<String, String> settings)
            throws IOException {
        try (Wire wire = connect(replicas.get(0))) {
            return wire.createTopic("topic-" + ++topics, replicas, partitions, settings);
        }
    }

    /** Stops a node cleanly, starts it, and waits until it serves clients. Its connections end. */
    public void restart(int nodeId) {
        nodes.get(nodeId - 1).stop().join();
        nodes.set(nodeId - 1, new InProcessNode(configs.get(nodeId - 1)));
        nodes.get(nodeId - 1).awaitServing();
    }

    /** The port that the node advertises to clients. */
    public int port(int nodeId) {
        return configs.get(nodeId - 1).clientListeners().get(0).advertised().port();
    }

    public Path data(int nodeId) {
        return directory.resolve("node-" + nodeId);
    }

    /** Waits until node 1 has logged this text. */
    public void awaitLog(String text) {
        Waiting.eventually().untilAsserted(() -> assertThat(nodes.get(0).log()).contains(text));
    }

    /** Also checks that no node has logged a stack trace. */
    @Override
    public void close() throws IOException {
        nodes.stream().map(InProcessNode::stop).toList().forEach(CompletableFuture::join);
        Utils.delete(directory.toFile());
        assertThat(nodes).allSatisfy(node -> assertThat(node.log()).doesNotContain("\tat ", "LEAK"));
    }
}
