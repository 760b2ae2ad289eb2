package dev.varve.node.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/**
 * Gives a task, and every thread that it starts, standard streams of its own. Nodes and commands can then run side by
 * side in one JVM, each with its own log or output. Other threads keep the JVM's streams.
 */
public record ThreadStreams(InputStream in, OutputStream out, OutputStream err) {
    private static final InheritableThreadLocal<ThreadStreams> CURRENT = new InheritableThreadLocal<>();
    private static final ThreadStreams ORIGINAL = new ThreadStreams(System.in, System.out, System.err);

    static {
        System.setIn(new RoutedInput());
        System.setOut(routed(ThreadStreams::out));
        System.setErr(routed(ThreadStreams::err));
        // Starts the JVM's one timer thread, which would otherwise inherit the streams of its first user.
        CompletableFuture.delayedExecutor(0, TimeUnit.SECONDS).execute(() -> {});
    }

    /** For a task that only logs. */
    public static ThreadStreams loggingTo(OutputStream log) {
        return new ThreadStreams(InputStream.nullInputStream(), log, log);
    }

    /** Runs the task on a new thread that has these streams. */
    public <T> CompletableFuture<T> start(Callable<T> task) {
        CompletableFuture<T> result = new CompletableFuture<>();
        Thread thread = new Thread(() -> {
            CURRENT.set(this);
            try {
                result.complete(task.call());
            } catch (Throwable failure) {
                result.completeExceptionally(failure);
            }
        });
        thread.setDaemon(true);
        thread.start();
        return result;
    }

    private static ThreadStreams current() {
        return Objects.requireNonNullElse(CURRENT.get(), ORIGINAL);
    }

    private static PrintStream routed(Function<ThreadStreams, OutputStream> which) {
        return new PrintStream(new RoutedOutput(which), true, UTF_8) {
            @Override
            public void close() {
                // Some of Kafka's tools close System.out, which other threads still need.
            }
        };
    }

    private static final class RoutedOutput extends OutputStream {
        private final Function<ThreadStreams, OutputStream> which;

        RoutedOutput(Function<ThreadStreams, OutputStream> which) {
            this.which = which;
        }

        @Override
        public void write(int value) throws IOException {
            which.apply(current()).write(value);
        }

        @Override
        public void write(byte[] bytes, int from, int length) throws IOException {
            which.apply(current()).write(bytes, from, length);
        }
    }

    private static final class RoutedInput extends InputStream {
        @Override
        public int read() throws IOException {
            return current().in().read();
        }

        @Override
        public int read(byte[] bytes, int from, int length) throws IOException {
            return current().in().read(bytes, from, length);
        }
    }
}
