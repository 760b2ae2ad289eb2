package dev.varve.node;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.netty.util.concurrent.DefaultThreadFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;

/** The threads that wait for disks, so that the event loops never do. They exist only while there is work. */
final class DiskThreads implements AutoCloseable {
    private static final long IDLE_SECONDS = 30;

    private final List<ThreadPoolExecutor> pools = new ArrayList<>();

    /** Many fsyncs at once share the file system's journal commits. */
    final Executor writers = pool("varve-sync", 16);

    final Executor readers = pool("varve-read", 4);
    final Executor openers = pool("varve-open", 8);

    /** Votes and markers never queue behind the fsyncs of records. */
    final Executor stateWriters = pool("varve-state", 4);

    final Executor cleaner = pool("varve-clean", 1);
    final Executor journal = pool("varve-metadata", 1);

    /** The queue holds at most one job for each replica, or one read for each partition that a client has asked for. */
    private Executor pool(String name, int threads) {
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

    /** Interrupts nothing, because that would close the file that a thread is using. */
    @Override
    public void close() {
        pools.forEach(ThreadPoolExecutor::shutdown);
    }
}
