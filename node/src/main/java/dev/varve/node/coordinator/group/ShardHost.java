package dev.varve.node.coordinator.group;

import dev.varve.node.coordinator.CoordinatorMemory;
import dev.varve.node.coordinator.ShardContext;
import dev.varve.node.metadata.MetadataImage;
import java.util.function.Supplier;
import org.apache.kafka.common.record.internal.SimpleRecord;

/** All that a {@link GroupCoordinatorShard} needs from its surroundings. */
record ShardHost(
        ShardContext<GroupCoordinatorShard> context, Supplier<MetadataImage> images, CoordinatorMemory memory) {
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
}
