package dev.varve.node.kafka.net;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.varve.node.config.Listener;
import dev.varve.node.fault.FaultInjector;
import dev.varve.node.quota.ClientThrottle;
import dev.varve.node.security.Authorizer;
import dev.varve.node.security.Tls;
import dev.varve.replication.Failures;
import dev.varve.replication.net.Channels;
import dev.varve.replication.net.FrameReader;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.EventLoop;
import io.netty.handler.ssl.SslHandler;
import io.netty.handler.ssl.SslHandshakeCompletionEvent;
import io.netty.handler.stream.ChunkedWriteHandler;
import java.io.IOException;
import java.net.InetAddress;
import java.util.ArrayDeque;
import java.util.List;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLSession;
import org.apache.kafka.common.protocol.ApiKeys;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One client connection, like Kafka's KafkaChannel. Responses go out in the order of the requests. Produce requests
 * overlap, so that one fsync can cover several of a producer's requests; any other request runs alone, as all do in
 * Kafka. The node stops reading from a client that sends faster than it is served or its quota allows, or does not read
 * its responses.
 */
public final class ClientConnection extends ChannelInboundHandlerAdapter {
    private static final Logger LOG = LoggerFactory.getLogger(ClientConnection.class);
    static final int MAX_RUNNING = 64;
    private static final int MAX_RUNNING_BYTES = 16 << 20;
    private static final int MAX_WAITING = 4;
    private static final int MAX_WAITING_BYTES = 64 << 10;
    private static final String DISTRUSTED = "its certificate is no longer trusted";

    final ClientMemoryLimiter.Account buffers;
    final ClientMemoryLimiter.Account heap;
    final ClientThrottle throttle;
    private final Connections shared;
    private final Channel channel;
    private final Listener listener;
    private final InetAddress address;
    private final ConnectionAuthenticator authenticator;
    private final ConnectionTimeouts timeouts;
    private final FrameReader frames;
    private final @Nullable Tls tls;
    private final ArrayDeque<RequestContext> waiting = new ArrayDeque<>();
    private final ArrayDeque<RequestContext> running = new ArrayDeque<>();
    private final long openedAtMs = System.nanoTime() / 1_000_000;
    private String clientSoftware = "";
    private long waitingBytes;
    private long runningBytes;
    private boolean advancing;
    private boolean resumeScheduled;
    private boolean closing;
    private boolean loggedIn;
    private @Nullable SSLSession tlsSession;
    private long trustCheckedAtMs;
    private volatile boolean aborted;

    public ClientConnection(Connections shared, Channel channel, Listener listener, InetAddress address) {
        this.shared = shared;
        this.channel = channel;
        this.listener = listener;
        this.address = address;
        buffers = shared.buffers.open(this::evict);
        heap = shared.heap.open(this::evict);
        throttle = new ClientThrottle(shared.clients);
        authenticator = new ConnectionAuthenticator(listener, shared.security, shared.config.connections(), address);
        timeouts = new ConnectionTimeouts(shared.config.connections());
        frames = new FrameReader(shared.config.connections().loginBytes(), buffers::add);
        tls = shared.security.credentials().tls().ofClientListeners().get(listener.name());
        trustCheckedAtMs = tls == null ? 0 : tls.trustNarrowedAtMs();
    }

    void start() {
        if (tls == null) {
            authenticator.onTransport(Authorizer.ANONYMOUS);
            checkLogin();
        } else {
            channel.pipeline()
                    .addLast(
                            Tls.handler(tls.keys().forServer(), shared.security.handshakes()),
                            new ChunkedWriteHandler());
        }
        Channels.frame(channel, frames, this);
    }

    public EventLoop loop() {
        return channel.eventLoop();
    }

    public String listener() {
        return listener.name();
    }

    public ConnectionAuthenticator authenticator() {
        return authenticator;
    }

    /** Any thread may call this. */
    public boolean isAborted() {
        return aborted;
    }

    public InetAddress address() {
        return address;
    }

    /** The client's address, as Kafka prints it. */
    String host() {
        return "/" + address.getHostAddress();
    }

    /** On the monotonic clock. Any thread may call this. */
    public long openedAtMs() {
        return openedAtMs;
    }

    public String clientSoftware() {
        return clientSoftware;
    }

    public void setClientSoftware(String name) {
        clientSoftware = name;
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        if (tls != null
                && event instanceof SslHandshakeCompletionEvent handshake
                && handshake.isSuccess()
                && !loggedIn) {
            tlsSession = channel.pipeline().get(SslHandler.class).engine().getSession();
            if (!tls.stillTrusts(tlsSession)) {
                abort(DISTRUSTED);
                return;
            }
            tls.keys()
                    .principalOf(tlsSession)
                    .ifPresentOrElse(
                            authenticator::onTransport,
                            () -> abort("no rule of ssl.principal.mapping.rules fits its certificate"));
            checkLogin();
        }
    }

    private void checkLogin() {
        if (!loggedIn && authenticator.access() != null) {
            loggedIn = true;
            frames.allowFramesUpTo(shared.config.limits().maxRequestBytes());
            shared.onLoggedIn(this);
        }
    }

    @Override
    public void channelRead(ChannelHandlerContext channelContext, Object message) {
        ByteBuf frame = (ByteBuf) message;
        if (!aborted && authenticator.expectsBareToken()) {
            onBareToken(ByteBufUtil.getBytes(frame));
            frame.release();
        } else if (aborted || frame.readableBytes() < RequestContext.MIN_REQUEST_BYTES) {
            frame.release();
            abort("a request is shorter than its header");
        } else {
            RequestContext context = new RequestContext(this, frame);
            waiting.addLast(context);
            waitingBytes += context.requestBytes();
            advance();
            if (!waiting.isEmpty()) {
                context.chargeWaitingFrame();
            }
        }
    }

    private void onBareToken(byte[] token) {
        authenticator.evaluate(
                token,
                loop(),
                challenge -> {
                    checkLogin();
                    Channels.send(
                            channel,
                            channel.alloc().buffer().writeInt(challenge.length).writeBytes(challenge));
                },
                (reason, retriable) -> rejectLogin(authenticator.failure(reason), () -> {}));
    }

    /** Sends the answers that are next in line, starts the requests that may run, and decides whether to read on. */
    void advance() {
        if (advancing) {
            return;
        }
        advancing = true;
        try {
            while (sendNextAnswer() || startNextRequest()) {
                checkLogin(); // Sending a response can let a request start, and the reverse.
            }
        } catch (RuntimeException | Error e) {
            // Otherwise the client would wait for ever for the response that failed.
            LOG.error("an answer cannot be sent", e);
            abort("its answer has failed");
        } finally {
            advancing = false;
        }
        boolean paused = pauseIfThrottled();
        channel.config().setAutoRead(!paused && waiting.size() < MAX_WAITING && waitingBytes < MAX_WAITING_BYTES);
        if (closing && !paused && running.isEmpty()) {
            Channels.close(channel);
        }
        unregisterIfDone();
    }

    /** Starts no further request, and closes once the running ones are answered and the quota's pause is over. */
    public void closeAfterPause() {
        closing = true;
    }

    /** Some clients ignore the throttle time in a response, so the node keeps it for them. */
    private boolean pauseIfThrottled() {
        int pauseMs = throttle.pauseMs();
        if (pauseMs > 0 && !resumeScheduled) {
            resumeScheduled = true;
            var unused = loop().schedule(
                            () -> {
                                resumeScheduled = false;
                                advance();
                            },
                            pauseMs,
                            MILLISECONDS);
        }
        return pauseMs > 0;
    }

    /** A closed connection counts until its writes are answered, or a client could pile them up by connecting again. */
    void unregisterIfDone() {
        if (!channel.isOpen() && running.stream().noneMatch(RequestContext::isProduce)) {
            shared.remove(this);
        }
    }

    private boolean sendNextAnswer() {
        if (running.isEmpty() || !running.peekFirst().isSendable()) {
            return false;
        }
        if (running.peekFirst().isAnswerLost()) {
            aborted = true;

            Channels.close(channel);
        }
        runningBytes -= running.peekFirst().requestBytes();
        running.removeFirst().sendAnswer(channel, tls != null);
        return true;
    }

    private boolean startNextRequest() {
        RequestContext next = waiting.peekFirst();
        if (next == null) {
            return false;
        }
        boolean unwanted = !isWanted(next) || (closing && !channel.isActive());
        if (!unwanted && (closing || !mayStart(next))) {
            return false;
        }
        waitingBytes -= waiting.removeFirst().requestBytes();
        running.addLast(next);
        runningBytes += next.requestBytes();
        if (unwanted) {
            next.finishSilently();
        } else {
            next.guard(() -> shared.dispatcher.dispatch(next));
        }
        return true;
    }

    /** A producer with acks=0 may close as soon as it has sent, and its records still count. */
    boolean isWanted(RequestContext request) {
        return !aborted && (channel.isActive() || request.isProduce());
    }

    private boolean mayStart(RequestContext next) {
        if ((!channel.isWritable() || pauseIfThrottled()) && channel.isActive()) {
            return false;
        }
        return running.isEmpty()
                || (next.isProduce()
                        && running.peekLast().isHandedOver()
                        && running.size() < MAX_RUNNING
                        && runningBytes < MAX_RUNNING_BYTES);
    }

    /**
     * Lets a response go out, unless an injected fault delays or drops it. Faults spare Metadata, so that clients can
     * still find leaders.
     */
    void onAnswerReady(RequestContext context) {

        FaultInjector faults = shared.faults;
        if (faults == null || context.isSparedByFaults() || context.apiKey() == ApiKeys.METADATA.id) {
            context.markSendable();
            return;
        }
        if (faults.dropsAnswer()) {
            aborted = true;
            Channels.close(channel);
        }
        long delayMs = faults.answerDelayMs();
        if (delayMs == 0) {
            context.markSendable();
        } else {
            var unused = loop().schedule(context::markSendable, delayMs, MILLISECONDS);
        }
    }

    void tick() {
        timeouts.tick(channel, frames, loggedIn, !running.isEmpty() || !waiting.isEmpty())
                .or(authenticator::revocation)
                .ifPresent(this::abort);
        if (tls != null && tlsSession != null && trustCheckedAtMs != tls.trustNarrowedAtMs()) {
            trustCheckedAtMs = tls.trustNarrowedAtMs();
            checkTrustAgain(tls, tlsSession);
        }
    }

    /** Off the loop, because all connections need this at once. */
    private void checkTrustAgain(Tls keys, SSLSession session) {
        shared.security.handshakes().execute(() -> {
            if (!keys.stillTrusts(session)) {
                evict(DISTRUSTED);
            }
        });
    }

    /** Like {@link #abort}, but any thread may call it. */
    void evict(String reason) {
        loop().execute(() -> {
            abort(reason);
            // It may have been closed already, with writes still waiting.
            List.copyOf(running).forEach(RequestContext::abandon);
        });
    }

    /** Closes the connection, and starts none of the requests that it still has. An empty reason is not logged. */
    void abort(String reason) {
        warn(reason);
        if (tls == null) {
            Channels.close(channel);
        } else {
            // Bypasses the pipeline, where TLS would wait to send close_notify to a client that does not read.
            channel.unsafe().close(channel.voidPromise());
        }
    }

    /**
     * Ignores further requests from a client whose login has failed, and closes after a pause that slows password
     * guessing.
     */
    void rejectLogin(String reason, Runnable lastAnswer) {
        warn(reason);
        var unused = loop().schedule(
                        () -> {
                            lastAnswer.run();
                            Channels.close(channel);
                        },
                        shared.config.connections().failedLoginDelayMs(),
                        MILLISECONDS);
    }

    private void warn(String reason) {
        if (!aborted && !reason.isEmpty()) {
            shared.warnings.warn("closed the connection from %s: %s".formatted(channel.remoteAddress(), reason));
        }
        aborted = true;
    }

    @Override
    public void channelWritabilityChanged(ChannelHandlerContext context) {
        if (channel.isWritable()) {
            loop().execute(this::advance);
        }
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        List.copyOf(running).forEach(RequestContext::abandon);
        advance();
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        if (cause.getCause() instanceof SSLException refusal) {
            warn("TLS has failed: " + Failures.describe(refusal));
            Channels.close(channel);
        } else if (cause instanceof IOException) {
            Channels.close(channel); // The client has gone.
        } else {
            abort(Failures.describe(cause));
        }
    }
}
