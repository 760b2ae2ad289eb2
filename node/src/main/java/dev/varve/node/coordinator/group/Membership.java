package dev.varve.node.coordinator.group;

import java.util.Optional;
import java.util.Set;

/** The members of a {@link Group}, under one of the two protocols. */
sealed interface Membership permits ClassicGroup, ConsumerGroup {
    int size();

    /** As ListGroups names them. */
    String typeName();

    String stateName();

    String protocolType();

    /** The topics that its members read. Empty if that cannot be told. */
    Optional<Set<String>> subscriptions();

    /** When the last member left, on the wall clock. -1 if it has members, or never had any. */
    long emptySinceMs();

    long heapBytes();
}
