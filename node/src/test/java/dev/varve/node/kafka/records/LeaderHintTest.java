package dev.varve.node.kafka.records;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.testing.TestCluster;
import dev.varve.node.testing.Wire;
import dev.varve.storage.testing.Batches;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** A node that does not lead a partition names the leader (Kafka's KIP-951). */
class LeaderHintTest {
    @AutoClose
    private static final TestCluster CLUSTER = TestCluster.of(2, Map.of());

    @Test
    void aFollowerRefusesAWriteAndNamesTheLeader() throws IOException {
        String topic = CLUSTER.createTopicOn(List.of(1, 2), 1, Map.of()).name();

        eventually().untilAsserted(() -> {
            try (Wire follower = CLUSTER.connect(2)) {
                ProduceResponseData response =
                        follower.call(Wire.produce(topic, Batches.of("a")), 12, new ProduceResponseData());

                assertThat(Wire.only(response).errorCode()).isEqualTo(Errors.NOT_LEADER_OR_FOLLOWER.code());
                assertThat(Wire.only(response).currentLeader().leaderId()).isEqualTo(1);
                assertThat(response.nodeEndpoints().find(1).port()).isEqualTo(CLUSTER.port(1));
            }
        });
    }

    @Test
    void aLeaderIsNamedOnceHoweverManyPartitionsPointToIt() throws Exception {
        Uuid id = CLUSTER.createTopicOn(List.of(1), 2, Map.of()).topicId();
        FetchRequestData fetch = new FetchRequestData()
                .setTopics(List.of(new FetchRequestData.FetchTopic()
                        .setTopicId(id)
                        .setPartitions(List.of(
                                new FetchRequestData.FetchPartition(),
                                new FetchRequestData.FetchPartition().setPartition(1)))));
        ProduceRequestData produce = new ProduceRequestData().setAcks((short) 1);
        produce.topicData()
                .add(new ProduceRequestData.TopicProduceData()
                        .setTopicId(id)
                        .setPartitionData(List.of(
                                new ProduceRequestData.PartitionProduceData(),
                                new ProduceRequestData.PartitionProduceData().setIndex(1))));
        try (Wire other = CLUSTER.connect(2)) {
            eventually().untilAsserted(() -> {
                FetchResponseData fetched = other.call(fetch, 17, new FetchResponseData());
                assertThat(fetched.responses().get(0).partitions())
                        .allMatch(partition -> partition.currentLeader().leaderId() == 1);
                assertThat(fetched.nodeEndpoints()).hasSize(1);
            });
            assertThat(other.call(produce, 13, new ProduceResponseData()).nodeEndpoints())
                    .hasSize(1);
        }
    }
}
