/**
 * What goes into and comes out of a running replica: its inputs, requests, results, settings and status. A replica
 * reaches the outside world only through {@link dev.varve.replication.replica.ReplicaHost}, which an actor provides in
 * a node and the simulator provides in tests. Start reading at {@code driver.ReplicaDriver}.
 */
@NullMarked
package dev.varve.replication.replica;

import org.jspecify.annotations.NullMarked;
