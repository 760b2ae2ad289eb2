package dev.varve.replication.journal;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.varve.proto.journal.JournalDeletion;
import dev.varve.proto.journal.JournalEvent;
import dev.varve.proto.journal.JournalRecord;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.raft.Payload;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.Request;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.producer.AppendInfo;
import dev.varve.storage.segment.FileSlice;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * An event journal in a replicated partition. It reads the local replica's committed records, and writes to the replica
 * if that leads.
 *
 * <p>Operations run one at a time, each only when all that was appended has committed and has been read. A write is
 * conditional on the log still ending there, so the sequence numbers that it was checked against cannot be stale. That
 * fences a writer from before a failover. Thread-safe.
 */
public final class Journal {
    private static final int READ_BYTES = 1 << 20;
    private static final int READ_AGAIN_MS = 50;
    private static final int TIMEOUT_MS = 10_000;
    private static final int MAX_QUEUED = 1024;

    /** Receives the committed records, on the journal's thread. */
    public interface Listener {
        /** One atomic write. If the log start has moved past what was read, events go on from the new start. */
        void onEvents(List<JournalRecord> events) throws IOException;

        /** All events have been delivered, up to this commit offset, which the current leader has confirmed. */
        void onCurrent(long offset);

        /** The journal cannot be read any further. */
        void onFailure(Throwable cause);
    }

    private record Operation<T>(CompletableFuture<T> result, Supplier<CompletableFuture<T>> start) {}

    private final ReplicaHandle replica;
    private final Executor thread;
    private final Listener listener;
    private final JournalContents contents = new JournalContents();
    private final ArrayDeque<Operation<?>> operations = new ArrayDeque<>();
    private final AtomicBoolean advanceQueued = new AtomicBoolean();
    private long readOffset;
    private boolean reading;
    private boolean operating;

    /** {@code thread} runs one task at a time, and may wait for the disk. */
    public Journal(ReplicaHandle replica, Executor thread, Listener listener) {
        this.replica = replica;
        this.thread = thread;
        this.listener = listener;
    }

    public void start() {
        replica.watch(this::advanceSoon);
        advanceSoon();
    }

    /** A failure leaves the outcome unknown. */
    public CompletableFuture<Void> write(String persistenceId, List<JournalEvent> events) {
        return enqueue(() -> {
            long expected = contents.highestSequenceNr(persistenceId) + 1;
            if (events.get(0).getSequenceNr() != expected) {
                return CompletableFuture.failedFuture(
                        new IOException("%s wrote sequence number %d, and the next is %d: another writer has taken over"
                                .formatted(persistenceId, events.get(0).getSequenceNr(), expected)));
            }
            return append(events.stream()
                    .map(event -> JournalBatches.recordOf(persistenceId)
                            .setEvent(event)
                            .build())
                    .toList());
        });
    }

    /** Deletes events, and moves the partition's log start up to the first record that is still needed. */
    public CompletableFuture<Void> deleteTo(String persistenceId, long sequenceNr) {
        CompletableFuture<Void> recorded = enqueue(() -> {
            long highest = contents.highestSequenceNr(persistenceId);
            JournalDeletion.Builder deletion = JournalDeletion.newBuilder()
                    .setToSequenceNr(Math.min(sequenceNr, highest))
                    .setHighestSequenceNr(highest);
            return append(List.of(
                    JournalBatches.recordOf(persistenceId).setDeletion(deletion).build()));
        });
        return recorded.thenCompose(done -> enqueue(() -> this.<Long>ask(
                replyTo -> new Request.RaiseLogStart(contents.firstNeededOffset(), TIMEOUT_MS, replyTo))));
    }

    public CompletableFuture<Long> highestSequenceNr(String persistenceId) {
        return enqueue(() -> completedFuture(contents.highestSequenceNr(persistenceId)));
    }

    public CompletableFuture<List<JournalEvent>> read(String persistenceId, long from, long to, long max) {
        return enqueue(() -> completedFuture(contents.events(persistenceId, from, to, max)));
    }

    private CompletableFuture<Void> append(List<JournalRecord> records) {
        Payload batch = JournalBatches.encode(records);
        if (batch.sizeInBytes() > replica.config().rules().maxBatchBytes()) {
            return CompletableFuture.failedFuture(
                    new IOException("a journal write of " + batch.sizeInBytes() + " bytes is too large"));
        }
        return this.<AppendInfo>ask(
                replyTo -> new Request.Produce(batch, true, TIMEOUT_MS, OptionalLong.of(readOffset), replyTo));
    }

    private <T> CompletableFuture<Void> ask(Function<Consumer<ReplicaResult<T>>, Request> request) {
        CompletableFuture<Void> answered = new CompletableFuture<>();
        replica.send(request.apply(outcome -> {
            if (outcome instanceof ReplicaResult.Refused<T> refused) {
                answered.completeExceptionally(new IOException("the journal's partition answered " + refused.reason()));
            } else {
                answered.complete(null);
            }
        }));
        return answered;
    }

    private <T> CompletableFuture<T> enqueue(Supplier<CompletableFuture<T>> start) {
        CompletableFuture<T> result = new CompletableFuture<T>().orTimeout(TIMEOUT_MS, MILLISECONDS);
        thread.execute(() -> {
            if (operations.size() >= MAX_QUEUED) {
                result.completeExceptionally(new IOException("the journal has too much to do"));
            } else {
                operations.addLast(new Operation<>(result, start));
            }
            advance();
        });
        return result;
    }

    private void advanceSoon() {
        if (!advanceQueued.getAndSet(true)) {
            thread.execute(() -> {
                advanceQueued.set(false);
                advance();
            });
        }
    }

    private void advance() {
        if (reading) {
            return;
        }
        ReplicaStatus status = replica.status();
        if (readOffset < status.logStart()) {
            contents.clear();
            readOffset = status.logStart();
        }
        if (readOffset < status.commitOffset()) {
            reading = true;
            replica.send(new Request.Read(readOffset, READ_BYTES, outcome -> thread.execute(() -> onRead(outcome))));
            return;
        }
        if (status.current()) {
            listener.onCurrent(readOffset);
        }
        while (!operating
                && !operations.isEmpty()
                && (!status.leading() || (status.serving() && readOffset == status.endOffset()))) {
            run(operations.removeFirst(), status);
        }
    }

    private <T> void run(Operation<T> operation, ReplicaStatus status) {
        if (!status.leading()) {
            operation
                    .result()
                    .completeExceptionally(new IOException("this node does not lead the journal's partition"));
        }
        if (operation.result().isDone()) {
            return;
        }
        operating = true;
        var unused = operation
                .start()
                .get()
                .whenCompleteAsync(
                        (value, failure) -> {
                            operating = false;
                            advance();
                            if (failure == null) {
                                operation.result().complete(value);
                            } else {
                                operation.result().completeExceptionally(failure);
                            }
                        },
                        thread);
    }

    private void onRead(ReplicaResult<FileSlice> outcome) {
        Optional<ByteBuffer> batches =
                outcome instanceof ReplicaResult.Done<FileSlice> done ? load(done.value()) : Optional.empty();
        if (batches.isEmpty()) {
            // The replica is restarting or repairing itself, its disk is failing, or the log start has passed the read.
            CompletableFuture.delayedExecutor(READ_AGAIN_MS, MILLISECONDS, thread)
                    .execute(this::readOn);
            return;
        }
        try {
            apply(batches.get());
        } catch (IOException | InvalidBatchException | RuntimeException e) {
            listener.onFailure(e);
            return;
        }
        readOn();
    }

    private void readOn() {
        reading = false;
        advance();
    }

    /** The replica finds and reports a failing disk by itself, and the node's other disks are to go on serving. */
    private static Optional<ByteBuffer> load(FileSlice slice) {
        try {
            return Optional.of(slice.copy());
        } catch (IOException e) {
            return Optional.empty();
        }
    }

    private void apply(ByteBuffer batches) throws IOException, InvalidBatchException {
        for (Batch batch : Batch.split(batches)) {
            List<JournalRecord> records = JournalBatches.decode(batch);
            records.forEach(record -> contents.apply(record, batch.baseOffset()));
            listener.onEvents(records.stream().filter(JournalRecord::hasEvent).toList());
            readOffset = batch.endOffset();
        }
    }
}
