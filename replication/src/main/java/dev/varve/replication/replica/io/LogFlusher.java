package dev.varve.replication.replica.io;

import dev.varve.replication.raft.DurableState;
import dev.varve.replication.raft.LeaderChangeEntry;
import dev.varve.replication.raft.LogTruncation;
import dev.varve.replication.raft.Raft;
import dev.varve.replication.replica.IoCompletion;
import dev.varve.replication.replica.IoLane;
import dev.varve.replication.replica.ReplicaConfig;
import dev.varve.replication.replica.ReplicaHost;
import dev.varve.storage.directory.CommitPointFile;
import dev.varve.storage.directory.LogDirectory;
import dev.varve.storage.log.Log;
import dev.varve.storage.log.LogJob;
import java.io.IOException;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Decides when to fsync a replica's log and when to checkpoint it. One fsync covers all that was appended while the
 * last one ran (group commit).
 */
public final class LogFlusher {
    private static final Logger LOG = LoggerFactory.getLogger(LogFlusher.class);

    /** Together with the next two, this bounds how much synced data recovery has to read again. */
    private static final long CHECKPOINT_BYTES = 32 << 20;

    private static final long QUIET_CHECKPOINT_BYTES = 64 << 10;
    private static final long QUIET_CHECKPOINT_MS = 30_000;

    /** The least time between two writes of the commit point, as for Kafka's high watermark checkpoint. */
    private static final long COMMIT_POINT_MS = 5000;

    /** A checkpoint that waits until its end offset is both synced and committed. */
    private record HeldCheckpoint(long endOffset, LogJob job) {}

    private final ReplicaHost host;
    private final ReplicaIo io;
    private final SerialJobRunner logLane;
    private final SerialJobRunner checkpointLane;
    private final LogDirectory directory;
    private ReplicaConfig config;

    private @Nullable HeldCheckpoint heldCheckpoint;
    private @Nullable LogJob epochsJob;
    private long commitPoint;
    private long writtenCommitPoint;
    private long commitPointAtMs;
    private long wantedSyncOffset;
    private long unsyncedSinceMs = Raft.NEVER;
    private boolean syncedSinceCheckpoint = true;
    private long quietCheckpointAtMs = Raft.NEVER;

    public LogFlusher(ReplicaIo io, ReplicaHost host, LogDirectory directory, ReplicaConfig config) {
        this.io = io;
        this.host = host;
        this.logLane = io.lane(IoLane.LOG);
        this.checkpointLane = io.lane(IoLane.CHECKPOINT);
        this.directory = directory;
        this.config = config;
    }

    public void configure(ReplicaConfig newConfig) {
        config = newConfig;
        io.log().configure(newConfig.log());
    }

    /** Starts an fsync of all that has been appended, now or as soon as the running one has ended. */
    public void syncSoon() {
        Log log = io.log();
        wantedSyncOffset = log.endOffset();
        if (!logLane.isBusy() && wantedSyncOffset > log.syncedOffset()) {
            flush(beginSync());
        }
    }

    /** Has {@code leader-epoch-checkpoint} rewritten. As in Kafka, an epoch with no record is left out. */
    public void writeEpochsSoon(DurableState state) {
        Map<Long, LogDirectory.EpochStart> byOffset = new TreeMap<>();
        for (LeaderChangeEntry leaderChange : state.epochHistory().all()) {
            long offset = Math.max(leaderChange.startOffset(), state.logStart().offset());
            byOffset.put(offset, new LogDirectory.EpochStart(leaderChange.epoch(), offset));
        }
        epochsJob = new LogJob(() -> directory.writeEpochs(List.copyOf(byOffset.values())), () -> {});
    }

    /** Notes an offset for {@link CommitPointFile}. */
    public void writeCommitPointSoon(long offset) {
        commitPoint = offset;
    }

    /** Only the offline tools read the commit point file, so a failure to write it is ignored. */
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

    /** A barrier: syncs the whole log. */
    public void syncNow() throws IOException {
        io.runBarrier(EnumSet.of(IoLane.LOG), this::beginSync, new IoCompletion.Synced());
    }

    /** A barrier: see {@link ReplicaIo#truncate}. */
    public void truncate(LogTruncation truncation) throws IOException {
        wantedSyncOffset = 0;
        dropHeldCheckpoint();
        io.truncate(truncation, config.log());
    }

    /** Call it before the log reopens its files: a checkpoint that was prepared earlier describes the old ones. */
    public void dropHeldCheckpoint() {
        heldCheckpoint = null;
    }

    /** A barrier: the last sync of a clean stop, with a checkpoint if that shortens the next start. */
    public void syncForStop(long commitOffset) throws IOException {
        io.runBarrier(
                EnumSet.of(IoLane.LOG, IoLane.CHECKPOINT),
                () -> lastSync(io.log(), commitOffset),
                new IoCompletion.SyncedForStop());
    }

    private LogJob lastSync(Log log, long commitOffset) throws IOException {
        boolean worthCheckpoint = log.rolledSinceCheckpoint() || log.bytesSinceCheckpoint() >= QUIET_CHECKPOINT_BYTES;
        log.writeIndexes();
        LogJob sync = worthCheckpoint && log.corruption().isUndamaged() && commitOffset == log.endOffset()
                ? log.checkpoint()
                : log.sync();
        return sync.followedBy(commitPointJob());
    }

    /** Call it when the log has grown or rolled, the commit offset has risen, a job has ended or the deadline has come. */
    public void startDueJobs(long logStart, long commitOffset) throws IOException {
        Log log = io.log();
        long unsynced = log.endOffset() - log.syncedOffset();
        if (unsynced == 0) {
            unsyncedSinceMs = Raft.NEVER;
        } else if (unsyncedSinceMs == Raft.NEVER) {
            unsyncedSinceMs = host.monotonicMs();
        }
        if (!checkpointLane.isBusy()) {
            checkpointIfDue(log, logStart, commitOffset);
        }
        if (logLane.isBusy() || unsynced == 0) {
            return;
        }
        if (wantedSyncOffset > log.syncedOffset()
                || unsynced >= config.flushMessages()
                || host.monotonicMs() >= flushAtMs()) {
            flush(beginSync());
        } else if (heldCheckpoint != null
                && heldCheckpoint.endOffset() <= commitOffset
                && heldCheckpoint.endOffset() > log.syncedOffset()) {
            flush(log.sync());
        }
    }

    private void checkpointIfDue(Log log, long logStart, long commitOffset) throws IOException {
        if (log.corruption().hasUnreadAbove(logStart)) {
            quietCheckpointAtMs = Raft.NEVER;
        } else if (heldCheckpoint == null && isCheckpointDue(log)) {
            heldCheckpoint = new HeldCheckpoint(log.endOffset(), log.checkpointOnceSynced());
            syncedSinceCheckpoint = false;
            quietCheckpointAtMs = Raft.NEVER;
        }
        if (heldCheckpoint != null && heldCheckpoint.endOffset() <= Math.min(commitOffset, log.syncedOffset())) {
            checkpoint(heldCheckpoint.job());
            heldCheckpoint = null;
        } else if (epochsJob != null) {
            checkpoint(epochsJob);
            epochsJob = null;
        } else if (host.monotonicMs() >= commitPointDueMs()) {
            checkpoint(commitPointJob());
        }
    }

    /** Nobody waits for a buffered topic's sync, so it is not worth a second copy. */
    private void flush(LogJob sync) {
        logLane.startOrOffer(
                sync,
                new IoCompletion.Flushed(),
                caller -> config.flushMessages() <= 1 && io.offerToWriteAheadLog(caller));
    }

    private void checkpoint(LogJob job) {
        checkpointLane.start(job, new IoCompletion.Checkpointed());
    }

    private long commitPointDueMs() {
        return commitPoint == writtenCommitPoint ? Raft.NEVER : commitPointAtMs;
    }

    /** The monotonic time at which {@link #startDueJobs} is next needed even if nothing happens. */
    public long deadlineMs() {
        Log log = io.log();
        return Math.min(
                !logLane.isBusy() && log.endOffset() > log.syncedOffset() ? flushAtMs() : Raft.NEVER,
                checkpointLane.isBusy()
                        ? Raft.NEVER
                        : Math.min(heldCheckpoint == null ? quietCheckpointAtMs : Raft.NEVER, commitPointDueMs()));
    }

    private long flushAtMs() {
        return config.flushMs() > Raft.NEVER - unsyncedSinceMs ? Raft.NEVER : unsyncedSinceMs + config.flushMs();
    }

    /** A checkpoint syncs, so a buffered topic gets one only after a roll or a sync that it had anyway. */
    private boolean isCheckpointDue(Log log) {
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
        return io.log().sync();
    }
}
