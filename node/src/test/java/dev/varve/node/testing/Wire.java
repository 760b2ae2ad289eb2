package dev.varve.node.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchRequestData.FetchPartition;
import org.apache.kafka.common.message.FetchRequestData.FetchTopic;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceRequestData.PartitionProduceData;
import org.apache.kafka.common.message.ProduceRequestData.TopicProduceData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.message.ProduceResponseData.PartitionProduceResponse;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.requests.RequestHeader;
import org.apache.kafka.common.requests.RequestUtils;
import org.apache.kafka.common.requests.ResponseHeader;

/** One connection on which a test sends exactly what it likes. */
public final class Wire implements AutoCloseable {
    private final Socket socket;
    private final DataInputStream input;
    private int sent;
    private int received;

    public Wire(int port) throws IOException {
        this(port, InetAddress.getLoopbackAddress());
    }

    public Wire(int port, InetAddress from) throws IOException {
        socket = new Socket(InetAddress.getLoopbackAddress(), port, from, 0);
        socket.setSoTimeout((int) Waiting.TIMEOUT.toMillis());
        input = new DataInputStream(socket.getInputStream());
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

    public static PartitionProduceResponse only(ProduceResponseData response) {
        return response.responses().iterator().next().partitionResponses().get(0);
    }

    public static FetchResponseData.PartitionData only(FetchResponseData response) {
        return response.responses().get(0).partitions().get(0);
    }

    public PartitionProduceResponse write(String topic, ByteBuffer batch) throws IOException {
        return only(call(produce(topic, batch), 9, new ProduceResponseData()));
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
        socket.getOutputStream().write(bytes);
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
        socket.shutdownOutput();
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
        socket.close();
    }
}
