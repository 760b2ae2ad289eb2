package dev.varve.node.disk;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.varve.replication.state.DiskWorkers;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.LongConsumer;

/** The threads that wait for one disk, so that the event loops never do. They exist only while there is work. */
public final class DiskThreads implements AutoCloseable {
    private static final long IDLE_SECONDS = 30;

    private final List<ThreadPoolExecutor> pools = new ArrayList<>();
    private final AtomicLong writesBegun = new AtomicLong();
    private final AtomicLong writesEnded = new AtomicLong();

    public final DiskWorkers workers;

    /** Votes and markers never queue behind the fsyncs of records. */
    public final Executor stateWriter;

    final Executor prober = counted(pool("varve-probe", 1), nanos -> {});
    final Executor watcher = pool("varve-watch", 1);

    /** {@code timers} hear how many nanoseconds each sync of "records" or of "state" took. */
    public DiskThreads(Function<String, LongConsumer> timers) {
        // Many fsyncs at once share the file system's journal commits.
        workers = new DiskWorkers(
                counted(pool("varve-sync", 16), timers.apply("records")),
                pool("varve-read", 4),
                pool("varve-open", 8),
                pool("varve-clean", 1));
        stateWriter = counted(pool("varve-state", 1), timers.apply("state"));
    }

    /** The queue holds at most one job for each replica, or one read for each partition that a client has asked for. */
    public Executor pool(String name, int threads) {
        ThreadPoolExecutor pool = new ThreadPoolExecutor(
                threads,
                threads,
                IDLE_SECONDS,
                SECONDS,
                new LinkedBlockingQueue<>(),
                new DefaultThreadFactory(name, true),
                new ThreadPoolExecutor.DiscardPolicy());
        pool.allowCoreThreadTimeOut(true);
        pools.add(pool);
        return pool;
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

    long writesEnded() {
        return writesEnded.get();
    }

    boolean isWriting() {
        return writesEnded.get() < writesBegun.get();
    }

    /** Interrupts nothing, because that would close the file that a thread is using. */
    @Override
    public void close() {
        pools.forEach(ThreadPoolExecutor::shutdown);
    }
}
