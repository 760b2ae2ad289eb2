/**
 * A replica's disk writes: the lanes and the barrier, fsyncs and checkpoints, and a follower's appends.
 */
@NullMarked
package dev.varve.replication.replica.io;

import org.jspecify.annotations.NullMarked;
