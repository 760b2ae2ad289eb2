package dev.varve.node.http;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.netty.util.concurrent.DefaultThreadFactory;
import io.netty.util.concurrent.ThreadPerTaskExecutor;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/** Opens the HTTP port only after the node serves clients, because loading Vert.x would slow the start. Thread-safe. */
public final class DeferredHttpServer implements AutoCloseable {
    /** The port opens after this long in any case, since a node that cannot get ready most needs inspecting. */
    private static final long AT_THE_LATEST_MS = 3000;

    private @Nullable HttpPort port;
    private boolean closed;

    /** Completes once the port is open, or is known not to be needed. */
    public CompletableFuture<Void> openAfter(CompletableFuture<Void> ready, HttpServices services) {
        return !services.config().http().enabled()
                ? completedFuture(null)
                : CompletableFuture.runAsync(
                        () -> {
                            ready.copy()
                                    .completeOnTimeout(null, AT_THE_LATEST_MS, MILLISECONDS)
                                    .join();
                            open(services);
                        },
                        new ThreadPerTaskExecutor(new DefaultThreadFactory("varve-http-start", true)));
    }

    private synchronized void open(HttpServices services) {
        try {
            port = closed ? null : HttpPort.open(services);
        } catch (IOException e) {
            throw new CompletionException(e);
        }
    }

    @Override
    public synchronized void close() {
        closed = true;
        if (port != null) {
            port.close();
        }
    }
}
