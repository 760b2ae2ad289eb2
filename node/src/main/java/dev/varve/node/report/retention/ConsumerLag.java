package dev.varve.node.report.retention;

import java.util.Collection;
import org.jspecify.annotations.Nullable;

/**
 * How many records a group has yet to read. Only a leader knows where its partition ends: a follower's commit point may
 * be any amount behind.
 *
 * @param lag null if it is not known
 * @param lagAtLeast what the replicas that were heard can vouch for
 */
public record ConsumerLag(@Nullable Long lag, long lagAtLeast) {
    public static final ConsumerLag UNKNOWN = new ConsumerLag(null, 0);

    /** {@code exact} says that {@code commitPoint} is the partition's, and not just one replica's. */
    public static ConsumerLag of(long groupOffset, long commitPoint, boolean exact) {
        long behind = Math.max(0, commitPoint - groupOffset);
        return new ConsumerLag(exact ? behind : null, behind);
    }

    /** Unknown if any part is, or if the group has no position at all. */
    public static ConsumerLag sum(Collection<ConsumerLag> parts) {
        long total = parts.stream().mapToLong(ConsumerLag::lagAtLeast).sum();
        return new ConsumerLag(
                !parts.isEmpty() && parts.stream().allMatch(part -> part.lag != null) ? total : null, total);
    }

    public String toText() {
        return lag != null ? lag.toString() : lagAtLeast > 0 ? "at least " + lagAtLeast : "unknown";
    }
}
