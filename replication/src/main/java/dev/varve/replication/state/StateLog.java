package dev.varve.replication.state;

import static java.util.Objects.requireNonNull;

import dev.varve.proto.state.DirectoryIdentity;
import dev.varve.proto.state.StateRecord;
import dev.varve.replication.raft.DurabilityFlags;
import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.DiskFile;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The file that holds a data directory's identity and each of its replicas' Raft state: term, vote, epoch history and
 * log start. It does the job of KRaft's quorum-state file, for all replicas at once.
 *
 * <p>All changes that arrive during one fsync share the next, so a thousand elections cost a few fsyncs. The queue is
 * bounded because each replica waits for its change. After a failure the next change writes a new file, since a failed
 * fsync is never retried. Thread-safe.
 */
public final class StateLog implements Closeable {
    public static final String FILE_NAME = "varve.state";

    /** The file is rewritten once it has this size, and four times the size that it had after the last rewrite. */
    private static final int MIN_REWRITE_BYTES = 1 << 20;

    /** A change applies itself to the memory and returns its record. */
    private record Change(Supplier<StateRecord> apply, CompletableFuture<Void> durable) {}

    private final Disk disk;
    private final Path path;
    private final Executor writer;
    private final Map<Long, StoredReplica> replicas = new ConcurrentSkipListMap<>();
    private volatile DirectoryIdentity identity = DirectoryIdentity.getDefaultInstance();

    private List<Change> queue = new ArrayList<>();
    private boolean writing;

    private @Nullable DiskFile file;
    private long size;
    private long rewriteAtSize = MIN_REWRITE_BYTES;
    private volatile @Nullable IOException failure;

    private StateLog(Disk disk, Path directory, Executor writer) {
        this.disk = disk;
        this.path = directory.resolve(FILE_NAME);
        this.writer = writer;
    }

    /** Durably gives a directory its identity. */
    public static StateLog create(Disk disk, Path directory, DirectoryIdentity identity, Executor writer)
            throws IOException {
        StateLog log = new StateLog(disk, directory, writer);
        log.identity = identity;
        log.rewrite();
        return log;
    }

    /** Reads a state log, and changes nothing before the first write. */
    public static StateLog open(Disk disk, Path directory, Executor writer) throws IOException {
        StateLog log = load(disk, directory, writer);
        // If only the process died, what was just read may not have reached the disk yet.
        try (DiskFile file = disk.open(log.path)) {
            file.sync();
        }
        disk.syncDirectory(directory);
        return log;
    }

    /** For the tools: the replicas in a state log that a running node may own. */
    public static List<StoredReplica> readReplicas(Disk disk, Path directory) throws IOException {
        return load(disk, directory, Runnable::run).replicas();
    }

    /** Like {@link #readReplicas}. */
    public static DirectoryIdentity readIdentity(Disk disk, Path directory) throws IOException {
        return load(disk, directory, Runnable::run).identity();
    }

    private static StateLog load(Disk disk, Path directory, Executor writer) throws IOException {
        StateLog log = new StateLog(disk, directory, writer);
        for (StateRecord record : StateFile.parse(disk.readAll(log.path), log.path)) {
            log.replay(record);
        }
        return log;
    }

    private void replay(StateRecord record) throws IOException {
        switch (record.getKindCase()) {
            case IDENTITY -> identity = record.getIdentity();
            case REPLICA ->
                replicas.compute(
                        record.getReplica().getReplicaId(),
                        (id, previous) -> StoredReplica.fromProto(record.getReplica(), previous));
            case REMOVED_REPLICA_ID -> replicas.remove(record.getRemovedReplicaId());
            case KIND_NOT_SET ->
                throw new IOException(path + " holds a record that only a later release of Varve knows");
        }
    }

    public DirectoryIdentity identity() {
        return identity;
    }

    public Optional<StoredReplica> replica(long replicaId) {
        return Optional.ofNullable(replicas.get(replicaId));
    }

    public List<StoredReplica> replicas() {
        return List.copyOf(replicas.values());
    }

    /** The change is made to the identity as it is by then, so that two callers do not undo each other's. */
    public CompletableFuture<Void> updateIdentity(UnaryOperator<DirectoryIdentity.Builder> change) {
        return submit(() -> {
            identity = change.apply(identity.toBuilder()).build();
            return identityRecord();
        });
    }

    public CompletableFuture<Void> store(StoredReplica replica) {
        return submit(() -> put(replica));
    }

    /** Changes the durability flags in whatever state was last stored for a replica, if any. */
    public CompletableFuture<Void> update(long replicaId, UnaryOperator<DurabilityFlags> change) {
        return submit(() -> {
            StoredReplica old = replicas.get(replicaId);
            return old == null
                    ? identityRecord()
                    : put(new StoredReplica(
                            replicaId,
                            old.partition(),
                            old.topic(),
                            old.state().with(change.apply(old.state().flags())),
                            old.bootId(),
                            old.inactive()));
        });
    }

    /** Completes when all that {@link #replica} shows is durable. A change that has failed shows there too. */
    public synchronized CompletableFuture<Void> flush() {
        // A file that an earlier process wrote may hold a frame whose fsync failed.
        return writing || failure != null || file == null
                ? submit(this::identityRecord)
                : CompletableFuture.completedFuture(null);
    }

    private StateRecord put(StoredReplica replica) {
        return StateRecord.newBuilder()
                .setReplica(replica.toProto(replicas.put(replica.replicaId(), replica)))
                .build();
    }

    private StateRecord identityRecord() {
        return StateRecord.newBuilder().setIdentity(identity).build();
    }

    public CompletableFuture<Void> remove(long replicaId) {
        return submit(() -> {
            replicas.remove(replicaId);
            return StateRecord.newBuilder().setRemovedReplicaId(replicaId).build();
        });
    }

    private synchronized CompletableFuture<Void> submit(Supplier<StateRecord> apply) {
        Change change = new Change(apply, new CompletableFuture<>());
        queue.add(change);
        if (!writing) {
            writing = true;
            writer.execute(this::writeQueued);
        }
        return change.durable();
    }

    private void writeQueued() {
        for (List<Change> group = takeQueued(); !group.isEmpty(); group = takeQueued()) {
            try {
                write(group.stream().map(change -> change.apply().get()).toList());
                failure = null;
            } catch (IOException | RuntimeException e) {
                failure = new IOException("cannot write " + path + ": " + e.getMessage(), e);
            }
            for (Change change : group) {
                if (failure == null) {
                    change.durable().complete(null);
                } else {
                    change.durable().completeExceptionally(failure);
                }
            }
        }
    }

    private synchronized List<Change> takeQueued() {
        List<Change> group = queue;
        queue = new ArrayList<>();
        writing = !group.isEmpty();
        return group;
    }

    private void write(List<StateRecord> records) throws IOException {
        // The first write after opening is a rewrite too, which drops a torn tail.
        if (file == null || failure != null || size >= rewriteAtSize) {
            rewrite();
            return;
        }
        ByteBuffer frame = StateFile.frame(records);
        long position = size;
        size += frame.remaining();
        file.write(frame, position);
        file.sync();
    }

    private void rewrite() throws IOException {
        List<StateRecord> records = new ArrayList<>();
        records.add(identityRecord());
        replicas.values()
                .forEach(replica -> records.add(StateRecord.newBuilder()
                        .setReplica(replica.toProto(null))
                        .build()));
        ByteBuffer content = StateFile.wholeFile(records);
        size = content.remaining();
        rewriteAtSize = Math.max(MIN_REWRITE_BYTES, 4 * size);
        close();
        disk.replace(path, content);
        disk.syncDirectory(requireNonNull(path.getParent()));
        file = disk.open(path);
    }

    /** Call it only when no change is pending. */
    @Override
    public void close() throws IOException {
        if (file != null) {
            file.close();
        }
    }
}
