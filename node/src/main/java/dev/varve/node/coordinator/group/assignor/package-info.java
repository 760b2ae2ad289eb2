/** The server-side assignors of the consumer protocol, as pure functions from subscriptions to partitions. */
@NullMarked
package dev.varve.node.coordinator.group.assignor;

import org.jspecify.annotations.NullMarked;
