package dev.varve.node.coordinator.group.assignor;

import dev.varve.replication.PartitionId;
import java.util.Set;
import java.util.UUID;

/**
 * A member, as an assignor sees it.
 *
 * @param name its instance id if it has one, so that a restart does not change its place among the others
 * @param previous its last target assignment
 */
public record Subscriber(String name, Set<UUID> topics, Set<PartitionId> previous) {}
