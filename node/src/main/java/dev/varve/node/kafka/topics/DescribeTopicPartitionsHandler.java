package dev.varve.node.kafka.topics;

import dev.varve.node.controller.TopicNames;
import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.net.ApiHandler;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.TopicImage;
import dev.varve.node.security.Access;
import dev.varve.node.util.KafkaIds;
import java.util.List;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.message.DescribeTopicPartitionsRequestData;
import org.apache.kafka.common.message.DescribeTopicPartitionsResponseData;
import org.apache.kafka.common.message.DescribeTopicPartitionsResponseData.DescribeTopicPartitionsResponsePartition;
import org.apache.kafka.common.message.DescribeTopicPartitionsResponseData.DescribeTopicPartitionsResponseTopic;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.resource.ResourceType;

/** Describes topics as Metadata does, but in order of their names and a page at a time. */
public record DescribeTopicPartitionsHandler(ClusterState cluster, MetadataHandler metadata)
        implements ApiHandler<DescribeTopicPartitionsRequestData> {
    private static final int MAX_PAGE = 2000;

    @Override
    public void handle(DescribeTopicPartitionsRequestData request, RequestContext context) {
        MetadataImage image = cluster.image();
        Access access = context.access();
        DescribeTopicPartitionsRequestData.Cursor cursor = request.cursor();
        TreeSet<String> names = new TreeSet<>(
                request.topics().isEmpty()
                        ? image.topics().keySet().stream()
                                .filter(name -> access.mayDescribe(ResourceType.TOPIC, name))
                                .toList()
                        : request.topics().stream().map(topic -> topic.name()).toList());
        DescribeTopicPartitionsResponseData response = new DescribeTopicPartitionsResponseData();
        if (cursor != null
                && (cursor.partitionIndex() < 0
                        || (!request.topics().isEmpty() && !names.contains(cursor.topicName())))) {
            names.forEach(name -> response.topics().add(failed(name, Errors.INVALID_REQUEST)));
            reply(response, context);
            return;
        }
        int room = Math.max(1, Math.min(MAX_PAGE, request.responsePartitionLimit()));
        for (String name : cursor == null ? names : names.tailSet(cursor.topicName())) {
            TopicImage topic = image.topic(name).orElse(null);
            if (!access.onTopic(AclOperation.DESCRIBE, name)) {
                response.topics().add(failed(name, Errors.TOPIC_AUTHORIZATION_FAILED));
                continue;
            }
            if (topic == null) {
                response.topics()
                        .add(failed(
                                name,
                                TopicNames.isLegal(name)
                                        ? Errors.UNKNOWN_TOPIC_OR_PARTITION
                                        : Errors.INVALID_TOPIC_EXCEPTION));
                continue;
            }
            int from = Math.min(
                    topic.partitions().size(),
                    cursor != null && name.equals(cursor.topicName()) ? cursor.partitionIndex() : 0);
            int to = Math.min(topic.partitions().size(), from + room);
            if (room > 0) {
                response.topics().add(describe(topic, from, to));
            }
            room -= to - from;
            if (to < topic.partitions().size()) {
                response.setNextCursor(new DescribeTopicPartitionsResponseData.Cursor()
                        .setTopicName(name)
                        .setPartitionIndex(to));
                break;
            }
        }
        reply(response, context);
    }

    private DescribeTopicPartitionsResponseTopic describe(TopicImage topic, int from, int to) {
        return new DescribeTopicPartitionsResponseTopic()
                .setName(topic.name())
                .setTopicId(KafkaIds.toKafka(topic.id()))
                .setIsInternal(TopicNames.isReserved(topic.name()))
                .setPartitions(IntStream.range(from, to)
                        .mapToObj(index -> metadata.describe(topic, index))
                        .map(partition -> new DescribeTopicPartitionsResponsePartition()
                                .setPartitionIndex(partition.partitionIndex())
                                .setLeaderId(partition.leaderId())
                                .setLeaderEpoch(partition.leaderEpoch())
                                .setReplicaNodes(partition.replicaNodes())
                                .setIsrNodes(partition.isrNodes())
                                .setOfflineReplicas(partition.offlineReplicas())
                                .setEligibleLeaderReplicas(List.of())
                                .setLastKnownElr(List.of()))
                        .toList());
    }

    private static DescribeTopicPartitionsResponseTopic failed(String name, Errors error) {
        return new DescribeTopicPartitionsResponseTopic().setName(name).setErrorCode(error.code());
    }

    private static void reply(DescribeTopicPartitionsResponseData response, RequestContext context) {
        response.topics()
                .forEach(topic -> topic.setTopicAuthorizedOperations(
                        context.access().operationsOn(ResourceType.TOPIC, topic.name())));
        context.reply(response);
    }
}
