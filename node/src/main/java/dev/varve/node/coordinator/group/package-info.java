/**
 * Consumer groups with Kafka's classic protocol. A {@link dev.varve.node.coordinator.group.GroupCoordinatorShard} is the groups of one partition of
 * {@code __consumer_offsets} as a state machine, and a coordinator actor runs it where that partition is led.
 */
@NullMarked
package dev.varve.node.coordinator.group;

import org.jspecify.annotations.NullMarked;
