/**
 * Limits that all of a node's replicas share: heap for producers and segments, the cleaner, and catch-up bandwidth.
 */
@NullMarked
package dev.varve.replication.replica.budget;

import org.jspecify.annotations.NullMarked;
