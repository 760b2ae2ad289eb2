package dev.varve.node.coordinator.group;

import java.util.HashSet;
import java.util.Set;

/**
 * How long an offset commit waits for others to share its write and fsync. It waits only if many different groups have
 * committed to the shard in the last second, and only if its own group commits too rarely to be slowed by that. The wait ends at a tick
 * that all of a node's shards share, so their writes also share the sends to followers and the file system's journal commit.
 */
final class CommitLinger {
    static final long MAX_MS = 100;

    private static final long MIN_INTERVAL_MS = 5 * MAX_MS;
    private static final long WINDOW_MS = 1000;
    private static final int MIN_GROUPS = 100;

    private final Set<String> groups = new HashSet<>();
    private long windowEndsMs = Long.MIN_VALUE;
    private boolean busy;

    long onCommit(Group group, long nowMs) {
        if (nowMs >= windowEndsMs) {
            busy = groups.size() >= MIN_GROUPS && nowMs < windowEndsMs + WINDOW_MS;
            groups.clear();
            windowEndsMs = nowMs + WINDOW_MS;
        }
        if (groups.size() < MIN_GROUPS) {
            groups.add(group.id);
        }
        boolean rare = nowMs - MIN_INTERVAL_MS >= group.lastCommitMs;
        group.lastCommitMs = nowMs;
        return busy && rare ? MAX_MS - Math.floorMod(nowMs, MAX_MS) : 0;
    }
}
