package dev.varve.node.api;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.protobuf.InvalidProtocolBufferException;
import dev.varve.node.config.Text;
import dev.varve.node.management.Inspections;
import dev.varve.node.metadata.TopicImage;
import dev.varve.proto.admin.AdminRequest;
import dev.varve.proto.admin.AdminResponse;
import dev.varve.proto.admin.InspectRequest;
import dev.varve.replication.Failures;
import io.netty.buffer.Unpooled;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.apache.kafka.common.errors.InvalidRequestException;

/** Answers the requests of {@link AdminProtocol}. */
record AdminHandler(ClusterState cluster, Inspections inspections) {
    void handle(ByteBuffer frame, Exchange exchange) {
        var unused = answer(frame.position(Exchange.MIN_REQUEST_BYTES), exchange.version())
                .exceptionally(failure -> error(Failures.describe(failure)))
                .thenApply(AdminResponse::toByteArray)
                .thenAccept(answer -> exchange.later(() -> exchange.finish(List.of(Unpooled.wrappedBuffer(
                        ByteBuffer.allocate(2 * Integer.BYTES)
                                .putInt(Integer.BYTES + answer.length)
                                .putInt(exchange.correlationId())
                                .array(),
                        answer)))));
    }

    private CompletableFuture<AdminResponse> answer(ByteBuffer body, short version) {
        AdminRequest request;
        try {
            request = AdminRequest.parseFrom(body);
        } catch (InvalidProtocolBufferException e) {
            throw new InvalidRequestException("an admin request is malformed", e);
        }
        if (version != AdminProtocol.VERSION || !request.hasInspect()) {
            return completedFuture(error("the node's release of Varve does not know this request"));
        }
        InspectRequest inspect = request.getInspect();
        TopicImage topic = cluster.image().topic(inspect.getTopic()).orElse(null);
        if (topic == null) {
            return completedFuture(error("the topic " + Text.quote(inspect.getTopic()) + " does not exist"));
        }
        if (inspect.hasPartition() && !topic.hasPartition(inspect.getPartition())) {
            return completedFuture(error("--partition is %d, and %s has the partitions 0 to %d"
                    .formatted(
                            inspect.getPartition(),
                            topic.name(),
                            topic.partitions().size() - 1)));
        }
        List<Integer> partitions = inspect.hasPartition()
                ? List.of(inspect.getPartition())
                : IntStream.range(0, topic.partitions().size()).boxed().toList();
        return inspections
                .inspect(
                        topic,
                        partitions,
                        inspect.hasOffset() ? OptionalLong.of(inspect.getOffset()) : OptionalLong.empty())
                .thenApply(reports ->
                        AdminResponse.newBuilder().setInspect(reports).build());
    }

    private static AdminResponse error(String message) {
        return AdminResponse.newBuilder().setError(message).build();
    }
}
