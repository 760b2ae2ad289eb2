package dev.varve.node.api;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.varve.node.config.Text;
import dev.varve.node.fault.Injector;
import dev.varve.replication.Failures;
import dev.varve.replication.net.ByteBudget;
import dev.varve.replication.net.Channels;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.EventLoop;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.ArrayDeque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.common.protocol.ApiKeys;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One client. Answers go out in the order of the requests. Produce requests overlap, which is what lets
 * a producer share fsyncs with itself; any other request runs alone, as all do in Kafka. A client that
 * sends faster than it is served, or does not read its answers, stops being read from.
 */
final class ClientConnection extends ChannelInboundHandlerAdapter {
    private static final Logger LOG = LoggerFactory.getLogger(ClientConnection.class);

    private static final int MAX_RUNNING = 64;
    private static final int MAX_WAITING = 64;
    private static final int MAX_WAITING_BYTES = 64 << 10;

    private static final long QUIET_NANOS = SECONDS.toNanos(1);
    private static final AtomicLong lastComplaintNanos = new AtomicLong(System.nanoTime() - QUIET_NANOS);

    private final KafkaApi api;
    private final ByteBudget budget;
    private final CompletableFuture<Void> nodeReady;
    private final Channel channel;
    private final String listener;
    private final @Nullable Injector faults;
    private final ArrayDeque<Exchange> waiting = new ArrayDeque<>();
    private final ArrayDeque<Exchange> running = new ArrayDeque<>();
    private final Runnable advanceLater;
    private String clientSoftware = "";
    private long waitingBytes;
    private boolean advancing;
    private boolean awaitingNode;
    private boolean aborted;

    ClientConnection(
            KafkaApi api,
            ByteBudget budget,
            CompletableFuture<Void> nodeReady,
            Channel channel,
            String listener,
            @Nullable Injector faults) {
        this.faults = faults;
        this.api = api;
        this.budget = budget;
        this.nodeReady = nodeReady;
        this.channel = channel;
        this.listener = listener;
        this.advanceLater = () -> channel.eventLoop().execute(this::advance);
    }

    EventLoop loop() {
        return channel.eventLoop();
    }

    String listener() {
        return listener;
    }

    /** As Kafka prints it. */
    String host() {
        return channel.remoteAddress() instanceof InetSocketAddress address
                ? "/" + address.getAddress().getHostAddress()
                : "";
    }

    String clientSoftware() {
        return clientSoftware;
    }

    void noteClientSoftware(String name) {
        clientSoftware = name;
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        ByteBuf frame = (ByteBuf) message;
        if (aborted || frame.readableBytes() < Exchange.MIN_REQUEST_BYTES) {
            frame.release();
            abort("a request is shorter than its header");
            return;
        }
        Exchange exchange = new Exchange(this, frame, budget);
        waiting.addLast(exchange);
        waitingBytes += exchange.requestBytes();
        advance();
    }

    /** Sends the answers that are next in line, starts the requests that may run, and decides whether to read on. */
    void advance() {
        if (advancing) {
            return;
        }
        advancing = true;
        try {
            while (sendNextAnswer() || startNextRequest()) {
                // Each may make the other possible.
            }
        } finally {
            advancing = false;
        }
        boolean spent = budget.isSpent();
        channel.config().setAutoRead(!spent && waiting.size() < MAX_WAITING && waitingBytes < MAX_WAITING_BYTES);
        if (spent && channel.isActive()) {
            budget.whenRoom(advanceLater);
        }
    }

    private boolean sendNextAnswer() {
        if (running.isEmpty() || !running.peekFirst().isSendable()) {
            return false;
        }
        running.removeFirst().sendAnswer(channel);
        return true;
    }

    private boolean startNextRequest() {
        Exchange next = waiting.peekFirst();
        if (next == null) {
            return false;
        }
        // A producer with acks=0 may close as soon as it has sent, and its records still count.
        boolean unwanted = aborted || (!channel.isActive() && !(next.isProduce() && nodeReady.isDone()));
        if (!unwanted && !mayStart(next)) {
            return false;
        }
        waitingBytes -= waiting.removeFirst().requestBytes();
        running.addLast(next);
        if (unwanted) {
            next.finishSilently();
        } else {
            next.guard(() -> api.dispatch(next.requestView(), next));
        }
        return true;
    }

    private boolean mayStart(Exchange next) {
        if (!nodeReady.isDone() && next.apiKey() != ApiKeys.API_VERSIONS.id && next.apiKey() != AdminProtocol.API_KEY) {
            awaitNode();
            return false;
        }
        if (!channel.isWritable() && channel.isActive()) {
            return false;
        }
        return running.isEmpty()
                || (next.isProduce() && running.peekLast().isProduce() && running.size() < MAX_RUNNING);
    }

    private void awaitNode() {
        if (!awaitingNode) {
            awaitingNode = true;
            var unused = new CompletableFuture<Void>()
                    .completeOnTimeout(null, api.readyWaitMs(), MILLISECONDS)
                    .runAfterEitherAsync(
                            nodeReady,
                            () -> {
                                if (nodeReady.isDone()) {
                                    advance();
                                } else {
                                    Channels.close(channel);
                                }
                            },
                            loop());
        }
    }

    /** Lets an answer go out, unless an injected fault holds it back or loses it. Clients can still find their way. */
    void release(Exchange exchange, Runnable ready) {
        short key = exchange.apiKey();
        if (faults == null
                || key == AdminProtocol.API_KEY
                || key == ApiKeys.API_VERSIONS.id
                || key == ApiKeys.METADATA.id) {
            ready.run();
            return;
        }
        if (faults.dropsAnswer()) {
            aborted = true;
            Channels.close(channel);
        }
        long delayMs = faults.answerDelayMs();
        if (delayMs == 0) {
            ready.run();
        } else {
            var unused = loop().schedule(ready, delayMs, MILLISECONDS);
        }
    }

    /** Closes the connection, and starts none of the requests that it still has. */
    void abort(String reason) {
        if (!aborted) {
            aborted = true;
            long last = lastComplaintNanos.get();
            if (System.nanoTime() - last >= QUIET_NANOS && lastComplaintNanos.compareAndSet(last, System.nanoTime())) {
                LOG.warn("closed the connection from {}: {}", channel.remoteAddress(), Text.oneLine(reason));
            }
            Channels.close(channel);
        }
    }

    @Override
    public void channelWritabilityChanged(ChannelHandlerContext context) {
        if (channel.isWritable()) {
            advanceLater.run();
        }
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        List.copyOf(running).forEach(Exchange::abandon);
        advance();
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        if (cause instanceof IOException) {
            Channels.close(channel); // The client has gone.
        } else {
            abort(Failures.describe(cause));
        }
    }
}
