package dev.varve.node.coordinator;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.StableOffset;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.InvalidBatchException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.apache.kafka.common.record.internal.MemoryRecords;

/** A runtime over a log in memory and a manual clock. Loads and writes end only when the test says so. */
public final class FakeCoordinatorHost<S extends CoordinatorShard> implements CoordinatorHost<S> {
    private record Write(long generation, ByteBuffer batch, int records) {}

    final CoordinatorRuntime<S> runtime = new CoordinatorRuntime<>(this, "toy-0", "toys");

    /** The generation of each load that was started and has not ended, cancelled ones included. */
    final ArrayDeque<Long> loads = new ArrayDeque<>();

    private final Supplier<ShardBuilder<S>> builders;
    private final List<Write> committed = new ArrayList<>();
    private final ArrayDeque<Write> uncommitted = new ArrayDeque<>();
    private final ArrayDeque<Runnable> mailbox = new ArrayDeque<>();
    private int epoch;
    private boolean serving;
    private long nowMs;
    private long wakeAtMs = Long.MAX_VALUE;

    public FakeCoordinatorHost(Supplier<ShardBuilder<S>> builders) {
        this.builders = builders;
    }

    public <T> CompletableFuture<T> submit(CoordinatorRequest<S, T> request) {
        CompletableFuture<T> reply = new CompletableFuture<>();
        runtime.submit(request, reply);
        deliverPosted();
        return reply;
    }

    /** Gives the shard what has been posted to it. Every step of a test ends with this. */
    public void deliverPosted() {
        while (!mailbox.isEmpty()) {
            mailbox.removeFirst().run();
        }
    }

    /** Commits until nothing more is written. */
    public void commitAll() {
        for (deliverPosted(); !uncommitted.isEmpty(); ) {
            commit();
        }
    }

    /** A new leader loses what is uncommitted, and loads the rest. */
    public void failOver() throws IOException, InvalidBatchException {
        depose();
        truncate();
        elect();
        finishLoad();
    }

    /** The committed batches. */
    public List<ByteBuffer> log() {
        return committed.stream().map(write -> write.batch().duplicate()).toList();
    }

    /** Leads in a new epoch. */
    public void elect() {
        epoch++;
        serving = true;
        publishStatus();
    }

    public void depose() {
        serving = false;
        publishStatus();
    }

    /** Ends the oldest load. */
    public void finishLoad() throws IOException, InvalidBatchException {
        ShardBuilder<S> builder = builders.get();
        for (Write write : committed) {
            for (Batch batch : Batch.split(write.batch().duplicate())) {
                builder.replay(batch);
            }
        }
        runtime.onLoaded(loads.removeFirst(), builder);
        deliverPosted();
    }

    /** Commits the oldest uncommitted write. */
    public void commit() {
        Write write = uncommitted.removeFirst();
        committed.add(write);
        runtime.onWriteEnded(write.generation(), true);
        publishStatus();
        deliverPosted();
    }

    /** Reports that the oldest write has failed. It stays in the log, as after a timeout. */
    void timeOutWrite() {
        runtime.onWriteEnded(uncommitted.getFirst().generation(), false);
    }

    /** Drops the uncommitted writes, as a new leader may. */
    public void truncate() {
        uncommitted.clear();
    }

    int uncommittedWrites() {
        return uncommitted.size();
    }

    public void advance(long ms) {
        nowMs += ms;
        if (wakeAtMs <= nowMs) {
            wakeAtMs = Long.MAX_VALUE;
            runtime.onTimer();
        }
    }

    private void publishStatus() {
        if (runtime.isOutOfStepWith(status())) {
            runtime.onStatusChanged();
        }
    }

    @Override
    public ReplicaStatus status() {
        long commitOffset = committed.stream().mapToLong(Write::records).sum();
        long endOffset =
                commitOffset + uncommitted.stream().mapToLong(Write::records).sum();
        return new ReplicaStatus(
                epoch,
                serving,
                serving,
                true,
                0,
                commitOffset,
                StableOffset.at(commitOffset),
                endOffset,
                ReplicaStatus.OFFLINE.epochHistory(),
                List.of(),
                false,
                List.of());
    }

    @Override
    public long monotonicMs() {
        return nowMs;
    }

    @Override
    public long wallClockMs() {
        return nowMs;
    }

    @Override
    public void load(long generation, ReplicaStatus status) {
        loads.add(generation);
    }

    @Override
    public void cancelLoad() {
        // A real load may have finished already, so its result arrives all the same.
    }

    @Override
    public void append(long generation, ByteBuffer batch, long expectedEndOffset) {
        assertThat(expectedEndOffset).isEqualTo(status().endOffset());
        int records =
                MemoryRecords.readableRecords(batch.duplicate()).firstBatch().countOrNull();
        Batch.first(batch).place(expectedEndOffset, epoch);
        uncommitted.add(new Write(generation, batch, records));
    }

    @Override
    public void post(long generation, CoordinatorRequest<S, ?> request) {
        mailbox.add(() -> runtime.onPosted(generation, request));
    }

    @Override
    public void wakeAt(long monotonicMs) {
        wakeAtMs = monotonicMs;
    }
}
