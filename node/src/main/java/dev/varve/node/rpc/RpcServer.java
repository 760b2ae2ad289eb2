package dev.varve.node.rpc;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.protobuf.ByteString;
import dev.varve.proto.admin.NodeCall;
import dev.varve.replication.Protos;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/** Decodes a call, runs its method's handler and encodes the reply. Thread-safe. */
public final class RpcServer {
    private record Route<Q, R>(RpcMethod<Q, R> method, Function<Q, CompletionStage<R>> handler) {
        CompletionStage<ByteString> answer(NodeCall call) {
            return handler.apply(method.getRequest().apply(call))
                    .thenApply(method.reply().encode());
        }
    }

    private final Map<NodeCall.KindCase, Route<?, ?>> routes = new ConcurrentHashMap<>();

    /** The handler shares a thread with all other calls, so it must not block. If it fails, the caller is told why. */
    public <Q, R> void register(RpcMethod<Q, R> method, Function<Q, CompletionStage<R>> handler) {
        if (routes.putIfAbsent(method.kind(), new Route<>(method, handler)) != null) {
            throw new IllegalStateException(method.kind() + " has a handler already");
        }
    }

    /** Never throws: a malformed or unknown call fails the result. */
    public CompletableFuture<ByteString> answer(ByteString request) {
        return completedFuture(request).thenCompose(bytes -> {
            NodeCall call = Protos.parse(NodeCall.parser(), bytes);
            Route<?, ?> route = routes.get(call.getKindCase());
            if (route == null) {
                throw new UnsupportedOperationException("its release does not know this kind of call");
            }
            return route.answer(call);
        });
    }
}
