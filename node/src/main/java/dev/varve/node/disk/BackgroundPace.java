package dev.varve.node.disk;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.varve.replication.replica.budget.Throttle;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.LongSupplier;

/**
 * Paces a node's copying of replicas by what it does to producers, as TCP paces a sender by what it does to a path. The
 * rate halves while Produce requests are slower than usual, and rises again while they are not. Thread-safe.
 */
public final class BackgroundPace {
    static final long WINDOW_NANOS = MILLISECONDS.toNanos(100);
    static final long MIN_BYTES_PER_SECOND = 16 << 20;

    /** A copy must gain on its source, which on this node may be a follower, or have several learners. */
    private static final int MIN_TIMES_INFLOW = 4;

    private static final double TOLERATED_SLOWDOWN = 1.5;
    private static final double GROWTH = 1.25;
    private static final double USUAL_WEIGHT = 0.05;
    private static final long QUIET_NANOS = SECONDS.toNanos(1);

    private final LongSupplier nanoTime;
    private final LongSupplier bytesIn;
    private final LongAdder writes = new LongAdder();
    private final LongAdder writeNanos = new LongAdder();

    private volatile long windowBeganNanos;
    private long bytesInBefore;
    private long lastWriteNanos;
    private long copiedBytes;
    /** The mean time of a write without copying, or 0 if there has been none. */
    private double usualNanos;

    private double bytesPerSecond = MIN_BYTES_PER_SECOND;
    private double balance;

    /** {@code bytesIn} counts all that producers have written to this node. */
    public BackgroundPace(LongSupplier nanoTime, LongSupplier bytesIn) {
        this.nanoTime = nanoTime;
        this.bytesIn = bytesIn;
        windowBeganNanos = nanoTime.getAsLong();
        lastWriteNanos = windowBeganNanos - QUIET_NANOS;
    }

    /** A Produce request has taken this long. */
    public void onWrite(long nanos) {
        advance();
        writes.increment();
        writeNanos.add(nanos);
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
        };
    }

    private synchronized boolean hasRoom() {
        advance();
        return balance >= 0 || isQuiet(nanoTime.getAsLong());
    }

    private boolean isQuiet(long nowNanos) {
        return writes.sum() == 0 && nowNanos - lastWriteNanos >= QUIET_NANOS;
    }

    private synchronized void spend(int bytes) {
        copiedBytes += bytes;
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
        long bytesInNow = bytesIn.getAsLong();
        double floor = MIN_BYTES_PER_SECOND + MIN_TIMES_INFLOW * (bytesInNow - bytesInBefore) / seconds;
        long count = writes.sumThenReset();
        if (count > 0) {
            lastWriteNanos = windowBeganNanos + WINDOW_NANOS;
            adjust((double) writeNanos.sumThenReset() / count, floor);
        }
        double perWindow = bytesPerSecond * WINDOW_NANOS / 1e9;
        // A debt is forgiven after a second, since one that was run up with no producer about has hurt none.
        balance = Math.min(perWindow, Math.max(balance, -bytesPerSecond) + bytesPerSecond * seconds);
        bytesInBefore = bytesInNow;
        copiedBytes = 0;
        windowBeganNanos = nowNanos;
    }

    private void adjust(double meanNanos, double floor) {
        boolean copying = copiedBytes > 0 || balance < 0;
        boolean slow = usualNanos > 0 && meanNanos > TOLERATED_SLOWDOWN * usualNanos;
        // What stays slow at the least rate is not slowed by the copying.
        if (!copying || usualNanos == 0 || (slow && bytesPerSecond <= floor)) {
            usualNanos = usualNanos == 0 ? meanNanos : usualNanos + USUAL_WEIGHT * (meanNanos - usualNanos);
        }
        if (slow || !copying) {
            bytesPerSecond /= 2;
        } else if (balance < 0) {
            bytesPerSecond *= GROWTH;
        }
        bytesPerSecond = Math.max(floor, bytesPerSecond);
    }
}
