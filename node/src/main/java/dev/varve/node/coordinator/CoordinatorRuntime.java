package dev.varve.node.coordinator;

import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.varve.replication.Failures;
import dev.varve.replication.RateLimitedLogger;
import dev.varve.replication.raft.OffsetAndEpoch;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.retention.SaturatingTime;
import dev.varve.storage.transaction.TransactionMarker;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs the shard of one partition while this node leads it: loads it, applies requests, writes their records and
 * unloads it. Kafka's {@code CoordinatorRuntime}, for a single partition. It has no thread, clock or I/O of its own.
 *
 * <p>An answer is held until everything that the shard had written by then has committed, so a client never sees a
 * state that a failover could undo. Each write is conditional on the log ending where this shard left it. After any
 * failure the shard is unloaded, and read again from the log.
 */
final class CoordinatorRuntime<S extends CoordinatorShard> {
    static final long RELOAD_PAUSE_MS = 200;

    /** A batch is closed once its records reach this size. */
    static final int BATCH_BYTES = 32 << 20;

    private static final Logger LOG = LoggerFactory.getLogger(CoordinatorRuntime.class);
    private static final int NO_EPOCH = -1;

    /** Few enough that they leave the next request room in their batch. */
    private static final int MAX_LINGERING_RECORDS = 256;

    /** A request's result or refusal, which its client has not been given yet. */
    private record Answer<T>(
            CompletableFuture<T> reply, T value, @Nullable Throwable refusal) {
        void send() {
            if (refusal == null) {
                reply.complete(value);
            } else {
                reply.completeExceptionally(refusal);
            }
        }
    }

    private final CoordinatorHost<S> host;
    private final String contents;
    private final RateLimitedLogger problems;

    /** What the current request or tick has produced so far, after what lingers from earlier ones. */
    private final List<SimpleRecord> records = new ArrayList<>();

    private final List<Answer<?>> answers = new ArrayList<>();

    /** For each uncommitted write, the answers that wait for it. Bounded by the clients' connections. */
    private final ArrayDeque<List<Answer<?>>> heldAnswers = new ArrayDeque<>();

    private final Set<CompletableFuture<?>> unanswered = new LinkedHashSet<>();
    private @Nullable S shard;

    /** Rises with each unload, so that the late results of earlier loads and writes are ignored. */
    private long generation;

    /** The leader epoch in which the shard is loaded or loading. */
    private volatile int epoch = NO_EPOCH;

    private long endOffset;
    private long appendByMs;
    private long wakeAtMs = SaturatingTime.NEVER;

    CoordinatorRuntime(CoordinatorHost<S> host, String partitionName, String contents) {
        this.host = host;
        this.contents = contents;
        this.problems = RateLimitedLogger.forRetries(LOG, partitionName + ":", host::monotonicMs);
    }

    /** Whether {@link #onStatusChanged} has anything to do. For any thread, so that most changes cost no message. */
    boolean isOutOfStepWith(ReplicaStatus status) {
        return (status.serving() ? status.epoch() : NO_EPOCH) != epoch;
    }

    void onStatusChanged() {
        ReplicaStatus status = host.status();
        if (isOutOfStepWith(status)) {
            unload(Errors.NOT_COORDINATOR);
        }
        // The uncommitted writes of an earlier shard may still commit, and the load has to include them.
        if (epoch == NO_EPOCH && status.serving() && status.commitOffset() == status.endOffset()) {
            epoch = status.epoch();
            endOffset = status.endOffset();
            host.load(generation, status);
            // Leadership may have been lost before the epoch was set, and then nobody reports it.
            if (isOutOfStepWith(host.status())) {
                onStatusChanged();
            }
        }
    }

    void onLoaded(long ofGeneration, ShardBuilder<S> builder) {
        if (ofGeneration == generation) {
            try {
                shard = builder.build(new Context());
                flush(shard);
            } catch (RuntimeException e) {
                reloadAfter(e);
            }
        }
    }

    void onLoadFailed(long ofGeneration, Throwable cause) {
        if (ofGeneration == generation) {
            reloadAfter(cause);
        }
    }

    /** Completes the reply exactly once. A refusal is an {@link ApiException}. */
    <T> void submit(CoordinatorRequest<S, T> request, CompletableFuture<T> reply) {
        S loaded = shard;
        if (loaded == null) {
            Errors error = host.status().serving() ? Errors.COORDINATOR_LOAD_IN_PROGRESS : Errors.NOT_COORDINATOR;
            reply.completeExceptionally(error.exception());
            return;
        }
        unanswered.add(reply);
        try {
            // The shard completes the result, so this always runs on the runtime's thread.
            var unused = apply(request, loaded)
                    .whenComplete((value, refusal) -> answers.add(new Answer<>(reply, value, refusal)));
            flush(loaded);
        } catch (RuntimeException e) {
            reloadAfter(e);
        }
    }

    private <T> CompletableFuture<T> apply(CoordinatorRequest<S, T> request, S loaded) {
        try {
            return request.applyTo(loaded);
        } catch (ApiException refusal) {
            return failedFuture(refusal);
        }
    }

    /** A request that the shard has sent to itself. */
    void onPosted(long ofGeneration, CoordinatorRequest<S, ?> request) {
        if (ofGeneration == generation) {
            submit(request, new CompletableFuture<>());
        }
    }

    void onTimer() {
        wakeAtMs = SaturatingTime.NEVER;
        S loaded = shard;
        if (loaded == null) {
            onStatusChanged();
            return;
        }
        try {
            loaded.tick();
            flush(loaded);
        } catch (RuntimeException e) {
            reloadAfter(e);
        }
    }

    /** Writes commit in order, so a success always stands for the oldest. */
    void onWriteEnded(long ofGeneration, boolean committed) {
        if (ofGeneration == generation && committed) {
            send(heldAnswers.removeFirst());
        } else if (ofGeneration == generation) {
            reload();
        }
    }

    /** The replica has left this node, or the node is stopping. */
    void close() {
        unload(Errors.NOT_COORDINATOR);
    }

    /** Ends a request or tick: writes its records, sends or holds its answers, and sets the timer. */
    private void flush(S loaded) {
        if (!records.isEmpty() && records.size() < MAX_LINGERING_RECORDS && host.monotonicMs() < appendByMs) {
            wakeBy(Math.min(appendByMs, loaded.deadlineMs()));
            return;
        }
        appendRecords();
        if (heldAnswers.isEmpty()) {
            send(answers);
        } else {
            heldAnswers.getLast().addAll(answers);
        }
        answers.clear();
        wakeBy(loaded.deadlineMs());
    }

    private void appendRecords() {
        // A request's records fit into one batch, and so are atomic. Only expiry writes more, and any part of that is
        // valid.
        for (int from = 0, to; from < records.size(); from = to) {
            long bytes = 0;
            for (to = from; to < records.size() && bytes < BATCH_BYTES; to++) {
                SimpleRecord record = records.get(to);
                bytes += record.key().remaining()
                        + (record.value() == null ? 0 : record.value().remaining());
            }
            append(MemoryRecords.withRecords(
                            Compression.NONE, records.subList(from, to).toArray(SimpleRecord[]::new))
                    .buffer());
        }
        records.clear();
    }

    private void append(ByteBuffer batch) {
        if (batch.remaining() > 2 * BATCH_BYTES) {
            throw new IllegalStateException(
                    "one change takes " + batch.remaining() + " bytes, which is too many to store");
        }
        int count = Batch.first(batch).recordCount();
        host.append(generation, batch, endOffset);
        endOffset += count;
        heldAnswers.addLast(new ArrayList<>());
    }

    @SuppressWarnings("CollectionUndefinedEquality") // Replies are told apart by identity.
    private void send(List<Answer<?>> ready) {
        for (Answer<?> answer : ready) {
            unanswered.remove(answer.reply());
            answer.send();
        }
    }

    private void wakeBy(long deadlineMs) {
        if (deadlineMs < wakeAtMs) {
            wakeAtMs = deadlineMs;
            host.wakeAt(deadlineMs);
        }
    }

    private void reloadAfter(Throwable cause) {
        if (host.status().serving()) {
            problems.error("its %s cannot be served, and will be read again: %s"
                    .formatted(contents, Failures.describe(cause)));
        }
        reload();
    }

    private void reload() {
        unload(host.status().serving() ? Errors.COORDINATOR_NOT_AVAILABLE : Errors.NOT_COORDINATOR);
        wakeBy(host.monotonicMs() + RELOAD_PAUSE_MS);
    }

    /** Either error makes a client find the coordinator and ask again, as it must when the outcome is unknown. */
    private void unload(Errors error) {
        generation++;
        epoch = NO_EPOCH;
        wakeAtMs = SaturatingTime.NEVER;
        if (shard != null) {
            shard.close();
            shard = null;
        }
        host.cancelLoad();
        records.clear();
        answers.clear();
        heldAnswers.clear();
        unanswered.forEach(reply -> reply.completeExceptionally(error.exception()));
        unanswered.clear();
    }

    private final class Context implements ShardContext<S> {
        private final long ownGeneration = generation;

        @Override
        public long monotonicMs() {
            return host.monotonicMs();
        }

        @Override
        public long wallClockMs() {
            return host.wallClockMs();
        }

        @Override
        public UUID randomUuid() {
            return host.randomUuid();
        }

        @Override
        public void write(SimpleRecord record) {
            writeWithin(record, 0);
        }

        @Override
        public void writeWithin(SimpleRecord record, long lingerMs) {
            appendByMs = Math.min(
                    records.isEmpty() ? SaturatingTime.NEVER : appendByMs,
                    lingerMs == 0 ? Long.MIN_VALUE : host.monotonicMs() + lingerMs);
            records.add(record);
        }

        @Override
        public OffsetAndEpoch logEnd() {
            return new OffsetAndEpoch(epoch, endOffset + records.size());
        }

        @Override
        public void writeInTransaction(long producerId, short producerEpoch, List<SimpleRecord> batch) {
            appendRecords();
            append(MemoryRecords.withTransactionalRecords(
                            Compression.NONE, producerId, producerEpoch, 0, batch.toArray(SimpleRecord[]::new))
                    .buffer());
        }

        @Override
        public void writeMarker(TransactionMarker marker) {
            appendRecords();
            append(marker.toBatch(host.wallClockMs()).bytes());
        }

        @Override
        public void post(CoordinatorRequest<S, ?> request) {
            host.post(ownGeneration, request);
        }

        @Override
        public void postWhenCommitted(CoordinatorRequest<S, ?> request) {
            CompletableFuture<Boolean> committed = new CompletableFuture<>();
            var unused = committed.thenRun(() -> post(request));
            answers.add(new Answer<>(committed, true, null));
        }
    }
}
