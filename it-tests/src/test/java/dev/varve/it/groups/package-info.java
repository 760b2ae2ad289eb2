/** The consumer protocol of KIP-848 with real clients, and reading from the nearest replica. */
package dev.varve.it.groups;
