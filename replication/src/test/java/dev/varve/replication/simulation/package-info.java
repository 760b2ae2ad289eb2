/**
 * Deterministic simulation, as in FoundationDB and TigerBeetle: the real Raft core, replica driver, state log and
 * storage run on a simulated disk, network and clock. A seed decides everything, so any failure can be replayed.
 *
 * <p>{@code SimulatedCluster} is the system under test. The {@code *Simulation} classes inject random faults into it,
 * and the {@code *Test} classes script particular ones.
 */
@NullMarked
package dev.varve.replication.simulation;

import org.jspecify.annotations.NullMarked;
