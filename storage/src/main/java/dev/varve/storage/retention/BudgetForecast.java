package dev.varve.storage.retention;

import java.util.List;
import java.util.Optional;
import java.util.function.LongToDoubleFunction;

/**
 * How much history a disk budget leaves the consenting topics, if the write rates stay as they are.
 *
 * @param historyMs the age from which their records go, if their minimum is lower. {@link SaturatingTime#NEVER} if their
 *     own limits come first
 * @param fits false if the minimums and the other topics alone outgrow the budget
 */
public record BudgetForecast(long historyMs, boolean fits) {
    private static final long MAX_HISTORY_MS = 100 * 365 * 86_400_000L;

    /** One replica, with its present size. */
    public record Load(double bytesPerSecond, long bytes, RetentionPolicy policy, int segmentBytes) {
        /** A log that nothing bounds counts with its present size, and so does one that its groups hold above its limit. */
        double bytesAt(long historyMs) {
            Optional<Double> limit = DiskUse.of(bytesPerSecond, policy, segmentBytes)
                    .map(use -> policy.hold().isSet()
                            ? Math.max(use.expectedBytes(), (double) bytes)
                            : use.expectedBytes());
            return policy.consent().isGiven()
                    ? Math.min(
                            limit.orElse(Double.POSITIVE_INFINITY),
                            bytesPerSecond
                                    / 1000
                                    * Math.max(historyMs, policy.consent().minMs()))
                    : limit.orElse((double) bytes);
        }
    }

    /** {@code otherBytes} are those of the directory that are in none of these replicas. */
    public static BudgetForecast of(List<Load> loads, long otherBytes, long budgetBytes) {
        LongToDoubleFunction bytesAt = historyMs -> otherBytes
                + loads.stream().mapToDouble(load -> load.bytesAt(historyMs)).sum();
        if (bytesAt.applyAsDouble(MAX_HISTORY_MS) < DiskBudgetPlanner.HIGH * budgetBytes) {
            return new BudgetForecast(SaturatingTime.NEVER, true);
        }
        long low = 0;
        for (long high = MAX_HISTORY_MS; high - low > 1 + low / 1000; ) {
            long middle = (low + high) >>> 1;
            if (bytesAt.applyAsDouble(middle) <= DiskBudgetPlanner.LOW * budgetBytes) {
                low = middle;
            } else {
                high = middle;
            }
        }
        return new BudgetForecast(low, bytesAt.applyAsDouble(0) <= budgetBytes);
    }

    /** The age from which the budget takes a topic's records. */
    public long historyMsOf(RetentionPolicy policy) {
        return policy.consent().isGiven() ? Math.max(historyMs, policy.consent().minMs()) : SaturatingTime.NEVER;
    }
}
