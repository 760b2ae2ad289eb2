package dev.varve.node.mirror.source;

import java.util.UUID;

/** A partition of the source. Its topic id is zero if the source is too old to have one, or if any will do. */
public record SourcePartition(String topic, UUID topicId, int index) {

    public static final UUID NO_ID = new UUID(0, 0);

    @Override
    public String toString() {
        return topic + "-" + index;
    }
}
