package dev.varve.replication.replica.maintenance;

import dev.varve.replication.raft.LogStart;
import dev.varve.replication.replica.ReplicaConfig;
import dev.varve.replication.replica.ReplicaHost;
import dev.varve.replication.replica.io.SerialJobRunner;
import dev.varve.storage.log.Log;
import dev.varve.storage.log.LogDirectory;
import dev.varve.storage.log.LogJob;
import dev.varve.storage.retention.Deletion;
import dev.varve.storage.retention.DeletionReason;
import dev.varve.storage.retention.RetentionHistory;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.retention.SaturatingTime;
import dev.varve.storage.segment.Removal;
import java.util.ArrayDeque;
import java.util.List;

/** Takes the segments below the log start off the disk, and keeps the notes that say when and why. */
final class SegmentDeleter {
    /** Past this, files are unlinked before {@code file.delete.delay.ms} is up. */
    private static final int MAX_WAITING = 1024;

    private record Renamed(Removal removal, long atMs) {}

    private final ReplicaHost host;
    private final SerialJobRunner files;
    private final ReplicaEventLogger eventLog;
    private final LogDirectory directory;
    private final ArrayDeque<Renamed> waiting = new ArrayDeque<>();
    private int waitingSegments;
    private RetentionHistory notes;
    private boolean notesStale;
    private long requestedBelow;

    SegmentDeleter(
            ReplicaHost host,
            SerialJobRunner files,
            ReplicaEventLogger eventLog,
            LogDirectory directory,
            RetentionHistory notes) {
        this.eventLog = eventLog;
        this.host = host;
        this.files = files;
        this.directory = directory;
        this.notes = notes;
        this.requestedBelow = notes.deletions().stream()
                .filter(deletion -> deletion.cause() == DeletionReason.REQUEST)
                .mapToLong(Deletion::toOffset)
                .max()
                .orElse(0);
    }

    List<Deletion> deletions() {
        return notes.deletions();
    }

    /** In {@code .deleted} files. */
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

    /** A cut may have emptied the directory. */
    void onCut() {
        notesStale |= !notes.equals(RetentionHistory.NONE);
    }

    /** Returns the wall-clock time at which to call again even if nothing happens. */
    long poll(Log log, LogStart start, ReplicaConfig config, long nowMs) {
        RetentionPolicy policy = config.log().retention();
        if (start.offset() > notes.logStart()) {
            notes = notes.afterMove(start.offset(), start.cause(), start.limit(), log.segments(), policy, nowMs);
            notesStale = true;
            requestedBelow = start.cause() == DeletionReason.REQUEST ? start.offset() : requestedBelow;
        }
        if (log.endOffset() > 0 && !notes.settings().equals(config.retentionSettings())) {
            notes = notes.with(config.retentionSettings());
            notesStale = true;
        }
        if (files.isBusy()) {
            return SaturatingTime.NEVER;
        }
        long waitMs = waiting.isEmpty()
                ? SaturatingTime.NEVER
                : policy.deleteDelayMs()
                        - (host.monotonicMs() - waiting.getFirst().atMs());
        if (waitMs <= 0 || waiting.size() >= MAX_WAITING) {
            files.run(new LogJob(
                    waiting.getFirst().removal()::unlink,
                    () -> waitingSegments -=
                            waiting.removeFirst().removal().segments().size()));
        } else if (log.canRemoveBelow(start.base())) {
            Removal removal = log.removeBelow(start.base());
            eventLog.onRemoval(removal.segments(), start.cause());
            waiting.addLast(new Renamed(removal, host.monotonicMs()));
            waitingSegments += removal.segments().size();
            files.run(new LogJob(removal::rename, () -> {}));
        } else if (notesStale) {
            notesStale = false;
            RetentionHistory written = notes;
            files.run(new LogJob(() -> written.write(directory.disk(), directory.path()), () -> {}));
        } else {
            return SaturatingTime.plus(nowMs, waitMs);
        }
        return SaturatingTime.NEVER;
    }
}
