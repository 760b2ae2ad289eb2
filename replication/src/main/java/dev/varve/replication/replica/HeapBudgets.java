package dev.varve.replication.replica;

/** How many idempotent producers and how many segments all of a node's replicas may keep in memory. */
public record HeapBudgets(TopicBudget producers, TopicBudget segments) {
    /** With as many batches as are ever kept of one. */
    private static final int PRODUCER_BYTES = 1200;

    /** Its facts, and the paths and handles of its three files. */
    private static final int SEGMENT_BYTES = 1500;

    /** Each budget gets this many bytes. */
    public static HeapBudgets of(long heapBytes) {
        return new HeapBudgets(new TopicBudget(heapBytes / PRODUCER_BYTES), new TopicBudget(heapBytes / SEGMENT_BYTES));
    }
}
