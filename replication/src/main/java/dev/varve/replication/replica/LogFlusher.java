package dev.varve.replication.replica;

import dev.varve.replication.raft.DurableState;
import dev.varve.replication.raft.LeaderChangeEntry;
import dev.varve.replication.raft.LogTruncation;
import dev.varve.replication.raft.Raft;
import dev.varve.storage.disk.IoTask;
import dev.varve.storage.log.CommitPointFile;
import dev.varve.storage.log.Log;
import dev.varve.storage.log.LogDirectory;
import dev.varve.storage.log.LogJob;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs a log's jobs off the replica's thread, and decides when to sync and checkpoint. One fsync covers all that was
 * appended while the last was running. Checkpoints have a lane of their own, so that no acknowledgement waits for one.
 */
final class LogFlusher {
    private static final Logger LOG = LoggerFactory.getLogger(LogFlusher.class);

    /** With the two below, this bounds what recovery reads of data that was synced. */
    private static final long CHECKPOINT_BYTES = 32 << 20;

    private static final long QUIET_CHECKPOINT_BYTES = 64 << 10;
    private static final long QUIET_CHECKPOINT_MS = 30_000;

    /** The least time between two writes of the commit point, as for Kafka's high watermark checkpoint. */
    private static final long COMMIT_POINT_MS = 5000;

    /** One that is {@code alone} also waits for the bookkeeping. */
    private record Urgent(IoTask<LogJob> begin, boolean alone, IoAction then) {}

    private record HeldCheckpoint(long endOffset, LogJob job) {}

    private final ReplicaHost host;
    private final Lane records;
    private final Lane checkpointing;
    private final LogDirectory directory;
    private final ReplicaInputQueue inputs;
    private final IoAction onJobDone;
    private Log log;
    private ReplicaConfig config;

    private @Nullable Urgent urgent;
    private @Nullable Runnable onceIdle;
    private @Nullable HeldCheckpoint heldCheckpoint;
    private @Nullable LogJob epochsJob;
    private long commitPoint;
    private long writtenCommitPoint;
    private long commitPointAtMs;
    private long wantedSyncOffset;
    private long unsyncedSinceMs = Raft.NEVER;
    private boolean syncedSinceCheckpoint = true;
    private long quietCheckpointAtMs = Raft.NEVER;

    /** Calls {@code onJobDone} as an input after each routine job, and expects {@link #poll} after that. */
    LogFlusher(
            ReplicaHost host, ReplicaInputQueue inputs, ReplicaFiles files, ReplicaConfig config, IoAction onJobDone) {
        this.host = host;
        this.records = new Lane(files.data().workers().writers());
        this.checkpointing = new Lane(files.data().workers().backgroundPool());
        this.directory = files.directory();
        this.inputs = inputs;
        this.log = files.log();
        this.config = config;
        this.onJobDone = onJobDone;
    }

    Log log() {
        return log;
    }

    void configure(ReplicaConfig newConfig) {
        config = newConfig;
        log.configure(newConfig.log());
    }

    void syncSoon() {
        wantedSyncOffset = log.endOffset();
    }

    /** Derives {@code leader-epoch-checkpoint} anew. As in Kafka's, an epoch with no record gives way to the next. */
    void writeEpochsSoon(DurableState state) {
        Map<Long, LogDirectory.EpochStart> byOffset = new TreeMap<>();
        for (LeaderChangeEntry leaderChange : state.epochHistory().all()) {
            long offset = Math.max(leaderChange.startOffset(), state.logStart().offset());
            byOffset.put(offset, new LogDirectory.EpochStart(leaderChange.epoch(), offset));
        }
        epochsJob = new LogJob(() -> directory.writeEpochs(List.copyOf(byOffset.values())), () -> {});
    }

    /** Notes an offset for {@link CommitPointFile}. */
    void writeCommitPointSoon(long offset) {
        commitPoint = offset;
    }

    /** Only the offline tools read that file, so a failure costs the replica nothing. */
    private LogJob commitPointJob() {
        long offset = commitPoint;
        boolean changed = offset != writtenCommitPoint;
        writtenCommitPoint = offset;
        commitPointAtMs = host.monotonicMs() + COMMIT_POINT_MS;
        return new LogJob(
                () -> {
                    try {
                        if (changed) {
                            CommitPointFile.write(directory.disk(), directory.path(), offset);
                        }
                    } catch (IOException e) {
                        LOG.debug("{}: cannot write its commit point", directory.path(), e);
                    }
                },
                () -> {});
    }

    /** A barrier: the replica must leave the log alone until {@code then} runs. */
    void syncNow(IoAction then) throws IOException {
        runNext(new Urgent(this::beginSync, /* alone= */ false, then));
    }

    /** A barrier, like {@link #syncNow}. */
    void cut(LogTruncation truncation, UUID topicId, IoAction then) throws IOException {
        wantedSyncOffset = 0;
        long nowMs = host.wallClockMs();
        LogJob.Work work = () -> {
            if (truncation instanceof LogTruncation.Truncate truncate) {
                log.truncateTo(truncate.offset(), nowMs);
            } else if (truncation instanceof LogTruncation.Restart restart) {
                log.close();
                log = Log.createAt(directory, config.log(), restart.offset(), restart.state());
                directory.writeTopicId(topicId);
            }
        };
        reshape(work, then);
    }

    /** A barrier, like {@link #syncNow}, for work that opens the log's files anew. */
    void reshape(LogJob.Work work, IoAction then) throws IOException {
        heldCheckpoint = null;
        runNext(new Urgent(() -> new LogJob(work, () -> {}), /* alone= */ true, then));
    }

    /** A barrier, like {@link #syncNow}. */
    void allowGapsBelow(long offset, IoAction then) throws IOException {
        runNext(new Urgent(() -> log.gaps().allowBelow(offset), /* alone= */ false, then));
    }

    /** A barrier, like {@link #syncNow}: the last job of a clean stop. */
    void syncForClose(long commitOffset, IoAction then) throws IOException {
        runNext(new Urgent(
                () -> {
                    boolean worthIt =
                            log.rolledSinceCheckpoint() || log.bytesSinceCheckpoint() >= QUIET_CHECKPOINT_BYTES;
                    log.writeIndexes();
                    LogJob sync = worthIt && log.corruption().isUndamaged() && commitOffset == log.endOffset()
                            ? log.checkpoint()
                            : log.sync();
                    return sync.followedBy(commitPointJob());
                },
                /* alone= */ true,
                then));
    }

    /** Starts no more jobs, and runs this as soon as none is running. */
    void stop(Runnable then) {
        onceIdle = then;
        if (isIdle()) {
            then.run();
        }
    }

    /** Starts whatever routine jobs are due. */
    void poll(long logStart, long commitOffset) throws IOException {
        long unsynced = log.endOffset() - log.syncedOffset();
        if (unsynced > 0 && unsyncedSinceMs == Raft.NEVER) {
            unsyncedSinceMs = host.monotonicMs();
        }
        if (!checkpointing.busy) {
            checkpointIfDue(logStart, commitOffset);
        }
        if (records.busy || unsynced == 0) {
            return;
        }
        if (wantedSyncOffset > log.syncedOffset()
                || unsynced >= config.flushMessages()
                || host.monotonicMs() >= flushAtMs()) {
            records.runRoutine(beginSync());
        } else if (heldCheckpoint != null
                && heldCheckpoint.endOffset() <= commitOffset
                && heldCheckpoint.endOffset() > log.syncedOffset()) {
            records.runRoutine(log.sync());
        }
    }

    /** Only one lane syncs records, because the kernel tells of a failure once, and the other might miss it. */
    private void checkpointIfDue(long logStart, long commitOffset) throws IOException {
        if (log.corruption().hasUnreadAbove(logStart)) {
            quietCheckpointAtMs = Raft.NEVER;
        } else if (heldCheckpoint == null && isCheckpointDue()) {
            heldCheckpoint = new HeldCheckpoint(log.endOffset(), log.checkpointOnceSynced());
            syncedSinceCheckpoint = false;
            quietCheckpointAtMs = Raft.NEVER;
        }
        if (heldCheckpoint != null && heldCheckpoint.endOffset() <= Math.min(commitOffset, log.syncedOffset())) {
            LogJob job = heldCheckpoint.job();
            heldCheckpoint = null;
            checkpointing.runRoutine(job);
        } else if (epochsJob != null) {
            LogJob job = epochsJob;
            epochsJob = null;
            checkpointing.runRoutine(job);
        } else if (host.monotonicMs() >= commitPointDueMs()) {
            checkpointing.runRoutine(commitPointJob());
        }
    }

    private long commitPointDueMs() {
        return commitPoint == writtenCommitPoint ? Raft.NEVER : commitPointAtMs;
    }

    /** When {@link #poll} is next needed even if nothing happens. */
    long deadlineMs() {
        return Math.min(
                !records.busy && log.endOffset() > log.syncedOffset() ? flushAtMs() : Raft.NEVER,
                checkpointing.busy
                        ? Raft.NEVER
                        : Math.min(heldCheckpoint == null ? quietCheckpointAtMs : Raft.NEVER, commitPointDueMs()));
    }

    private long flushAtMs() {
        return config.flushMs() > Raft.NEVER - unsyncedSinceMs ? Raft.NEVER : unsyncedSinceMs + config.flushMs();
    }

    /** A checkpoint syncs, so a buffered topic gets one only after a roll or a sync that it had anyway. */
    private boolean isCheckpointDue() {
        if (log.rolledSinceCheckpoint()) {
            return true;
        }
        long bytes = syncedSinceCheckpoint ? log.bytesSinceCheckpoint() : 0;
        if (bytes < QUIET_CHECKPOINT_BYTES) {
            quietCheckpointAtMs = Raft.NEVER;
            return false;
        }
        long nowMs = host.monotonicMs();
        quietCheckpointAtMs = Math.min(quietCheckpointAtMs, nowMs + QUIET_CHECKPOINT_MS);
        return bytes >= CHECKPOINT_BYTES || nowMs >= quietCheckpointAtMs;
    }

    private LogJob beginSync() {
        unsyncedSinceMs = Raft.NEVER;
        syncedSinceCheckpoint = true;
        return log.sync();
    }

    private void runNext(Urgent job) throws IOException {
        urgent = job;
        startUrgent();
    }

    private void startUrgent() throws IOException {
        Urgent job = urgent;
        if (job != null && !records.busy && !(job.alone() && checkpointing.busy)) {
            urgent = null;
            records.run(job.begin().run(), job.then());
        }
    }

    private boolean isIdle() {
        return !records.busy && !checkpointing.busy;
    }

    private IoAction attempt(LogJob job, IoAction then) {
        try {
            job.work().run();
            return () -> {
                job.finish().run();
                then.run();
            };
        } catch (IOException | RuntimeException e) {
            directory.noteFailure(e);
            return () -> {
                throw e;
            };
        }
    }

    /** One job at a time. */
    private final class Lane {
        private final Executor threads;
        private boolean busy;

        Lane(Executor threads) {
            this.threads = threads;
        }

        void runRoutine(LogJob job) {
            run(job, () -> {
                startUrgent();
                inputs.submit(onJobDone);
            });
        }

        void run(LogJob job, IoAction then) {
            busy = true;
            threads.execute(() -> {
                IoAction completion = attempt(job, then);
                host.resume(() -> {
                    busy = false;
                    if (onceIdle == null) {
                        inputs.guard(completion);
                    } else if (isIdle()) {
                        onceIdle.run();
                    }
                });
            });
        }
    }
}
