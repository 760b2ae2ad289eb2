package dev.varve.cli.bench;

import java.util.concurrent.ThreadLocalRandom;

/**
 * One run of a workload. Its id is in every value, so that the consumer counts no other records.
 *
 * @param giveUpNanos when producers that are behind their schedule stop trying to catch up
 */
record BenchRun(long id, long startNanos, long endNanos, long giveUpNanos, long maxRecords, BenchRecorder recorder) {
    static BenchRun beginning(long durationNanos, long graceNanos, long maxRecords) {
        BenchRecorder recorder = new BenchRecorder();
        long now = System.nanoTime();
        return new BenchRun(
                ThreadLocalRandom.current().nextLong(),
                now,
                now + durationNanos,
                now + durationNanos + graceNanos,
                maxRecords,
                recorder);
    }
}
