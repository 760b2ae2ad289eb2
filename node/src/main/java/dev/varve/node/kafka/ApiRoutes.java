package dev.varve.node.kafka;

import static org.apache.kafka.common.acl.AclOperation.ALTER;
import static org.apache.kafka.common.acl.AclOperation.ALTER_CONFIGS;
import static org.apache.kafka.common.acl.AclOperation.DELETE;
import static org.apache.kafka.common.acl.AclOperation.DESCRIBE;
import static org.apache.kafka.common.acl.AclOperation.DESCRIBE_CONFIGS;
import static org.apache.kafka.common.acl.AclOperation.READ;

import dev.varve.node.cluster.ClusterAdmin;
import dev.varve.node.config.ServerConfig;
import dev.varve.node.controller.ProducerIds;
import dev.varve.node.coordinator.CoordinatorClient;
import dev.varve.node.coordinator.group.GroupCoordinatorShard;
import dev.varve.node.coordinator.group.OffsetsTopic;
import dev.varve.node.coordinator.transaction.TransactionsTopic;
import dev.varve.node.disk.UnreadableDirectory;
import dev.varve.node.kafka.acl.AclsHandler;
import dev.varve.node.kafka.acl.QuotasHandler;
import dev.varve.node.kafka.acl.ScramUsersHandler;
import dev.varve.node.kafka.cluster.AlterReplicaLogDirsHandler;
import dev.varve.node.kafka.cluster.DescribeClusterHandler;
import dev.varve.node.kafka.cluster.DescribeLogDirsHandler;
import dev.varve.node.kafka.cluster.DescribeQuorumHandler;
import dev.varve.node.kafka.cluster.ElectLeadersHandler;
import dev.varve.node.kafka.cluster.ReassignmentsHandler;
import dev.varve.node.kafka.cluster.UpdateFeaturesHandler;
import dev.varve.node.kafka.cluster.VotersHandler;
import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.common.CoordinatorTopicCreator;
import dev.varve.node.kafka.common.TopicCommands;
import dev.varve.node.kafka.configs.AlterConfigsHandler;
import dev.varve.node.kafka.configs.DescribeConfigsHandler;
import dev.varve.node.kafka.groups.ConsumerGroupHandler;
import dev.varve.node.kafka.groups.FindCoordinatorHandler;
import dev.varve.node.kafka.groups.GroupAdminHandler;
import dev.varve.node.kafka.groups.GroupMembershipHandler;
import dev.varve.node.kafka.groups.OffsetsHandler;
import dev.varve.node.kafka.net.ApiHandler;
import dev.varve.node.kafka.net.RequiredAcl;
import dev.varve.node.kafka.records.DeleteRecordsHandler;
import dev.varve.node.kafka.records.DescribeProducersHandler;
import dev.varve.node.kafka.records.FetchOperation;
import dev.varve.node.kafka.records.FetchSessions;
import dev.varve.node.kafka.records.ListOffsetsHandler;
import dev.varve.node.kafka.records.OffsetForLeaderEpochHandler;
import dev.varve.node.kafka.records.ProduceHandler;
import dev.varve.node.kafka.records.ReplicaSelector;
import dev.varve.node.kafka.topics.CreatePartitionsHandler;
import dev.varve.node.kafka.topics.CreateTopicsHandler;
import dev.varve.node.kafka.topics.DeleteTopicsHandler;
import dev.varve.node.kafka.topics.DescribeTopicPartitionsHandler;
import dev.varve.node.kafka.topics.MetadataHandler;
import dev.varve.node.kafka.transactions.InitProducerIdHandler;
import dev.varve.node.kafka.transactions.ProducerRequests;
import dev.varve.node.kafka.transactions.TransactionAdminHandler;
import dev.varve.node.kafka.transactions.TransactionHandler;
import dev.varve.node.kafka.transactions.TxnOffsetCommitHandler;
import dev.varve.node.kafka.transactions.WriteTxnMarkersHandler;
import dev.varve.node.limit.LimitMonitor;
import dev.varve.node.transaction.Transactions;
import dev.varve.replication.net.WriteQueueBudget;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.LongConsumer;
import org.apache.kafka.common.message.AddOffsetsToTxnRequestData;
import org.apache.kafka.common.message.AddPartitionsToTxnRequestData;
import org.apache.kafka.common.message.AddRaftVoterRequestData;
import org.apache.kafka.common.message.AlterClientQuotasRequestData;
import org.apache.kafka.common.message.AlterConfigsRequestData;
import org.apache.kafka.common.message.AlterPartitionReassignmentsRequestData;
import org.apache.kafka.common.message.AlterReplicaLogDirsRequestData;
import org.apache.kafka.common.message.AlterUserScramCredentialsRequestData;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.ApiVersionsResponseData.ApiVersion;
import org.apache.kafka.common.message.ConsumerGroupDescribeRequestData;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatRequestData;
import org.apache.kafka.common.message.CreateAclsRequestData;
import org.apache.kafka.common.message.CreatePartitionsRequestData;
import org.apache.kafka.common.message.CreateTopicsRequestData;
import org.apache.kafka.common.message.DeleteAclsRequestData;
import org.apache.kafka.common.message.DeleteGroupsRequestData;
import org.apache.kafka.common.message.DeleteRecordsRequestData;
import org.apache.kafka.common.message.DeleteTopicsRequestData;
import org.apache.kafka.common.message.DescribeAclsRequestData;
import org.apache.kafka.common.message.DescribeClientQuotasRequestData;
import org.apache.kafka.common.message.DescribeClusterRequestData;
import org.apache.kafka.common.message.DescribeConfigsRequestData;
import org.apache.kafka.common.message.DescribeGroupsRequestData;
import org.apache.kafka.common.message.DescribeLogDirsRequestData;
import org.apache.kafka.common.message.DescribeProducersRequestData;
import org.apache.kafka.common.message.DescribeQuorumRequestData;
import org.apache.kafka.common.message.DescribeTopicPartitionsRequestData;
import org.apache.kafka.common.message.DescribeTransactionsRequestData;
import org.apache.kafka.common.message.DescribeUserScramCredentialsRequestData;
import org.apache.kafka.common.message.ElectLeadersRequestData;
import org.apache.kafka.common.message.EndTxnRequestData;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.HeartbeatRequestData;
import org.apache.kafka.common.message.IncrementalAlterConfigsRequestData;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.message.LeaveGroupRequestData;
import org.apache.kafka.common.message.ListGroupsRequestData;
import org.apache.kafka.common.message.ListOffsetsRequestData;
import org.apache.kafka.common.message.ListPartitionReassignmentsRequestData;
import org.apache.kafka.common.message.ListTransactionsRequestData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.OffsetDeleteRequestData;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.RemoveRaftVoterRequestData;
import org.apache.kafka.common.message.SaslAuthenticateRequestData;
import org.apache.kafka.common.message.SaslHandshakeRequestData;
import org.apache.kafka.common.message.SyncGroupRequestData;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData;
import org.apache.kafka.common.message.UnregisterBrokerRequestData;
import org.apache.kafka.common.message.UnregisterControllerRequestData;
import org.apache.kafka.common.message.UpdateFeaturesRequestData;
import org.apache.kafka.common.message.WriteTxnMarkersRequestData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.jspecify.annotations.Nullable;

/**
 * The table of APIs, each with its versions, its required ACL and its handler. ApiVersions advertises this table. A
 * new API gets a row here.
 */
final class ApiRoutes {
    record Route(
            ApiKeys key,
            int maxVersion,
            RequiredAcl<ApiMessage> requiredAcl,
            ApiHandler<ApiMessage> handler,
            LongConsumer timer) {}

    final ApiVersionsHandler apiVersions;
    final FetchSessions sessions;
    private final Map<Short, Route> routes = new TreeMap<>();
    private final ServerConfig config;
    private final ClusterState cluster;
    private final KafkaApi.Services services;

    ApiRoutes(ServerConfig config, ClusterState cluster, KafkaApi.Services services) {
        this.config = config;
        this.cluster = cluster;
        this.services = services;
        TopicCommands topics = new TopicCommands(config.topics(), cluster, services.controller());
        apiVersions = new ApiVersionsHandler(cluster, this::advertised);
        sessions = new FetchSessions(services.meters().limits().named("fetch_sessions"));
        routeAccess();
        routeRecords();
        routeTopics(topics);
        routeCluster();
        routeQuorum();
        routeGroups(services.groups());
        routeTransactions(services.transactions(), topics);
    }

    @Nullable
    Route of(short apiKey) {
        return routes.get(apiKey);
    }

    private void routeAccess() {
        AclsHandler acls =
                new AclsHandler(cluster, services.controller(), config.access().enforced());
        ScramUsersHandler users = new ScramUsersHandler(cluster, services.controller());
        route(ApiVersionsRequestData.class, ApiKeys.API_VERSIONS, 5, RequiredAcl.nothing(), apiVersions);
        route(
                SaslHandshakeRequestData.class,
                ApiKeys.SASL_HANDSHAKE,
                1,
                RequiredAcl.nothing(),
                (request, context) -> context.connection().authenticator().handshake(request, context));
        route(
                SaslAuthenticateRequestData.class,
                ApiKeys.SASL_AUTHENTICATE,
                2,
                RequiredAcl.nothing(),
                (request, context) -> context.connection().authenticator().authenticate(request, context));
        route(CreateAclsRequestData.class, ApiKeys.CREATE_ACLS, 3, RequiredAcl.onCluster(ALTER), acls::create);
        route(DeleteAclsRequestData.class, ApiKeys.DELETE_ACLS, 3, RequiredAcl.onCluster(ALTER), acls::delete);
        route(DescribeAclsRequestData.class, ApiKeys.DESCRIBE_ACLS, 3, RequiredAcl.onCluster(DESCRIBE), acls::describe);
        route(
                AlterUserScramCredentialsRequestData.class,
                ApiKeys.ALTER_USER_SCRAM_CREDENTIALS,
                0,
                RequiredAcl.onCluster(ALTER),
                users::alter);
        route(
                DescribeUserScramCredentialsRequestData.class,
                ApiKeys.DESCRIBE_USER_SCRAM_CREDENTIALS,
                0,
                RequiredAcl.onCluster(DESCRIBE),
                users::describe);
        QuotasHandler quotas = new QuotasHandler(cluster, services.controller());
        route(
                AlterClientQuotasRequestData.class,
                ApiKeys.ALTER_CLIENT_QUOTAS,
                1,
                RequiredAcl.onCluster(ALTER_CONFIGS),
                quotas::alter);
        route(
                DescribeClientQuotasRequestData.class,
                ApiKeys.DESCRIBE_CLIENT_QUOTAS,
                1,
                RequiredAcl.onCluster(DESCRIBE_CONFIGS),
                quotas::describe);
    }

    private void routeRecords() {
        LimitMonitor limits = services.meters().limits();

        ReplicaSelector selector = new ReplicaSelector(config.rackAwareFetch(), cluster);
        route(
                ProduceRequestData.class,
                ApiKeys.PRODUCE,
                13,
                RequiredAcl.checkedByHandler(),
                new ProduceHandler(
                        cluster,
                        services.validator(),
                        new WriteQueueBudget(),
                        limits.named("write_queue"),
                        services.transactions().enrolments(),
                        limits.named("open_transactions")));
        route(
                FetchRequestData.class,
                ApiKeys.FETCH,
                18,
                RequiredAcl.checkedByHandler(),
                (request, context) -> new FetchOperation(
                                cluster, selector, sessions, config.limits().maxFetchBytes(), request, context)
                        .start());
        route(
                ListOffsetsRequestData.class,
                ApiKeys.LIST_OFFSETS,
                11,
                RequiredAcl.checkedByHandler(),
                new ListOffsetsHandler(cluster));
        route(
                OffsetForLeaderEpochRequestData.class,
                ApiKeys.OFFSET_FOR_LEADER_EPOCH,
                4,
                RequiredAcl.checkedByHandler(),
                new OffsetForLeaderEpochHandler(cluster));
        route(
                DeleteRecordsRequestData.class,
                ApiKeys.DELETE_RECORDS,
                2,
                RequiredAcl.checkedByHandler(),
                new DeleteRecordsHandler(cluster));
        route(
                DescribeProducersRequestData.class,
                ApiKeys.DESCRIBE_PRODUCERS,
                0,
                RequiredAcl.checkedByHandler(),
                new DescribeProducersHandler(cluster));
    }

    private void routeTopics(TopicCommands topics) {
        MetadataHandler metadata =
                new MetadataHandler(cluster, topics, config.topics().autoCreate());
        AlterConfigsHandler alter = new AlterConfigsHandler(config, cluster, services.controller());
        route(MetadataRequestData.class, ApiKeys.METADATA, 13, RequiredAcl.checkedByHandler(), metadata);
        route(
                DescribeTopicPartitionsRequestData.class,
                ApiKeys.DESCRIBE_TOPIC_PARTITIONS,
                0,
                RequiredAcl.checkedByHandler(),
                new DescribeTopicPartitionsHandler(cluster, metadata));
        route(
                CreateTopicsRequestData.class,
                ApiKeys.CREATE_TOPICS,
                7,
                RequiredAcl.checkedByHandler(),
                new CreateTopicsHandler(config, topics));
        route(
                DeleteTopicsRequestData.class,
                ApiKeys.DELETE_TOPICS,
                6,
                RequiredAcl.checkedByHandler(),
                new DeleteTopicsHandler(cluster, topics, config.topics().deletable()));
        route(
                CreatePartitionsRequestData.class,
                ApiKeys.CREATE_PARTITIONS,
                3,
                RequiredAcl.checkedByHandler(),
                new CreatePartitionsHandler(cluster, topics));
        route(
                DescribeConfigsRequestData.class,
                ApiKeys.DESCRIBE_CONFIGS,
                4,
                RequiredAcl.checkedByHandler(),
                new DescribeConfigsHandler(config, cluster));
        route(AlterConfigsRequestData.class, ApiKeys.ALTER_CONFIGS, 2, RequiredAcl.checkedByHandler(), alter::replace);
        route(
                IncrementalAlterConfigsRequestData.class,
                ApiKeys.INCREMENTAL_ALTER_CONFIGS,
                1,
                RequiredAcl.checkedByHandler(),
                alter::edit);
    }

    private void routeCluster() {
        ReassignmentsHandler reassignments = new ReassignmentsHandler(cluster, services.controller());
        route(
                DescribeClusterRequestData.class,
                ApiKeys.DESCRIBE_CLUSTER,
                2,
                RequiredAcl.nothing(),
                new DescribeClusterHandler(cluster));
        List<UnreadableDirectory> unreadable = services.clusterAdmin().node().unreadableDisks();
        route(
                UpdateFeaturesRequestData.class,
                ApiKeys.UPDATE_FEATURES,
                2,
                RequiredAcl.onCluster(ALTER),
                new UpdateFeaturesHandler(services.clusterAdmin(), services.controller()));
        route(
                DescribeLogDirsRequestData.class,
                ApiKeys.DESCRIBE_LOG_DIRS,
                5,
                RequiredAcl.onCluster(DESCRIBE),
                new DescribeLogDirsHandler(cluster, services.directories(), unreadable));
        route(
                AlterReplicaLogDirsRequestData.class,
                ApiKeys.ALTER_REPLICA_LOG_DIRS,
                2,
                RequiredAcl.onCluster(ALTER),
                new AlterReplicaLogDirsHandler(cluster, services.controller(), services.directories(), unreadable));
        route(
                ElectLeadersRequestData.class,
                ApiKeys.ELECT_LEADERS,
                2,
                RequiredAcl.onCluster(ALTER),
                new ElectLeadersHandler(cluster, services.peers()));
        route(
                AlterPartitionReassignmentsRequestData.class,
                ApiKeys.ALTER_PARTITION_REASSIGNMENTS,
                1,
                RequiredAcl.onCluster(ALTER),
                reassignments::alter);
        route(
                ListPartitionReassignmentsRequestData.class,
                ApiKeys.LIST_PARTITION_REASSIGNMENTS,
                0,
                RequiredAcl.onCluster(DESCRIBE),
                reassignments::list);
    }

    private void routeQuorum() {
        ClusterAdmin admin = services.clusterAdmin();
        VotersHandler voters = new VotersHandler(cluster, admin.node().quorum(), services.controller());
        route(
                DescribeQuorumRequestData.class,
                ApiKeys.DESCRIBE_QUORUM,
                2,
                RequiredAcl.onCluster(DESCRIBE),
                new DescribeQuorumHandler(admin));
        route(AddRaftVoterRequestData.class, ApiKeys.ADD_RAFT_VOTER, 1, RequiredAcl.onCluster(ALTER), voters::add);
        route(
                RemoveRaftVoterRequestData.class,
                ApiKeys.REMOVE_RAFT_VOTER,
                0,
                RequiredAcl.onCluster(ALTER),
                voters::remove);
        route(
                UnregisterBrokerRequestData.class,
                ApiKeys.UNREGISTER_BROKER,
                0,
                RequiredAcl.onCluster(ALTER),
                voters::unregisterBroker);
        route(
                UnregisterControllerRequestData.class,
                ApiKeys.UNREGISTER_CONTROLLER,
                0,
                RequiredAcl.onCluster(ALTER),
                voters::unregisterController);
    }

    private void routeGroups(CoordinatorClient<GroupCoordinatorShard> groups) {
        GroupMembershipHandler membership = new GroupMembershipHandler(groups);
        OffsetsHandler offsets = new OffsetsHandler(cluster, groups, config.groups());
        GroupAdminHandler groupAdmin = new GroupAdminHandler(groups);
        ConsumerGroupHandler consumers =
                new ConsumerGroupHandler(groups, config.groups().consumers());
        route(
                ConsumerGroupHeartbeatRequestData.class,
                ApiKeys.CONSUMER_GROUP_HEARTBEAT,
                1,
                RequiredAcl.onGroup(READ, ConsumerGroupHeartbeatRequestData::groupId),
                consumers::heartbeat);
        route(
                ConsumerGroupDescribeRequestData.class,
                ApiKeys.CONSUMER_GROUP_DESCRIBE,
                1,
                RequiredAcl.checkedByHandler(),
                consumers::describe);
        route(
                JoinGroupRequestData.class,
                ApiKeys.JOIN_GROUP,
                9,
                RequiredAcl.onGroup(READ, JoinGroupRequestData::groupId),
                membership::join);
        route(
                SyncGroupRequestData.class,
                ApiKeys.SYNC_GROUP,
                5,
                RequiredAcl.onGroup(READ, SyncGroupRequestData::groupId),
                membership::sync);
        route(
                HeartbeatRequestData.class,
                ApiKeys.HEARTBEAT,
                4,
                RequiredAcl.onGroup(READ, HeartbeatRequestData::groupId),
                membership::heartbeat);
        route(
                LeaveGroupRequestData.class,
                ApiKeys.LEAVE_GROUP,
                5,
                RequiredAcl.onGroup(READ, LeaveGroupRequestData::groupId),
                membership::leave);
        route(
                OffsetCommitRequestData.class,
                ApiKeys.OFFSET_COMMIT,
                10,
                RequiredAcl.onGroup(READ, OffsetCommitRequestData::groupId),
                offsets::commit);
        route(OffsetFetchRequestData.class, ApiKeys.OFFSET_FETCH, 10, RequiredAcl.checkedByHandler(), offsets::fetch);
        route(
                OffsetDeleteRequestData.class,
                ApiKeys.OFFSET_DELETE,
                0,
                RequiredAcl.onGroup(DELETE, OffsetDeleteRequestData::groupId),
                offsets::delete);
        route(ListGroupsRequestData.class, ApiKeys.LIST_GROUPS, 5, RequiredAcl.checkedByHandler(), groupAdmin::list);
        route(
                DescribeGroupsRequestData.class,
                ApiKeys.DESCRIBE_GROUPS,
                6,
                RequiredAcl.checkedByHandler(),
                groupAdmin::describe);
        route(
                DeleteGroupsRequestData.class,
                ApiKeys.DELETE_GROUPS,
                3,
                RequiredAcl.checkedByHandler(),
                groupAdmin::delete);
    }

    private void routeTransactions(Transactions transactions, TopicCommands topics) {
        var offsetsTopic = new CoordinatorTopicCreator(OffsetsTopic.of(config.groups()), topics);
        var transactionsTopic = new CoordinatorTopicCreator(TransactionsTopic.of(config.transactions()), topics);
        ProducerRequests requests =
                new ProducerRequests(transactions.coordinator(), new ProducerIds(services.controller()));
        TransactionHandler handler = new TransactionHandler(cluster, requests, offsetsTopic);
        TransactionAdminHandler admin = new TransactionAdminHandler(transactions.coordinator());
        route(
                FindCoordinatorRequestData.class,
                ApiKeys.FIND_COORDINATOR,
                6,
                RequiredAcl.checkedByHandler(),
                new FindCoordinatorHandler(cluster, offsetsTopic, transactionsTopic));
        route(
                InitProducerIdRequestData.class,
                ApiKeys.INIT_PRODUCER_ID,
                5,
                InitProducerIdHandler::requireWriter,
                new InitProducerIdHandler(requests, config.transactions()));
        // Later versions are for Kafka's brokers.
        route(
                AddPartitionsToTxnRequestData.class,
                ApiKeys.ADD_PARTITIONS_TO_TXN,
                3,
                RequiredAcl.toWriteTransaction(AddPartitionsToTxnRequestData::v3AndBelowTransactionalId),
                handler::addPartitions);
        route(
                AddOffsetsToTxnRequestData.class,
                ApiKeys.ADD_OFFSETS_TO_TXN,
                4,
                RequiredAcl.toWriteTransaction(AddOffsetsToTxnRequestData::transactionalId),
                handler::addOffsets);
        route(
                EndTxnRequestData.class,
                ApiKeys.END_TXN,
                5,
                RequiredAcl.toWriteTransaction(EndTxnRequestData::transactionalId),
                handler::end);
        route(
                TxnOffsetCommitRequestData.class,
                ApiKeys.TXN_OFFSET_COMMIT,
                6,
                RequiredAcl.toWriteTransaction(TxnOffsetCommitRequestData::transactionalId),
                new TxnOffsetCommitHandler(cluster, services.groups(), transactions.enrolments(), config.groups()));
        route(
                WriteTxnMarkersRequestData.class,
                ApiKeys.WRITE_TXN_MARKERS,
                2,
                WriteTxnMarkersHandler::requireOperator,
                new WriteTxnMarkersHandler(cluster, transactions.aborter()));
        route(
                DescribeTransactionsRequestData.class,
                ApiKeys.DESCRIBE_TRANSACTIONS,
                0,
                RequiredAcl.checkedByHandler(),
                admin::describe);
        route(
                ListTransactionsRequestData.class,
                ApiKeys.LIST_TRANSACTIONS,
                2,
                RequiredAcl.checkedByHandler(),
                admin::list);
    }

    private <R extends ApiMessage> void route(
            Class<R> type, ApiKeys key, int maxVersion, RequiredAcl<R> requiredAcl, ApiHandler<R> handler) {
        routes.put(
                key.id,
                new Route(
                        key,
                        maxVersion,
                        (request, access) -> requiredAcl.check(type.cast(request), access),
                        (request, context) -> handler.handle(type.cast(request), context),
                        timerOf(key)));
    }

    /** Background work is paced by how long producers wait. */
    private LongConsumer timerOf(ApiKeys key) {
        LongConsumer timer = services.meters().requestTimer(key.name);
        return key == ApiKeys.PRODUCE ? timer.andThen(services.meters().backgroundPaces()::onWrite) : timer;
    }

    private List<ApiVersion> advertised() {
        // librdkafka compresses only if Produce is advertised from version 0, although 0 to 2 are refused.
        return routes.values().stream()
                .map(route -> new ApiVersion()
                        .setApiKey(route.key().id)
                        .setMinVersion(
                                route.key() == ApiKeys.PRODUCE ? 0 : route.key().oldestVersion())
                        .setMaxVersion((short) route.maxVersion()))
                .toList();
    }
}
