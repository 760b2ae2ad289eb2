package dev.varve.replication.net;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.util.ArrayDeque;
import java.util.concurrent.ScheduledExecutorService;

/**
 * Lets an event loop's timeouts through a few at a time, with a look at the sockets in between. Thousands of them
 * would otherwise repeat questions whose answers are waiting, and keep a busy node from ever catching up. It belongs
 * to that loop, and holds at most one timeout for each replica.
 */
public final class TimeoutBatcher {
    static final int AT_A_TIME = 32;

    private final ScheduledExecutorService loop;
    private final ArrayDeque<Runnable> waiting = new ArrayDeque<>();
    private boolean turning;

    TimeoutBatcher(ScheduledExecutorService loop) {
        this.loop = loop;
    }

    public void admit(Runnable timeout) {
        waiting.addLast(timeout);
        if (!turning) {
            turning = true;
            loop.execute(this::turn);
        }
    }

    private void turn() {
        for (int count = 0; count < AT_A_TIME && !waiting.isEmpty(); count++) {
            waiting.removeFirst().run();
        }
        turning = !waiting.isEmpty();
        if (turning) {
            // A task that is merely queued would run before the loop reads again.
            var unused = loop.schedule(this::turn, 1, MILLISECONDS);
        }
    }
}
