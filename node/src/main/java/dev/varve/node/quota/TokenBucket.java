package dev.varve.node.quota;

/**
 * Paces one quota. It may go into debt, so that a batch larger than the quota still passes, and it saves up one second
 * at most. Thread-safe.
 */
final class TokenBucket {

    private static final double NANOS_PER_SECOND = 1e9;

    /** Above 0 it is saved up, and below it is owed. A new bucket is full, whatever its rate. */
    private double tokens = Double.POSITIVE_INFINITY;

    private double perSecond;
    private long filledAtNanos;

    /** Returns how long it takes to pay the debt that is left, in nanoseconds. */
    synchronized long take(double amount, double ratePerSecond, long nowNanos) {
        perSecond = ratePerSecond;
        refill(nowNanos);
        tokens -= amount;
        return tokens >= 0 ? 0 : (long) (-tokens / perSecond * NANOS_PER_SECOND);
    }

    /** Forgives the debt that would take longer than this to pay. */
    synchronized void limitDebt(long nanos) {
        tokens = Math.max(tokens, -perSecond * (double) nanos / NANOS_PER_SECOND);
    }

    synchronized boolean isInDebt(long nowNanos) {
        return tokens < 0 && take(0, perSecond, nowNanos) > 0;
    }

    private void refill(long nowNanos) {
        // Another thread may have read the clock later, and come first.
        long elapsed = tokens == Double.POSITIVE_INFINITY ? 0 : Math.max(0, nowNanos - filledAtNanos);
        filledAtNanos = tokens == Double.POSITIVE_INFINITY ? nowNanos : filledAtNanos + elapsed;
        tokens = Math.min(perSecond, tokens + perSecond * (double) elapsed / NANOS_PER_SECOND);
    }
}
