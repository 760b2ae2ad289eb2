package dev.varve.node.kafka;

import dev.varve.node.admin.AdminProtocol;
import dev.varve.node.cluster.ClusterAdmin;
import dev.varve.node.config.ServerConfig;
import dev.varve.node.controller.ControllerClient;
import dev.varve.node.coordinator.CoordinatorClient;
import dev.varve.node.coordinator.group.GroupCoordinatorShard;
import dev.varve.node.fault.FaultInjector;
import dev.varve.node.fault.RequestFaults;
import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.net.ConnectionAuthenticator;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.kafka.net.RequestDecoder;
import dev.varve.node.kafka.net.RequestDispatcher;
import dev.varve.node.kafka.records.ProduceValidator;
import dev.varve.node.management.ReplicaQueryClient;
import dev.varve.node.metadata.QuotaType;
import dev.varve.node.metrics.Meters;
import dev.varve.node.mirror.MirrorAdmin;
import dev.varve.node.retention.GroupOffsetsClient;
import dev.varve.node.rpc.RpcClient;
import dev.varve.node.transaction.Transactions;
import dev.varve.replication.state.DataDirectory;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.InvalidRequestException;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.common.errors.SecurityDisabledException;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.requests.RequestHeader;
import org.jspecify.annotations.Nullable;

/**
 * Checks each request's login, API, version and ACL, decodes it, and calls its handler. Kafka's counterpart is
 * KafkaApis.
 */
public final class KafkaApi implements RequestDispatcher {
    private static final long QUOTA_POLL_MS = 1000;

    /** The rest of the node, as handlers need it. */
    public record Services(
            ControllerClient controller,
            ReplicaQueryClient replicaQueries,
            GroupOffsetsClient groupOffsets,
            CoordinatorClient<GroupCoordinatorShard> groups,
            Transactions transactions,
            RpcClient peers,
            Map<UUID, DataDirectory> directories,
            ClusterAdmin clusterAdmin,
            MirrorAdmin mirrors,
            FaultInjector injector,
            Meters meters,
            ProduceValidator validator) {}

    private final ClusterState cluster;
    private final ApiRoutes routes;
    private final AdminHandler admin;
    private final @Nullable RequestFaultFilter faults;

    public KafkaApi(ServerConfig config, ClusterState cluster, Services services) {
        this.cluster = cluster;
        routes = new ApiRoutes(config, cluster, services);
        admin = new AdminHandler(cluster, services);
        RequestFaults armed = services.injector().requestFaults();
        armed.validateWith(new RequestFaultValidator(routes));
        faults = services.injector().isEnabled() ? new RequestFaultFilter(armed, cluster, routes.sessions) : null;
    }

    @Override
    public void dispatch(RequestContext context) {
        short version = context.version();
        boolean loggedIn = context.connection().authenticator().access() != null;
        if (!loggedIn && !ConnectionAuthenticator.precedesLogin(context.apiKey())) {
            throw new InvalidRequestException("it has not logged in, and the listener needs SASL");
        }
        if (context.connection().authenticator().hasExpired()
                && !ConnectionAuthenticator.precedesLogin(context.apiKey())) {
            throw new InvalidRequestException("its session has expired, and it has not logged in again");
        }
        Optional<String> ineligible = reasonNotToServe(context);
        if (ineligible.isPresent()) {
            context.abort(ineligible.get());
            return;
        }
        if (context.apiKey() == AdminProtocol.API_KEY) {
            context.chargeAs(AdminProtocol.CLIENT_ID);
            admin.handle(context.requestView(), context);
            return;
        }
        ApiRoutes.Route route = routes.of(context.apiKey());
        if (route == null) {
            String name = ApiKeys.hasId(context.apiKey())
                    ? ApiKeys.forId(context.apiKey()).name
                    : "the API key " + context.apiKey();
            throw new InvalidRequestException(name + " is not supported");
        }
        if (version < route.key().oldestVersion() || version > route.maxVersion()) {
            if (route.key() != ApiKeys.API_VERSIONS) {
                throw new InvalidRequestException(
                        "version %d of %s is not supported".formatted(version, route.key().name));
            }
            routes.apiVersions.refuseVersion(context);
            return;
        }
        RequestDecoder.Decoded decoded = RequestDecoder.decode(context.requestView(), route.key(), version);
        context.begin(decoded, route.timer());
        if (loggedIn) {
            context.chargeAs(context.clientId());
        }
        serveWithinQuota(route, decoded.request(), context);
    }

    /**
     * Pausing a connection does not hold a client that opens others. So while it owes more than the longest pause, a request
     * that has no error to be refused with waits, and is not charged before it is served.
     */
    private void serveWithinQuota(ApiRoutes.Route route, ApiMessage request, RequestContext context) {
        boolean unanswered = request instanceof ProduceRequestData produce && produce.acks() == 0;
        if (ConnectionAuthenticator.precedesLogin(context.apiKey())
                || (!context.throttle().owesMoreThanAPause(QuotaType.REQUEST)
                        && !(unanswered && context.throttle().owesMoreThanAPause(QuotaType.PRODUCE)))) {
            serve(route, request, context);
        } else {
            context.postpone(QUOTA_POLL_MS, () -> serveWithinQuota(route, request, context));
        }
    }

    private void serve(ApiRoutes.Route route, ApiMessage request, RequestContext context) {
        if (faults != null && faults.intercept(route.key(), request, context)) {
            return;
        }
        try {
            if (context.connection().authenticator().access() != null) {
                route.requiredAcl().check(request, context.access());
            }
            route.handler().handle(request, context);
        } catch (AuthorizationException | SecurityDisabledException | PolicyViolationException refusal) {
            context.reply(refusalOf(route.key(), context, refusal));
        }
        if (!context.isProduce()) {
            context.releaseRequest();
        }
    }

    /**
     * Says why this node should not serve the request. The client must then try another node, so not even its
     * ApiVersions is answered.
     */
    private Optional<String> reasonNotToServe(RequestContext context) {
        boolean starting = !cluster.metadata().ready().isDone();
        if ((starting || cluster.metadata().isBehind()) && !isFromCommandLine(context)) {
            return Optional.of(starting ? "" : "the node's metadata is behind its peers'");
        }
        return ConnectionAuthenticator.precedesLogin(context.apiKey()) || context.apiKey() == AdminProtocol.API_KEY
                ? Optional.empty()
                : context.connection().authenticator().suspension();
    }

    /**
     * Whether Varve's command line could have sent this. A node with stale metadata serves nothing else. The command
     * line begins a SASL login with version 0 of ApiVersions.
     */
    private static boolean isFromCommandLine(RequestContext context) {
        if (context.apiKey() != ApiKeys.API_VERSIONS.id) {
            return context.apiKey() == AdminProtocol.API_KEY || ConnectionAuthenticator.precedesLogin(context.apiKey());
        }
        return context.version() == 0
                && AdminProtocol.CLIENT_ID.equals(
                        RequestDecoder.decode(context.requestView(), ApiKeys.API_VERSIONS, (short) 0)
                                .clientId());
    }

    /** Kafka's classes know where each kind of answer keeps its errors. */
    static ApiMessage refusalOf(ApiKeys key, RequestContext context, ApiException refusal) {
        try {
            ByteBuffer frame = context.requestView();
            RequestHeader.parse(frame);
            return AbstractRequest.parseRequest(key, context.version(), new ByteBufferAccessor(frame))
                    .request
                    .getErrorResponse(0, refusal)
                    .data();
        } catch (RuntimeException e) {
            throw new InvalidRequestException("a " + key.name + " request is malformed, and is refused as well");
        }
    }
}
