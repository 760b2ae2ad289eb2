package dev.varve.replication.replica;

import java.util.UUID;

/** Keeps a node that was paused or cut off from deleting by settings that have changed since. Thread-safe. */
@FunctionalInterface
public interface ConfigFreshness {

    /** Whether a topic's settings were still at this version a moment ago. If that is not known, {@code wake} runs once it is. */
    boolean isCurrent(UUID topicId, long version, Runnable wake);
}
