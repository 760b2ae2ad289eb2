package dev.varve.replication.replica;

import java.util.UUID;

/**
 * Confirms that a topic's settings are current before they delete anything. A node that was paused or cut off may hold
 * outdated ones. Thread-safe.
 */
@FunctionalInterface
public interface ConfigFreshness {

    /** The longest "moment". */
    long VALID_MS = 1000;

    /** Whether a topic's settings were still at this version a moment ago. If that is not known, {@code wake} runs once it is. */
    boolean isCurrent(UUID topicId, long version, Runnable wake);
}
