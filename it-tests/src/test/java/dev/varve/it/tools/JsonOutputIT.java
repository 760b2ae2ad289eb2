package dev.varve.it.tools;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.SharedCluster;
import java.io.IOException;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** With {@code --json}, standard output is one JSON object and nothing else. */
@ExtendWith(SharedCluster.class)
class JsonOutputIT {
    private static final ObjectMapper JSON = new ObjectMapper().enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS);

    private final Cluster cluster;

    JsonOutputIT(Cluster cluster) {
        this.cluster = cluster;
    }

    @Test
    void aScriptCanFollowATopicFromItsCreationToItsDeletion() throws IOException {
        assertThat(json("topic", "create", "scripted", "--replication-factor", 1, "--config", "retention.ms=1h"))
                .hasToString("{\"topic\":\"scripted\",\"created\":true,\"partitions\":1,\"replicationFactor\":1}");
        assertThat(json("topic", "create", "scripted", "--if-not-exists").get("created"))
                .hasToString("false");
        cluster.awaitInSync("scripted", 1);
        assertThat(json("topic", "list").get("topics")).map(JsonNode::asText).contains("scripted");

        JsonNode topic = json("topic", "describe", "scripted").at("/topics/0");
        int node = cluster.leaderOf("scripted").id;
        assertThat(topic.get("settings")).hasToString("{\"retention.ms\":\"3600000\"}");
        assertThat(topic.at("/partitions/0"))
                .hasToString("{\"partition\":0,\"leader\":%d,\"replicas\":[%d],\"inSync\":[%d]}", node, node, node);

        JsonNode drain = json("cluster", "drain", node, "--dry-run");
        assertThat(drain.get("dryRun")).hasToString("true");
        assertThat(drain.get("moves"))
                .filteredOn(move -> move.get("topic").asText().equals("scripted"))
                .singleElement()
                .satisfies(move -> assertThat(move.get("from")).hasToString("[" + node + "]"));

        cluster.varve("k:v", "produce", "scripted", "--key-separator", ":").lines();
        assertThat(json("consume", "scripted", "--from-beginning", "--max-messages", 1)
                        .toString())
                .startsWith("{\"topic\":\"scripted\",\"partition\":0,\"offset\":0,\"timestamp\":")
                .endsWith("\"key\":\"k\",\"value\":\"v\",\"headers\":[]}");
        assertThat(json("topic", "delete", "scripted")).hasToString("{\"deleted\":true,\"topic\":\"scripted\"}");
    }

    private JsonNode json(Object... arguments) throws IOException {
        Object[] all = Stream.concat(Stream.of(arguments), Stream.of("--json")).toArray();
        return JSON.readTree(String.join("\n", cluster.varve("", all).lines()));
    }
}
