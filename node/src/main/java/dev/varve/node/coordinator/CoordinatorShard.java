package dev.varve.node.coordinator;

/**
 * The state of one partition of a coordinator's topic. It changes its memory at once, and gives the matching records to
 * its {@link ShardContext}. If they do not commit, the whole shard is closed and loaded again, so it needs no way to
 * undo a change. It is used by one thread at a time.
 */
public interface CoordinatorShard {
    /** The monotonic time at which {@link #tick} is next needed, or {@link Long#MAX_VALUE}. */
    long deadlineMs();

    /** Acts on expired timeouts. It may be called early. */
    void tick();

    /** Releases what the shard holds. It is not used afterwards. */
    void close();
}
