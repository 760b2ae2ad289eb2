package dev.varve.replication.replica;

import dev.varve.replication.raft.DiskSpaceLevel;
import dev.varve.replication.state.DataDirectory;
import dev.varve.replication.state.StoredReplica;
import dev.varve.storage.directory.LogDirectory;
import dev.varve.storage.disk.DiskFile;
import dev.varve.storage.disk.FileChanges;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;

/**
 * A copy of a replica's files in another data directory of its node, like Kafka's future log. It is made while the
 * replica runs. Its methods wait for the disk, and are for one thread at a time.
 */
final class ReplicaCopy implements AutoCloseable {
    private static final int BUFFER_BYTES = 256 << 10;

    /** Each file costs an fsync, so it counts for at least this much of a step. */
    private static final int MIN_FILE_COST = 64 << 10;

    /** {@code caughtUp} says that the copy has all that the replica had when the step began. */
    record Step(long bytes, boolean caughtUp) {}

    private final ReplicaSpec spec;
    private final DataDirectory source;
    private final DataDirectory target;
    private final LogDirectory from;
    private final LogDirectory to;
    private final FileChanges changes;

    private ReplicaCopy(ReplicaSpec spec, DataDirectory source, DataDirectory target) {
        this.spec = spec;
        this.source = source;
        this.target = target;
        from = filesOf(spec, source);
        to = filesOf(spec, target);
        changes = source.files().watch(from.path());
    }

    /** Begins with an empty copy, whatever an earlier attempt has left. */
    static ReplicaCopy begin(ReplicaSpec spec, DataDirectory source, DataDirectory target) throws IOException {
        discard(spec, target);
        ReplicaCopy copy = new ReplicaCopy(spec, source, target);
        try {
            copy.create();
            return copy;
        } catch (IOException | RuntimeException e) {
            copy.close();
            throw e;
        }
    }

    /** Deletes the replica's files in a directory that it does not run in. */
    static void discard(ReplicaSpec spec, DataDirectory directory) throws IOException {
        if (directory.stateLog().replica(spec.self().id()).isPresent()) {
            filesOf(spec, directory).delete();
            directory.stateLog().remove(spec.self().id()).join();
        }
    }

    private static LogDirectory filesOf(ReplicaSpec spec, DataDirectory directory) {
        return directory.partitionDirectory(spec.topic(), spec.partition().index());
    }

    DataDirectory target() {
        return target;
    }

    private void create() throws IOException {
        if (to.holdsRecords()
                || target.stateLog().replicas().stream()
                        .anyMatch(other -> other.topic().equals(spec.topic())
                                && other.partition().index() == spec.partition().index())) {
            throw new IOException(to.path() + " belongs to another replica");
        }
        long bytes = 0;
        for (String name : from.disk().list(from.path())) {
            changes.add(name, 0);
            try {
                bytes += from.disk().size(from.path().resolve(name));
            } catch (NoSuchFileException deletedMeanwhile) {
                // It needs no room.
            }
        }
        if (to.disk().usableBytes(target.path()) < bytes + target.space().resumeBytes()) {
            throw new IOException("it has no room for " + bytes + " more bytes");
        }
        // The record comes first, so that the files are found and deleted whatever becomes of the move.
        target.stateLog().store(storedState().asInactive()).join();
        to.disk().createDirectory(to.path());
    }

    /** Copies and syncs about this much of what has changed. */
    Step step(long maxBytes) throws IOException {
        ByteBuffer buffer = ByteBuffer.allocate(BUFFER_BYTES);
        long bytes = 0;
        long left = maxBytes;
        for (Map.Entry<String, Long> change : changes.take().entrySet()) {
            if (left > 0) {
                long copied = copy(change.getKey(), change.getValue(), left, buffer);
                bytes += copied;
                left -= Math.max(copied, MIN_FILE_COST);
            } else {
                changes.add(change.getKey(), change.getValue());
            }
        }
        if (left > 0) {
            deleteRemovedFiles();
        }
        return new Step(bytes, left > 0);
    }

    private long copy(String name, long changedAt, long maxBytes, ByteBuffer buffer) throws IOException {
        Path original = from.path().resolve(name);
        Path copy = to.path().resolve(name);
        try (DiskFile in = from.disk().open(original);
                DiskFile out = to.disk().exists(copy)
                        ? to.disk().open(copy)
                        : to.disk().create(copy)) {
            long size = in.size();
            long start = Math.min(changedAt, Math.min(size, out.size()));
            long end = start + Math.min(size - start, maxBytes);
            out.truncate(start);
            for (long position = start; position < end; position += BUFFER_BYTES) {
                buffer.clear().limit((int) Math.min(BUFFER_BYTES, end - position));
                in.read(buffer, position);
                takeRoom(buffer.position());
                out.write(buffer.flip(), position);
            }
            if (end < size) {
                changes.add(name, end);
            }
            // A segment's time stands in for its records' arrival, so retention depends on it.
            to.disk().setModifiedMs(copy, from.disk().modifiedMs(original));
            out.sync();
            return end - start;
        } catch (NoSuchFileException | EOFException e) {
            // The replica has deleted, replaced or truncated the file meanwhile.
            if (!to.exists()) {
                throw e;
            }
            if (from.disk().exists(original)) {
                changes.add(name, changedAt);
            }
            return 0;
        }
    }

    private void takeRoom(int bytes) throws IOException {
        target.take(bytes);
        if (target.spaceLevel() != DiskSpaceLevel.OK) {
            throw new IOException("it is full");
        }
    }

    private void deleteRemovedFiles() throws IOException {
        Set<String> kept = Set.copyOf(from.disk().list(from.path()));
        for (String name : to.disk().list(to.path())) {
            if (!kept.contains(name)) {
                to.disk().delete(to.path().resolve(name));
            }
        }
    }

    /**
     * Finishes the copy of a replica that has been closed, and makes it the replica. The last write decides: until the
     * source has durably given the replica up, {@link DirectoryBinding#locate} finds it there.
     */
    void promote() throws IOException {
        step(Long.MAX_VALUE);
        requireComplete();
        to.sync();
        to.syncParent();
        source.stateLog().flush().join();
        StoredReplica state = storedState();
        target.stateLog().store(state).join();
        source.stateLog().store(state.asInactive()).join();
    }

    /** Another program may have changed either directory. */
    private void requireComplete() throws IOException {
        if (!changes.take().isEmpty()) {
            throw new IOException(from.path() + " changed while its replica was closed");
        }
        for (String name : from.disk().list(from.path())) {
            Path copy = to.path().resolve(name);
            if (to.disk().size(copy) != from.disk().size(from.path().resolve(name))) {
                throw new IOException(copy + " differs from its original");
            }
        }
    }

    private StoredReplica storedState() {
        return source.stateLog().replica(spec.self().id()).orElseThrow();
    }

    /** Stops following the replica's changes. The files stay. */
    @Override
    public void close() {
        changes.close();
    }
}
