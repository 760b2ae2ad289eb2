package dev.varve.node.disk;

import dev.varve.replication.replica.budget.Throttle;

/** A token bucket for bytes. Its rate may change, and it saves up at most one second's worth. Thread-safe. */
public final class RateLimit implements Throttle {
    private long bytesPerSecond = Long.MAX_VALUE;
    private double balance;
    private long updatedNanos = System.nanoTime();

    public synchronized void setRate(long newBytesPerSecond) {
        bytesPerSecond = newBytesPerSecond;
    }

    synchronized boolean isLimited() {
        return bytesPerSecond != Long.MAX_VALUE;
    }

    @Override
    public boolean hasRoom() {
        return waitMs() == 0;
    }

    @Override
    public synchronized void spend(int bytes) {
        balance -= bytes;
    }

    synchronized long waitMs() {
        long now = System.nanoTime();
        balance = Math.min((double) bytesPerSecond, balance + (now - updatedNanos) / 1e9 * bytesPerSecond);
        updatedNanos = now;
        return balance > 0 ? 0 : 1 + (long) Math.min(Integer.MAX_VALUE, -balance * 1000 / Math.max(1, bytesPerSecond));
    }
}
