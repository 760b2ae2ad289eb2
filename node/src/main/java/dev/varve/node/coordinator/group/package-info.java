/**
 * The group coordinator, with both of Kafka's protocols. A {@link dev.varve.node.coordinator.group.GroupCoordinatorShard}
 * holds the groups of one partition of {@code __consumer_offsets}, and the runtime in the parent package runs it.
 */
@NullMarked
package dev.varve.node.coordinator.group;

import org.jspecify.annotations.NullMarked;
