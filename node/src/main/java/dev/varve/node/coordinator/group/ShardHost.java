package dev.varve.node.coordinator.group;

import dev.varve.node.coordinator.CoordinatorMemory;
import dev.varve.node.coordinator.ShardContext;
import dev.varve.node.metadata.MetadataImage;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.kafka.common.record.internal.SimpleRecord;

/** All that a {@link GroupCoordinatorShard} needs from its surroundings. */
record ShardHost(
        ShardContext<GroupCoordinatorShard> context,
        Supplier<MetadataImage> images,
        CoordinatorMemory memory,
        Executor background) {
    long monotonicMs() {
        return context.monotonicMs();
    }

    long wallClockMs() {
        return context.wallClockMs();
    }

    void write(SimpleRecord record) {
        context.write(record);
    }

    MetadataImage image() {
        return images.get();
    }

    /** Passes the result of background work to a step on the shard's thread, unless the group is gone by then. */
    <T> void finish(ConsumerGroup group, CompletableFuture<T> work, Consumer<T> step) {
        var unused = work.whenComplete(
                (result, failure) -> context.post(new GroupRequest.Resume(group, () -> step.accept(work.join()))));
    }
}
