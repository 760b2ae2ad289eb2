package dev.varve.node.coordinator.group;

import dev.varve.node.coordinator.ShardContext;
import dev.varve.node.metadata.MetadataImage;

/** All that a {@link GroupCoordinatorShard} needs from its surroundings. */
interface ShardHost extends ShardContext {
    MetadataImage image();

    /** Shared by all the groups on this node. */
    GroupMemory memory();
}
