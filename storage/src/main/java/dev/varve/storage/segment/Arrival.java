package dev.varve.storage.segment;

/**
 * When a batch reached the partition, on this node's clock. For a copy from another replica only the range of the
 * source segment is known.
 *
 * @param source tells that segment from others; {@link #LIVE} for a batch that arrives just now
 */
public record Arrival(long firstMs, long lastMs, long source) {
    public static final long LIVE = Long.MIN_VALUE;

    public static Arrival at(long nowMs) {
        return new Arrival(nowMs, nowMs, LIVE);
    }

    /**
     * Reads another node's range, which comes both as its stamps and as its ages. A slow clock there makes the stamps
     * too old, and a clock that jumped makes the ages so. The younger reading never deletes early.
     */
    public static Arrival copied(long firstMs, long lastMs, long firstAgeMs, long lastAgeMs, long nowMs) {
        long byAge = nowMs - Math.max(0, lastAgeMs);
        // A stamp from the future says nothing, except that the clocks differ.
        return lastMs > byAge && lastMs <= nowMs
                ? new Arrival(firstMs, lastMs, firstMs)
                : new Arrival(byAge - (firstAgeMs - lastAgeMs), byAge, firstMs);
    }
}
