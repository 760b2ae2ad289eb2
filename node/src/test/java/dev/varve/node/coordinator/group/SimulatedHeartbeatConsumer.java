package dev.varve.node.coordinator.group;

import static java.util.stream.Collectors.toSet;

import dev.varve.node.util.KafkaIds;
import dev.varve.replication.PartitionId;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatRequestData;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/** A consumer of KIP-848's protocol. Like Kafka's clients it sends only the fields that have changed, and all after an error. */
final class SimulatedHeartbeatConsumer extends SimulatedConsumer {
    private final boolean byRegex;
    private final @Nullable String assignor;
    private final Map<Integer, Long> connections = new HashMap<>();
    private long lastConnectionMs;
    private Set<PartitionId> assigned = Set.of();
    private boolean full = true;
    private boolean owesReport;

    SimulatedHeartbeatConsumer(SimulatedGroup group, List<String> topics, @Nullable String instanceId) {
        super(group, topics, instanceId);
        memberId = Long.toHexString(group.random.nextLong());
        byRegex = group.random.nextInt(4) == 0;
        assignor = group.random.nextInt(4) == 0 ? "range" : null;
    }

    @Override
    void join() {
        heartbeat();
    }

    @Override
    GroupRequest<?> leaveRequest() {
        return overConnectionTo(
                group.replicas.anyLeaderOf(0),
                request().setMemberEpoch(instanceId == null ? ConsumerHeartbeatLogic.LEAVE : MemberAssignment.AWAY));
    }

    private ConsumerGroupHeartbeatRequestData request() {
        return new ConsumerGroupHeartbeatRequestData()
                .setGroupId(SimulatedGroup.ID)
                .setMemberId(memberId)
                .setInstanceId(instanceId)
                .setMemberEpoch(epoch);
    }

    private GroupRequest.ConsumerHeartbeat overConnectionTo(int node, ConsumerGroupHeartbeatRequestData request) {
        lastConnectionMs = Math.max(lastConnectionMs + 1, group.replicas.nowMs());
        return new GroupRequest.ConsumerHeartbeat(
                request, CALLER, connections.computeIfAbsent(node, none -> lastConnectionMs), topic -> true);
    }

    private void heartbeat() {
        ConsumerGroupHeartbeatRequestData request = request();
        if (full) {
            request.setRebalanceTimeoutMs(SimulatedGroup.REBALANCE_MS)
                    .setServerAssignor(assignor)
                    .setSubscribedTopicNames(byRegex ? List.of() : topics)
                    .setSubscribedTopicRegex(byRegex ? String.join("|", topics) : "");
        }
        if (full || owesReport) {
            request.setTopicPartitions(MemberAssignment.byTopic(owned).entrySet().stream()
                    .map(topic -> new ConsumerGroupHeartbeatRequestData.TopicPartitions()
                            .setTopicId(topic.getKey())
                            .setPartitions(topic.getValue()))
                    .toList());
        }
        owesReport = false;
        int node = group.replicas.anyLeaderOf(0);
        connections.keySet().retainAll(Set.of(node));
        if (group.disturbs()) {
            group.deliverLate(node, overConnectionTo(node, request));
            onError(Errors.NETWORK_EXCEPTION);
            return;
        }
        long sentAtMs = group.replicas.nowMs();
        call(
                node,
                overConnectionTo(node, request),
                TIMEOUT_MS,
                response -> onResponse(response, sentAtMs),
                this::onError);
    }

    private void onError(Errors error) {
        full = true;
        if (error == Errors.NETWORK_EXCEPTION) {
            connections.clear();
        }
        retryOrEnd(error, this::heartbeat);
    }

    private void onResponse(ConsumerGroupHeartbeatResponseData response, long sentAtMs) {
        full = false;
        epoch = response.memberEpoch();
        confirm(sentAtMs);
        int nextMs = response.heartbeatIntervalMs();
        if (response.assignment() != null) {
            assigned = response.assignment().topicPartitions().stream()
                    .flatMap(topic -> topic.partitions().stream()
                            .map(index -> new PartitionId(KafkaIds.fromKafka(topic.topicId()), index)))
                    .collect(toSet());
            acquire(assigned);
            // An application may take several heartbeats to give partitions up.
            after(assigned.containsAll(owned) || group.random.nextBoolean() ? 0 : group.random.nextInt(1500), () -> {
                owned.retainAll(assigned);
                owesReport = true;
            });
            nextMs = 1;
        }
        after(nextMs, this::heartbeat);
    }
}
