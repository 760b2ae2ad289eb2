/** Nodes that are killed, lose their data or lose each other. */
package dev.varve.it.failover;
