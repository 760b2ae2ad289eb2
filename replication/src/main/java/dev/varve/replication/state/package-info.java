/** The state log: one file for each data directory with its identity and its replicas' Raft state. */
@NullMarked
package dev.varve.replication.state;

import org.jspecify.annotations.NullMarked;
