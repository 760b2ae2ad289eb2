package dev.varve.replication.peer;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.google.protobuf.ByteString;
import dev.varve.proto.peer.Call;
import dev.varve.proto.peer.CallReply;
import dev.varve.proto.peer.PeerMessage;
import dev.varve.replication.Failures;
import dev.varve.replication.RateLimitedLogger;
import io.netty.channel.Channel;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Matches calls between nodes with their replies, as bytes. All its work, the handler included, runs on the RPC loop,
 * so that a large or slow call cannot delay a heartbeat. Thread-safe.
 */
final class PeerRpc {
    private static final Logger LOG = LoggerFactory.getLogger(PeerRpc.class);
    private static final int MAX_PENDING_PER_NODE = 4096;

    private final Executor loop;
    private final Function<ByteString, CompletionStage<ByteString>> handler;
    private final Consumer<String> onLimit;
    private final RateLimitedLogger failures = new RateLimitedLogger(LOG, RateLimitedLogger.Policy.RETRIES);
    private long lastId;

    PeerRpc(Executor loop, Function<ByteString, CompletionStage<ByteString>> handler, Consumer<String> onLimit) {
        this.loop = loop;
        this.handler = handler;
        this.onLimit = onLimit;
    }

    CompletableFuture<ByteString> call(@Nullable PeerLink link, ByteString request, int timeoutMs) {
        CompletableFuture<ByteString> reply = new CompletableFuture<ByteString>().orTimeout(timeoutMs, MILLISECONDS);
        execute(() -> send(link, Call.newBuilder().setRequest(request).setTimeoutMs(timeoutMs), reply));
        return reply;
    }

    private void send(@Nullable PeerLink link, Call.Builder call, CompletableFuture<ByteString> reply) {
        if (reply.isDone()) {
            return;
        }
        Channel channel = link == null || !link.control.isAlive() ? null : link.rpcChannel();
        if (link == null || channel == null) {
            reply.completeExceptionally(new IOException("the node cannot be asked now"));
        } else if (link.pendingCalls.size() >= MAX_PENDING_PER_NODE || !channel.isWritable()) {
            String effect = "node %d has %d requests to answer, so it is sent no more"
                    .formatted(link.nodeId, link.pendingCalls.size());
            onLimit.accept(effect);
            reply.completeExceptionally(new IOException(effect));
        } else {
            long id = ++lastId;
            link.pendingCalls.put(id, reply);
            var unused = reply.whenCompleteAsync((answer, failure) -> link.pendingCalls.remove(id), this::execute);
            PeerFrames.send(channel, PeerMessage.newBuilder().setCall(call.setId(id)));
        }
    }

    void onCall(PeerLink link, Call call) {
        long receivedNanos = System.nanoTime();
        var unused = CompletableFuture.completedFuture(call.getRequest())
                .thenComposeAsync(handler, this::execute)
                .whenCompleteAsync(
                        (reply, failure) -> answer(link, call, receivedNanos, reply, failure), this::execute);
    }

    private void answer(PeerLink link, Call call, long receivedNanos, ByteString reply, @Nullable Throwable failure) {
        boolean callerKnowsErrors = call.getTimeoutMs() > 0;
        CallReply.Builder answer = CallReply.newBuilder().setId(call.getId());
        if (failure == null) {
            answer.setReply(reply);
        } else if (callerKnowsErrors) {
            answer.setError(Failures.describe(failure));
        } else {
            failures.warn("a call from node %d has failed: %s".formatted(link.nodeId, Failures.describe(failure)));
            return;
        }
        boolean late =
                callerKnowsErrors && System.nanoTime() - receivedNanos > MILLISECONDS.toNanos(call.getTimeoutMs());
        Channel channel = link.rpcChannel();
        // A caller that reads nothing must not fill this node's memory. Its call times out.
        if (!late && channel != null && channel.isWritable()) {
            PeerFrames.send(channel, PeerMessage.newBuilder().setCallReply(answer));
        }
    }

    void onReply(PeerLink link, CallReply reply) {
        execute(() -> {
            CompletableFuture<ByteString> call = link.pendingCalls.get(reply.getId());
            if (call != null && reply.hasError()) {
                call.completeExceptionally(new RemoteCallException(link.nodeId, reply.getError()));
            } else if (call != null) {
                call.complete(reply.getReply());
            }
        });
    }

    /** Call it after {@link PeerLink#alive} has become false, so that no call is added afterwards. */
    void onLinkDown(PeerLink link) {
        execute(() -> List.copyOf(link.pendingCalls.values())
                .forEach(call -> call.completeExceptionally(new IOException("node " + link.nodeId + " is gone"))));
    }

    private void execute(Runnable task) {
        try {
            loop.execute(task);
        } catch (RejectedExecutionException e) {
            LOG.debug("the node is stopping", e);
        }
    }
}
