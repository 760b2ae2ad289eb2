package dev.varve.replication.replica.budget;

/** How many idempotent producers and how many segments all of a node's replicas may keep in memory. */
public record HeapBudgets(TopicBudget producers, TopicBudget segments) {
    /** For a producer with the most batches that are ever remembered. */
    private static final int PRODUCER_BYTES = 1200;

    /** A segment's metadata, and the paths and handles of its three files. */
    private static final int SEGMENT_BYTES = 1500;

    /** Each budget gets this many bytes. */
    public static HeapBudgets of(long heapBytes) {
        return of(heapBytes, heapBytes);
    }

    public static HeapBudgets of(long producerBytes, long segmentBytes) {
        return new HeapBudgets(
                new TopicBudget(producerBytes / PRODUCER_BYTES), new TopicBudget(segmentBytes / SEGMENT_BYTES));
    }
}
