package dev.varve.replication.replica.budget;

import java.util.LinkedHashSet;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntConsumer;

/** Lets one of a node's replicas compact at a time, so that the node holds one key map, and paces it. Thread-safe. */
public final class CleanerPermit {
    private final IntConsumer pace;
    /** The replicas that want to compact, each named by its wake-up callback. The first holds the permit. */
    private final Set<Runnable> queue = new LinkedHashSet<>();
    /** Those of them that have a deadline. */
    private final Set<Runnable> hurried = ConcurrentHashMap.newKeySet();

    /** With no pauses. */
    public CleanerPermit() {
        this(bytes -> {});
    }

    public CleanerPermit(IntConsumer pace) {
        this.pace = pace;
    }

    /** Joins the queue, and returns whether the caller holds the permit. If not, {@code wake} runs once it does. */
    public synchronized boolean take(Runnable wake) {
        queue.add(wake);
        return queue.iterator().next().equals(wake);
    }

    /** Stops the pauses until this replica has left the queue. It waits for those before it, so they hurry too. */
    public synchronized void hurry(Runnable wake) {
        if (queue.contains(wake)) {
            hurried.add(wake);
        }
    }

    /** For the cleaner's thread, which it may block for a moment. */
    public void pace(int bytes) {
        if (hurried.isEmpty()) {
            pace.accept(bytes);
        }
    }

    /** Releases the permit, or stops waiting for it. */
    public synchronized void leave(Runnable wake) {
        boolean heldPermit = !queue.isEmpty() && queue.iterator().next().equals(wake);
        queue.remove(wake);
        hurried.remove(wake);
        if (heldPermit && !queue.isEmpty()) {
            queue.iterator().next().run();
        }
    }
}
