/** The link between two nodes: its handshake and heartbeats, claims of leadership, and replica messages. */
@NullMarked
package dev.varve.replication.peer;

import org.jspecify.annotations.NullMarked;
