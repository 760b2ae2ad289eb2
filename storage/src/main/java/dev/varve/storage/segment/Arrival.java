package dev.varve.storage.segment;

/**
 * When a batch reached the partition, on this node's clock. For a copy from another replica only the range of the
 * source segment is known.
 *
 * @param firstMs with {@code lastMs}, the range that rolling goes by
 * @param latestMs the latest that the batch can have arrived, which expiry goes by
 * @param source tells that segment from others; {@link #LIVE} for a batch that arrives just now
 */
public record Arrival(long firstMs, long lastMs, long latestMs, long source) {
    public static final long LIVE = Long.MIN_VALUE;

    public static Arrival at(long nowMs) {
        return new Arrival(nowMs, nowMs, nowMs, LIVE);
    }

    /**
     * Reads another node's range, which comes both as its stamps and as its ages. If that node's clock is off, the ages
     * are right; if it has jumped, the stamps are. The ages always keep the spacing, which is all that rolling needs.
     * Expiry takes the younger reading, which never deletes early.
     */
    public static Arrival copied(long firstMs, long lastMs, long firstAgeMs, long lastAgeMs, long nowMs) {
        long byAge = nowMs - Math.max(0, lastAgeMs);
        // A stamp from the future says nothing, except that the clocks differ.
        return new Arrival(
                byAge - (firstAgeMs - lastAgeMs), byAge, lastMs <= nowMs ? Math.max(byAge, lastMs) : byAge, firstMs);
    }
}
