/** Nodes with a small heap or few file descriptors, under load that would exhaust them. */
package dev.varve.it.limits;
