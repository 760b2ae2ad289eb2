package dev.varve.replication.state;

import dev.varve.replication.Protos;
import dev.varve.replication.raft.DiskSpaceLevel;
import dev.varve.storage.directory.LogDirectory;
import dev.varve.storage.disk.FileCache;
import dev.varve.storage.wal.WriteAheadLog;
import java.io.IOException;
import java.nio.file.Path;
import java.util.UUID;

/**
 * One of a node's {@code log.dirs}.
 *
 * @param files on the write-ahead log's guarded disk
 * @param bootId is different whenever the page cache may have been lost, and is never empty
 */
public record DataDirectory(
        Path path,
        StateLog stateLog,
        FileCache files,
        WriteAheadLog wal,
        DiskSpaceGuard space,
        DiskBudget budget,
        HistoryLog history,
        DiskWorkers workers,
        String bootId) {
    /** Opening a replica, its checkpoints and its deletions must work on a full disk. */
    public DataDirectory {
        workers = new DiskWorkers(
                workers.writers(),
                workers.readers(),
                space.withRoomForState(workers.backgroundPool()),
                workers.rewriter(),
                workers.cleaner());
    }

    /** Over its budget it is like a disk that has only its reserve left, so elections, commits and deletions go on. */
    public DiskSpaceLevel spaceLevel() {
        DiskSpaceLevel level = space.spaceLevel();
        return level == DiskSpaceLevel.OK && budget.refusesWrites() ? DiskSpaceLevel.RESERVE_ONLY : level;
    }

    /** Call it before records are written. */
    public void take(int bytes) throws IOException {
        space.take(bytes);
        budget.take(bytes);
    }

    public UUID id() {
        return Protos.fromProto(stateLog.identity().getDirectoryId());
    }

    /** Whether the replica's state is here, and not just a copy of its files. */
    public boolean holds(long replicaId) {
        return stateLog.replica(replicaId).filter(stored -> !stored.inactive()).isPresent();
    }

    public LogDirectory partitionDirectory(String topic, int partition) {
        Path directory = path.resolve(topic + "-" + partition);
        // The controller accepts only legal topic names. This guards against path traversal all the same.
        if (!path.equals(directory.getParent())) {
            throw new IllegalArgumentException("a topic name may not be a path");
        }
        return new LogDirectory(files, directory);
    }
}
