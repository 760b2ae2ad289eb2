/** Netty plumbing that the peer link and the client listener share: loops, frames and byte budgets. */
@NullMarked
package dev.varve.replication.net;

import org.jspecify.annotations.NullMarked;
