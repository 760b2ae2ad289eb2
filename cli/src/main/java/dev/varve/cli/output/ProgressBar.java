package dev.varve.cli.output;

import dev.varve.node.util.HumanFormat;

/** A progress bar on standard error, which prints nothing unless it is visible. */
public final class ProgressBar implements AutoCloseable {
    private static final int WIDTH = 30;
    private static final long REDRAW_NANOS = 100_000_000;

    private final long totalBytes;
    private final boolean visible;
    private long doneBytes;
    private long drawnNanos = System.nanoTime() - REDRAW_NANOS;

    public ProgressBar(long totalBytes, boolean visible) {
        this.totalBytes = Math.max(1, totalBytes);
        this.visible = visible;
    }

    /** Whether standard error is a terminal. The launcher sets the property, because the JDK cannot tell. */
    public static boolean onTerminal() {
        return Boolean.getBoolean("varve.terminal");
    }

    public void advance(long bytes) {
        doneBytes = Math.min(totalBytes, doneBytes + bytes);
        if (visible && System.nanoTime() - drawnNanos >= REDRAW_NANOS) {
            drawnNanos = System.nanoTime();
            int filled = (int) (WIDTH * doneBytes / totalBytes);
            System.err.printf(
                    "\r[%s%s] %3d%%  %s of %s\033[K",
                    "#".repeat(filled),
                    " ".repeat(WIDTH - filled),
                    100 * doneBytes / totalBytes,
                    HumanFormat.size(doneBytes),
                    HumanFormat.size(totalBytes));
        }
    }

    @Override
    public void close() {
        if (visible) {
            System.err.print("\r\033[K");
        }
    }
}
