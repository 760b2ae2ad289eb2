package dev.varve.storage.segment;

/**
 * When a batch reached the partition, on this node's clock. For a copy from another replica only the range of the
 * source segment is known.
 *
 * @param firstMs with {@code lastMs}, the range that decides when to roll
 * @param latestMs the latest that the batch can have arrived, which decides when it expires
 * @param source identifies the source segment; {@link #LIVE} for a batch that arrives just now
 */
public record Arrival(long firstMs, long lastMs, long latestMs, long source) {
    public static final long LIVE = Long.MIN_VALUE;

    public static Arrival at(long nowMs) {
        return new Arrival(nowMs, nowMs, nowMs, LIVE);
    }

    /**
     * Converts the arrival range of another node's segment, which comes both as that node's timestamps and as ages. If
     * its clock has a constant error, the ages are right; if its clock has jumped, the timestamps are. Rolling needs
     * only the length of the range, which the ages always give. Expiry uses whichever makes the records newer, so a
     * wrong clock can only delay deletion.
     */
    public static Arrival copied(long firstMs, long lastMs, long firstAgeMs, long lastAgeMs, long nowMs) {
        long byAge = nowMs - Math.max(0, lastAgeMs);
        // A stamp from the future says nothing, except that the clocks differ.
        return new Arrival(
                byAge - (firstAgeMs - lastAgeMs), byAge, lastMs <= nowMs ? Math.max(byAge, lastMs) : byAge, firstMs);
    }
}
