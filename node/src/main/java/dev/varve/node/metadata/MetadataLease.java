package dev.varve.node.metadata;

import java.util.HashMap;
import java.util.Map;

/**
 * Decides whether a node may rely on its image. The metadata's leader confirms its own, and a node that has reached a
 * peer's image takes over that peer's confirmation, with its age. So a confirmation travels along any chain of links, and
 * nodes that hear only each other cannot renew one. It reads no clock and does no I/O. Thread-safe.
 */
final class MetadataLease {
    /** Several times what an election and a round of polling the peers take. */
    static final long DURATION_MS = 10_000;

    static final long NEVER = Long.MIN_VALUE;

    enum State {
        CONFIRMED,
        /** There may be changes that this node has not heard of. */
        UNCONFIRMED,
        /** There are such changes, and it has not been able to get them. */
        BEHIND
    }

    private record Report(ImageVersion version, long confirmedAtMs, long heardAtMs) {}

    /** For each peer, an image that it had and that this node has yet to reach. */
    private final Map<Integer, Report> ahead = new HashMap<>();

    private volatile long confirmedAtMs = NEVER;

    /** Notes that the image was as new as the leader's at that time. */
    synchronized void confirm(long atMs) {
        confirmedAtMs = Math.max(confirmedAtMs, atMs);
    }

    /** A peer has an image, which was confirmed at a time on this node's clock, or {@link #NEVER}. */
    synchronized void onReport(int peer, ImageVersion theirs, long confirmedAtMs, ImageVersion own, long nowMs) {
        onImage(own);
        // An earlier report is kept while it can still confirm. Otherwise a node that is always just behind a busy
        // leader would never reach one.
        ahead.merge(
                peer,
                new Report(theirs, confirmedAtMs, nowMs),
                (earlier, later) -> nowMs - earlier.heardAtMs() < DURATION_MS ? earlier : later);
        onImage(own);
    }

    synchronized void onImage(ImageVersion own) {
        ahead.values().removeIf(report -> {
            boolean reached = !own.isBefore(report.version());
            if (reached) {
                confirm(report.confirmedAtMs());
            }
            return reached;
        });
    }

    long confirmedAtMs() {
        return confirmedAtMs;
    }

    /** Takes no lock while the lease holds, because every request calls it. */
    State stateAt(long nowMs) {
        if (confirmedAtMs > nowMs - DURATION_MS) {
            return State.CONFIRMED;
        }
        synchronized (this) {
            return ahead.isEmpty() ? State.UNCONFIRMED : State.BEHIND;
        }
    }
}
