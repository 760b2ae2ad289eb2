package dev.varve.it.protocol;

import static dev.varve.node.testing.Waiting.eventually;

import dev.varve.node.testing.Waiting;
import dev.varve.node.testing.Wire;
import java.io.EOFException;
import java.io.IOException;
import java.net.SocketException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import java.util.regex.Pattern;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.CreateTopicsRequestData;
import org.apache.kafka.common.message.CreateTopicsRequestData.CreatableTopic;
import org.apache.kafka.common.message.CreateTopicsRequestData.CreatableTopicConfig;
import org.apache.kafka.common.message.CreateTopicsResponseData;
import org.apache.kafka.common.message.DescribeConfigsRequestData;
import org.apache.kafka.common.message.DescribeGroupsRequestData;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.jspecify.annotations.Nullable;

/** One side of the comparison: a connection, and the random source from which its requests are made. Both sides get the same seed. */
final class RequestScript implements AutoCloseable {
    static final List<String> TOPICS = List.of("plain", "keyed", "small");
    private static final Pattern NOT_READY = Pattern.compile("[eE]rrorCode=(5|6|14|15|16|51)\\b");

    final RandomGenerator random;
    final Map<String, Uuid> topicIds = new HashMap<>();
    final int port;
    private Wire wire;
    private int barriers;

    RequestScript(int port, long seed) throws IOException {
        this.port = port;
        this.random = new SplittableRandom(seed);
        this.wire = new Wire(port);
        create("barrier", "retention.ms", "-1");
        create("plain", "retention.ms", "-1");
        create("keyed", "cleanup.policy", "compact");
        create("small", "max.message.bytes", "200");
        awaitMetadata();
        call(new FindCoordinatorRequestData().setKey("any"), 3);
        // Waits for one group of each offsets partition, because Kafka answers any heartbeat with success while it
        // loads one.
        call(new DescribeGroupsRequestData().setGroups(List.of("a", "b")), 5);
    }

    void create(String name, String setting, String value) throws IOException {
        CreateTopicsRequestData request = new CreateTopicsRequestData().setTimeoutMs(60_000);
        CreatableTopic topic =
                new CreatableTopic().setName(name).setNumPartitions(2).setReplicationFactor((short) 1);
        topic.configs().add(new CreatableTopicConfig().setName(setting).setValue(value));
        request.topics().add(topic);
        topicIds.put(
                name,
                ((CreateTopicsResponseData) call(request, 7))
                        .topics()
                        .find(name)
                        .topicId());
    }

    /** Asks again while a leader or a coordinator is not ready. Null if the connection was closed on it. */
    @Nullable
    ApiMessage call(ApiMessage request, int version) throws IOException {
        long deadline = System.nanoTime() + Waiting.TIMEOUT.toNanos();
        while (true) {
            try {
                ApiMessage response = wire.call(
                        request,
                        version,
                        ApiKeys.forId(request.apiKey()).messageType.newResponse());
                if (!NOT_READY.matcher(response.toString()).find() || System.nanoTime() > deadline) {
                    return response;
                }
            } catch (EOFException | SocketException closed) {
                wire.close();
                wire = new Wire(port);
                return null;
            }
        }
    }

    /** Kafka's broker learns of a change after its controller has answered. Once it shows a later change, it has this one. */
    void awaitMetadata() throws IOException {
        String mark = Integer.toString(1000 + barriers++);
        call(TopicRequests.alter("barrier", "flush.ms", mark, 0), 1);
        DescribeConfigsRequestData describe = new DescribeConfigsRequestData()
                .setResources(List.of(new DescribeConfigsRequestData.DescribeConfigsResource()
                        .setResourceType((byte) 2)
                        .setResourceName("barrier")
                        .setConfigurationKeys(List.of("flush.ms"))));
        eventually()
                .pollInterval(Duration.ofMillis(1))
                .until(() -> String.valueOf(call(describe, 4)).contains("value='" + mark + "'"));
    }

    @SafeVarargs
    final <T> T any(T... choices) {
        return choices[random.nextInt(choices.length)];
    }

    boolean rarely() {
        return random.nextInt(6) == 0;
    }

    String topic() {
        return rarely() ? any("absent", "not/legal") : TOPICS.get(random.nextInt(TOPICS.size()));
    }

    Uuid idOf(String topic) {
        return topicIds.getOrDefault(topic, new Uuid(7, 7));
    }

    int partition() {
        return rarely() ? any(2, -1) : random.nextInt(2);
    }

    @Override
    public void close() throws IOException {
        wire.close();
    }
}
