package dev.varve.node.mirror.source;

import dev.varve.node.util.KafkaIds;
import dev.varve.node.util.Text;
import java.io.IOException;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.MetadataResponse;

/** Who leads the source's partitions, by one Metadata response. */
public final class SourceLeaders {

    public record Leader(Node node, int epoch) {}

    private final String clusterId;
    private final Map<Integer, Node> brokers;
    private final Map<String, MetadataResponseData.MetadataResponseTopic> topics = new HashMap<>();
    private final Map<TopicPartition, MetadataResponseData.MetadataResponsePartition> partitions = new HashMap<>();

    SourceLeaders(MetadataResponse response) {
        clusterId = String.valueOf(response.clusterId());
        brokers = response.brokersById();
        response.data().topics().forEach(topic -> {
            topics.put(topic.name(), topic);
            topic.partitions()
                    .forEach(each -> partitions.put(new TopicPartition(topic.name(), each.partitionIndex()), each));
        });
    }

    public String clusterId() {
        return clusterId;
    }

    public SourceLeaders requireCluster(String expected) throws IOException {
        if (!clusterId.equals(expected)) {
            throw new IOException("the source's address now leads to the cluster %s, and not to %s"
                    .formatted(Text.quote(clusterId), expected));
        }
        return this;
    }

    public Collection<Node> brokers() {
        return brokers.values();
    }

    /** The message of the exception says why there is none. */
    public Leader of(SourcePartition partition) throws IOException {
        var topic = topics.get(partition.topic());
        Errors error = topic == null ? Errors.LEADER_NOT_AVAILABLE : Errors.forCode(topic.errorCode());
        if (topic == null || error != Errors.NONE) {
            throw new IOException(
                    error == Errors.UNKNOWN_TOPIC_OR_PARTITION
                            ? "the source has no such topic now"
                            : SourceClient.describe(error));
        }
        if (!partition.topicId().equals(SourcePartition.NO_ID)
                && !partition.topicId().equals(KafkaIds.fromKafka(topic.topicId()))) {
            throw new IOException("the source's topic has another id now, so it was deleted and made again");
        }
        var found = partitions.get(new TopicPartition(partition.topic(), partition.index()));
        Node leader = found == null ? null : brokers.get(found.leaderId());
        if (found == null || leader == null) {
            throw new IOException("the partition has no leader at the source");
        }
        return new Leader(leader, found.leaderEpoch());
    }
}
