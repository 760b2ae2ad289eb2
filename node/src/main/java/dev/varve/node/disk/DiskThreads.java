package dev.varve.node.disk;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.varve.node.util.ThreadPools;
import dev.varve.replication.state.DiskWorkers;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.LongConsumer;

/**
 * The thread pools for one disk's fsyncs, cold reads and other blocking work. Threads exist only while there is work.
 */
public final class DiskThreads implements AutoCloseable {
    private final ThreadPools pools = new ThreadPools();
    private final AtomicLong writesBegun = new AtomicLong();
    private final AtomicLong writesEnded = new AtomicLong();

    public final DiskWorkers workers;

    /** Votes and leader-change entries never queue behind the fsyncs of records. */
    public final Executor stateWriter;

    final Executor walWriter;
    private final Executor walUpkeep = pools.create("varve-wal-checkpoint", 1);

    final Executor prober = counted(pools.create("varve-probe", 1), nanos -> {});
    final Executor watcher = pools.create("varve-watch", 1);
    final Executor historyWriter = pools.create("varve-history", 1);

    /** {@code timers} record how many nanoseconds each sync of "records" or of "state" took. */
    public DiskThreads(Function<String, LongConsumer> timers) {
        // Many fsyncs at once share the file system's journal commits.
        workers = new DiskWorkers(
                counted(pools.create("varve-sync", 16), timers.apply("records")),
                pools.create("varve-read", 4),
                pools.create("varve-open", 8),
                pools.create("varve-rewrite", 1),
                pools.create("varve-clean", 1));
        stateWriter = counted(pools.create("varve-state", 1), timers.apply("state"));
        walWriter = counted(pools.create("varve-wal", 1), timers.apply("records"));
    }

    private Executor counted(Executor pool, LongConsumer timer) {
        return task -> {
            writesBegun.incrementAndGet();
            pool.execute(() -> {
                long beganNanos = System.nanoTime();
                try {
                    task.run();
                } finally {
                    timer.accept(System.nanoTime() - beganNanos);
                    writesEnded.incrementAndGet();
                }
            });
        };
    }

    void runWalUpkeepAfter(long delayMs, Runnable task) {
        CompletableFuture.delayedExecutor(delayMs, MILLISECONDS, walUpkeep).execute(task);
    }

    /** Runs a last task on the history's thread. A hung disk must not keep the node from stopping. */
    void finish(Runnable task, int maxSeconds) {
        CompletableFuture.runAsync(task, historyWriter)
                .completeOnTimeout(null, maxSeconds, SECONDS)
                .join();
    }

    long writesEnded() {
        return writesEnded.get();
    }

    boolean isWriting() {
        return writesEnded.get() < writesBegun.get();
    }

    @Override
    public void close() {
        pools.close();
    }
}
