package dev.varve.node.coordinator.group;

import dev.varve.node.coordinator.ClientInfo;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatRequestData;
import org.jspecify.annotations.Nullable;

/**
 * What a member of a {@link ConsumerGroup} has said of itself.
 *
 * @param regex empty if it has none
 * @param classic null unless it speaks the classic protocol
 */
record MemberMetadata(
        @Nullable String instanceId,
        @Nullable String rackId,
        String clientId,
        String clientHost,
        List<String> topics,
        String regex,
        int rebalanceTimeoutMs,
        @Nullable String assignor,
        @Nullable Classic classic) {
    private static final int NAME_BYTES = 50;

    static final MemberMetadata NONE = new MemberMetadata(null, null, "", "", List.of(), "", -1, null, null);

    /** {@code protocols} has its subscription for each of its assignors, in its order of preference. */
    record Classic(int sessionTimeoutMs, Map<String, ByteBuffer> protocols) {
        String protocol() {
            return protocols.keySet().iterator().next();
        }

        ByteBuffer subscription() {
            return protocols.values().iterator().next().duplicate();
        }
    }

    /** A field that a heartbeat leaves out keeps its value. */
    MemberMetadata updatedBy(ConsumerGroupHeartbeatRequestData request, ClientInfo caller) {
        return new MemberMetadata(
                request.instanceId() == null ? instanceId : request.instanceId(),
                request.rackId() == null ? rackId : request.rackId(),
                caller.clientId(),
                caller.host(),
                request.subscribedTopicNames() == null ? topics : sorted(request.subscribedTopicNames()),
                Objects.requireNonNullElse(request.subscribedTopicRegex(), regex),
                request.rebalanceTimeoutMs() == -1 ? rebalanceTimeoutMs : request.rebalanceTimeoutMs(),
                request.serverAssignor() == null ? assignor : request.serverAssignor(),
                null);
    }

    static List<String> sorted(List<String> topics) {
        return topics.stream().distinct().sorted().toList();
    }

    boolean subscribesAs(MemberMetadata other) {
        return topics.equals(other.topics) && regex.equals(other.regex);
    }

    long heapBytes() {
        return Group.ENTRY_BYTES
                + bytesOf(Stream.concat(
                        Stream.of(instanceId, rackId, clientId, regex).filter(Objects::nonNull), topics.stream()))
                + (classic == null
                        ? 0
                        : bytesOf(classic.protocols().keySet().stream())
                                + classic.protocols().values().stream()
                                        .mapToLong(bytes -> NAME_BYTES + bytes.remaining())
                                        .sum());
    }

    static long bytesOf(Stream<String> names) {
        return names.mapToLong(name -> NAME_BYTES + name.length()).sum();
    }
}
