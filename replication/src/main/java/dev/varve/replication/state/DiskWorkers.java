package dev.varve.replication.state;

import java.util.concurrent.Executor;

/**
 * The thread pools for one data directory's blocking I/O. Each directory has its own, so that a hung disk takes no
 * threads from another. Appends to the page cache do not use them: they run on the event loops.
 *
 * @param writers for fsyncs and other changes that replicas wait for
 * @param readers for reads, which never queue behind an fsync
 * @param backgroundPool for creating, recovering, checkpointing and deleting, so that thousands of those delay no fsync
 * @param rewriter for splitting and repairing segments
 * @param cleaner for compacting, which pauses for producers and so must keep no other work waiting
 */
public record DiskWorkers(
        Executor writers, Executor readers, Executor backgroundPool, Executor rewriter, Executor cleaner) {
    public static DiskWorkers allOn(Executor threads) {
        return new DiskWorkers(threads, threads, threads, threads, threads);
    }
}
