package dev.varve.node.cli.load;

import java.util.concurrent.ThreadLocalRandom;

/**
 * One run of a workload. Its id is in every value, so that the consumer counts no other records.
 *
 * @param giveUpNanos when producers that are behind their schedule stop trying to catch up
 */
record Stretch(long id, long startNanos, long endNanos, long giveUpNanos, long maxRecords, Tally tally) {
    static Stretch beginning(long durationNanos, long graceNanos, long maxRecords) {
        Tally tally = new Tally();
        long now = System.nanoTime();
        return new Stretch(
                ThreadLocalRandom.current().nextLong(),
                now,
                now + durationNanos,
                now + durationNanos + graceNanos,
                maxRecords,
                tally);
    }
}
