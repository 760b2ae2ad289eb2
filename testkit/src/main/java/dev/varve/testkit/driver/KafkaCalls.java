package dev.varve.testkit.driver;

import dev.varve.node.admin.AdminProtocol;
import dev.varve.node.config.Address;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import org.apache.kafka.common.message.CreateTopicsRequestData;
import org.apache.kafka.common.message.CreateTopicsResponseData;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.FindCoordinatorResponseData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.OffsetFetchResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.requests.RequestHeader;
import org.apache.kafka.common.requests.RequestUtils;
import org.apache.kafka.common.requests.ResponseHeader;

/**
 * The few Kafka requests that the kit sends, each on a connection of its own. An admin client would add threads and
 * MBeans to the application's JVM, and would wait for nodes that the kit knows to be paused.
 */
record KafkaCalls(Address node) {
    static final byte GROUP = 0;
    static final byte TRANSACTION = 1;

    private static final int TIMEOUT_MS = 10_000;

    CreateTopicsResponseData.CreatableTopicResult createTopic(String name, int partitions, Map<String, String> configs)
            throws IOException {
        var topic = new CreateTopicsRequestData.CreatableTopic()
                .setName(name)
                .setNumPartitions(partitions)
                .setReplicationFactor((short) -1);
        configs.forEach((key, value) -> topic.configs()
                .add(new CreateTopicsRequestData.CreatableTopicConfig()
                        .setName(key)
                        .setValue(value)));
        CreateTopicsRequestData request = new CreateTopicsRequestData().setTimeoutMs(TIMEOUT_MS / 2);
        request.topics().add(topic);
        return call(request, 7, new CreateTopicsResponseData())
                .topics()
                .iterator()
                .next();
    }

    /** Each topic, with its number of partitions. */
    SortedMap<String, Integer> topics() throws IOException {
        SortedMap<String, Integer> topics = new TreeMap<>();
        call(new MetadataRequestData().setTopics(null), 12, new MetadataResponseData())
                .topics()
                .forEach(topic -> topics.put(topic.name(), topic.partitions().size()));
        return topics;
    }

    /** Has the cluster create the coordinators' topic, as it does for the first client that asks. */
    void findCoordinator(byte type, String key) throws IOException {
        call(new FindCoordinatorRequestData().setKeyType(type).setKey(key), 3, new FindCoordinatorResponseData());
    }

    /** It is -1 if there is none, or this node is not the coordinator. */
    long groupOffset(String group, String topic, int partition) throws IOException {
        OffsetFetchRequestData request = new OffsetFetchRequestData()
                .setGroupId(group)
                .setTopics(List.of(new OffsetFetchRequestData.OffsetFetchRequestTopic()
                        .setName(topic)
                        .setPartitionIndexes(List.of(partition))));
        return call(request, 7, new OffsetFetchResponseData()).topics().stream()
                .flatMap(answer -> answer.partitions().stream())
                .mapToLong(OffsetFetchResponseData.OffsetFetchResponsePartition::committedOffset)
                .findFirst()
                .orElse(-1);
    }

    private <T extends ApiMessage> T call(ApiMessage request, int version, T response) throws IOException {
        ApiKeys key = ApiKeys.forId(request.apiKey());
        RequestHeader header = new RequestHeader(key, (short) version, AdminProtocol.CLIENT_ID, 0);
        ByteBuffer body = RequestUtils.serialize(header.data(), header.headerVersion(), request, (short) version);
        try (Socket socket = new Socket()) {
            socket.connect(node.resolve(), TIMEOUT_MS);
            socket.setSoTimeout(TIMEOUT_MS);
            socket.getOutputStream()
                    .write(ByteBuffer.allocate(Integer.BYTES + body.remaining())
                            .putInt(body.remaining())
                            .put(body)
                            .array());
            DataInputStream input = new DataInputStream(socket.getInputStream());
            byte[] answer = new byte[input.readInt()];
            input.readFully(answer);
            ByteBuffer bytes = ByteBuffer.wrap(answer);
            ResponseHeader.parse(bytes, key.responseHeaderVersion((short) version));
            response.read(new ByteBufferAccessor(bytes), (short) version);
            return response;
        }
    }
}
