package dev.varve.replication.replica;

import dev.varve.replication.core.Cut;
import dev.varve.replication.core.DurableState;
import dev.varve.replication.core.Marker;
import dev.varve.replication.core.Raft;
import dev.varve.storage.Log;
import dev.varve.storage.LogDirectory;
import dev.varve.storage.LogJob;
import dev.varve.storage.disk.IoTask;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Runs a log's jobs off the replica's thread, one at a time, and decides when to sync and
 * checkpoint. One fsync covers all that was appended while the last was running.
 */
final class LogWorker {
    /** With the two below, this bounds what recovery reads of data that was synced. */
    private static final long CHECKPOINT_BYTES = 32 << 20;

    private static final long QUIET_CHECKPOINT_BYTES = 64 << 10;
    private static final long QUIET_CHECKPOINT_MS = 30_000;

    private record Urgent(IoTask<LogJob> begin, Step then) {}

    private record HeldCheckpoint(long endOffset, LogJob job) {}

    private final ReplicaHost host;
    private final Executor writers;
    private final LogDirectory directory;
    private final Sequencer sequencer;
    private final Step onJobDone;
    private Log log;
    private ReplicaConfig config;

    private boolean busy;

    private @Nullable Urgent urgent;
    private @Nullable Runnable onceIdle;
    private @Nullable HeldCheckpoint heldCheckpoint;
    private @Nullable LogJob epochsJob;
    private long wantedSyncOffset;
    private long unsyncedSinceMs = Raft.NEVER;
    private boolean syncedSinceCheckpoint = true;
    private long quietCheckpointAtMs = Raft.NEVER;

    /** Calls {@code onJobDone} as an input after each routine job, and expects {@link #poll} after that. */
    LogWorker(ReplicaHost host, Sequencer sequencer, ReplicaFiles files, ReplicaConfig config, Step onJobDone) {
        this.host = host;
        this.writers = files.data().workers().writers();
        this.directory = files.directory();
        this.sequencer = sequencer;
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
        for (Marker marker : state.markers().all()) {
            long offset = Math.max(marker.startOffset(), state.logStart().offset());
            byOffset.put(offset, new LogDirectory.EpochStart(marker.epoch(), offset));
        }
        epochsJob = new LogJob(() -> directory.writeEpochs(List.copyOf(byOffset.values())), () -> {});
    }

    /** A barrier: the replica must leave the log alone until {@code then} runs. */
    void syncNow(Step then) throws IOException {
        runNext(new Urgent(this::beginSync, then));
    }

    /** A barrier, like {@link #syncNow}. */
    void cut(Cut cut, UUID topicId, Step then) throws IOException {
        wantedSyncOffset = 0;
        long nowMs = host.wallClockMs();
        LogJob.Work work = () -> {
            if (cut instanceof Cut.Truncate truncate) {
                log.truncateTo(truncate.offset(), nowMs);
            } else if (cut instanceof Cut.Restart restart) {
                log.close();
                log = Log.createAt(directory, config.log(), restart.offset(), restart.state());
                directory.writeTopicId(topicId);
            }
        };
        reshape(work, then);
    }

    /** A barrier, like {@link #syncNow}, for work that opens the log's files anew. */
    void reshape(LogJob.Work work, Step then) throws IOException {
        heldCheckpoint = null;
        runNext(new Urgent(() -> new LogJob(work, () -> {}), then));
    }

    /** A barrier, like {@link #syncNow}. */
    void allowGapsBelow(long offset, Step then) throws IOException {
        runNext(new Urgent(() -> log.allowGapsBelow(offset), then));
    }

    /** A barrier, like {@link #syncNow}: the last job of a clean stop. */
    void syncForClose(long commitOffset, Step then) throws IOException {
        runNext(new Urgent(
                () -> {
                    boolean worthIt =
                            log.rolledSinceCheckpoint() || log.bytesSinceCheckpoint() >= QUIET_CHECKPOINT_BYTES;
                    log.writeIndexes();
                    return worthIt && log.repairs().isSound() && commitOffset == log.endOffset()
                            ? log.checkpoint()
                            : log.sync();
                },
                then));
    }

    /** Starts no more jobs, and runs this as soon as none is running. */
    void stop(Runnable then) {
        onceIdle = then;
        if (!busy) {
            then.run();
        }
    }

    /** Starts whatever routine job is due. */
    void poll(long logStart, long commitOffset) throws IOException {
        long unsynced = log.endOffset() - log.syncedOffset();
        if (unsynced > 0 && unsyncedSinceMs == Raft.NEVER) {
            unsyncedSinceMs = host.monotonicMs();
        }
        if (busy) {
            return;
        }
        if (log.repairs().hasUnreadAbove(logStart)) {
            quietCheckpointAtMs = Raft.NEVER;
        } else if (heldCheckpoint == null && isCheckpointDue()) {
            heldCheckpoint = new HeldCheckpoint(log.endOffset(), log.checkpoint());
            syncedSinceCheckpoint = false;
            quietCheckpointAtMs = Raft.NEVER;
        }
        if (heldCheckpoint != null && heldCheckpoint.endOffset() <= commitOffset) {
            LogJob job = heldCheckpoint.job();
            heldCheckpoint = null;
            runRoutine(job);
        } else if (epochsJob != null) {
            LogJob job = epochsJob;
            epochsJob = null;
            runRoutine(job);

        } else if (unsynced > 0
                && (wantedSyncOffset > log.syncedOffset()
                        || unsynced >= config.flushMessages()
                        || host.monotonicMs() >= flushAtMs())) {
            runRoutine(beginSync());
        }
    }

    /** When {@link #poll} is next needed even if nothing happens. */
    long deadlineMs() {
        if (busy) {
            return Raft.NEVER;
        }
        return Math.min(
                log.endOffset() > log.syncedOffset() ? flushAtMs() : Raft.NEVER,
                heldCheckpoint == null ? quietCheckpointAtMs : Raft.NEVER);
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

    private void runRoutine(LogJob job) {
        run(job, () -> {
            Urgent next = urgent;
            urgent = null;
            if (next != null) {
                runNext(next);
            }
            sequencer.submit(onJobDone);
        });
    }

    private void runNext(Urgent job) throws IOException {
        if (busy) {
            urgent = job;
        } else {
            run(job.begin().run(), job.then());
        }
    }

    private void run(LogJob job, Step then) {
        busy = true;
        writers.execute(() -> {
            Step completion = attempt(job, then);
            host.resume(() -> {
                busy = false;
                if (onceIdle != null) {
                    onceIdle.run();
                } else {
                    sequencer.guard(completion);
                }
            });
        });
    }

    private Step attempt(LogJob job, Step then) {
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
}
