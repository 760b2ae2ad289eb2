package dev.varve.node.api;

import dev.varve.node.config.ServerConfig;
import dev.varve.node.controller.ControllerClient;
import dev.varve.node.controller.ProducerIds;
import dev.varve.node.management.Inspections;
import dev.varve.replication.net.ByteBudget;
import dev.varve.replication.net.Channels;
import dev.varve.replication.net.FrameReader;
import io.netty.channel.Channel;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.kafka.common.errors.InvalidRequestException;
import org.apache.kafka.common.message.AlterConfigsRequestData;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.ApiVersionsResponseData.ApiVersion;
import org.apache.kafka.common.message.CreatePartitionsRequestData;
import org.apache.kafka.common.message.CreateTopicsRequestData;
import org.apache.kafka.common.message.DeleteRecordsRequestData;
import org.apache.kafka.common.message.DeleteTopicsRequestData;
import org.apache.kafka.common.message.DescribeClusterRequestData;
import org.apache.kafka.common.message.DescribeConfigsRequestData;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.IncrementalAlterConfigsRequestData;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.ListOffsetsRequestData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.RequestHeaderData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ByteBufferAccessor;

/** The requests that a node answers. This table is also what ApiVersions advertises. */
public final class KafkaApi {
    /** Requests that have been read and not yet answered, over all connections. */
    private static final long MAX_BYTES_IN_FLIGHT = 128 << 20;

    /** Answers one kind of request, on the connection's loop, now or later. */
    @FunctionalInterface
    interface Handler<R> {
        void handle(R request, Exchange exchange);
    }

    private record Route(ApiKeys key, int maxVersion, Handler<ApiMessage> handler) {}

    private final Map<Short, Route> routes = new TreeMap<>();
    private final ByteBudget budget = new ByteBudget(MAX_BYTES_IN_FLIGHT);
    private final ServerConfig config;
    private final ClusterState cluster;
    private final ApiVersionsHandler apiVersions;
    private final AdminHandler admin;

    public KafkaApi(ServerConfig config, ClusterState cluster, ControllerClient controller, Inspections inspections) {
        this.config = config;
        this.cluster = cluster;
        TopicCommands topics = new TopicCommands(config.topics(), cluster, controller);
        apiVersions = new ApiVersionsHandler(cluster, this::advertised);
        admin = new AdminHandler(cluster, inspections);
        route(ProduceRequestData.class, ApiKeys.PRODUCE, 13, new ProduceHandler(cluster));
        route(
                FetchRequestData.class,
                ApiKeys.FETCH,
                18,
                (request, exchange) -> new Fetch(cluster, config.limits().maxFetchBytes(), request, exchange).start());
        route(ListOffsetsRequestData.class, ApiKeys.LIST_OFFSETS, 11, new ListOffsetsHandler(cluster));
        route(
                MetadataRequestData.class,
                ApiKeys.METADATA,
                13,
                new MetadataHandler(cluster, topics, config.topics().autoCreate()));
        route(FindCoordinatorRequestData.class, ApiKeys.FIND_COORDINATOR, 6, new FindCoordinatorHandler());
        route(ApiVersionsRequestData.class, ApiKeys.API_VERSIONS, 5, apiVersions);
        route(CreateTopicsRequestData.class, ApiKeys.CREATE_TOPICS, 7, new CreateTopicsHandler(config, topics));
        route(
                DeleteTopicsRequestData.class,
                ApiKeys.DELETE_TOPICS,
                6,
                new DeleteTopicsHandler(cluster, topics, config.topics().deletable()));
        route(
                InitProducerIdRequestData.class,
                ApiKeys.INIT_PRODUCER_ID,
                5,
                new InitProducerIdHandler(new ProducerIds(controller)));
        route(
                OffsetForLeaderEpochRequestData.class,
                ApiKeys.OFFSET_FOR_LEADER_EPOCH,
                4,
                new OffsetForLeaderEpochHandler(cluster));
        route(
                CreatePartitionsRequestData.class,
                ApiKeys.CREATE_PARTITIONS,
                3,
                new CreatePartitionsHandler(cluster, topics));
        route(DescribeClusterRequestData.class, ApiKeys.DESCRIBE_CLUSTER, 2, new DescribeClusterHandler(cluster));
        route(DeleteRecordsRequestData.class, ApiKeys.DELETE_RECORDS, 2, new DeleteRecordsHandler(cluster));
        route(
                DescribeConfigsRequestData.class,
                ApiKeys.DESCRIBE_CONFIGS,
                4,
                new DescribeConfigsHandler(config, cluster));
        AlterConfigsHandler alter = new AlterConfigsHandler(cluster, controller);
        route(AlterConfigsRequestData.class, ApiKeys.ALTER_CONFIGS, 2, alter::replace);
        route(IncrementalAlterConfigsRequestData.class, ApiKeys.INCREMENTAL_ALTER_CONFIGS, 1, alter::edit);
    }

    private <R extends ApiMessage> void route(Class<R> type, ApiKeys key, int maxVersion, Handler<R> handler) {
        routes.put(
                key.id,
                new Route(key, maxVersion, (request, exchange) -> handler.handle(type.cast(request), exchange)));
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

    /** Takes over a connection that a listener has accepted. */
    public void serve(Channel channel, String listener) {
        Channels.frame(
                channel,
                new FrameReader(config.limits().maxRequestBytes()),
                new ClientConnection(this, budget, cluster.metadata().ready(), channel, listener));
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
            new RequestHeaderData().read(input, route.key().requestHeaderVersion(version));
            request.read(input, version);
        } catch (RuntimeException e) {
            throw new InvalidRequestException("a " + route.key().name + " request is malformed", e);
        }
        route.handler().handle(request, exchange);
    }
}
