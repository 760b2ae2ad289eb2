package dev.varve.node.disk;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.varve.replication.replica.budget.Throttle;
import java.util.concurrent.atomic.DoubleAdder;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;

/**
 * Paces one kind of a node's background work by what it does to producers, as TCP's congestion control paces a sender.
 * The rate halves while Produce requests are slower than usual, and rises again while they are not. Thread-safe.
 */
public final class BackgroundPace {
    static final long WINDOW_NANOS = MILLISECONDS.toNanos(100);

    /** What may be saved up. A replica that found no room asks again after this long. */
    private static final double BURST_SECONDS = 0.05;
    /** A write may wait behind a step, so one is about a millisecond's work. */
    private static final int STEP_BYTES = 256 << 10;

    private static final long PAUSE_NANOS = MILLISECONDS.toNanos(10);
    private static final double TOLERATED_SLOWDOWN = 1.5;
    private static final double GROWTH = 1.25;
    private static final double USUAL_WEIGHT = 0.05;
    private static final long QUIET_NANOS = SECONDS.toNanos(1);

    private final LongSupplier nanoTime;
    private final long minBytesPerSecond;
    private final LongSupplier bytesDue;
    private final LongAdder writes = new LongAdder();
    /** Squared, so that a few slow writes weigh more than they do in a mean. */
    private final DoubleAdder squaredNanos = new DoubleAdder();

    private volatile long windowBeganNanos;
    private long dueBefore;
    private long lastWriteNanos;
    private long spentBytes;
    /** The root mean square time of a write without this work, or 0 if there has been none. */
    private double usualNanos;

    private double bytesPerSecond;
    private double balance;
    private long refilledNanos;
    private boolean heldBack;

    /** {@code bytesDue} counts the work that writes have caused. The pace stays above its rate by {@code minBytesPerSecond}. */
    BackgroundPace(LongSupplier nanoTime, long minBytesPerSecond, LongSupplier bytesDue) {
        this.nanoTime = nanoTime;
        this.minBytesPerSecond = minBytesPerSecond;
        this.bytesDue = bytesDue;
        bytesPerSecond = minBytesPerSecond;
        windowBeganNanos = nanoTime.getAsLong();
        refilledNanos = windowBeganNanos;
        lastWriteNanos = windowBeganNanos - QUIET_NANOS;
    }

    /** A Produce request has taken this long. */
    void onWrite(long nanos) {
        advance();
        writes.increment();
        squaredNanos.add((double) nanos * nanos);
    }

    /** Goes by a rate that an operator has set, and otherwise by this pace. */
    public Throttle unless(RateLimit set) {
        return new Throttle() {
            @Override
            public boolean hasRoom() {
                return set.isLimited() ? set.hasRoom() : BackgroundPace.this.hasRoom();
            }

            @Override
            public void spend(int bytes) {
                if (set.isLimited()) {
                    set.spend(bytes);
                }
                BackgroundPace.this.spend(bytes);
            }

            @Override
            public int stepBytes(int wanted) {
                return set.isLimited() || isQuiet(nanoTime.getAsLong()) ? wanted : Math.min(wanted, STEP_BYTES);
            }
        };
    }

    /** For work that has a thread to itself. It blocks for one window at most, so that the work can still be cancelled. */
    public void spendAndPause(int bytes) {
        spend(bytes);
        for (long paused = 0; paused < WINDOW_NANOS && !hasRoom(); paused += PAUSE_NANOS) {
            LockSupport.parkNanos(PAUSE_NANOS);
        }
    }

    private synchronized boolean hasRoom() {
        advance();
        long nowNanos = nanoTime.getAsLong();
        // A debt is forgiven after a second, since one that was run up with no producer about has hurt none.
        balance = Math.min(
                bytesPerSecond * BURST_SECONDS,
                Math.max(balance, -bytesPerSecond) + bytesPerSecond * (nowNanos - refilledNanos) / 1e9);
        refilledNanos = nowNanos;
        heldBack |= balance < 0;
        return balance >= 0 || isQuiet(nowNanos);
    }

    private synchronized boolean isQuiet(long nowNanos) {
        return writes.sum() == 0 && nowNanos - lastWriteNanos >= QUIET_NANOS;
    }

    private synchronized void spend(int bytes) {
        spentBytes += bytes;
        balance -= bytes;
    }

    private void advance() {
        long nowNanos = nanoTime.getAsLong();
        if (nowNanos - windowBeganNanos >= WINDOW_NANOS) {
            endWindow(nowNanos);
        }
    }

    private synchronized void endWindow(long nowNanos) {
        if (nowNanos - windowBeganNanos < WINDOW_NANOS) {
            return; // Another thread was first.
        }
        double seconds = (nowNanos - windowBeganNanos) / 1e9;
        long dueNow = bytesDue.getAsLong();
        double floor = minBytesPerSecond + (dueNow - dueBefore) / seconds;
        long count = writes.sumThenReset();
        if (count > 0) {
            lastWriteNanos = windowBeganNanos + WINDOW_NANOS;
            adjust(Math.sqrt(squaredNanos.sumThenReset() / count), floor);
        }
        heldBack = false;
        dueBefore = dueNow;
        spentBytes = 0;
        windowBeganNanos = nowNanos;
    }

    private void adjust(double recentNanos, double floor) {
        boolean working = spentBytes > 0 || heldBack;
        boolean slow = usualNanos > 0 && recentNanos > TOLERATED_SLOWDOWN * usualNanos;
        // What stays slow at the least rate is not slowed by this work.
        if (!working || usualNanos == 0 || (slow && bytesPerSecond <= floor)) {
            usualNanos = usualNanos == 0 ? recentNanos : usualNanos + USUAL_WEIGHT * (recentNanos - usualNanos);
        }
        if (slow || !working) {
            bytesPerSecond /= 2;
        } else if (heldBack) {
            bytesPerSecond *= GROWTH;
        }
        bytesPerSecond = Math.max(floor, bytesPerSecond);
    }
}
