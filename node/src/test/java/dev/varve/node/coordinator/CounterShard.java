package dev.varve.node.coordinator;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.batch.Records;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.record.internal.SimpleRecord;

/** The smallest coordinator: its state is the number of records in its partition. */
final class CounterShard implements CoordinatorShard {
    /** Writes records with values of one size, and answers with the new count. */
    record Add(int records, int valueBytes) implements CoordinatorRequest<CounterShard, Integer> {
        static final Add ONE = new Add(1, 0);

        @Override
        public CompletableFuture<Integer> applyTo(CounterShard shard) {
            for (int i = 0; i < records; i++) {
                shard.add(valueBytes);
            }
            return completedFuture(shard.count);
        }
    }

    record Get() implements CoordinatorRequest<CounterShard, Integer> {
        @Override
        public CompletableFuture<Integer> applyTo(CounterShard shard) {
            return completedFuture(shard.count);
        }
    }

    /** Adds one at a monotonic time, and is answered then. */
    record AddAt(long atMs) implements CoordinatorRequest<CounterShard, Integer> {
        @Override
        public CompletableFuture<Integer> applyTo(CounterShard shard) {
            CompletableFuture<Integer> answer = new CompletableFuture<>();
            shard.addAtMs = atMs;
            shard.waiting.add(answer);
            return answer;
        }
    }

    record AddThenThrow(RuntimeException failure) implements CoordinatorRequest<CounterShard, Integer> {
        @Override
        public CompletableFuture<Integer> applyTo(CounterShard shard) {
            shard.add(0);
            throw failure;
        }
    }

    static final class Builder implements ShardBuilder<CounterShard> {
        private final List<CounterShard> open;
        private int count;

        /** The list holds the shard from when it is built until it is closed. */
        Builder(List<CounterShard> open) {
            this.open = open;
        }

        @Override
        public void replay(Batch batch) throws IOException, InvalidBatchException {
            for (Records records = new Records(batch); records.next(); ) {
                count++;
            }
        }

        @Override
        public CounterShard build(ShardContext<CounterShard> context) {
            CounterShard shard = new CounterShard(context, count, open);
            open.add(shard);
            return shard;
        }
    }

    private final ShardContext<CounterShard> context;
    private final List<CounterShard> open;
    private final List<CompletableFuture<Integer>> waiting = new ArrayList<>();
    private int count;
    private long addAtMs = Long.MAX_VALUE;

    private CounterShard(ShardContext<CounterShard> context, int count, List<CounterShard> open) {
        this.context = context;
        this.count = count;
        this.open = open;
    }

    private void add(int valueBytes) {
        count++;
        context.write(new SimpleRecord(context.wallClockMs(), new byte[1], new byte[valueBytes]));
    }

    @Override
    public long deadlineMs() {
        return addAtMs;
    }

    @Override
    public void tick() {
        if (context.monotonicMs() >= addAtMs) {
            addAtMs = Long.MAX_VALUE;
            add(0);
            waiting.forEach(answer -> answer.complete(count));
            waiting.clear();
        }
    }

    @Override
    public void close() {
        open.remove(this);
    }
}
