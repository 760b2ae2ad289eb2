package dev.varve.node.api;

import com.google.protobuf.InvalidProtocolBufferException;
import dev.varve.proto.admin.AdminRequest;
import dev.varve.proto.admin.AdminResponse;
import dev.varve.proto.admin.TopicSettingsResponse;
import dev.varve.replication.net.EventLoops;
import io.netty.buffer.ByteBuf;
import java.nio.ByteBuffer;
import java.util.List;
import org.apache.kafka.common.errors.InvalidRequestException;

/** Answers the requests of {@link AdminProtocol}. */
record AdminHandler(ClusterState cluster) {
    void handle(ByteBuffer frame, Exchange exchange) {
        byte[] answer = answer(frame.position(Exchange.MIN_REQUEST_BYTES), exchange.version())
                .build()
                .toByteArray();
        ByteBuf encoded = EventLoops.BUFFERS.directBuffer(2 * Integer.BYTES + answer.length);
        exchange.finish(List.of(encoded.writeInt(Integer.BYTES + answer.length)
                .writeInt(exchange.correlationId())
                .writeBytes(answer)));
    }

    private AdminResponse.Builder answer(ByteBuffer body, short version) {
        AdminResponse.Builder response = AdminResponse.newBuilder();
        AdminRequest request;
        try {
            request = AdminRequest.parseFrom(body);
        } catch (InvalidProtocolBufferException e) {
            throw new InvalidRequestException("an admin request is malformed", e);
        }
        if (version != AdminProtocol.VERSION || !request.hasTopicSettings()) {
            return response.setError("the node's release of Varve does not know this request");
        }
        return cluster.image()
                .topic(request.getTopicSettings().getTopic())
                .map(topic -> response.setTopicSettings(
                        TopicSettingsResponse.newBuilder().putAllSettings(topic.settings())))
                .orElseGet(() -> response.setError("the topic does not exist"));
    }
}
