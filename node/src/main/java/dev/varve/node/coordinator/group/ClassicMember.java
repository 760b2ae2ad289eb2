package dev.varve.node.coordinator.group;

import dev.varve.storage.retention.SaturatingTime;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.message.JoinGroupResponseData;
import org.apache.kafka.common.message.SyncGroupResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.utils.Utils;
import org.jspecify.annotations.Nullable;

/** One member of a {@link ClassicGroup}. Kafka's {@code ClassicGroupMember}. */
final class ClassicMember {
    final @Nullable String instanceId;
    String id;
    String clientId;
    String clientHost;
    int rebalanceTimeoutMs;
    int sessionTimeoutMs;

    /** Its metadata for each protocol, in its order of preference. */
    Map<String, ByteBuffer> protocols = Map.of();

    byte[] assignment = new byte[0];
    long lastHeartbeatMs;
    boolean hasSynced = true;

    @Nullable
    CompletableFuture<JoinGroupResponseData> awaitingJoin;

    @Nullable
    CompletableFuture<SyncGroupResponseData> awaitingSync;

    ClassicMember(String id, @Nullable String instanceId, String clientId, String clientHost) {
        this.id = id;
        this.instanceId = instanceId;
        this.clientId = clientId;
        this.clientHost = clientHost;
    }

    /** An upper bound of its size in the group's record, without its assignment. */
    long sizeInBytes() {
        return 3L * (2 * id.length() + clientId.length())
                + protocols.values().stream().mapToLong(ByteBuffer::remaining).sum();
    }

    long heapBytes() {
        return Group.ENTRY_BYTES
                + sizeInBytes()
                + assignment.length
                + protocols.keySet().stream()
                        .mapToLong(name -> Group.ENTRY_BYTES + name.length())
                        .sum();
    }

    byte[] metadataFor(String protocol) {
        return Utils.toArray(protocols.getOrDefault(protocol, ByteBuffer.allocate(0)));
    }

    /** A member that waits for a response cannot send heartbeats, so its session does not expire. */
    long expiresAtMs() {
        return awaitingJoin != null || awaitingSync != null ? SaturatingTime.NEVER : lastHeartbeatMs + sessionTimeoutMs;
    }

    void answerJoin(JoinGroupResponseData response, long nowMs) {
        if (awaitingJoin != null) {
            awaitingJoin.complete(response.setMemberId(id));
            awaitingJoin = null;
            lastHeartbeatMs = nowMs;
        }
    }

    void answerSync(SyncGroupResponseData response, long nowMs) {
        if (awaitingSync != null) {
            awaitingSync.complete(response);
            awaitingSync = null;
            lastHeartbeatMs = nowMs;
        }
    }

    /** Answers its waiting JoinGroup or SyncGroup with the error. */
    void refuse(Errors error, long nowMs) {
        answerJoin(new JoinGroupResponseData().setErrorCode(error.code()), nowMs);
        answerSync(new SyncGroupResponseData().setErrorCode(error.code()), nowMs);
    }
}
