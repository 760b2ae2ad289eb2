package dev.varve.node.kafka.groups;

import static java.util.Comparator.comparingInt;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import dev.varve.node.config.GroupPolicy;
import dev.varve.node.coordinator.ClientInfo;
import dev.varve.node.coordinator.CoordinatorClient;
import dev.varve.node.coordinator.group.CommittedOffset;
import dev.varve.node.coordinator.group.GroupCoordinatorShard;
import dev.varve.node.coordinator.group.GroupOffsets;
import dev.varve.node.coordinator.group.GroupRequest;
import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.common.DuplicateEntries;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.metadata.TopicImage;
import dev.varve.node.security.Access;
import dev.varve.node.util.Futures;
import dev.varve.node.util.KafkaIds;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.OffsetCommitRequestData.OffsetCommitRequestPartition;
import org.apache.kafka.common.message.OffsetCommitRequestData.OffsetCommitRequestTopic;
import org.apache.kafka.common.message.OffsetCommitResponseData;
import org.apache.kafka.common.message.OffsetCommitResponseData.OffsetCommitResponsePartition;
import org.apache.kafka.common.message.OffsetCommitResponseData.OffsetCommitResponseTopic;
import org.apache.kafka.common.message.OffsetDeleteRequestData;
import org.apache.kafka.common.message.OffsetDeleteRequestData.OffsetDeleteRequestPartition;
import org.apache.kafka.common.message.OffsetDeleteRequestData.OffsetDeleteRequestTopic;
import org.apache.kafka.common.message.OffsetDeleteResponseData;
import org.apache.kafka.common.message.OffsetDeleteResponseData.OffsetDeleteResponsePartition;
import org.apache.kafka.common.message.OffsetDeleteResponseData.OffsetDeleteResponseTopic;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.OffsetFetchRequestData.OffsetFetchRequestGroup;
import org.apache.kafka.common.message.OffsetFetchRequestData.OffsetFetchRequestTopics;
import org.apache.kafka.common.message.OffsetFetchResponseData;
import org.apache.kafka.common.message.OffsetFetchResponseData.OffsetFetchResponseGroup;
import org.apache.kafka.common.message.OffsetFetchResponseData.OffsetFetchResponsePartition;
import org.apache.kafka.common.message.OffsetFetchResponseData.OffsetFetchResponsePartitions;
import org.apache.kafka.common.message.OffsetFetchResponseData.OffsetFetchResponseTopic;
import org.apache.kafka.common.message.OffsetFetchResponseData.OffsetFetchResponseTopics;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.resource.ResourceType;

/** OffsetCommit, OffsetFetch and OffsetDelete. */
public record OffsetsHandler(
        ClusterState cluster, CoordinatorClient<GroupCoordinatorShard> groups, GroupPolicy policy) {
    private static final int FIRST_FETCH_WITH_ERROR = 2;
    private static final int FIRST_FETCH_WITH_GROUPS = 8;
    private static final int FIRST_WITH_TOPIC_IDS = 10;

    public void commit(OffsetCommitRequestData request, RequestContext context) {
        OffsetCommitResponseData response = new OffsetCommitResponseData();
        Map<TopicPartition, CommittedOffset> positions = new LinkedHashMap<>();
        List<OffsetCommitResponsePartition> known = new ArrayList<>();
        long nowMs = System.currentTimeMillis();
        for (OffsetCommitRequestTopic asked : request.topics()) {
            OffsetCommitResponseTopic answers =
                    new OffsetCommitResponseTopic().setName(asked.name()).setTopicId(asked.topicId());
            response.topics().add(answers);
            Optional<String> name = nameOf(asked.name(), asked.topicId(), context.version());
            for (OffsetCommitRequestPartition partition : asked.partitions()) {
                OffsetCommitResponsePartition answer =
                        new OffsetCommitResponsePartition().setPartitionIndex(partition.partitionIndex());
                answers.partitions().add(answer);
                if (name.isEmpty()) {
                    answer.setErrorCode(Errors.UNKNOWN_TOPIC_ID.code());
                    continue;
                }
                Optional<TopicImage> topic = cluster.topic(asked.name(), asked.topicId())
                        .filter(found -> found.hasPartition(partition.partitionIndex()));
                String metadata = Objects.requireNonNullElse(partition.committedMetadata(), "");
                if (!context.access().onTopic(AclOperation.READ, name.get())) {
                    answer.setErrorCode(Errors.TOPIC_AUTHORIZATION_FAILED.code());
                    continue;
                }
                if (topic.isEmpty()) {
                    answer.setErrorCode(Errors.UNKNOWN_TOPIC_OR_PARTITION.code());
                    continue;
                }
                known.add(answer);
                if (metadata.length() > policy.maxMetadataBytes()) {
                    answer.setErrorCode(Errors.OFFSET_METADATA_TOO_LARGE.code());
                } else {
                    positions.put(
                            new TopicPartition(name.get(), partition.partitionIndex()),
                            CommittedOffset.in(
                                    topic.get(),
                                    partition.committedOffset(),
                                    partition.committedLeaderEpoch(),
                                    metadata,
                                    nowMs));
                }
            }
        }
        ClientInfo caller = context.caller();
        context.replyWhen(
                known.isEmpty()
                        ? completedFuture(response)
                        : groups.execute(request.groupId(), new GroupRequest.CommitOffsets(request, positions, caller))
                                .thenApply(error -> {
                                    if (error != Errors.NONE) {
                                        known.forEach(answer -> answer.setErrorCode(error.code()));
                                    }
                                    return response;
                                }));
    }

    public void fetch(OffsetFetchRequestData request, RequestContext context) {
        Access access = context.access();
        if (context.version() >= FIRST_FETCH_WITH_GROUPS) {
            DuplicateEntries.requireFew(request.groups().stream()
                    .filter(group -> group.topics() == null)
                    .map(OffsetFetchRequestGroup::groupId));
            context.replyWhen(Futures.all(request.groups().stream()
                            .map(group -> fetch(group, request.requireStable(), access, context.version()))
                            .toList())
                    .thenApply(all -> new OffsetFetchResponseData().setGroups(all)));
            return;
        }
        OffsetFetchRequestGroup asked = new OffsetFetchRequestGroup()
                .setGroupId(request.groupId())
                .setTopics(
                        request.topics() == null
                                ? null
                                : request.topics().stream()
                                        .map(topic -> new OffsetFetchRequestTopics()
                                                .setName(topic.name())
                                                .setPartitionIndexes(topic.partitionIndexes()))
                                        .toList());
        context.replyWhen(fetch(asked, request.requireStable(), access, context.version())
                .thenApply(group -> inOldForm(asked, group, context.version())));
    }

    private CompletableFuture<OffsetFetchResponseGroup> fetch(
            OffsetFetchRequestGroup asked, boolean requireStable, Access access, short version) {
        DuplicateEntries.requireFew(Stream.ofNullable(asked.topics())
                .flatMap(List::stream)
                .flatMap(topic ->
                        topic.partitionIndexes().stream().map(index -> List.of(topic.name(), topic.topicId(), index))));
        OffsetFetchResponseGroup answer = new OffsetFetchResponseGroup().setGroupId(asked.groupId());
        if (!access.onGroup(AclOperation.DESCRIBE, asked.groupId())) {
            return completedFuture(answer.setErrorCode(Errors.GROUP_AUTHORIZATION_FAILED.code()));
        }
        return groups.ask(
                        asked.groupId(),
                        new GroupRequest.FetchOffsets(asked.groupId(), asked.memberId(), asked.memberEpoch()))
                .thenApply(offsets -> requireStable ? offsets : new GroupOffsets(offsets.committed(), Set.of()))
                .thenApply(committed -> answer.setTopics((asked.topics() != null
                                ? asked.topics().stream()
                                : allOf(committed).stream()
                                        .filter(topic -> access.mayDescribe(ResourceType.TOPIC, topic.name()))
                                        .flatMap(topic -> withId(topic, version)))
                        .map(topic -> positions(topic, committed, access, version))
                        .toList()))
                .exceptionally(refusal ->
                        answer.setErrorCode(Errors.forException(refusal).code()));
    }

    /** Empty for a topic id that is not known. */
    private Optional<String> nameOf(String name, Uuid id, short version) {
        return version < FIRST_WITH_TOPIC_IDS
                ? Optional.of(name)
                : cluster.image().topic(KafkaIds.fromKafka(id)).map(TopicImage::name);
    }

    private Stream<OffsetFetchRequestTopics> withId(OffsetFetchRequestTopics topic, short version) {
        return version < FIRST_WITH_TOPIC_IDS
                ? Stream.of(topic)
                : cluster.image().topic(topic.name()).stream()
                        .map(found -> topic.setTopicId(KafkaIds.toKafka(found.id())));
    }

    private OffsetFetchResponseTopics positions(
            OffsetFetchRequestTopics topic, GroupOffsets offsets, Access access, short version) {
        Optional<String> name = nameOf(topic.name(), topic.topicId(), version);
        Errors error = name.isEmpty()
                ? Errors.UNKNOWN_TOPIC_ID
                : access.onTopic(AclOperation.DESCRIBE, name.get()) ? Errors.NONE : Errors.TOPIC_AUTHORIZATION_FAILED;
        return positions(topic.setName(name.orElse("")), error == Errors.NONE ? offsets : GroupOffsets.NONE, error)
                .setTopicId(topic.topicId());
    }

    private static List<OffsetFetchRequestTopics> allOf(GroupOffsets offsets) {
        return Stream.concat(offsets.committed().keySet().stream(), offsets.unstable().stream())
                .distinct()
                .sorted(comparingInt(TopicPartition::partition))
                .collect(groupingBy(
                        TopicPartition::topic, TreeMap::new, Collectors.mapping(TopicPartition::partition, toList())))
                .entrySet()
                .stream()
                .map(topic ->
                        new OffsetFetchRequestTopics().setName(topic.getKey()).setPartitionIndexes(topic.getValue()))
                .toList();
    }

    private static OffsetFetchResponseTopics positions(
            OffsetFetchRequestTopics topic, GroupOffsets offsets, Errors error) {
        return new OffsetFetchResponseTopics()
                .setName(topic.name())
                .setPartitions(topic.partitionIndexes().stream()
                        .map(index -> {
                            TopicPartition partition = new TopicPartition(topic.name(), index);
                            CommittedOffset found = offsets.committed().get(partition);
                            OffsetFetchResponsePartitions answer = new OffsetFetchResponsePartitions()
                                    .setPartitionIndex(index)
                                    .setCommittedOffset(-1)
                                    .setErrorCode(error.code());
                            if (offsets.unstable().contains(partition)) {
                                return answer.setErrorCode(Errors.UNSTABLE_OFFSET_COMMIT.code());
                            }
                            return found == null
                                    ? answer
                                    : answer.setCommittedOffset(found.offset())
                                            .setCommittedLeaderEpoch(found.leaderEpoch())
                                            .setMetadata(found.metadata());
                        })
                        .toList());
    }

    /** The oldest versions have no error of their own, so each partition carries it. */
    private static OffsetFetchResponseData inOldForm(
            OffsetFetchRequestGroup asked, OffsetFetchResponseGroup group, short version) {
        boolean onPartitions = version < FIRST_FETCH_WITH_ERROR && group.errorCode() != Errors.NONE.code();
        return new OffsetFetchResponseData()
                .setErrorCode(group.errorCode())
                .setTopics((onPartitions
                                ? asked.topics().stream()
                                        .map(topic ->
                                                positions(topic, GroupOffsets.NONE, Errors.forCode(group.errorCode())))
                                        .toList()
                                : group.topics())
                        .stream()
                                .map(topic -> new OffsetFetchResponseTopic()
                                        .setName(topic.name())
                                        .setPartitions(topic.partitions().stream()
                                                .map(partition -> new OffsetFetchResponsePartition()
                                                        .setPartitionIndex(partition.partitionIndex())
                                                        .setCommittedOffset(partition.committedOffset())
                                                        .setCommittedLeaderEpoch(partition.committedLeaderEpoch())
                                                        .setMetadata(partition.metadata())
                                                        .setErrorCode(partition.errorCode()))
                                                .toList()))
                                .toList());
    }

    public void delete(OffsetDeleteRequestData request, RequestContext context) {
        Access access = context.access();
        List<TopicPartition> known = request.topics().stream()
                .filter(topic -> access.onTopic(AclOperation.READ, topic.name()))
                .flatMap(topic -> topic.partitions().stream()
                        .map(partition -> new TopicPartition(topic.name(), partition.partitionIndex())))
                .filter(partition ->
                        topicWith(partition.topic(), partition.partition()).isPresent())
                .toList();
        CompletableFuture<Set<TopicPartition>> kept = request.groupId().isEmpty()
                ? failedFuture(Errors.INVALID_GROUP_ID.exception())
                : groups.ask(request.groupId(), new GroupRequest.DeleteOffsets(request.groupId(), known));
        context.replyWhen(kept.thenApply(stillRead -> deleted(request, Set.copyOf(known), stillRead, access))
                .exceptionally(refusal -> new OffsetDeleteResponseData()
                        .setErrorCode(Errors.forException(refusal).code())));
    }

    private static OffsetDeleteResponseData deleted(
            OffsetDeleteRequestData request, Set<TopicPartition> known, Set<TopicPartition> stillRead, Access access) {
        OffsetDeleteResponseData response = new OffsetDeleteResponseData();
        for (OffsetDeleteRequestTopic topic : request.topics()) {
            OffsetDeleteResponseTopic answers = new OffsetDeleteResponseTopic().setName(topic.name());
            response.topics().add(answers);
            for (OffsetDeleteRequestPartition asked : topic.partitions()) {
                TopicPartition partition = new TopicPartition(topic.name(), asked.partitionIndex());
                Errors error = !known.contains(partition)
                        ? access.allowsQuietly(AclOperation.READ, ResourceType.TOPIC, topic.name())
                                ? Errors.UNKNOWN_TOPIC_OR_PARTITION
                                : Errors.TOPIC_AUTHORIZATION_FAILED
                        : stillRead.contains(partition) ? Errors.GROUP_SUBSCRIBED_TO_TOPIC : Errors.NONE;
                answers.partitions()
                        .add(new OffsetDeleteResponsePartition()
                                .setPartitionIndex(asked.partitionIndex())
                                .setErrorCode(error.code()));
            }
        }
        return response;
    }

    private Optional<TopicImage> topicWith(String name, int partition) {
        return cluster.image().topic(name).filter(topic -> topic.hasPartition(partition));
    }
}
