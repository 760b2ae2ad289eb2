package dev.varve.replication.state;

import java.util.concurrent.Executor;

/**
 * The threads that wait for one data directory. Each directory has its own, so that a hung disk holds up no other.
 *
 * @param writers for fsyncs and other changes that replicas wait for
 * @param readers for reads, which never queue behind an fsync
 * @param backgroundPool for creating, recovering, checkpointing and deleting, so that thousands of those delay no fsync
 * @param cleaner for compacting and mending
 */
public record DiskWorkers(Executor writers, Executor readers, Executor backgroundPool, Executor cleaner) {}
