package dev.varve.replication.net;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.util.ArrayDeque;
import java.util.concurrent.ScheduledExecutorService;

/**
 * Fires an event loop's timeouts a few at a time, and lets the loop read its sockets in between. Otherwise thousands
 * of timeouts would resend requests whose replies are already waiting, and an overloaded node would never catch up. It
 * belongs to that loop, and holds at most one timeout for each replica.
 */
public final class TimeoutBatcher {
    static final int AT_A_TIME = 32;

    private final ScheduledExecutorService loop;
    private final ArrayDeque<Runnable> waiting = new ArrayDeque<>();
    private boolean scheduled;

    TimeoutBatcher(ScheduledExecutorService loop) {
        this.loop = loop;
    }

    public void admit(Runnable timeout) {
        waiting.addLast(timeout);
        if (!scheduled) {
            scheduled = true;
            loop.execute(this::fireBatch);
        }
    }

    private void fireBatch() {
        for (int count = 0; count < AT_A_TIME && !waiting.isEmpty(); count++) {
            waiting.removeFirst().run();
        }
        scheduled = !waiting.isEmpty();
        if (scheduled) {
            // A task that is merely queued would run before the loop reads again.
            var unused = loop.schedule(this::fireBatch, 1, MILLISECONDS);
        }
    }
}
