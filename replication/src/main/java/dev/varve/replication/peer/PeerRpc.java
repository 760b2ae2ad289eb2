package dev.varve.replication.peer;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.google.protobuf.ByteString;
import dev.varve.proto.peer.Call;
import dev.varve.proto.peer.CallReply;
import dev.varve.proto.peer.PeerMessage;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Requests and replies between nodes, over the control connections. Used on the control loop only. */
final class PeerRpc {
    private static final int MAX_PENDING_PER_NODE = 4096;
    private static final long TIMEOUT_MS = 5000;

    private final Executor controlLoop;
    private final Function<ByteString, CompletionStage<ByteString>> handler;
    private final Consumer<String> onLimit;
    private long lastId;

    PeerRpc(Executor controlLoop, Function<ByteString, CompletionStage<ByteString>> handler, Consumer<String> onLimit) {
        this.onLimit = onLimit;
        this.controlLoop = controlLoop;
        this.handler = handler;
    }

    void call(@Nullable PeerLink link, ByteString request, CompletableFuture<ByteString> reply) {
        if (link == null || !link.alive) {
            reply.completeExceptionally(new IOException("the node cannot be asked now"));
            return;
        }
        if (link.pendingCalls.size() >= MAX_PENDING_PER_NODE) {
            String effect = "node %d has %d requests to answer, so it is sent no more"
                    .formatted(link.nodeId, MAX_PENDING_PER_NODE);
            onLimit.accept(effect);
            reply.completeExceptionally(new IOException(effect));
            return;
        }
        long id = ++lastId;
        link.pendingCalls.put(id, reply);
        var unused = reply.orTimeout(TIMEOUT_MS, MILLISECONDS)
                .whenCompleteAsync((answer, failure) -> link.pendingCalls.remove(id), controlLoop);
        link.send(PeerMessage.newBuilder().setCall(Call.newBuilder().setId(id).setRequest(request)));
    }

    void onCall(PeerLink link, Call call) {
        var unused = handler.apply(call.getRequest())
                .thenAcceptAsync(
                        reply -> link.send(PeerMessage.newBuilder()
                                .setCallReply(CallReply.newBuilder()
                                        .setId(call.getId())
                                        .setReply(reply))),
                        controlLoop);
    }

    void onReply(PeerLink link, CallReply reply) {
        Optional.ofNullable(link.pendingCalls.get(reply.getId())).ifPresent(call -> call.complete(reply.getReply()));
    }

    void onLinkDown(PeerLink link) {
        List.copyOf(link.pendingCalls.values())
                .forEach(call -> call.completeExceptionally(new IOException("node " + link.nodeId + " is gone")));
    }
}
