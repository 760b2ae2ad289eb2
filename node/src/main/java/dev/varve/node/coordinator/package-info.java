/**
 * Runs state machines that are stored in an internal topic, as Kafka's coordinator runtime does. Each partition of the
 * topic holds one {@link dev.varve.node.coordinator.CoordinatorShard}, which is loaded where the partition is led. A
 * request passes from the {@link dev.varve.node.coordinator.CoordinatorRouter} to the partition's actor, and from there
 * to its {@link dev.varve.node.coordinator.CoordinatorRuntime}. A new kind of coordinator supplies a
 * {@link dev.varve.node.coordinator.CoordinatorSpec} and its requests.
 */
@NullMarked
package dev.varve.node.coordinator;

import org.jspecify.annotations.NullMarked;
