/** The Pekko actors that run a node's replicas, and the handles through which other threads reach them. */
@NullMarked
package dev.varve.replication.actor;

import org.jspecify.annotations.NullMarked;
