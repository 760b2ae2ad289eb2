package dev.varve.replication.raft;

import java.nio.ByteBuffer;

/** A change that discards records. Doing it twice does no harm, so recovery can finish it. */
public sealed interface LogTruncation {
    record Truncate(long offset) implements LogTruncation {}

    /** Empties the log and goes on at an offset, with the leader's producer state at that offset. */
    record Restart(long offset, ByteBuffer state) implements LogTruncation {}
}
