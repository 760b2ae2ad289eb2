/**
 * The real protocol, driver, state log and storage over a simulated disk, network and clock. A seed
 * decides everything, so any failure can be replayed.
 */
@NullMarked
package dev.varve.replication.simulation;

import org.jspecify.annotations.NullMarked;
