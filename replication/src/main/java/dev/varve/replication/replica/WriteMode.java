package dev.varve.replication.replica;

/** Who writes to a partition. A copy of another cluster's goes through these in order, and never back. */
public enum WriteMode {
    /** A mirror or a restore appends the source's batches. */
    COPYING,
    /** Nobody, while the offset at which the copy ends is agreed. */
    PROMOTING,
    CLIENTS
}
