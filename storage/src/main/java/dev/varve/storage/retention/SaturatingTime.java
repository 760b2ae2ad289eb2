package dev.varve.storage.retention;

/** Arithmetic on points in time, for settings that may be as large as a long. */
public final class SaturatingTime {
    public static final long NEVER = Long.MAX_VALUE;

    private SaturatingTime() {}

    /** A duration later, or never. */
    public static long plus(long atMs, long durationMs) {
        long sum = atMs + durationMs;
        return sum < atMs ? NEVER : sum;
    }
}
