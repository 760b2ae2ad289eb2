package dev.varve.node.coordinator.group;

import dev.varve.node.metadata.MetadataImage;
import org.apache.kafka.common.record.internal.SimpleRecord;

/** All that a {@link GroupCoordinatorShard} needs from its surroundings. */
interface ShardHost {
    /** For timeouts: never goes back. */
    long monotonicMs();

    long wallClockMs();

    MetadataImage image();

    /** That of all the groups on this node. */
    GroupMemory memory();

    /** Adds to the one batch of this step. No answer of this step or a later one goes out before that has committed. */
    void write(SimpleRecord record);
}
