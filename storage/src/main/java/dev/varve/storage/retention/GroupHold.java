package dev.varve.storage.retention;

import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;

/**
 * {@code retention.groups}, with the groups' committed offsets in one partition. The time limit deletes nothing at or
 * above the lowest.
 *
 * @param offsets has no entry for a group whose coordinator has not answered lately
 */
public record GroupHold(List<String> groups, Map<String, Long> offsets) {
    public static final GroupHold NONE = new GroupHold(List.of(), Map.of());

    /** The offset of a group that has committed none. */
    public static final long NO_OFFSET = -1;

    public GroupHold at(Map<String, Long> newOffsets) {
        return new GroupHold(groups, newOffsets);
    }

    public boolean isSet() {
        return !groups.isEmpty();
    }

    /** The first offset that is held. A group with no known offset holds everything. */
    public long offset() {
        long lowest = Long.MAX_VALUE;
        for (String group : groups) {
            lowest = Math.min(lowest, offsetOf(group));
        }
        return lowest;
    }

    public long offsetOf(String group) {
        return Math.max(0, offsets.getOrDefault(group, NO_OFFSET));
    }

    /** The group that sets {@link #offset}. */
    public String slowest() {
        return Collections.min(groups, Comparator.comparingLong(this::offsetOf));
    }
}
