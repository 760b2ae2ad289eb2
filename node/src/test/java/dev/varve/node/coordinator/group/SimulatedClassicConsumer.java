package dev.varve.node.coordinator.group;

import dev.varve.node.metadata.MetadataImage;
import dev.varve.replication.PartitionId;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.ConsumerPartitionAssignor;
import org.apache.kafka.clients.consumer.internals.ConsumerProtocol;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.message.HeartbeatRequestData;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.message.JoinGroupResponseData;
import org.apache.kafka.common.message.LeaveGroupRequestData;
import org.apache.kafka.common.message.SyncGroupRequestData;
import org.apache.kafka.common.message.SyncGroupResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.utils.Utils;
import org.jspecify.annotations.Nullable;

/** A consumer of the classic protocol. An eager one gives up all its partitions to join, and a cooperative one only those that move. */
final class SimulatedClassicConsumer extends SimulatedConsumer {
    private static final String PROTOCOL = "round-robin";
    private static final int HEARTBEAT_MS = 600;

    private final boolean cooperative;

    /** The metadata by which it has assigned, if it leads. */
    private @Nullable MetadataImage assignedBy;

    SimulatedClassicConsumer(
            SimulatedGroup group, List<String> topics, @Nullable String instanceId, boolean cooperative) {
        super(group, topics, instanceId);
        this.cooperative = cooperative;
    }

    @Override
    GroupRequest<?> leaveRequest() {
        return new GroupRequest.Leave(
                SimulatedGroup.ID, List.of(new LeaveGroupRequestData.MemberIdentity().setMemberId(memberId)));
    }

    @Override
    void join() {
        if (!cooperative) {
            owned.clear();
        }
        var request = new JoinGroupRequestData()
                .setGroupId(SimulatedGroup.ID)
                .setMemberId(memberId)
                .setGroupInstanceId(instanceId)
                .setProtocolType(Group.CONSUMERS)
                .setSessionTimeoutMs(SimulatedGroup.SESSION_MS)
                .setRebalanceTimeoutMs(SimulatedGroup.REBALANCE_MS);
        request.protocols()
                .add(new JoinGroupRequestData.JoinGroupRequestProtocol()
                        .setName(PROTOCOL)
                        .setMetadata(Utils.toArray(ConsumerProtocol.serializeSubscription(
                                new ConsumerPartitionAssignor.Subscription(topics, null, named(owned))))));
        call(
                group.replicas.anyLeaderOf(0),
                new GroupRequest.Join(request, CALLER),
                SimulatedGroup.REBALANCE_MS + TIMEOUT_MS,
                this::onJoined,
                this::rejoinOrEnd);
    }

    private void rejoinOrEnd(Errors error) {
        if (error == Errors.REBALANCE_IN_PROGRESS || error == Errors.MEMBER_ID_REQUIRED) {
            after(group.random.nextInt(1, 300), this::join);
        } else {
            retryOrEnd(error, this::join);
        }
    }

    private void onJoined(JoinGroupResponseData joined) {
        Errors error = Errors.forCode(joined.errorCode());
        if (error == Errors.NONE || error == Errors.MEMBER_ID_REQUIRED) {
            memberId = joined.memberId();
        }
        if (error != Errors.NONE) {
            rejoinOrEnd(error);
            return;
        }
        epoch = joined.generationId();
        // A static leader that has restarted is not asked to assign, and so does not know what the assignment was for.
        assignedBy =
                !joined.leader().equals(memberId) ? null : joined.skipAssignment() ? MetadataImage.EMPTY : group.image;
        var request = new SyncGroupRequestData()
                .setGroupId(SimulatedGroup.ID)
                .setMemberId(memberId)
                .setGroupInstanceId(instanceId)
                .setGenerationId(epoch)
                .setAssignments(joined.skipAssignment() ? List.of() : assign(joined.members()));
        long sentAtMs = group.replicas.nowMs();
        call(
                group.replicas.anyLeaderOf(0),
                new GroupRequest.Sync(request),
                TIMEOUT_MS,
                synced -> onSynced(synced, sentAtMs),
                this::rejoinOrEnd);
    }

    /** A partition that another member still has is left out, until that one has given it up and joined again. */
    private List<SyncGroupRequestData.SyncGroupRequestAssignment> assign(
            List<JoinGroupResponseData.JoinGroupResponseMember> members) {
        Map<String, ConsumerPartitionAssignor.Subscription> subscriptions = new TreeMap<>();
        members.forEach(member -> subscriptions.put(
                member.memberId(), ConsumerProtocol.deserializeSubscription(ByteBuffer.wrap(member.metadata()))));
        return subscriptions.entrySet().stream()
                .map(member -> {
                    List<TopicPartition> share = named(
                                    group.partitionsOf(member.getValue().topics()))
                            .stream()
                            .filter(partition -> {
                                List<String> readers = subscriptions.keySet().stream()
                                        .filter(id ->
                                                subscriptions.get(id).topics().contains(partition.topic()))
                                        .toList();
                                return readers.get(partition.partition() % readers.size())
                                                .equals(member.getKey())
                                        && subscriptions.values().stream()
                                                .noneMatch(other -> other != member.getValue()
                                                        && other.ownedPartitions()
                                                                .contains(partition));
                            })
                            .toList();
                    return new SyncGroupRequestData.SyncGroupRequestAssignment()
                            .setMemberId(member.getKey())
                            .setAssignment(Utils.toArray(ConsumerProtocol.serializeAssignment(
                                    new ConsumerPartitionAssignor.Assignment(share))));
                })
                .toList();
    }

    private List<TopicPartition> named(Set<PartitionId> partitions) {
        return partitions.stream()
                .map(partition -> new TopicPartition(
                        group.image.topic(partition.topicId()).orElseThrow().name(), partition.index()))
                .toList();
    }

    private void onSynced(SyncGroupResponseData synced, long sentAtMs) {
        if (synced.errorCode() != Errors.NONE.code()) {
            rejoinOrEnd(Errors.forCode(synced.errorCode()));
            return;
        }
        confirm(sentAtMs);
        Set<PartitionId> assigned = ConsumerProtocolCodec.assigned(
                ConsumerProtocolCodec.assignment(synced.assignment()).orElseThrow(), group.image);
        acquire(assigned);
        if (assigned.containsAll(owned)) {
            after(HEARTBEAT_MS, this::heartbeat);
        } else {
            after(group.random.nextInt(500), () -> {
                owned.retainAll(assigned);
                join();
            });
        }
    }

    private void heartbeat() {
        if (assignedBy != null && !assignedBy.equals(group.image)) {
            join();
            return;
        }
        var request = new GroupRequest.Heartbeat(new HeartbeatRequestData()
                .setGroupId(SimulatedGroup.ID)
                .setMemberId(memberId)
                .setGroupInstanceId(instanceId)
                .setGenerationId(epoch));
        int node = group.replicas.anyLeaderOf(0);
        if (group.disturbs()) {
            group.deliverLate(node, request);
        }
        long sentAtMs = group.replicas.nowMs();
        Consumer<Errors> onOutcome = error -> {
            if (error == Errors.NONE) {
                confirm(sentAtMs);
                after(HEARTBEAT_MS, this::heartbeat);
            } else if (error == Errors.REBALANCE_IN_PROGRESS) {
                rejoinOrEnd(error);
            } else {
                retryOrEnd(error, this::heartbeat);
            }
        };
        call(node, request, TIMEOUT_MS, onOutcome, onOutcome);
    }
}
