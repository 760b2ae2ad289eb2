/**
 * A running replica: the protocol core joined to its log, its state log and its clients. It meets the
 * world only through {@link dev.varve.replication.replica.ReplicaHost}, which an actor provides in a
 * node and the simulator provides in tests.
 */
@NullMarked
package dev.varve.replication.replica;

import org.jspecify.annotations.NullMarked;
