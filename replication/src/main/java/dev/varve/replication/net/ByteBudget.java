package dev.varve.replication.net;

import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Bounds the bytes that have been read and not yet dealt with. Taking never fails: a reader that finds
 * the budget spent stops reading from its socket until there is room. Thread-safe.
 */
public final class ByteBudget {
    private final long limit;
    private final AtomicLong used = new AtomicLong();
    private final Set<Runnable> waiting = ConcurrentHashMap.newKeySet();

    public ByteBudget(long limit) {
        this.limit = limit;
    }

    public void take(long bytes) {
        used.addAndGet(bytes);
    }

    public void giveBack(long bytes) {
        used.addAndGet(-bytes);
        wakeIfRoom();
    }

    public boolean isSpent() {
        return used.get() >= limit;
    }

    /** Runs this once, on any thread, as soon as the budget is not spent. */
    public void whenRoom(Runnable resume) {
        waiting.add(resume);
        wakeIfRoom();
    }

    private void wakeIfRoom() {
        if (!waiting.isEmpty() && !isSpent()) {
            for (Runnable resume : List.copyOf(waiting)) {
                if (waiting.remove(resume)) {
                    resume.run();
                }
            }
        }
    }
}
