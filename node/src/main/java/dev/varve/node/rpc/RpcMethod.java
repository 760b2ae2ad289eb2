package dev.varve.node.rpc;

import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import com.google.protobuf.Parser;
import dev.varve.proto.admin.NodeCall;
import dev.varve.replication.Protos;
import java.util.function.BiFunction;
import java.util.function.Function;

/**
 * One kind of call between nodes, like gRPC's {@code MethodDescriptor}: it ties a request type to its reply type, and
 * says how both are encoded.
 *
 * @param timeoutMs how long a caller waits for the reply
 */
public record RpcMethod<Q, R>(
        NodeCall.KindCase kind,
        int timeoutMs,
        BiFunction<NodeCall.Builder, Q, NodeCall.Builder> setRequest,
        Function<NodeCall, Q> getRequest,
        ReplyCodec<R> reply) {
    public record ReplyCodec<R>(Function<R, ByteString> encode, Function<ByteString, R> decode) {
        static final ReplyCodec<String> TEXT = new ReplyCodec<>(ByteString::copyFromUtf8, ByteString::toStringUtf8);

        static <R extends Message> ReplyCodec<R> of(Parser<R> parser) {
            return new ReplyCodec<>(Message::toByteString, bytes -> Protos.parse(parser, bytes));
        }
    }

    ByteString encodeRequest(Q request) {
        return setRequest.apply(NodeCall.newBuilder(), request).build().toByteString();
    }
}
