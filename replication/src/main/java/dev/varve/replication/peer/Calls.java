package dev.varve.replication.peer;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.google.protobuf.ByteString;
import dev.varve.proto.peer.Call;
import dev.varve.proto.peer.CallReply;
import dev.varve.proto.peer.PeerMessage;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Requests and replies between nodes, over the control connections. Used on the control loop only. */
final class Calls {
    private static final int MAX_PENDING = 4096;
    private static final long TIMEOUT_MS = 5000;

    private record Pending(int nodeId, CompletableFuture<ByteString> reply) {}

    private final Executor controlLoop;
    private final Function<ByteString, CompletionStage<ByteString>> handler;
    private final Map<Long, Pending> pending = new HashMap<>();
    private long lastId;

    Calls(Executor controlLoop, Function<ByteString, CompletionStage<ByteString>> handler) {
        this.controlLoop = controlLoop;
        this.handler = handler;
    }

    void call(@Nullable Link link, ByteString request, CompletableFuture<ByteString> reply) {
        if (link == null || !link.alive || pending.size() >= MAX_PENDING) {
            reply.completeExceptionally(new IOException("the node cannot be asked now"));
            return;
        }
        long id = ++lastId;
        pending.put(id, new Pending(link.nodeId, reply));
        var unused = reply.orTimeout(TIMEOUT_MS, MILLISECONDS)
                .whenCompleteAsync((answer, failure) -> pending.remove(id), controlLoop);
        link.send(PeerMessage.newBuilder().setCall(Call.newBuilder().setId(id).setRequest(request)));
    }

    void onCall(Link link, Call call) {
        var unused = handler.apply(call.getRequest())
                .thenAcceptAsync(
                        reply -> link.send(PeerMessage.newBuilder()
                                .setCallReply(CallReply.newBuilder()
                                        .setId(call.getId())
                                        .setReply(reply))),
                        controlLoop);
    }

    void onReply(CallReply reply) {
        Optional.ofNullable(pending.get(reply.getId()))
                .ifPresent(call -> call.reply().complete(reply.getReply()));
    }

    void onLinkDown(int nodeId) {
        List.copyOf(pending.values()).stream()
                .filter(call -> call.nodeId() == nodeId)
                .forEach(call -> call.reply().completeExceptionally(new IOException("node " + nodeId + " is gone")));
    }
}
