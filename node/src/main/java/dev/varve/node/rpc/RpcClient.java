package dev.varve.node.rpc;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.google.protobuf.ByteString;
import java.util.concurrent.CompletableFuture;

/** Calls any node of the cluster. A call to this node goes straight to its {@link RpcServer}. Thread-safe. */
public record RpcClient(int localNodeId, RpcServer localServer, Transport peers) {
    /** Carries an encoded call to another node, as {@code PeerNetwork} does. */
    public interface Transport {
        CompletableFuture<ByteString> call(int nodeId, ByteString request, int timeoutMs);
    }

    /**
     * Fails if the node is not linked, goes away, replies with an error or misses the method's deadline. It may have
     * acted all the same.
     */
    public <Q, R> CompletableFuture<R> call(int nodeId, RpcMethod<Q, R> method, Q request) {
        ByteString bytes = method.encodeRequest(request);
        CompletableFuture<ByteString> reply = nodeId == localNodeId
                ? localServer.answer(bytes).orTimeout(method.timeoutMs(), MILLISECONDS)
                : peers.call(nodeId, bytes, method.timeoutMs());
        return reply.thenApply(method.reply().decode());
    }
}
