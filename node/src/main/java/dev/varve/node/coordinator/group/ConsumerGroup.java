package dev.varve.node.coordinator.group;

import static java.util.Comparator.comparingLong;
import static java.util.stream.Collectors.toSet;

import dev.varve.node.coordinator.CoordinatorMemory;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.util.KafkaIds;
import dev.varve.replication.PartitionId;
import dev.varve.storage.retention.SaturatingTime;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.kafka.common.message.ConsumerGroupDescribeResponseData;
import org.apache.kafka.common.message.ConsumerGroupDescribeResponseData.DescribedGroup;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/**
 * The members of a group under the consumer protocol of KIP-848. The group epoch rises when members, subscriptions or
 * topics change. The assignor then makes a target for that epoch, and each member moves to it by itself.
 */
final class ConsumerGroup implements Membership {
    final String id;
    final CoordinatorMemory.Account account;

    /** By regular expression, for those that members subscribe with. */
    final Map<String, RegexMatch> regexes = new HashMap<>();

    int epoch = 1;

    /** When the epoch began, on the wall clock. */
    long epochSinceMs = -1;

    /** Of the ids and sizes of the subscribed topics, as of the epoch. */
    long topicsHash;

    int targetEpoch = 1;

    /** The assignor does not run before then, or while it is running already. */
    long nextAssignmentMs = Long.MIN_VALUE;

    /** The metadata's topics when {@link #topicsHash} was last compared with them. */
    @Nullable
    Object checkedTopics;

    /** No member's deadline is before this. */
    long wakeAtMs = SaturatingTime.NEVER;

    private final Map<String, ConsumerMember> members = new LinkedHashMap<>();
    private final Map<String, ConsumerMember> instances = new HashMap<>();
    private final Map<PartitionId, ConsumerMember> owners = new HashMap<>();
    private long membersBytes;

    ConsumerGroup(Group group) {
        id = group.id;
        account = group;
    }

    Collection<ConsumerMember> members() {
        return members.values();
    }

    Optional<ConsumerMember> member(String memberId) {
        return Optional.ofNullable(members.get(memberId));
    }

    Optional<ConsumerMember> withInstanceId(@Nullable String instanceId) {
        return Optional.ofNullable(instances.get(instanceId));
    }

    /** Throws unless these ids name a member, and the present holder of that instance id. */
    ConsumerMember require(String memberId, @Nullable String instanceId) {
        ConsumerMember member = (instanceId == null ? member(memberId) : withInstanceId(instanceId))
                .orElseThrow(() -> Errors.UNKNOWN_MEMBER_ID.exception(
                        "The group has no such member. Its session may have ended."));
        if (!member.id.equals(memberId)) {
            throw Errors.FENCED_INSTANCE_ID.exception("Another member has the same group.instance.id.");
        }
        return member;
    }

    boolean isTakenByAnother(PartitionId partition, ConsumerMember member) {
        return owners.getOrDefault(partition, member) != member;
    }

    /** Adds the member if it is new. */
    void set(ConsumerMember member, MemberMetadata metadata) {
        members.put(member.id, member);
        instances.remove(member.metadata.instanceId(), member);
        if (metadata.instanceId() != null) {
            instances.put(metadata.instanceId(), member);
        }
        member.metadata = metadata;
        recount(member);
    }

    void set(ConsumerMember member, MemberAssignment assignment) {
        member.assignment.held().forEach(partition -> owners.remove(partition, member));
        assignment.held().forEach(partition -> owners.put(partition, member));
        member.assignment = assignment;
        recount(member);
    }

    void setTarget(ConsumerMember member, Set<PartitionId> target) {
        member.target = target;
        recount(member);
    }

    void rename(ConsumerMember member, String memberId) {
        members.remove(member.id);
        member.id = memberId;
        members.put(memberId, member);
    }

    void remove(ConsumerMember member) {
        set(member, MemberAssignment.NONE);
        members.remove(member.id);
        instances.remove(member.metadata.instanceId(), member);
        membersBytes -= member.countedBytes;
    }

    private void recount(ConsumerMember member) {
        long bytes = member.heapBytes();
        membersBytes += bytes - member.countedBytes;
        member.countedBytes = bytes;
    }

    Stream<String> topicsOf(MemberMetadata metadata) {
        return Stream.concat(
                metadata.topics().stream(),
                Stream.ofNullable(regexes.get(metadata.regex())).flatMap(match -> match.topics.stream()));
    }

    boolean awaitsRegex() {
        return regexes.values().stream().anyMatch(match -> !match.known);
    }

    /** The one that most members name, and among those the first in the node's list. */
    String assignorAmong(List<String> allowed) {
        return Collections.max(
                allowed,
                comparingLong(name -> members.values().stream()
                        .filter(member -> name.equals(member.metadata.assignor()))
                        .count()));
    }

    @Override
    public int size() {
        return members.size();
    }

    @Override
    public String typeName() {
        return "consumer";
    }

    @Override
    public String stateName() {
        if (members.isEmpty() || epoch > targetEpoch) {
            return members.isEmpty() ? "Empty" : "Assigning";
        }
        return members.values().stream()
                        .map(member -> member.assignment)
                        .allMatch(assignment -> assignment.state() == MemberAssignment.State.STABLE
                                && assignment.epoch() == targetEpoch)
                ? "Stable"
                : "Reconciling";
    }

    @Override
    public String protocolType() {
        return Group.CONSUMERS;
    }

    /** Empty until every regular expression has been matched. */
    @Override
    public Optional<Set<String>> subscriptions() {
        return awaitsRegex() ? Optional.empty() : Optional.of(knownTopics());
    }

    Set<String> knownTopics() {
        Set<String> topics = new HashSet<>();
        members.values().forEach(member -> topics.addAll(member.metadata.topics()));
        regexes.values().forEach(match -> topics.addAll(match.topics));
        return topics;
    }

    @Override
    public long emptySinceMs() {
        return members.isEmpty() ? epochSinceMs : -1;
    }

    @Override
    public long heapBytes() {
        return membersBytes
                + regexes.values().stream().mapToLong(match -> match.heapBytes).sum();
    }

    DescribedGroup describe(MetadataImage image, List<String> assignors) {
        return new DescribedGroup()
                .setGroupId(id)
                .setGroupState(stateName())
                .setGroupEpoch(epoch)
                .setAssignmentEpoch(targetEpoch)
                .setAssignorName(assignorAmong(assignors))
                .setMembers(members.values().stream()
                        .map(member -> new ConsumerGroupDescribeResponseData.Member()
                                .setMemberId(member.id)
                                .setInstanceId(member.metadata.instanceId())
                                .setRackId(member.metadata.rackId())
                                .setMemberEpoch(member.assignment.epoch())
                                .setClientId(member.metadata.clientId())
                                .setClientHost(member.metadata.clientHost())
                                .setSubscribedTopicNames(member.metadata.topics())
                                .setSubscribedTopicRegex(member.metadata.regex())
                                .setAssignment(describe(member.assignment.held().collect(toSet()), image))
                                .setTargetAssignment(describe(member.target, image))
                                .setMemberType((byte) (member.isClassic() ? 0 : 1)))
                        .toList());
    }

    /** Without deleted topics. */
    private static ConsumerGroupDescribeResponseData.Assignment describe(
            Set<PartitionId> partitions, MetadataImage image) {
        var described = new ConsumerGroupDescribeResponseData.Assignment();
        MemberAssignment.byTopic(partitions)
                .forEach((topicId, indexes) -> image.topic(KafkaIds.fromKafka(topicId))
                        .ifPresent(topic -> described
                                .topicPartitions()
                                .add(new ConsumerGroupDescribeResponseData.TopicPartitions()
                                        .setTopicId(topicId)
                                        .setTopicName(topic.name())
                                        .setPartitions(indexes))));
        return described;
    }
}
