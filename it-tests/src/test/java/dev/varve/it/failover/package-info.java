/** Nodes that start, stop, stall, lose data or lose each other. */
package dev.varve.it.failover;
