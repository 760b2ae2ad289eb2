package dev.varve.cli.chaos;

import java.util.List;

/**
 * What transactional producers did in a chaos run, and what {@code read_committed} consumers saw.
 *
 * @param live what a consumer read while faults were injected
 * @param afterwards what a new consumer read from the start, after healing
 * @param stableOffsets in the order in which they were asked for
 */
public record TransactionHistory(
        List<Transaction> transactions, List<Read> live, List<Read> afterwards, List<StableOffset> stableOffsets) {
    public enum Outcome {
        COMMITTED,
        /** Its producer aborted it, or ended without asking to commit it. */
        ABORTED,
        /** Its producer asked to commit it, and got an error. */
        UNKNOWN
    }

    /** It was to write records numbered from 0, and had written them all if it asked to commit. */
    public record Transaction(String name, int records, Outcome outcome) {}

    public record Read(String partition, long offset, String transaction, int record) {}

    /** {@code highWatermark} is the lower of those that were reported just before and just after it. */
    public record StableOffset(String partition, long offset, long highWatermark) {}

    public long count(Outcome outcome) {
        return transactions.stream().filter(each -> each.outcome() == outcome).count();
    }
}
