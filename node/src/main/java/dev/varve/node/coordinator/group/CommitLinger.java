package dev.varve.node.coordinator.group;

import java.util.HashSet;
import java.util.Set;

/**
 * How long an offset commit waits for others to share its write and fsync. It goes by how many different groups have
 * committed to the shard in the last second. So a few groups never wait, however fast they commit.
 */
final class CommitLinger {
    static final long MAX_MS = 50;

    private static final long WINDOW_MS = 1000;
    private static final int MIN_GROUPS = 100;
    private static final int GROUPS_PER_MS = 4;

    private final Set<String> groups = new HashSet<>();
    private long windowEndsMs = Long.MIN_VALUE;
    private long lingerMs;

    long onCommit(String groupId, long nowMs) {
        if (nowMs >= windowEndsMs) {
            lingerMs =
                    groups.size() >= MIN_GROUPS && nowMs < windowEndsMs + WINDOW_MS ? groups.size() / GROUPS_PER_MS : 0;
            groups.clear();
            windowEndsMs = nowMs + WINDOW_MS;
        }
        if (groups.size() < MAX_MS * GROUPS_PER_MS) {
            groups.add(groupId);
        }
        return lingerMs;
    }
}
