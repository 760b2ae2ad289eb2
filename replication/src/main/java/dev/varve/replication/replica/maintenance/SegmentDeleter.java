package dev.varve.replication.replica.maintenance;

import dev.varve.replication.raft.LogStart;
import dev.varve.replication.replica.ReplicaConfig;
import dev.varve.replication.replica.ReplicaHost;
import dev.varve.replication.replica.history.ReplicaEventLogger;
import dev.varve.replication.replica.io.SerialJobRunner;
import dev.varve.storage.directory.LogDirectory;
import dev.varve.storage.log.Log;
import dev.varve.storage.log.LogJob;
import dev.varve.storage.retention.Deletion;
import dev.varve.storage.retention.DeletionReason;
import dev.varve.storage.retention.RetentionHistory;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.retention.SaturatingTime;
import dev.varve.storage.segment.Removal;
import java.util.ArrayDeque;
import java.util.List;

/**
 * Deletes the segments below the log start: it renames them to {@code .deleted}, and unlinks them after {@code
 * file.delete.delay.ms}. It also writes the {@link RetentionHistory}, which says when and why.
 */
final class SegmentDeleter {
    /** Past this, files are unlinked before {@code file.delete.delay.ms} is up. */
    private static final int MAX_WAITING = 1024;

    private record Renamed(Removal removal, long atMs) {}

    private final ReplicaHost host;
    private final SerialJobRunner filesLane;
    private final ReplicaEventLogger eventLog;
    private final LogDirectory directory;
    private final ArrayDeque<Renamed> waiting = new ArrayDeque<>();
    private int waitingSegments;
    private RetentionHistory history;
    private boolean historyStale;
    private long requestedBelow;

    SegmentDeleter(
            ReplicaHost host,
            SerialJobRunner filesLane,
            ReplicaEventLogger eventLog,
            LogDirectory directory,
            RetentionHistory history) {
        this.eventLog = eventLog;
        this.host = host;
        this.filesLane = filesLane;
        this.directory = directory;
        this.history = history;
        this.requestedBelow = history.deletions().stream()
                .filter(deletion -> deletion.cause() == DeletionReason.REQUEST)
                .mapToLong(Deletion::toOffset)
                .max()
                .orElse(0);
    }

    List<Deletion> deletions() {
        return history.deletions();
    }

    /** The bytes in {@code .deleted} files. */
    long pendingDeletionBytes() {
        return waiting.stream()
                .mapToLong(renamed -> renamed.removal().sizeInBytes())
                .sum();
    }

    /** The highest offset that the log start was moved to on request. */
    long requestedBelow() {
        return requestedBelow;
    }

    int waitingSegments() {
        return waitingSegments;
    }

    /** A truncation may have emptied the directory, so the history has to be written again. */
    void onTruncation() {
        historyStale |= !history.equals(RetentionHistory.NONE);
    }

    /** Returns the wall-clock time at which to call again even if nothing happens. */
    long poll(Log log, LogStart start, ReplicaConfig config, long nowMs) {
        RetentionPolicy policy = config.log().retention();
        if (start.offset() > history.logStart()) {
            history = history.afterMove(start.offset(), start.cause(), start.limit(), log.segments(), policy, nowMs);
            historyStale = true;
            requestedBelow = start.cause() == DeletionReason.REQUEST ? start.offset() : requestedBelow;
        }
        if (log.endOffset() > 0 && !history.settings().equals(config.retentionSettings())) {
            history = history.with(config.retentionSettings());
            historyStale = true;
        }
        if (filesLane.isBusy()) {
            return SaturatingTime.NEVER;
        }
        long waitMs = waiting.isEmpty()
                ? SaturatingTime.NEVER
                : policy.deleteDelayMs()
                        - (host.monotonicMs() - waiting.getFirst().atMs());
        if (waitMs <= 0 || waiting.size() >= MAX_WAITING) {
            filesLane.run(new LogJob(
                    waiting.getFirst().removal()::unlink,
                    () -> waitingSegments -=
                            waiting.removeFirst().removal().segments().size()));
        } else if (log.canRemoveBelow(start.base())) {
            Removal removal = log.removeBelow(start.base());
            eventLog.onRemoval(removal.segments(), start);
            waiting.addLast(new Renamed(removal, host.monotonicMs()));
            waitingSegments += removal.segments().size();
            filesLane.run(new LogJob(removal::rename, () -> {}));
        } else if (historyStale) {
            historyStale = false;
            RetentionHistory written = history;
            filesLane.run(new LogJob(() -> written.write(directory.disk(), directory.path()), () -> {}));
        } else {
            return SaturatingTime.plus(nowMs, waitMs);
        }
        return SaturatingTime.NEVER;
    }
}
