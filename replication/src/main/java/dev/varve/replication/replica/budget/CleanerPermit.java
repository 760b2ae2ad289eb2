package dev.varve.replication.replica.budget;

import java.util.LinkedHashSet;
import java.util.Set;

/** Lets one of a node's replicas compact at a time, so that the node holds one key map. Thread-safe. */
public final class CleanerPermit {
    /** The replicas that want to compact, each named by its wake-up callback. The first holds the permit. */
    private final Set<Runnable> queue = new LinkedHashSet<>();

    /** Joins the queue, and returns whether the caller holds the permit. If not, {@code wake} runs once it does. */
    public synchronized boolean take(Runnable wake) {
        queue.add(wake);
        return queue.iterator().next().equals(wake);
    }

    /** Releases the permit, or stops waiting for it. */
    public synchronized void leave(Runnable wake) {
        boolean heldPermit = !queue.isEmpty() && queue.iterator().next().equals(wake);
        queue.remove(wake);
        if (heldPermit && !queue.isEmpty()) {
            queue.iterator().next().run();
        }
    }
}
