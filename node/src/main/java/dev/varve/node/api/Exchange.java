package dev.varve.node.api;

import dev.varve.node.group.Caller;
import dev.varve.replication.Failures;
import dev.varve.replication.core.Payload;
import dev.varve.replication.net.ByteBudget;
import dev.varve.replication.net.Channels;
import dev.varve.replication.net.PooledPayload;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.util.ReferenceCounted;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongConsumer;
import org.apache.kafka.common.errors.InvalidRequestException;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One request and its answer. Everything but {@link #later} and {@link #payloadOf} belongs to the connection's loop. */
final class Exchange {
    private static final Logger LOG = LoggerFactory.getLogger(Exchange.class);

    /** The API key, the version and the correlation id. */
    static final int MIN_REQUEST_BYTES = 8;

    private final ClientConnection connection;
    private final ByteBuf frame;
    private final ByteBudget budget;
    private final short apiKey;
    private final short version;
    private final int correlationId;
    private final int requestBytes;
    private final long readNanos = System.nanoTime();
    private @Nullable LongConsumer timer;
    private @Nullable Runnable onAbandoned;
    private List<ReferenceCounted> answer = List.of();
    private String clientId = "";
    private boolean released;
    private boolean finished;
    private boolean sendable;

    Exchange(ClientConnection connection, ByteBuf frame, ByteBudget budget) {
        this.connection = connection;
        this.frame = frame;
        this.budget = budget;
        apiKey = frame.getShort(frame.readerIndex());
        version = frame.getShort(frame.readerIndex() + 2);
        correlationId = frame.getInt(frame.readerIndex() + 4);
        requestBytes = frame.readableBytes();
        budget.take(requestBytes);
    }

    short apiKey() {
        return apiKey;
    }

    short version() {
        return version;
    }

    int correlationId() {
        return correlationId;
    }

    int requestBytes() {
        return requestBytes;
    }

    boolean isProduce() {
        return apiKey == ApiKeys.PRODUCE.id;
    }

    ClientConnection connection() {
        return connection;
    }

    void noteClientId(@Nullable String id) {
        clientId = id == null ? "" : id;
    }

    void timeWith(LongConsumer nanosTaken) {
        timer = nanosTaken;
    }

    Caller caller() {
        return new Caller(clientId, connection.host(), version);
    }

    ByteBuffer requestView() {
        return frame.nioBuffer();
    }

    /** Keeps a part of the request's buffer alive for a replica and its followers. */
    Payload payloadOf(ByteBuffer partOfRequest) {
        frame.retain();
        return new PooledPayload(partOfRequest, frame::release);
    }

    /** Goes on with this request on the connection's loop. For any thread. */
    void later(Runnable step) {
        if (connection.loop().inEventLoop()) {
            guard(step);
        } else {
            connection.loop().execute(() -> guard(step));
        }
    }

    /** Answers when a future completes. */
    void replyWhen(CompletableFuture<? extends ApiMessage> response) {
        var unused = response.whenComplete((value, failure) -> later(() -> reply(response.join())));
    }

    /** Makes sure that a failing handler costs its client the connection, and nobody else anything. */
    void guard(Runnable step) {
        try {
            step.run();
        } catch (InvalidRequestException | UncheckedIOException e) {
            abort(Failures.describe(e));
        } catch (RuntimeException e) {
            LOG.error("a request with the API key {} has failed", apiKey, e);
            abort("its request has failed");
        }
    }

    /** For a request that may wait for long, and has copied all that it needs: it then holds up no other client. */
    void releaseRequest() {
        if (!released) {
            released = true;
            frame.release();
            budget.giveBack(requestBytes);
        }
    }

    /** Lets a request that could wait for long end early, when its client has gone. */
    void onAbandoned(Runnable cancel) {
        onAbandoned = cancel;
    }

    void abandon() {
        if (!finished && onAbandoned != null) {
            onAbandoned.run();
        }
    }

    void reply(ApiMessage response) {
        reply(response, version);
    }

    void reply(ApiMessage response, short responseVersion) {
        if (!finished) {
            finish(ResponseWriter.encode(correlationId, response, responseVersion));
        }
    }

    void finishSilently() {
        finish(List.of());
    }

    void abort(String reason) {
        connection.abort(reason);
        finishSilently();
    }

    /** Takes over the parts of an answer, which begin with its length. */
    void finish(List<ReferenceCounted> parts) {
        if (!finished) {
            finished = true;
            answer = parts;
            if (timer != null) {
                timer.accept(System.nanoTime() - readNanos);
            }
            releaseRequest();
            connection.release(this, () -> {
                sendable = true;
                connection.advance();
            });
        }
    }

    boolean isSendable() {
        return sendable;
    }

    void sendAnswer(Channel channel) {
        answer.forEach(part -> Channels.send(channel, part));
    }
}
