package dev.varve.it.bench;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;

/**
 * Appends to a file of its own at a steady rate, and syncs each append. It shares only the cores and the disk with the
 * nodes, so its delays are the machine's.
 */
final class BareWriter implements AutoCloseable {
    private static final long PERIOD_NANOS = MILLISECONDS.toNanos(10);

    /** Timed from when it was due. */
    private record Write(long dueNanos, long tookNanos) {}

    private final Path path = Files.createTempFile("varve-bench-", ".log");
    private final FileChannel file =
            FileChannel.open(path, StandardOpenOption.APPEND, StandardOpenOption.DELETE_ON_CLOSE);
    private final ScheduledExecutorService thread = Executors.newSingleThreadScheduledExecutor();
    private final Queue<Write> writes = new ConcurrentLinkedQueue<>();
    private final Future<?> writing;
    private long dueNanos = System.nanoTime();

    BareWriter() throws IOException {
        writing = thread.scheduleAtFixedRate(this::write, 0, PERIOD_NANOS, NANOSECONDS);
    }

    private void write() {
        try {
            file.write(ByteBuffer.allocate(1024));
            file.force(false);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        writes.add(new Write(dueNanos, System.nanoTime() - dueNanos));
        dueNanos += PERIOD_NANOS;
    }

    /** Of the writes that were due this long ago or later. */
    double p99Ms(Duration recent) throws ExecutionException, InterruptedException {
        if (writing.isDone()) {
            writing.get();
        }
        long fromNanos = System.nanoTime() - recent.toNanos();
        long[] took = writes.stream()
                .filter(write -> write.dueNanos() - fromNanos >= 0)
                .mapToLong(Write::tookNanos)
                .sorted()
                .toArray();
        return took[took.length * 99 / 100] / 1e6;
    }

    @Override
    public void close() throws IOException {
        thread.shutdownNow();
        file.close();
    }
}
