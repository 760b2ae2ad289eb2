package dev.varve.replication.core;

import java.util.List;

/**
 * The voters that the controller wants a partition to have, the preferred leader first.
 *
 * @param version rises with each change, so that a leader with old metadata cannot walk back
 */
public record Target(List<ReplicaId> voters, long version) {
    public static final Target UNKNOWN = new Target(List.of(), -1);

    public boolean isReachedBy(Marker marker) {
        return marker.targetVersion() == version && marker.voters().equals(voters);
    }
}
