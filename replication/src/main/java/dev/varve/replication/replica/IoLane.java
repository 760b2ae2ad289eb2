package dev.varve.replication.replica;

/** A replica's queues of disk work. Each runs one job at a time, and none waits for another except at a barrier. */
public enum IoLane {
    /**
     * Syncs and truncates the records. Only one lane may sync them: the kernel reports a failed write-back once, and a
     * second lane could miss it.
     */
    LOG,
    /** Writes checkpoints and other derived files, so that no acknowledgement waits for one. */
    CHECKPOINT,
    /** Deletes and swaps segment files. */
    FILES,
    /** Copies whole segments, for compaction, splitting and repair. */
    REWRITE
}
