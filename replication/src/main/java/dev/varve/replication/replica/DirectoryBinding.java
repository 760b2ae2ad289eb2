package dev.varve.replication.replica;

import dev.varve.replication.state.DataDirectory;
import dev.varve.storage.directory.Ids;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;

/**
 * The data directories that a replica id is bound to: one, or two while it moves between them. A node cannot tell a new
 * replica from one on a disk that is missing, so the metadata names every directory that may hold it. Only the node
 * knows which of the two does, and only its word ends a move.
 *
 * @param future where it is being copied to, or {@code source} if it is not moving
 * @param wanted where it is to end up. It differs from {@code future} if the move has been cancelled or redirected
 * @param version rises with each change
 */
public record DirectoryBinding(UUID source, UUID future, UUID wanted, long version) {
    /** A node's word that the replica is in this directory, and stays there for as long as the binding has this version. */
    public record Settled(UUID directory, long version) {}

    public static DirectoryBinding to(UUID directory) {
        return new DirectoryBinding(directory, directory, directory, 0);
    }

    public boolean isMoving() {
        return !future.equals(source);
    }

    /** A move that has begun stays named, because the node may have finished it already. */
    public DirectoryBinding request(UUID directory) {
        return directory.equals(wanted)
                ? this
                : new DirectoryBinding(source, isMoving() ? future : directory, directory, version + 1);
    }

    /** Ends the move, and begins the next if it was redirected. A report that is out of date changes nothing. */
    public DirectoryBinding settle(Settled report) {
        return isMoving() && report.version() == version
                ? new DirectoryBinding(report.directory(), wanted, wanted, version + 1)
                : this;
    }

    /** Where a replica that is now in this directory has to be copied to, if anywhere. */
    public Optional<UUID> targetFrom(UUID home) {
        return wanted.equals(future) && !home.equals(future) ? Optional.of(future) : Optional.empty();
    }

    /**
     * The directory in which to open or create the replica. The source comes first: it gives the replica up only once
     * the future directory has all of it, and until then whatever that one holds may be out of date.
     *
     * @param usable the node's directories that can be read
     */
    public DataDirectory locate(long replicaId, Map<UUID, DataDirectory> usable) throws LostReplicaException {
        DataDirectory first = require(source, usable);
        if (first.holds(replicaId)) {
            return first;
        }
        DataDirectory second = require(future, usable);
        if (second.holds(replicaId)) {
            return second;
        }
        for (DataDirectory other : usable.values()) {
            if (other.stateLog().replica(replicaId).isPresent()) {
                throw new LostReplicaException(
                        "it is not in %s, and its copy in %s may be out of date".formatted(first.path(), other.path()));
            }
        }
        return first;
    }

    private static DataDirectory require(UUID id, Map<UUID, DataDirectory> usable) throws LostReplicaException {
        DataDirectory directory = usable.get(id);
        if (directory == null) {
            throw new LostReplicaException("its data directory, with the id " + Ids.format(id)
                    + ", cannot be read, was emptied or is not in log.dirs");
        }
        return directory;
    }
}
