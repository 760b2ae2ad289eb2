package dev.varve.node.mirror;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.util.concurrent.CountDownLatch;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A thread that repeats a step until it is stopped. It is never interrupted, because that would close a segment's file. */
abstract class MirrorThread {

    private static final Logger LOG = LoggerFactory.getLogger(MirrorThread.class);
    private static final long PAUSE_AFTER_BUG_MS = 5000;

    private final CountDownLatch stopped = new CountDownLatch(1);

    /** Returns how long to pause before the next. */
    abstract long step();

    /** Runs last, on the thread. */
    abstract void release();

    final void start(String name) {
        Thread thread = new Thread(this::run, name);
        thread.setDaemon(true);
        thread.start();
    }

    /** Does not wait for the step to end. */
    void stop() {
        stopped.countDown();
    }

    private void run() {
        while (stopped.getCount() > 0) {
            long pauseMs = PAUSE_AFTER_BUG_MS;
            try {
                pauseMs = step();
            } catch (RuntimeException e) {
                if (stopped.getCount() > 0) {
                    LOG.error("a mirror has failed, and will go on", e);
                }
            }
            if (pauseMs > 0) {
                pause(pauseMs);
            }
        }
        release();
    }

    private void pause(long pauseMs) {
        try {
            var unused = stopped.await(pauseMs, MILLISECONDS);
        } catch (InterruptedException e) {
            stop();
        }
    }
}
