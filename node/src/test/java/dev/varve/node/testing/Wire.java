package dev.varve.node.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.storage.testing.Batches;
import java.io.Closeable;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.common.message.CreateTopicsRequestData;
import org.apache.kafka.common.message.CreateTopicsRequestData.CreatableReplicaAssignment;
import org.apache.kafka.common.message.CreateTopicsRequestData.CreatableTopic;
import org.apache.kafka.common.message.CreateTopicsRequestData.CreatableTopicConfig;
import org.apache.kafka.common.message.CreateTopicsResponseData;
import org.apache.kafka.common.message.CreateTopicsResponseData.CreatableTopicResult;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchRequestData.FetchPartition;
import org.apache.kafka.common.message.FetchRequestData.FetchTopic;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceRequestData.PartitionProduceData;
import org.apache.kafka.common.message.ProduceRequestData.TopicProduceData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.message.ProduceResponseData.PartitionProduceResponse;
import org.apache.kafka.common.message.SaslAuthenticateRequestData;
import org.apache.kafka.common.message.SaslAuthenticateResponseData;
import org.apache.kafka.common.message.SaslHandshakeRequestData;
import org.apache.kafka.common.message.SaslHandshakeResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.requests.RequestHeader;
import org.apache.kafka.common.requests.RequestUtils;
import org.apache.kafka.common.requests.ResponseHeader;

/** One client connection, over a socket or in memory, on which a test sends exactly what it likes. */
public final class Wire implements AutoCloseable {
    /** The client's end of a connection. */
    record Transport(InputStream input, OutputStream output, Closeable outputEnd, Closeable connection) {}

    private final Transport transport;
    private final DataInputStream input;
    private int sent;
    private int received;

    public Wire(int port) throws IOException {
        this(port, InetAddress.getLoopbackAddress());
    }

    public Wire(int port, InetAddress from) throws IOException {
        this(over(new Socket(InetAddress.getLoopbackAddress(), port, from, 0)));
    }

    Wire(Transport transport) {
        this.transport = transport;
        input = new DataInputStream(transport.input());
    }

    private static Transport over(Socket socket) throws IOException {
        socket.setSoTimeout((int) Waiting.TIMEOUT.toMillis());
        socket.setTcpNoDelay(true);
        return new Transport(socket.getInputStream(), socket.getOutputStream(), socket::shutdownOutput, socket);
    }

    public static ProduceRequestData produce(String topic, ByteBuffer batch) {
        ProduceRequestData request =
                new ProduceRequestData().setAcks((short) -1).setTimeoutMs(60_000);
        request.topicData()
                .add(new TopicProduceData()
                        .setName(topic)
                        .setPartitionData(
                                List.of(new PartitionProduceData().setRecords(MemoryRecords.readableRecords(batch)))));
        return request;
    }

    public static FetchRequestData fetch(String topic, long offset) {
        FetchPartition partition = new FetchPartition().setFetchOffset(offset).setPartitionMaxBytes(1 << 20);
        return new FetchRequestData()
                .setMinBytes(1)
                .setTopics(
                        List.of(new FetchTopic().setTopic(topic).setPartitions(new ArrayList<>(List.of(partition)))));
    }

    /** A fetch of the topic's first partitions, each from offset 0. */
    public static FetchRequestData fetchAll(String topic, int partitions) {
        FetchRequestData request = fetch(topic, 0);
        IntStream.range(1, partitions)
                .forEach(index -> request.topics()
                        .get(0)
                        .partitions()
                        .add(new FetchPartition().setPartition(index).setPartitionMaxBytes(1 << 20)));
        return request;
    }

    public static PartitionProduceResponse only(ProduceResponseData response) {
        return response.responses().iterator().next().partitionResponses().get(0);
    }

    public static FetchResponseData.PartitionData only(FetchResponseData response) {
        return response.responses().get(0).partitions().get(0);
    }

    public PartitionProduceResponse write(String topic, ByteBuffer batch) throws IOException {
        return only(call(produce(topic, batch), 9, new ProduceResponseData()));
    }

    public FetchResponseData.PartitionData read(FetchRequestData request) throws IOException {
        return only(call(request, 12, new FetchResponseData()));
    }

    public static Map<Long, String> valuesOf(FetchResponseData.PartitionData partition) {
        return Batches.values(((MemoryRecords) partition.records()).buffer());
    }

    /** Logs in with SASL/PLAIN. The password is the user's name and "-secret". */
    public Wire logIn(String user) throws IOException {
        byte[] token = ("\0" + user + "\0" + user + "-secret").getBytes(UTF_8);
        assertThat(authenticate("PLAIN", token).errorCode()).isZero();
        return this;
    }

    /** Logs in, or in again, with a mechanism of one message. */
    public SaslAuthenticateResponseData authenticate(String mechanism, byte[] message) throws IOException {
        assertThat(call(new SaslHandshakeRequestData().setMechanism(mechanism), 1, new SaslHandshakeResponseData())
                        .errorCode())
                .isZero();
        return call(new SaslAuthenticateRequestData().setAuthBytes(message), 2, new SaslAuthenticateResponseData());
    }

    /** False if the node closes the connection at a request. */
    public boolean isServed() {
        try {
            return !call(new MetadataRequestData(), 12, new MetadataResponseData())
                    .brokers()
                    .isEmpty();
        } catch (IOException closed) {
            return false;
        }
    }

    /** Creates a topic with every partition on these nodes, and waits until the first, which must be this one, leads all. */
    public CreatableTopicResult createTopic(
            String name, List<Integer> replicas, int partitions, Map<String, String> settings) throws IOException {
        CreatableTopic topic =
                new CreatableTopic().setName(name).setNumPartitions(-1).setReplicationFactor((short) -1);
        IntStream.range(0, partitions)
                .forEach(index -> topic.assignments()
                        .add(new CreatableReplicaAssignment()
                                .setPartitionIndex(index)
                                .setBrokerIds(replicas)));
        settings.forEach((key, value) ->
                topic.configs().add(new CreatableTopicConfig().setName(key).setValue(value)));
        CreateTopicsRequestData request = new CreateTopicsRequestData().setTimeoutMs(60_000);
        request.topics().add(topic);
        CreatableTopicResult created =
                call(request, 7, new CreateTopicsResponseData()).topics().find(name);
        assertThat(created.errorCode()).as(created.errorMessage()).isZero();
        Waiting.eventually()
                .until(
                        () -> call(fetchAll(name, partitions), 12, new FetchResponseData())
                                .responses()
                                .get(0)
                                .partitions()
                                .stream()
                                .allMatch(partition -> partition.errorCode() == 0));
        return created;
    }

    public <T extends ApiMessage> T call(ApiMessage request, int version, T response) throws IOException {
        send(request, version);
        return receive(version, response);
    }

    public void send(ApiMessage request, int version) throws IOException {
        sendRaw(frameOf(request, version, ++sent));
        if (request instanceof ProduceRequestData produce && produce.acks() == 0) {
            sent--;
        }
    }

    public static byte[] frameOf(ApiMessage request, int version, int correlationId) {
        RequestHeader header =
                new RequestHeader(ApiKeys.forId(request.apiKey()), (short) version, "wire", correlationId);
        ByteBuffer bytes = RequestUtils.serialize(header.data(), header.headerVersion(), request, (short) version);
        return ByteBuffer.allocate(4 + bytes.remaining())
                .putInt(bytes.remaining())
                .put(bytes)
                .array();
    }

    public byte[] receiveRaw() throws IOException {
        return input.readNBytes(input.readInt());
    }

    public void sendRaw(byte[] bytes) throws IOException {
        transport.output().write(bytes);
    }

    /** Also checks that answers come in the order of the requests, and have nothing left over. */
    public <T extends ApiMessage> T receive(int version, T response) throws IOException {
        ByteBuffer bytes = ByteBuffer.wrap(receiveRaw());
        ResponseHeader header =
                ResponseHeader.parse(bytes, ApiKeys.forId(response.apiKey()).responseHeaderVersion((short) version));
        assertThat(header.correlationId()).isEqualTo(++received);
        response.read(new ByteBufferAccessor(bytes), (short) version);
        assertThat(bytes.remaining()).isZero();
        return response;
    }

    /** Returns once the node has closed its side too. */
    public void hangUp() throws IOException {
        transport.outputEnd().close();
        assertThat(isClosedByNode()).isTrue();
    }

    public boolean hasAnswer() throws IOException {
        return input.available() > 0;
    }

    /** Waits for the next byte or the end. */
    public boolean isClosedByNode() throws IOException {
        try {
            return input.read() < 0;
        } catch (SocketException reset) {
            return true;
        }
    }

    @Override
    public void close() throws IOException {
        transport.connection().close();
    }
}
