package dev.varve.node.coordinator.group;

import static java.util.Objects.requireNonNull;

import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.replica.ReplicaError;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.Request;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.batch.Records;
import dev.varve.storage.disk.CachedFile;
import dev.varve.storage.segment.FileSlice;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** Reads a partition of the offsets topic back into groups, on threads that may wait for the disk. */
final class ShardLoader {
    private static final int READ_BYTES = 1 << 20;

    private final ReplicaHandle replica;
    private final Executor readers;
    private final long endOffset;
    private final Map<String, Group> groups = new HashMap<>();
    private final CompletableFuture<Map<String, Group>> loaded = new CompletableFuture<>();
    private long offset;

    private ShardLoader(ReplicaHandle replica, Executor readers, ReplicaStatus status) {
        this.replica = replica;
        this.readers = readers;
        this.offset = status.logStart();
        this.endOffset = status.commitOffset();
    }

    /** Up to the commit point of that status. Cancelling the result ends the reading. */
    static CompletableFuture<Map<String, Group>> load(ReplicaHandle replica, Executor readers, ReplicaStatus status) {
        ShardLoader loader = new ShardLoader(replica, readers, status);
        loader.readOn();
        return loader.loaded;
    }

    private void readOn() {
        if (offset >= endOffset) {
            loaded.complete(groups);
        } else if (!loaded.isDone()) {
            replica.ask(new Request.Read(offset, READ_BYTES, outcome -> readers.execute(() -> onRead(outcome))));
        }
    }

    private void onRead(ReplicaResult<FileSlice> outcome) {
        try {
            if (outcome instanceof ReplicaResult.Done<FileSlice> done) {
                replay(done.value().copy());
            } else if (outcome instanceof ReplicaResult.Refused<FileSlice> refused
                    && refused.reason() != ReplicaError.LOG_HAS_MOVED) {
                throw new IOException("offset " + offset + " cannot be read: " + refused.reason());
            }
        } catch (IOException | InvalidBatchException | RuntimeException e) {
            if (!CachedFile.wasClosed(e)) {
                loaded.completeExceptionally(e);
            }
        }
        readOn();
    }

    private void replay(ByteBuffer batches) throws IOException, InvalidBatchException {
        for (Batch batch : Batch.split(batches)) {
            for (Records records = new Records(batch); records.next(); ) {
                GroupRecords.replay(requireNonNull(records.key()), records.value(), groups);
            }
            offset = batch.endOffset();
        }
    }
}
