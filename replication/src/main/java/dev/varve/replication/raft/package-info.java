/**
 * Raft for one replica, as a deterministic state machine with no I/O. Inputs are the methods of
 * {@link dev.varve.replication.raft.Raft}; what it wants done comes back as effects.
 */
@NullMarked
package dev.varve.replication.raft;

import org.jspecify.annotations.NullMarked;
