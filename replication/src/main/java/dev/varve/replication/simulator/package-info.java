/**
 * Deterministic simulation, as in FoundationDB and TigerBeetle: the real Raft core, replica driver, state log, storage,
 * heartbeats and leader announcements run on a simulated disk, network and clock. A seed decides everything, so any run
 * can be repeated. Both {@code varve sim} and the seeded simulations of the tests extend {@code Simulator}.
 */
@NullMarked
package dev.varve.replication.simulator;

import org.jspecify.annotations.NullMarked;
