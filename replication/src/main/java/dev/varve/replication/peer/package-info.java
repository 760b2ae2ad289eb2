/** The link between two nodes: its handshake and heartbeats, leader announcements, replica messages and calls. */
@NullMarked
package dev.varve.replication.peer;

import org.jspecify.annotations.NullMarked;
