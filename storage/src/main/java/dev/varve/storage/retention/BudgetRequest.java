package dev.varve.storage.retention;

/**
 * What a data directory's budget asks of one replica whose topic has consented.
 *
 * @param segmentBytes the largest segment with which the directory can still be trimmed in small steps
 * @param wantedBelow the offset below which its records are to go, or 0. It need not be a batch boundary
 * @param horizonMs records that arrived by this time are going from other replicas, so an active segment with one rolls
 */
public record BudgetRequest(long segmentBytes, long wantedBelow, long horizonMs) {
    public static final BudgetRequest NONE = new BudgetRequest(Long.MAX_VALUE, 0, Long.MIN_VALUE);
}
