package dev.varve.it.protocol;

import static java.util.Map.entry;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.RealKafka;
import dev.varve.node.testing.Wire;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Predicate;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.ApiVersionsResponseData.ApiVersion;
import org.apache.kafka.common.message.DescribeConfigsRequestData;
import org.apache.kafka.common.message.DescribeConfigsResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Sends the same seeded requests, at every version that Varve advertises, to Apache Kafka and to Varve.
 * {@code -Dvarve.seed=S} gives another sequence.
 */
class DifferentialIT {
    private static final int ROUNDS = 12;
    private static final Map<String, Object> SETTINGS = Map.ofEntries(
            entry("auto.create.topics.enable", false),
            entry("group.initial.rebalance.delay.ms", 0),
            entry("offsets.topic.num.partitions", 2),
            entry("offsets.topic.replication.factor", 1),
            entry("min.insync.replicas", 2),
            entry("log.retention.ms", -1),
            entry("group.coordinator.append.linger.ms", 0),
            entry("group.consumer.assignors", "range,uniform"),
            entry("group.consumer.assignment.interval.ms", 0),
            entry("group.consumer.heartbeat.interval.ms", 500),
            entry("group.consumer.min.heartbeat.interval.ms", 500),
            entry("group.consumer.session.timeout.ms", 1_000_000),
            entry("group.consumer.max.session.timeout.ms", 1_000_000),
            entry("group.consumer.migration.policy", "upgrade"),
            entry("transaction.state.log.num.partitions", 2),
            entry("transaction.state.log.replication.factor", 1),
            entry("transaction.state.log.min.isr", 1),
            entry("transaction.abort.timed.out.transaction.cleanup.interval.ms", 50));

    /** The fields that docs/compatibility.md says differ. */
    private static final Map<ApiKeys, Set<String>> INTENDED = Map.of(
            ApiKeys.INIT_PRODUCER_ID,
            Set.of("producerId"),
            ApiKeys.PRODUCE,
            Set.of("logAppendTimeMs"),
            ApiKeys.CREATE_TOPICS,
            Set.of("configs"));

    /** These describe or change each product's own quorum. {@code VotersIT} runs Kafka's tools against them. */
    private static final Set<ApiKeys> OF_THE_QUORUM = Set.of(
            ApiKeys.DESCRIBE_QUORUM,
            ApiKeys.ADD_RAFT_VOTER,
            ApiKeys.REMOVE_RAFT_VOTER,
            ApiKeys.UNREGISTER_BROKER,
            ApiKeys.UNREGISTER_CONTROLLER);

    private record Call(ApiKeys key, int version) {}

    record Exchange(String request, String response) {}

    @TempDir
    Path directory;

    @Test
    void varveAnswersAsKafkaDoes() throws Exception {
        long seed = Long.getLong("varve.seed", 1);
        try (Cluster varve = new Cluster(directory.resolve("varve"), 1);
                RealKafka kafka = new RealKafka(directory.resolve("kafka"), SETTINGS)) {
            varve.node(1).settings.putAll(SETTINGS);
            int port = varve.start().node(1).port;
            List<Call> calls = everyVersion(
                    port,
                    seed,
                    key -> !TransactionRequests.OWN.contains(key) && !ConsumerGroupRequests.OWN.contains(key));
            List<Call> transactional = everyVersion(
                    port,
                    seed,
                    key -> TransactionRequests.OWN.contains(key) || TransactionRequests.SHARED.contains(key));

            List<Exchange> expected = converse(kafka.port, seed, calls, transactional);
            List<Exchange> actual = converse(port, seed, calls, transactional);

            List<String> differences = IntStream.range(0, Math.min(expected.size(), actual.size()))
                    .filter(at ->
                            !expected.get(at).response().equals(actual.get(at).response()))
                    .mapToObj(at -> "%nDIFF %d%n  asked %s%n  Kafka %s%n  Varve %s"
                            .formatted(
                                    at,
                                    expected.get(at).request(),
                                    expected.get(at).response(),
                                    actual.get(at).response()))
                    .toList();
            assertThat(differences).isEmpty();
            assertThat(actual).hasSameSizeAs(expected);
            assertHasAValueWhereKafkaHasOne(nodeSettings(varve.node(1).port), nodeSettings(kafka.port));
            assertThat(expected.stream()
                            .flatMap(exchange -> Pattern.compile("errorCode=\\d+")
                                    .matcher(exchange.response())
                                    .results())
                            .map(MatchResult::group)
                            .distinct())
                    .as("the requests draw many kinds of error")
                    .hasSizeGreaterThan(20);
        }
    }

    private static void assertHasAValueWhereKafkaHasOne(
            Map<String, Optional<String>> varve, Map<String, Optional<String>> kafka) {
        assertThat(varve.keySet())
                .filteredOn(name -> varve.get(name).isEmpty()
                        && kafka.getOrDefault(name, Optional.empty()).isPresent())
                .isEmpty();
        for (String name : List.of(
                "broker.id",
                "process.roles",
                "default.replication.factor",
                "offsets.topic.replication.factor",
                "log.roll.hours")) {
            assertThat(varve.get(name)).as(name).isEqualTo(kafka.get(name));
        }
        assertThat(varve.get("log.retention.hours")).as("the value in force").contains("-1");
    }

    private static Map<String, Optional<String>> nodeSettings(int port) throws IOException {
        DescribeConfigsRequestData request = new DescribeConfigsRequestData()
                .setResources(List.of(new DescribeConfigsRequestData.DescribeConfigsResource()
                        .setResourceType((byte) 4)
                        .setResourceName("1")
                        .setConfigurationKeys(null)));
        try (Wire wire = new Wire(port)) {
            return wire.call(request, 4, new DescribeConfigsResponseData()).results().get(0).configs().stream()
                    .collect(toMap(setting -> setting.name(), setting -> Optional.ofNullable(setting.value())));
        }
    }

    private static List<Call> everyVersion(int port, long seed, Predicate<ApiKeys> wanted) throws IOException {
        List<Call> calls = new ArrayList<>();
        try (Wire wire = new Wire(port)) {
            for (ApiVersion api : wire.call(new ApiVersionsRequestData(), 0, new ApiVersionsResponseData())
                    .apiKeys()) {
                ApiKeys key = ApiKeys.forId(api.apiKey());
                for (int version = key.oldestVersion();
                        version <= api.maxVersion()
                                && key != ApiKeys.API_VERSIONS
                                && wanted.test(key)
                                && !OF_THE_QUORUM.contains(key);
                        version++) {
                    calls.addAll(Collections.nCopies(ROUNDS, new Call(key, version)));
                }
            }
        }
        Collections.shuffle(calls, new Random(seed));
        return calls;
    }

    private static List<Exchange> converse(int port, long seed, List<Call> calls, List<Call> transactional)
            throws IOException {
        List<Exchange> exchanges = new ArrayList<>();
        try (RequestScript script = new RequestScript(port, seed)) {
            RecordRequests records = new RecordRequests(script);
            TopicRequests topics = new TopicRequests(script);
            GroupRequests groups = new GroupRequests(script);
            for (Call call : calls) {
                ApiMessage request = Stream.<BiFunction<ApiKeys, Integer, ApiMessage>>of(
                                records::make, topics::make, groups::make, new AccessRequests(script)::make)
                        .map(maker -> maker.apply(call.key(), call.version()))
                        .filter(Objects::nonNull)
                        .findFirst()
                        .orElseThrow(() -> new AssertionError("no request for " + call));
                ApiMessage response = groups.follow(request, call.version(), script.call(request, call.version()));
                exchanges.add(new Exchange(
                        call + " " + ResponseSummary.summarise(request, Set.of()),
                        ResponseSummary.summarise(response, INTENDED.getOrDefault(call.key(), Set.of()))));
                if (TopicRequests.CHANGING.contains(call.key())
                        || call.key() == ApiKeys.ALTER_USER_SCRAM_CREDENTIALS
                        || call.key() == ApiKeys.ALTER_CLIENT_QUOTAS) {
                    script.awaitMetadata();
                }
            }
            TransactionRequests transactions = new TransactionRequests(script);
            for (Call call : transactional) {
                exchanges.add(transactions.exchange(call.key(), call.version()));
            }
            exchanges.addAll(transactions.endings());
            exchanges.addAll(new ConsumerGroupRequests(script).converse());
        }
        return exchanges;
    }
}
