package dev.varve.node.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.Node;
import dev.varve.node.config.ServerConfig;
import dev.varve.replication.net.Channels;
import io.netty.channel.DefaultEventLoop;
import io.netty.channel.EventLoop;
import java.io.ByteArrayOutputStream;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** One run of a node in the test's JVM, with a log of its own. It costs a small part of what a process does. */
public final class InProcessNode {
    private final ByteArrayOutputStream log = new ByteArrayOutputStream();
    private final ThreadStreams streams = ThreadStreams.loggingTo(log);
    private final EventLoop clientLoop = new DefaultEventLoop();
    private final ServerConfig config;
    private volatile Node node;

    public InProcessNode(ServerConfig config) {
        this.config = config;
        node = streams.start(() -> Node.start(config)).join();
    }

    /** Connects to the first client listener, without a socket. */
    Wire connectInMemory(InetSocketAddress client) {
        InMemoryChannel channel = new InMemoryChannel(client);
        channel.pipeline()
                .addLast(Channels.initializer(registered -> node.connections()
                        .serve(registered, config.clientListeners().get(0))));
        // The loop's thread starts on first use, and must do so with the node's streams.
        streams.start(() -> clientLoop.register(channel).get()).join();
        return new Wire(channel.transport());
    }

    public String log() {
        return log.toString(UTF_8);
    }

    public void awaitServing() {
        Waiting.eventually()
                .pollInterval(Duration.ofMillis(10))
                .until(
                        this::log,
                        shownOnFailure ->
                                node.fullyOpen().isDone() || node.halted().isDone());
        assertThat(node.halted()).isNotDone();
    }

    /** Waits until the node cannot go on, and returns why. */
    public String awaitHalt() {
        Waiting.eventually().until(this::log, shownOnFailure -> node.halted().isDone());
        return node.halted().join();
    }

    /** Waits until the node has noticed that it lost a directory, and restarts it as {@code varve server} would. */
    public void restartOnceWiped() {
        Waiting.eventually()
                .until(this::log, shownOnFailure -> node.identityLost().isDone());
        node = streams.start(node::restart).join();
    }

    /** Stops the node cleanly. Stop a whole cluster at once, or each node waits for a successor that is about to stop. */
    public CompletableFuture<?> stop() {
        return streams.start(() -> {
            node.close();
            return clientLoop.shutdownGracefully(0, 0, TimeUnit.SECONDS).get();
        });
    }
}
