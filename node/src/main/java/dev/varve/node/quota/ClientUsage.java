package dev.varve.node.quota;

import dev.varve.node.metadata.QuotaType;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What a client has used of this node. Bytes and nanoseconds are by type of quota, whether or not it has one.
 *
 * @param clientId null for all of the user's client ids that the node has no room to tell apart
 * @param perSecond smoothed over about five seconds
 * @param throttledNanos summed over its connections
 * @param throttledBy the quotas that have delayed it within the last minute
 */
public record ClientUsage(
        String user,
        @Nullable String clientId,
        Map<QuotaType, Long> total,
        Map<QuotaType, Double> perSecond,
        long throttledNanos,
        Set<QuotaType> throttledBy) {

    public long total(QuotaType type) {
        return total.getOrDefault(type, 0L);
    }

    public double perSecond(QuotaType type) {
        return perSecond.getOrDefault(type, 0.0);
    }
}
