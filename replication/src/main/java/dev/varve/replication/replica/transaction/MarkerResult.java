package dev.varve.replication.replica.transaction;

import dev.varve.replication.raft.OffsetAndEpoch;

/** What has become of a {@link MarkerWrite}. */
public sealed interface MarkerResult {
    /** The marker is committed. */
    record Written() implements MarkerResult {}

    /** Nothing was written. The sender is to repeat its request with this position. */
    record Confirm(OffsetAndEpoch logEnd) implements MarkerResult {}

    /** Nothing was written, because a later coordinator or a later transaction has reached the partition. */
    record Fenced() implements MarkerResult {}

    /** The partition has no leader, or did not answer. The marker may have been written. */
    record Unknown() implements MarkerResult {}
}
