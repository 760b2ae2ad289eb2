package dev.varve.node.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.Node;
import dev.varve.node.config.ServerConfig;
import java.io.ByteArrayOutputStream;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;

/** One run of a node in the test's JVM, with a log of its own. It costs a small part of what a process does. */
public final class InProcessNode {
    private final ByteArrayOutputStream log = new ByteArrayOutputStream();
    private final ThreadStreams streams = ThreadStreams.loggingTo(log);
    private final Node node;

    public InProcessNode(ServerConfig config) {
        node = streams.start(() -> Node.start(config)).join();
    }

    public Node node() {
        return node;
    }

    public String log() {
        return log.toString(UTF_8);
    }

    public void awaitServing() {
        Waiting.eventually()
                .pollInterval(Duration.ofMillis(10))
                .untilAsserted(() -> assertThat(
                                node.fullyOpen().isDone() || node.halted().isDone())
                        .as(this::log)
                        .isTrue());
        assertThat(node.halted()).isNotDone();
    }

    /** Stops the node cleanly. Stop a whole cluster at once, or each node waits for a successor that is about to stop. */
    public CompletableFuture<?> stop() {
        return streams.start(Executors.callable(node::close)::call);
    }
}
