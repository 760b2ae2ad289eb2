package dev.varve.replication.core;

import java.util.List;

/**
 * The zero-width entry with which a leader opens its epoch.
 *
 * @param voters in order of preference for leadership
 */
public record Marker(int epoch, long startOffset, List<ReplicaId> voters) {
    public Marker {
        voters = List.copyOf(voters);
    }

    /** The position just after this marker. */
    public Position position() {
        return new Position(epoch, startOffset);
    }
}
