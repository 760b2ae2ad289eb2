package dev.varve.node.coordinator;

import dev.varve.replication.replica.ReplicaError;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.Request;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.disk.CachedFile;
import dev.varve.storage.segment.FileSlice;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;

/** Feeds a partition's committed batches to a {@link ShardBuilder}, on threads that may wait for the disk. */
final class ShardLoader {
    private static final int READ_BYTES = 1 << 20;

    private final Consumer<Request> replica;
    private final Executor readers;
    private final long endOffset;
    private final ShardBuilder<?> builder;
    private final CompletableFuture<Void> loaded = new CompletableFuture<>();
    private long offset;

    private ShardLoader(Consumer<Request> replica, Executor readers, ReplicaStatus status, ShardBuilder<?> builder) {
        this.replica = replica;
        this.readers = readers;
        this.builder = builder;
        this.offset = status.logStart();
        this.endOffset = status.commitOffset();
    }

    /** Reads up to the commit offset of that status. Cancelling the result ends the reading. */
    static CompletableFuture<Void> load(
            Consumer<Request> replica, Executor readers, ReplicaStatus status, ShardBuilder<?> builder) {
        ShardLoader loader = new ShardLoader(replica, readers, status, builder);
        loader.readNext();
        return loader.loaded;
    }

    private void readNext() {
        if (offset >= endOffset) {
            loaded.complete(null);
        } else if (!loaded.isDone()) {
            replica.accept(new Request.Read(offset, READ_BYTES, outcome -> readers.execute(() -> onRead(outcome))));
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
            // A segment that compaction has just replaced is read again.
            if (!CachedFile.wasClosed(e)) {
                loaded.completeExceptionally(e);
            }
        }
        readNext();
    }

    private void replay(ByteBuffer batches) throws IOException, InvalidBatchException {
        for (Batch batch : Batch.split(batches)) {
            builder.replay(batch);
            offset = batch.endOffset();
        }
    }
}
