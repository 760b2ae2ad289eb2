package dev.varve.node.kafka.net;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.varve.node.admin.AdminProtocol;
import dev.varve.node.coordinator.ClientInfo;
import dev.varve.node.quota.ClientThrottle;
import dev.varve.node.security.Access;
import dev.varve.replication.Failures;
import dev.varve.replication.net.Channels;
import dev.varve.replication.net.PooledPayload;
import dev.varve.replication.raft.Payload;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.util.ReferenceCounted;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import org.apache.kafka.common.errors.InvalidRequestException;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One request and its response, like Kafka's RequestChannel.Request. Only the connection's event loop may use it,
 * except for the methods that move work onto that loop, and {@link #payloadOf}.
 */
public final class RequestContext {
    private static final Logger LOG = LoggerFactory.getLogger(RequestContext.class);

    /** The API key, the version and the correlation id. */
    public static final int MIN_REQUEST_BYTES = 8;
    /** A small frame keeps alive the buffer that it was read into, which it may share with few others. */
    private static final int MIN_PINNED_BYTES = 8 << 10;
    /** About what an entry of a request takes on the heap, with its part of the answer. */
    private static final int ENTRY_BYTES = 256;
    /** A connection is not charged for less than this. The limit on connections bounds the sum. */
    private static final int FREE_BYTES = 32 << 10;

    private final ClientConnection connection;
    private final ByteBuf frame;
    private final short apiKey;
    private final short version;
    private final int correlationId;
    private final int requestBytes;
    private final long readNanos = System.nanoTime();
    private @Nullable LongConsumer timer;
    private @Nullable Runnable onAbandoned;
    private List<ReferenceCounted> answer = List.of();
    private String clientId = "";
    private long heapBytes;
    private long chargedHeapBytes;
    private long bufferBytes;
    private boolean frameCharged;
    private boolean handedOver;
    private boolean released;
    private boolean finished;
    private boolean sendable;
    private boolean answerLost;

    public RequestContext(ClientConnection connection, ByteBuf frame) {
        this.connection = connection;
        this.frame = frame;
        apiKey = frame.getShort(frame.readerIndex());
        version = frame.getShort(frame.readerIndex() + 2);
        correlationId = frame.getInt(frame.readerIndex() + 4);
        requestBytes = frame.readableBytes();
    }

    public short apiKey() {
        return apiKey;
    }

    public short version() {
        return version;
    }

    public int correlationId() {
        return correlationId;
    }

    public int requestBytes() {
        return requestBytes;
    }

    public boolean isProduce() {
        return apiKey == ApiKeys.PRODUCE.id;
    }

    public ClientConnection connection() {
        return connection;
    }

    /** What the client may do. It must have logged in. */
    public Access access() {
        return requireNonNull(connection.authenticator().access());
    }

    public ClientThrottle throttle() {
        return connection.throttle;
    }

    /** Has this request charged to the quotas of the client's user and this id. It must have logged in. */
    public void chargeAs(String id) {
        throttle().identify(connection.authenticator().user(), id);
    }

    public ClientInfo caller() {
        return new ClientInfo(access().principal(), clientId, connection.host(), version);
    }

    public String clientId() {
        return clientId;
    }

    /** Injected faults spare logins, and Varve's own requests, so that a test can still watch and heal the cluster. */
    public boolean isSparedByFaults() {
        return apiKey == AdminProtocol.API_KEY
                || ConnectionAuthenticator.precedesLogin(apiKey)
                || clientId.equals(AdminProtocol.CLIENT_ID);
    }

    /** Has the connection closed when it is this answer's turn to be sent. */
    public void loseAnswer() {
        answerLost = true;
    }

    boolean isAnswerLost() {
        return answerLost;
    }

    public ByteBuffer requestView() {
        return frame.nioBuffer();
    }

    public void begin(RequestDecoder.Decoded decoded, LongConsumer nanosTaken) {
        clientId = Objects.requireNonNullElse(decoded.clientId(), "");
        timer = nanosTaken;
        takeHeap((long) decoded.entries() * ENTRY_BYTES + (isProduce() ? 0 : requestBytes));
    }

    /**
     * Charges heap for entries that the request implies but does not list. Throws if the node has no room for them.
     */
    public void chargeEntries(long entries) {
        takeHeap(entries * ENTRY_BYTES);
    }

    /** Charges heap for so many copies of the request. Throws if the node has no room for them. */
    public void chargeCopies(int copies) {
        takeHeap((long) copies * requestBytes);
    }

    private void takeHeap(long bytes) {
        heapBytes += bytes;
        if (heapBytes > (isProduce() ? FREE_BYTES / ClientConnection.MAX_RUNNING : FREE_BYTES)) {
            long uncharged = heapBytes - chargedHeapBytes;
            chargedHeapBytes = heapBytes;
            if (!connection.heap.add(uncharged)) {
                throw new InvalidRequestException("the node has no memory for so large a request now");
            }
        }
    }

    /**
     * Charges the frame to its connection's buffer limit, because it must wait for something that the client can
     * prolong.
     */
    public void chargeWaitingFrame() {
        if (!frameCharged && !released) {
            frameCharged = true;
            connection.buffers.add(pinnedBytes());
        }
    }

    /**
     * Says that every batch of this Produce is with its replica, so the next Produce may start. The frame is released
     * now, and not held until the commit.
     */
    public void handOver() {
        if (released) {
            return;
        }
        releaseRequest();
        handedOver = true;
        connection.advance();
    }

    boolean isHandedOver() {
        return handedOver;
    }

    public long pinnedBytes() {
        return Math.max(requestBytes, MIN_PINNED_BYTES);
    }

    /** Keeps a part of the request's buffer alive for a replica and its followers. */
    public Payload payloadOf(ByteBuffer partOfRequest) {
        frame.retain();
        return new PooledPayload(partOfRequest, frame::release);
    }

    /** Runs a step of this request on the connection's loop. Any thread may call this. */
    public void later(Runnable step) {
        if (connection.loop().inEventLoop()) {
            guard(step);
        } else {
            connection.loop().execute(() -> guard(step));
        }
    }

    /** Runs a step after a delay, unless nobody wants it by then. */
    public void postpone(long delayMs, Runnable step) {
        chargeWaitingFrame();
        var unused = connection
                .loop()
                .schedule(() -> guard(connection.isWanted(this) ? step : this::finishSilently), delayMs, MILLISECONDS);
    }

    /** A callback that any thread may call, and that runs the step on the connection's loop. */
    public <T> Consumer<T> onLoop(Consumer<T> step) {
        return value -> later(() -> step.accept(value));
    }

    /** Answers when a future completes. */
    public void replyWhen(CompletableFuture<? extends ApiMessage> response) {
        when(response, this::reply);
    }

    /** Goes on with a future's result on the connection's loop. If it fails, so does the request. */
    public <T> void when(CompletableFuture<T> result, Consumer<T> step) {
        var unused = result.whenComplete((value, failure) -> later(() -> step.accept(result.join())));
    }

    /** Runs a step, and closes only this connection if it throws. */
    public void guard(Runnable step) {
        throttle().beginStep();
        try {
            step.run();
        } catch (InvalidRequestException | UncheckedIOException e) {
            abort(Failures.describe(e));
        } catch (RuntimeException | Error e) {
            LOG.error("a request with the API key {} has failed", apiKey, e);
            abort("its request has failed");
        } finally {
            throttle().endStep();
        }
    }

    /** Releases the frame. Decoding has copied everything out of it except records. */
    public void releaseRequest() {
        if (!released) {
            released = true;
            frame.release();
            if (frameCharged) {
                connection.buffers.add(-pinnedBytes());
            }
        }
    }

    /** Sets what ends this request early if its client disconnects. */
    public void onAbandoned(Runnable cancel) {
        onAbandoned = cancel;
    }

    void abandon() {
        if (!finished && onAbandoned != null) {
            onAbandoned.run();
        }
    }

    public void reply(ApiMessage response) {
        reply(response, version);
    }

    public void reply(ApiMessage response, short responseVersion) {
        if (!finished) {
            throttle().chargeTime();
            int pauseMs = throttle().pauseMs();
            complete(ResponseWriter.encode(
                    correlationId,
                    pauseMs == 0 ? response : ThrottleTime.set(response, responseVersion, pauseMs),
                    responseVersion));
        }
    }

    void replyAndClose(ApiMessage response, String reason) {
        connection.rejectLogin(reason, () -> guard(() -> reply(response)));
    }

    public void finishSilently() {
        finish(List.of());
    }

    public void abort(String reason) {
        connection.abort(reason);
        finishSilently();
    }

    /** Takes over the parts of an answer, which begin with its length. */
    public void finish(List<ReferenceCounted> parts) {
        if (!finished) {
            throttle().chargeTime();
            complete(parts);
        }
    }

    private void complete(List<ReferenceCounted> parts) {
        finished = true;
        answer = parts;
        if (timer != null) {
            timer.accept(System.nanoTime() - readNanos);
        }
        releaseRequest();
        if (chargedHeapBytes > 0) {
            connection.heap.add(-chargedHeapBytes);
        }
        for (ReferenceCounted part : parts) {
            bufferBytes += part instanceof ByteBuf bytes ? bytes.readableBytes() : ENTRY_BYTES;
        }
        if (bufferBytes > FREE_BYTES) {
            connection.buffers.add(bufferBytes);
        }
        connection.onAnswerReady(this);
    }

    void markSendable() {
        sendable = true;
        connection.advance();
    }

    boolean isSendable() {
        return sendable;
    }

    void sendAnswer(Channel channel, boolean encrypted) {
        for (int at = 0; at < answer.size(); at++) {
            Object part =
                    encrypted && answer.get(at) instanceof SegmentRegion region ? region.inChunks() : answer.get(at);
            if (bufferBytes > FREE_BYTES && at == answer.size() - 1) {
                Channels.sendThen(channel, part, () -> connection.buffers.add(-bufferBytes));
            } else {
                Channels.send(channel, part);
            }
        }
    }
}
