package dev.varve.node.mirror;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.replica.ReplicaError;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.Request;
import dev.varve.replication.replica.WriteMode;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.copy.CopyChunk;
import dev.varve.storage.producer.AppendInfo;
import dev.varve.storage.segment.FileSlice;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A local leader that takes copied batches. Each future fails with an {@link IOException} that says why it will not now. */
record CopyTarget(ReplicaHandle replica) {

    private static final int COMMIT_TIMEOUT_MS = 15_000;

    /** {@code last} is the header of the batch that ends there, if the log still has it. */
    record Position(long endOffset, @Nullable Batch last) {}

    /** The batch is read on {@code reader}. */
    CompletableFuture<Position> position(Executor reader) {
        return this.<Long>ask(Request.BeginCopy::new)
                .thenCompose(end -> end <= replica.status().logStart()
                        ? completedFuture(new Position(end, null))
                        : this.<FileSlice>ask(replyTo -> new Request.Read(end - 1, 1, replyTo))
                                .thenApplyAsync(slice -> new Position(end, headerIn(slice)), reader));
    }

    private static @Nullable Batch headerIn(FileSlice slice) {
        try {
            return slice.sizeInBytes() == 0 ? null : Batch.first(slice.copy()).copyOfHeader();
        } catch (IOException e) {
            throw new CompletionException(e);
        }
    }

    /** Completes when it has committed. */
    CompletableFuture<AppendInfo> append(CopyChunk chunk) {
        return ask(replyTo -> new Request.AppendCopied(chunk, COMMIT_TIMEOUT_MS, replyTo));
    }

    /** Raises the log start to the source's, as far as the copy has committed. */
    CompletableFuture<Long> followLogStart(long sourceStart) {
        ReplicaStatus status = replica.status();
        long start = Math.min(sourceStart, status.commitOffset());
        return start <= status.logStart() || replica.config().mode() != WriteMode.COPYING
                ? completedFuture(status.logStart())
                : ask(replyTo -> new Request.RaiseLogStart(start, COMMIT_TIMEOUT_MS, replyTo));
    }

    private <T> CompletableFuture<T> ask(Function<Consumer<ReplicaResult<T>>, Request> request) {
        CompletableFuture<T> answer = new CompletableFuture<>();
        replica.send(request.apply(result -> {
            if (result instanceof ReplicaResult.Done<T> done) {
                answer.complete(done.value());
            } else {
                answer.completeExceptionally(new IOException(describe(((ReplicaResult.Refused<T>) result).reason())));
            }
        }));
        return answer;
    }

    private static String describe(ReplicaError refusal) {
        return switch (refusal) {
            case DISK_FULL -> "the leader's disk here is full";
            case NOT_ENOUGH_REPLICAS, NOT_ENOUGH_REPLICAS_AFTER_APPEND, TIMED_OUT ->
                "too few replicas here take its records";
            case REPAIRING, STORAGE_FAILED -> "the leader's replica here is damaged";
            default -> "it waits for a leader here";
        };
    }
}
