package dev.varve.replication.peer;

import dev.varve.replication.RateLimitedLogger;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.IntPredicate;
import org.slf4j.Logger;

/** Logs why peers are refused, which recurs four times a second in each direction. It belongs to the control loop. */
final class RefusalLog {
    private static final int MAX_RECENT = 256;
    private static final int HEARTBEATS_PER_MINUTE = 240;

    private final Logger log;
    private final IntPredicate isExpected;
    private final Map<Integer, RateLimitedLogger> byNode = new HashMap<>();
    private final RateLimitedLogger strangers;
    private final Set<String> recent = new HashSet<>();
    private int heartbeats;

    /** Nodes that are not expected share one rate limit, so they cannot drown out the others. */
    RefusalLog(Logger log, IntPredicate isExpected) {
        this.log = log;
        this.isExpected = isExpected;
        strangers = new RateLimitedLogger(log, RateLimitedLogger.Policy.RETRIES);
    }

    void warn(int nodeId, String warning) {
        if (recent.contains(warning)) {
            return;
        }
        if (recent.size() < MAX_RECENT) {
            recent.add(warning);
        }
        RateLimitedLogger limited = isExpected.test(nodeId)
                ? byNode.computeIfAbsent(nodeId, id -> new RateLimitedLogger(log, RateLimitedLogger.Policy.RETRIES))
                : strangers;
        limited.warn(warning);
    }

    void onHeartbeat() {
        if (++heartbeats % HEARTBEATS_PER_MINUTE == 0) {
            recent.clear();
        }
    }

    /** The same refusal is news if it comes back. */
    void onLinked(int nodeId) {
        byNode.remove(nodeId);
        recent.clear();
    }
}
