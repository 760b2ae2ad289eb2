/**
 * A replica's background work: retention, segment deletion and splitting, compaction, and repair from peers.
 */
@NullMarked
package dev.varve.replication.replica.maintenance;

import org.jspecify.annotations.NullMarked;
