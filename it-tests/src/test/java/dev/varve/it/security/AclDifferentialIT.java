package dev.varve.it.security;

import static dev.varve.node.testing.Waiting.eventually;
import static org.apache.kafka.common.acl.AclOperation.ALL;
import static org.apache.kafka.common.acl.AclOperation.READ;
import static org.apache.kafka.common.acl.AclOperation.WRITE;
import static org.apache.kafka.common.acl.AclPermissionType.ALLOW;
import static org.apache.kafka.common.acl.AclPermissionType.DENY;
import static org.apache.kafka.common.resource.PatternType.LITERAL;
import static org.apache.kafka.common.resource.PatternType.PREFIXED;
import static org.apache.kafka.common.resource.ResourceType.CLUSTER;
import static org.apache.kafka.common.resource.ResourceType.GROUP;
import static org.apache.kafka.common.resource.ResourceType.TOPIC;
import static org.apache.kafka.common.resource.ResourceType.TRANSACTIONAL_ID;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.RealKafka;
import dev.varve.it.harness.Server;
import dev.varve.node.testing.ForbiddenRequests;
import dev.varve.node.testing.FreePorts;
import dev.varve.node.testing.Wire;
import dev.varve.storage.testing.Batches;
import dev.varve.storage.testing.TestSeed;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclBindingFilter;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.CreateAclsRequestData;
import org.apache.kafka.common.message.DeleteAclsRequestData;
import org.apache.kafka.common.message.DeleteGroupsRequestData;
import org.apache.kafka.common.message.DeleteTopicsRequestData;
import org.apache.kafka.common.message.DeleteTopicsRequestData.DeleteTopicState;
import org.apache.kafka.common.message.DescribeClusterRequestData;
import org.apache.kafka.common.message.DescribeConfigsRequestData;
import org.apache.kafka.common.message.DescribeGroupsRequestData;
import org.apache.kafka.common.message.DescribeTopicPartitionsRequestData;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.IncrementalAlterConfigsRequestData;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.SyncGroupRequestData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.apache.kafka.common.requests.CreateAclsRequest;
import org.apache.kafka.common.requests.DeleteAclsRequest;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Gives the same users the same ACLs on Apache Kafka and on Varve, and has each call every API, before and after its
 * topic and group exist. Both must deny the same calls, show the same names and report the same operations.
 */
class AclDifferentialIT {
    private static final String NAME = "private";
    private static final Pattern DECISIONS =
            Pattern.compile("(?<=rrorCode=)(29|30|31|53)\\b|(?<=uthorizedOperations=)-?\\d+");
    private static final Set<ApiKeys> LISTING = Set.of(
            ApiKeys.METADATA,
            ApiKeys.DESCRIBE_TOPIC_PARTITIONS,
            ApiKeys.LIST_GROUPS,
            ApiKeys.OFFSET_FETCH,
            ApiKeys.LIST_TRANSACTIONS);
    private static final List<List<Rule>> USERS = users();

    private record Rule(
            AclPermissionType permission, AclOperation operation, ResourceType type, PatternType pattern, String name) {
        static Rule on(ResourceType type, AclPermissionType permission, AclOperation operation) {
            return type == CLUSTER
                    ? new Rule(permission, operation, type, LITERAL, "kafka-cluster")
                    : new Rule(permission, operation, type, PREFIXED, NAME);
        }

        AclBinding of(String user) {
            return new AclBinding(
                    new ResourcePattern(type, name, pattern),
                    new AccessControlEntry("User:" + user, "*", operation, permission));
        }

        @Override
        public String toString() {
            return "%s %s on %s %s %s".formatted(permission, operation, type, pattern, name);
        }
    }

    private record Call(ApiMessage request, int version) {
        Call(ApiMessage request) {
            this(request, request.highestSupportedVersion());
        }
    }

    @TempDir
    Path directory;

    /** For each operation on each type, one user who has only that, and one who has all of that type but that. Then users with generated ACLs. */
    private static List<List<Rule>> users() {
        List<List<Rule>> users = new ArrayList<>();
        Map<ResourceType, String> operations = new LinkedHashMap<>();
        operations.put(TOPIC, "READ WRITE CREATE DELETE ALTER DESCRIBE DESCRIBE_CONFIGS ALTER_CONFIGS");
        operations.put(GROUP, "READ DELETE DESCRIBE DESCRIBE_CONFIGS");
        operations.put(TRANSACTIONAL_ID, "WRITE DESCRIBE");
        operations.put(
                CLUSTER, "CREATE DELETE ALTER DESCRIBE CLUSTER_ACTION DESCRIBE_CONFIGS ALTER_CONFIGS IDEMPOTENT_WRITE");
        operations.forEach((type, names) -> Stream.of(names.split(" ", -1))
                .map(AclOperation::valueOf)
                .forEach(operation -> {
                    users.add(List.of(Rule.on(type, ALLOW, operation)));
                    users.add(List.of(
                            Rule.on(type, ALLOW, ALL),
                            Rule.on(type, DENY, operation),
                            Rule.on(type == GROUP ? TOPIC : GROUP, ALLOW, ALL)));
                }));
        users.add(List.of());
        users.add(List.of(Rule.on(TRANSACTIONAL_ID, ALLOW, WRITE), Rule.on(GROUP, ALLOW, READ)));
        users.add(List.of(Rule.on(TRANSACTIONAL_ID, ALLOW, WRITE), Rule.on(TOPIC, ALLOW, WRITE)));
        users.add(List.of(Rule.on(CLUSTER, ALLOW, ALL), Rule.on(TOPIC, DENY, ALL), Rule.on(GROUP, DENY, ALL)));
        for (PatternType allowed : List.of(LITERAL, PREFIXED)) {
            for (PatternType denied : List.of(LITERAL, PREFIXED)) {
                users.add(List.of(
                        new Rule(ALLOW, WRITE, TOPIC, allowed, "orders"),
                        new Rule(DENY, WRITE, TOPIC, denied, "orders")));
            }
        }
        users.add(List.of(Rule.on(TOPIC, ALLOW, WRITE), new Rule(DENY, WRITE, TOPIC, LITERAL, "*")));
        RandomGenerator random = new SplittableRandom(TestSeed.get());
        Stream.generate(() -> generatedRules(random))
                .limit(Integer.getInteger("varve.acl.users", 12))
                .forEach(users::add);
        return users;
    }

    private static List<Rule> generatedRules(RandomGenerator random) {
        return Stream.generate(() -> GeneratedAcls.next(random, List.of(NAME, "priv", "privately", "other")))
                .limit(random.nextInt(3, 20))
                .map(acl -> new Rule(
                        acl.entry().permissionType(),
                        acl.entry().operation(),
                        acl.pattern().resourceType(),
                        acl.pattern().patternType(),
                        acl.pattern().name()))
                .distinct()
                .toList();
    }

    private static String user(int index) {
        return "u" + index;
    }

    @Test
    @Tag("soak")
    void varveAllowsAndDeniesWhatKafkaDoes() throws Exception {
        int kafkaPort = FreePorts.reserve(1);
        Map<String, Object> settings = new HashMap<>(SecureCluster.plainLogins(IntStream.range(0, USERS.size())
                .mapToObj(AclDifferentialIT::user)
                .toList()));
        settings.putAll(Map.of(
                "super.users",
                "User:ANONYMOUS",
                "listener.security.protocol.map",
                "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT",
                "auto.create.topics.enable",
                false,
                "offsets.topic.num.partitions",
                1,
                "offsets.topic.replication.factor",
                1,
                "group.coordinator.append.linger.ms",
                0));
        settings.putAll(Map.of(
                "transaction.state.log.num.partitions",
                1,
                "transaction.state.log.replication.factor",
                1,
                "transaction.state.log.min.isr",
                1));
        Server varve = new Server(directory, 1);
        int varvePort = FreePorts.reserve(1);
        varve.settings.putAll(settings);
        varve.settings.merge("listeners", ",SASL_PLAINTEXT://127.0.0.1:" + varvePort, (all, more) -> "" + all + more);
        settings.put("listeners", "SASL_PLAINTEXT://127.0.0.1:" + kafkaPort);

        try (AutoCloseable running = varve::stop;
                RealKafka kafka = new RealKafka(directory.resolve("kafka"), settings)) {
            varve.start();
            varve.awaitServing();
            List<ApiVersionsResponseData.ApiVersion> apis;
            try (Wire wire = new Wire(varve.port)) {
                apis = List.copyOf(wire.call(new ApiVersionsRequestData(), 0, new ApiVersionsResponseData())
                        .apiKeys());
            }
            Map<String, String> expected = decisionsOf(kafka.port, kafkaPort, apis);
            Map<String, String> actual = decisionsOf(varve.port, varvePort, apis);

            assertThat(expected.keySet().stream()
                            .filter(call -> !expected.get(call).equals(actual.get(call)))
                            .map(call -> "%nDIFF %s: Kafka %s, Varve %s"
                                    .formatted(call, expected.get(call), actual.get(call))))
                    .isEmpty();
            assertThat(expected.values()).contains("[]", "[29]", "[30]", "[31]", "[53]");
        }
    }

    private static Map<String, String> decisionsOf(
            int openPort, int loginPort, List<ApiVersionsResponseData.ApiVersion> apis) throws Exception {
        Map<String, String> decisions = new LinkedHashMap<>();
        try (Admin admin = Admin.create(Map.of("bootstrap.servers", "127.0.0.1:" + openPort))) {
            List<AclBinding> acls = IntStream.range(0, USERS.size())
                    .boxed()
                    .flatMap(index -> USERS.get(index).stream().map(rule -> rule.of(user(index))))
                    .toList();
            admin.createAcls(acls).all().get();
            eventually()
                    .until(() -> admin.describeAcls(AclBindingFilter.ANY)
                                    .values()
                                    .get()
                                    .size()
                            == acls.size());
            callAsEachUser("absent", loginPort, apis, Map.of(), decisions);

            Map<String, Uuid> ids = createTopics(admin);
            eventually()
                    .ignoreExceptions()
                    .untilAsserted(() -> admin.alterConsumerGroupOffsets(
                                    NAME, Map.of(new TopicPartition(NAME, 0), new OffsetAndMetadata(0)))
                            .all()
                            .get());
            admin.fenceProducers(List.of(NAME)).all().get();
            callAsEachUser("present", loginPort, apis, ids, decisions);
        }
        return decisions;
    }

    /** Beside the shared one, each user has one to delete by its name and one to delete by its id. */
    private static Map<String, Uuid> createTopics(Admin admin) throws Exception {
        List<NewTopic> topics = Stream.concat(
                        IntStream.range(0, 2 * USERS.size()).mapToObj(index -> NAME + index), Stream.of(NAME))
                .map(name -> new NewTopic(name, Optional.of(1), Optional.empty()))
                .toList();
        var created = admin.createTopics(topics);
        Map<String, Uuid> ids = new HashMap<>();
        for (NewTopic topic : topics) {
            ids.put(topic.name(), created.topicId(topic.name()).get());
        }
        eventually().until(() -> admin.listTopics().names().get().containsAll(ids.keySet()));
        return ids;
    }

    private static void callAsEachUser(
            String phase,
            int port,
            List<ApiVersionsResponseData.ApiVersion> apis,
            Map<String, Uuid> ids,
            Map<String, String> decisions)
            throws Exception {
        for (int index = 0; index < USERS.size(); index++) {
            List<Call> calls = new ArrayList<>();
            for (ApiVersionsResponseData.ApiVersion api : apis) {
                calls.addAll(callsOf(ApiKeys.forId(api.apiKey()), api.maxVersion(), ids, index));
            }
            try (Wire wire = SecureCluster.logIn(port, user(index))) {
                for (int at = 0; at < calls.size(); at++) {
                    String api = ApiKeys.forId(calls.get(at).request().apiKey()).name;
                    decisions.put(
                            "%s (call %d, %s) with %s".formatted(api, at, phase, USERS.get(index)),
                            decisionIn(calls.get(at), wire));
                }
            }
        }
    }

    private static String decisionIn(Call call, Wire wire) throws IOException {
        ApiKeys key = ApiKeys.forId(call.request().apiKey());
        String answer;
        try {
            answer = wire.call(call.request(), call.version(), key.messageType.newResponse())
                    .toString();
        } catch (IOException e) {
            throw new IOException("no answer to " + call, e);
        }
        if (key == ApiKeys.DELETE_TOPICS) {
            return answer.replaceAll(".*(name=[^,]*).*(errorCode=\\d+).*", "$1 $2");
        }
        // The other topics come and go, and would only repeat this one's figures.
        return DECISIONS
                        .matcher(answer)
                        .results()
                        .map(MatchResult::group)
                        .distinct()
                        .sorted()
                        .toList()
                + (LISTING.contains(key) && answer.contains("'" + NAME + "'") ? " shown" : "");
    }

    /** None changes what a later call is about. */
    private static List<Call> callsOf(ApiKeys key, short version, Map<String, Uuid> ids, int user) throws Exception {
        Uuid unknown = new Uuid(7, 7);
        Call usual = new Call(ForbiddenRequests.of(key, ids.getOrDefault(NAME, unknown), version), version);
        AclBinding unused = Rule.on(TOPIC, ALLOW, WRITE).of("nobody");
        return switch (key) {
            case SASL_HANDSHAKE, SASL_AUTHENTICATE -> List.of();
            case PRODUCE -> {
                ProduceRequestData write = Wire.produce(
                        NAME,
                        MemoryRecords.withRecords(Compression.NONE, new SimpleRecord(new byte[1]))
                                .buffer());
                ProduceRequestData byId = write.duplicate();
                byId.topicData().forEach(topic -> topic.setTopicId(ids.getOrDefault(NAME, unknown)));
                ProduceRequestData inTransaction =
                        Wire.produce(NAME, Batches.transactional(99, 0, 0, "a")).setTransactionalId(NAME);
                yield List.of(new Call(write, 12), new Call(byId, version), new Call(inTransaction, 11));
            }
            case FETCH -> List.of(usual, new Call(ForbiddenRequests.of(key, unknown, (short) 12), 12));
            case CREATE_ACLS ->
                List.of(new Call(
                        new CreateAclsRequestData().setCreations(List.of(CreateAclsRequest.aclCreation(unused)))));
            case DELETE_ACLS ->
                List.of(new Call(new DeleteAclsRequestData()
                        .setFilters(List.of(DeleteAclsRequest.deleteAclsFilter(unused.toFilter())))));
            case DELETE_GROUPS ->
                List.of(new Call(new DeleteGroupsRequestData().setGroupsNames(List.of(NAME + 1)), version));
            case DELETE_TOPICS ->
                Stream.of(
                                new DeleteTopicState().setName(NAME + 2 * user),
                                new DeleteTopicState().setTopicId(ids.getOrDefault(NAME + (2 * user + 1), unknown)))
                        .map(topic -> new Call(new DeleteTopicsRequestData()
                                .setTopics(List.of(topic))
                                .setTimeoutMs(60_000)))
                        .toList();
            case SYNC_GROUP ->
                List.of(new Call(
                        ((SyncGroupRequestData) usual.request())
                                .setProtocolType("consumer")
                                .setProtocolName("range"),
                        version));
            case INIT_PRODUCER_ID ->
                List.of(usual, new Call(new InitProducerIdRequestData().setTransactionalId(null), version));
            case FIND_COORDINATOR ->
                List.of(
                        usual,
                        new Call(
                                ((FindCoordinatorRequestData) usual.request().duplicate()).setKeyType((byte) 1),
                                version));
            case TXN_OFFSET_COMMIT -> List.of(new Call(ForbiddenRequests.of(key, unknown, (short) 5), 5));
            case METADATA ->
                List.of(
                        usual,
                        new Call(new MetadataRequestData().setTopics(null)),
                        new Call(
                                ((MetadataRequestData) usual.request().duplicate())
                                        .setIncludeClusterAuthorizedOperations(true)
                                        .setIncludeTopicAuthorizedOperations(true),
                                10),
                        new Call(new MetadataRequestData()
                                .setTopics(List.of(new MetadataRequestData.MetadataRequestTopic()
                                        .setName(null)
                                        .setTopicId(ids.getOrDefault(NAME, unknown))))));
            case DESCRIBE_TOPIC_PARTITIONS -> List.of(usual, new Call(new DescribeTopicPartitionsRequestData()));
            case DESCRIBE_CLUSTER ->
                List.of(new Call(new DescribeClusterRequestData().setIncludeClusterAuthorizedOperations(true)));
            case DESCRIBE_GROUPS ->
                List.of(new Call(((DescribeGroupsRequestData) usual.request()).setIncludeAuthorizedOperations(true)));
            case OFFSET_FETCH ->
                List.of(
                        usual,
                        offsetFetch(null),
                        offsetFetch(List.of(new OffsetFetchRequestData.OffsetFetchRequestTopics()
                                .setName(NAME)
                                .setPartitionIndexes(List.of(0)))));
            case OFFSET_COMMIT -> List.of(usual, new Call(ForbiddenRequests.of(key, Uuid.ZERO_UUID, (short) 9), 9));
            case DESCRIBE_CONFIGS ->
                List.of(usual, describeConfigs(4, "1"), describeConfigs(8, "1"), describeConfigs(32, NAME));
            case INCREMENTAL_ALTER_CONFIGS ->
                List.of(usual, alterConfigs(4, "1"), alterConfigs(8, "1"), alterConfigs(32, NAME));
            default -> List.of(usual);
        };
    }

    private static Call offsetFetch(List<OffsetFetchRequestData.OffsetFetchRequestTopics> topics) {
        return new Call(
                new OffsetFetchRequestData()
                        .setGroups(List.of(new OffsetFetchRequestData.OffsetFetchRequestGroup()
                                .setGroupId(NAME)
                                .setTopics(topics))),
                9);
    }

    private static Call describeConfigs(int type, String name) {
        return new Call(new DescribeConfigsRequestData()
                .setResources(List.of(new DescribeConfigsRequestData.DescribeConfigsResource()
                        .setResourceType((byte) type)
                        .setResourceName(name)
                        .setConfigurationKeys(List.of("retention.ms")))));
    }

    private static Call alterConfigs(int type, String name) {
        IncrementalAlterConfigsRequestData request = new IncrementalAlterConfigsRequestData().setValidateOnly(true);
        request.resources()
                .add(new IncrementalAlterConfigsRequestData.AlterConfigsResource()
                        .setResourceType((byte) type)
                        .setResourceName(name));
        return new Call(request);
    }
}
