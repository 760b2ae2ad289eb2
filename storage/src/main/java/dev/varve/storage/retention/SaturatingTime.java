package dev.varve.storage.retention;

/** Time arithmetic that cannot overflow, since settings may be as large as {@link Long#MAX_VALUE}. */
public final class SaturatingTime {
    public static final long NEVER = Long.MAX_VALUE;

    private SaturatingTime() {}

    /** The sum, or {@link #NEVER} if it overflows or the duration is endless. A time may be negative. */
    public static long plus(long atMs, long durationMs) {
        long sum = atMs + durationMs;
        return sum < atMs || durationMs == NEVER ? NEVER : sum;
    }
}
