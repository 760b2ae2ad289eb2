package dev.varve.node.coordinator.group;

import dev.varve.node.coordinator.ClientInfo;
import dev.varve.node.coordinator.CoordinatorMemory;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** A group's offsets, which stay when its {@link Membership} changes from one protocol to the other. */
final class Group extends CoordinatorMemory.Account {
    static final String CONSUMERS = "consumer";

    /** For the names that a group stores, and repeats in each of its offsets' keys. */
    static final int MAX_NAME_CHARS = ClientInfo.MAX_NAME_CHARS;

    /** For its members' metadata, and again for their assignments, so that the group always fits in one batch. */
    static final int MAX_BYTES = 16 << 20;

    /** About what a group, a member or an offset takes of the heap, besides its strings. */
    static final int ENTRY_BYTES = 300;

    final String id;
    final Map<TopicPartition, CommittedOffset> offsets = new HashMap<>();

    /** The offsets that open transactions have written after those, oldest first. See {@link StagedOffsets}. */
    final Map<TopicPartition, List<StagedOffsets.Staged>> staged = new HashMap<>();

    /** A group that has only had offsets counts as classic. */
    Membership membership;

    /** The part of {@link #heldBytes} that is not offsets, as last charged. */
    long countedBytes;

    /** On the monotonic clock. */
    long lastCommitMs = Long.MIN_VALUE;

    Group(String id) {
        super(id);
        this.id = id;
        membership = new ClassicGroup(id);
    }

    boolean isEmpty() {
        return membership.size() == 0;
    }

    long bytesWithoutOffsets() {
        return ENTRY_BYTES + id.length() + ownerBytes() + membership.heapBytes();
    }

    static long bytesOf(@Nullable CommittedOffset offset) {
        return offset == null ? 0 : ENTRY_BYTES + offset.metadata().length();
    }
}
