/**
 * Tests on the simulator. {@code SimulatedCluster} is the system under test, with its safety checks. The
 * {@code *Simulation} classes inject random faults into it, and the {@code *Test} classes script particular ones.
 */
@NullMarked
package dev.varve.replication.simulation;

import org.jspecify.annotations.NullMarked;
