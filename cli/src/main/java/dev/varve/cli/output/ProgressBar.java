package dev.varve.cli.output;

import dev.varve.node.util.HumanFormat;
import java.util.function.LongFunction;

/** A progress bar on standard error, which prints nothing unless it is visible. Thread-safe. */
public final class ProgressBar implements AutoCloseable {
    private static final int WIDTH = 30;
    private static final long REDRAW_NANOS = 100_000_000;

    private final long total;
    private final boolean visible;
    private final LongFunction<String> format;
    private long done;
    private long drawnNanos = System.nanoTime() - REDRAW_NANOS;

    /** For work that is counted in bytes. */
    public ProgressBar(long total, boolean visible) {
        this(total, HumanFormat::size, visible);
    }

    /** For work that is counted in records. */
    public static ProgressBar ofRecords(long total) {
        return new ProgressBar(total, count -> "%,d".formatted(count), onTerminal());
    }

    private ProgressBar(long total, LongFunction<String> format, boolean visible) {
        this.format = format;
        this.total = Math.max(1, total);
        this.visible = visible;
    }

    /** Whether standard error is a terminal. The launcher sets the property, because the JDK cannot tell. */
    public static boolean onTerminal() {
        return Boolean.getBoolean("varve.terminal");
    }

    public synchronized void advance(long amount) {
        advanceTo(done + amount);
    }

    public synchronized void advanceTo(long amount) {
        done = Math.max(0, Math.min(total, amount));
        if (visible && System.nanoTime() - drawnNanos >= REDRAW_NANOS) {
            drawnNanos = System.nanoTime();
            int filled = (int) (WIDTH * done / total);
            System.err.printf(
                    "\r[%s%s] %3d%%  %s of %s\033[K",
                    "#".repeat(filled),
                    " ".repeat(WIDTH - filled),
                    100 * done / total,
                    format.apply(done),
                    format.apply(total));
        }
    }

    @Override
    public void close() {
        if (visible) {
            System.err.print("\r\033[K");
        }
    }
}
