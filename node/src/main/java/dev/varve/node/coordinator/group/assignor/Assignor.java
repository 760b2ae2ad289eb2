package dev.varve.node.coordinator.group.assignor;

import dev.varve.replication.PartitionId;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.UUID;

/** The assignors that a member can name in {@code group.remote.assignor}. */
public enum Assignor {
    UNIFORM,
    RANGE;

    public static Assignor named(String name) {
        return valueOf(name.toUpperCase(Locale.ROOT));
    }

    /**
     * Gives each partition of each subscribed topic to one of its subscribers. The result is in the members' order.
     *
     * @param partitions how many each topic has
     */
    public List<Set<PartitionId>> assign(List<Subscriber> members, Map<UUID, Integer> partitions) {
        return switch (this) {
            case UNIFORM -> UniformAssignor.assign(members, partitions);
            case RANGE -> RangeAssignor.assign(members, partitions);
        };
    }
}
