/**
 * A replica's event loop: it feeds inputs to the Raft core, carries out the effects, and serves clients' requests.
 */
@NullMarked
package dev.varve.replication.replica.driver;

import org.jspecify.annotations.NullMarked;
