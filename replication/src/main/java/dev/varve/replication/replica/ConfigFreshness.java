package dev.varve.replication.replica;

import java.util.UUID;

/**
 * Confirms that a topic's settings are current before they delete anything. A node that was paused or cut off may hold
 * outdated ones. Thread-safe.
 */
@FunctionalInterface
public interface ConfigFreshness {

    /** Whether a topic's settings were still at this version a moment ago. If that is not known, {@code wake} runs once it is. */
    boolean isCurrent(UUID topicId, long version, Runnable wake);
}
