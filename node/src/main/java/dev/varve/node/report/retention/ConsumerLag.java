package dev.varve.node.report.retention;

import java.util.Collection;
import org.jspecify.annotations.Nullable;

/**
 * How many records a group has yet to read. Only the leader knows the high watermark; a follower's may be any amount
 * behind.
 *
 * @param lag null if it is not known
 * @param lagAtLeast a lower bound, from the replicas that answered
 */
public record ConsumerLag(@Nullable Long lag, long lagAtLeast) {
    public static final ConsumerLag UNKNOWN = new ConsumerLag(null, 0);

    /** {@code exact} says that {@code commitPoint} is the leader's, and not a follower's. */
    public static ConsumerLag of(long groupOffset, long commitPoint, boolean exact) {
        long behind = Math.max(0, commitPoint - groupOffset);
        return new ConsumerLag(exact ? behind : null, behind);
    }

    /** The sum is unknown if any part is, or if the group has committed no offset. */
    public static ConsumerLag sum(Collection<ConsumerLag> parts) {
        long total = parts.stream().mapToLong(ConsumerLag::lagAtLeast).sum();
        return new ConsumerLag(
                !parts.isEmpty() && parts.stream().allMatch(part -> part.lag != null) ? total : null, total);
    }

    public String toText() {
        return lag != null ? lag.toString() : lagAtLeast > 0 ? "at least " + lagAtLeast : "unknown";
    }
}
