package dev.varve.node.api;

import dev.varve.node.config.ServerConfig;
import dev.varve.node.controller.ControllerClient;
import dev.varve.node.controller.ProducerIds;
import dev.varve.node.fault.Injector;
import dev.varve.node.group.GroupClient;
import dev.varve.node.management.Inspections;
import dev.varve.node.metrics.Meters;
import dev.varve.node.upkeep.Operations;
import dev.varve.replication.net.ByteBudget;
import dev.varve.replication.net.Channels;
import dev.varve.replication.net.FrameReader;
import dev.varve.replication.state.DataDirectory;
import io.netty.channel.Channel;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.LongConsumer;
import org.apache.kafka.common.errors.InvalidRequestException;
import org.apache.kafka.common.message.AlterConfigsRequestData;
import org.apache.kafka.common.message.AlterPartitionReassignmentsRequestData;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.ApiVersionsResponseData.ApiVersion;
import org.apache.kafka.common.message.CreatePartitionsRequestData;
import org.apache.kafka.common.message.CreateTopicsRequestData;
import org.apache.kafka.common.message.DeleteGroupsRequestData;
import org.apache.kafka.common.message.DeleteRecordsRequestData;
import org.apache.kafka.common.message.DeleteTopicsRequestData;
import org.apache.kafka.common.message.DescribeClusterRequestData;
import org.apache.kafka.common.message.DescribeConfigsRequestData;
import org.apache.kafka.common.message.DescribeGroupsRequestData;
import org.apache.kafka.common.message.DescribeLogDirsRequestData;
import org.apache.kafka.common.message.DescribeProducersRequestData;
import org.apache.kafka.common.message.DescribeTopicPartitionsRequestData;
import org.apache.kafka.common.message.ElectLeadersRequestData;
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
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.OffsetDeleteRequestData;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.RequestHeaderData;
import org.apache.kafka.common.message.SyncGroupRequestData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.jspecify.annotations.Nullable;

/** The requests that a node answers. This table is also what ApiVersions advertises. */
public final class KafkaApi {
    /** Requests that have been read and not yet answered, over all connections. */
    private static final long MAX_BYTES_IN_FLIGHT = 128 << 20;

    /** Answers one kind of request, on the connection's loop, now or later. */
    @FunctionalInterface
    interface Handler<R> {
        void handle(R request, Exchange exchange);
    }

    private record Route(ApiKeys key, int maxVersion, Handler<ApiMessage> handler, LongConsumer timer) {}

    private final Map<Short, Route> routes = new TreeMap<>();
    private final ByteBudget budget = new ByteBudget(MAX_BYTES_IN_FLIGHT);
    private final ServerConfig config;
    private final ClusterState cluster;
    private final Meters meters;
    private final ApiVersionsHandler apiVersions;
    private final AdminHandler admin;
    private final @Nullable Injector faults;

    /** The rest of the node, as handlers need it. */
    public record Services(
            ControllerClient controller,
            Inspections inspections,
            GroupClient groups,
            ControllerClient.Peers peers,
            Map<UUID, DataDirectory> directories,
            Operations operations,
            Injector injector,
            Meters meters) {}

    public KafkaApi(ServerConfig config, ClusterState cluster, Services services) {
        this.config = config;
        this.cluster = cluster;
        this.meters = services.meters();
        TopicCommands topics = new TopicCommands(config.topics(), cluster, services.controller());
        apiVersions = new ApiVersionsHandler(cluster, this::advertised);
        admin = new AdminHandler(cluster, services);
        faults = services.injector().isEnabled() ? services.injector() : null;
        route(ApiVersionsRequestData.class, ApiKeys.API_VERSIONS, 5, apiVersions);
        routeRecords(services);
        routeCluster(services, topics);
        routeGroups(services.groups(), topics);
    }

    private void routeRecords(Services services) {
        FetchSessions sessions = new FetchSessions();
        route(
                ProduceRequestData.class,
                ApiKeys.PRODUCE,
                13,
                new ProduceHandler(cluster, services.injector().wallClock()));
        route(
                FetchRequestData.class,
                ApiKeys.FETCH,
                18,
                (request, exchange) ->
                        new Fetch(cluster, sessions, config.limits().maxFetchBytes(), request, exchange).start());
        route(ListOffsetsRequestData.class, ApiKeys.LIST_OFFSETS, 11, new ListOffsetsHandler(cluster));
        route(
                OffsetForLeaderEpochRequestData.class,
                ApiKeys.OFFSET_FOR_LEADER_EPOCH,
                4,
                new OffsetForLeaderEpochHandler(cluster));
        route(DeleteRecordsRequestData.class, ApiKeys.DELETE_RECORDS, 2, new DeleteRecordsHandler(cluster));
        route(
                InitProducerIdRequestData.class,
                ApiKeys.INIT_PRODUCER_ID,
                5,
                new InitProducerIdHandler(new ProducerIds(services.controller())));
        route(DescribeProducersRequestData.class, ApiKeys.DESCRIBE_PRODUCERS, 0, new DescribeProducersHandler(cluster));
    }

    private void routeCluster(Services services, TopicCommands topics) {
        MetadataHandler metadata =
                new MetadataHandler(cluster, topics, config.topics().autoCreate());
        AlterConfigsHandler alter = new AlterConfigsHandler(cluster, services.controller());
        route(MetadataRequestData.class, ApiKeys.METADATA, 13, metadata);
        route(
                DescribeTopicPartitionsRequestData.class,
                ApiKeys.DESCRIBE_TOPIC_PARTITIONS,
                0,
                new DescribeTopicPartitionsHandler(cluster, metadata));
        route(DescribeClusterRequestData.class, ApiKeys.DESCRIBE_CLUSTER, 2, new DescribeClusterHandler(cluster));
        route(CreateTopicsRequestData.class, ApiKeys.CREATE_TOPICS, 7, new CreateTopicsHandler(config, topics));
        route(
                DeleteTopicsRequestData.class,
                ApiKeys.DELETE_TOPICS,
                6,
                new DeleteTopicsHandler(cluster, topics, config.topics().deletable()));
        route(
                CreatePartitionsRequestData.class,
                ApiKeys.CREATE_PARTITIONS,
                3,
                new CreatePartitionsHandler(cluster, topics));
        route(
                DescribeConfigsRequestData.class,
                ApiKeys.DESCRIBE_CONFIGS,
                4,
                new DescribeConfigsHandler(config, cluster));
        route(AlterConfigsRequestData.class, ApiKeys.ALTER_CONFIGS, 2, alter::replace);
        route(IncrementalAlterConfigsRequestData.class, ApiKeys.INCREMENTAL_ALTER_CONFIGS, 1, alter::edit);
        route(
                DescribeLogDirsRequestData.class,
                ApiKeys.DESCRIBE_LOG_DIRS,
                5,
                new DescribeLogDirsHandler(cluster, services.directories()));
        route(
                ElectLeadersRequestData.class,
                ApiKeys.ELECT_LEADERS,
                2,
                new ElectLeadersHandler(cluster, services.peers()));
        ReassignmentsHandler reassignments = new ReassignmentsHandler(cluster, services.controller());
        route(
                AlterPartitionReassignmentsRequestData.class,
                ApiKeys.ALTER_PARTITION_REASSIGNMENTS,
                1,
                reassignments::alter);
        route(
                ListPartitionReassignmentsRequestData.class,
                ApiKeys.LIST_PARTITION_REASSIGNMENTS,
                0,
                reassignments::list);
    }

    private void routeGroups(GroupClient groups, TopicCommands topics) {
        MembershipHandler membership = new MembershipHandler(groups);
        OffsetsHandler offsets = new OffsetsHandler(cluster, groups, config.groups());
        GroupAdminHandler groupAdmin = new GroupAdminHandler(groups);
        route(
                FindCoordinatorRequestData.class,
                ApiKeys.FIND_COORDINATOR,
                6,
                new FindCoordinatorHandler(cluster, topics, config.groups()));
        route(JoinGroupRequestData.class, ApiKeys.JOIN_GROUP, 9, membership::join);
        route(SyncGroupRequestData.class, ApiKeys.SYNC_GROUP, 5, membership::sync);
        route(HeartbeatRequestData.class, ApiKeys.HEARTBEAT, 4, membership::heartbeat);
        route(LeaveGroupRequestData.class, ApiKeys.LEAVE_GROUP, 5, membership::leave);
        route(OffsetCommitRequestData.class, ApiKeys.OFFSET_COMMIT, 9, offsets::commit);
        route(OffsetFetchRequestData.class, ApiKeys.OFFSET_FETCH, 9, offsets::fetch);
        route(OffsetDeleteRequestData.class, ApiKeys.OFFSET_DELETE, 0, offsets::delete);
        route(ListGroupsRequestData.class, ApiKeys.LIST_GROUPS, 5, groupAdmin::list);
        route(DescribeGroupsRequestData.class, ApiKeys.DESCRIBE_GROUPS, 6, groupAdmin::describe);
        route(DeleteGroupsRequestData.class, ApiKeys.DELETE_GROUPS, 3, groupAdmin::delete);
    }

    private <R extends ApiMessage> void route(Class<R> type, ApiKeys key, int maxVersion, Handler<R> handler) {
        routes.put(
                key.id,
                new Route(
                        key,
                        maxVersion,
                        (request, exchange) -> handler.handle(type.cast(request), exchange),
                        meters.requestTimer(key.name)));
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

    /** How long a node that is not ready keeps a client waiting. If there are others, it is better off trying those. */
    long readyWaitMs() {
        return config.voters().size() == 1 ? 5000 : 50;
    }

    /** Takes over a connection that a listener has accepted. */
    public void serve(Channel channel, String listener) {
        Channels.frame(
                channel,
                new FrameReader(config.limits().maxRequestBytes()),
                new ClientConnection(this, budget, cluster.metadata().ready(), channel, listener, faults));
    }

    /** Throws for a request that is malformed or not advertised. As in Kafka, that closes the connection. */
    void dispatch(ByteBuffer frame, Exchange exchange) {
        short version = exchange.version();
        if (exchange.apiKey() == AdminProtocol.API_KEY) {
            admin.handle(frame, exchange);
            return;
        }
        Route route = routes.get(exchange.apiKey());
        if (route == null) {
            String name = ApiKeys.hasId(exchange.apiKey())
                    ? ApiKeys.forId(exchange.apiKey()).name
                    : "the API key " + exchange.apiKey();
            throw new InvalidRequestException(name + " is not supported");
        }
        if (version < route.key().oldestVersion() || version > route.maxVersion()) {
            if (route.key() != ApiKeys.API_VERSIONS) {
                throw new InvalidRequestException(
                        "version %d of %s is not supported".formatted(version, route.key().name));
            }
            apiVersions.refuseVersion(exchange);
            return;
        }
        ApiMessage request = route.key().messageType.newRequest();
        try {
            ByteBufferAccessor input = new ByteBufferAccessor(frame);
            exchange.noteClientId(new RequestHeaderData(input, route.key().requestHeaderVersion(version)).clientId());
            request.read(input, version);
        } catch (RuntimeException e) {
            throw new InvalidRequestException("a " + route.key().name + " request is malformed", e);
        }
        exchange.timeWith(route.timer());
        route.handler().handle(request, exchange);
    }
}
