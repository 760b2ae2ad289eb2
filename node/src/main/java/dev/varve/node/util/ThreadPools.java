package dev.varve.node.util;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.netty.util.concurrent.DefaultThreadFactory;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;

/** Makes named pools whose threads exist only while there is work, and shuts them down together. Thread-safe. */
public final class ThreadPools implements AutoCloseable {
    private static final long IDLE_SECONDS = 30;

    private final List<ThreadPoolExecutor> pools = new CopyOnWriteArrayList<>();

    /** Callers bound the queue, as with one job for each replica or request. Jobs after {@link #close} are dropped. */
    public Executor create(String name, int threads) {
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
