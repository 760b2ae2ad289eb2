/** Starts real nodes, clients and other programs for the tests, on loopback. */
package dev.varve.it.harness;
