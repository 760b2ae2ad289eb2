/**
 * The group coordinator, with Kafka's classic protocol. A {@link dev.varve.node.coordinator.group.GroupCoordinatorShard}
 * holds the groups of one partition of {@code __consumer_offsets}, and the runtime in the parent package runs it.
 */
@NullMarked
package dev.varve.node.coordinator.group;

import org.jspecify.annotations.NullMarked;
