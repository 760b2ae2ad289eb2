package dev.varve.node.api;

import dev.varve.node.config.ServerConfig;
import dev.varve.node.controller.ControllerClient;
import dev.varve.node.fault.Injector;
import dev.varve.node.group.GroupClient;
import dev.varve.node.management.Inspections;
import dev.varve.node.metrics.Meters;
import dev.varve.node.upkeep.Operations;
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
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.requests.RequestHeader;

/** Takes each request from its frame to its handler: is it known, is its sender, and is that allowed? */
public final class KafkaApi implements RequestDispatcher {
    /** The rest of the node, as handlers need it. */
    public record Services(
            ControllerClient controller,
            Inspections inspections,
            GroupClient groups,
            ControllerClient.Peers peers,
            Map<UUID, DataDirectory> directories,
            Operations operations,
            Injector injector,
            Meters meters,
            Admission admission) {}

    private final ClusterState cluster;
    private final Routes routes;
    private final AdminHandler admin;

    public KafkaApi(ServerConfig config, ClusterState cluster, Services services) {
        this.cluster = cluster;
        routes = new Routes(config, cluster, services);
        admin = new AdminHandler(cluster, services);
    }

    @Override
    public void dispatch(Exchange exchange) {
        short version = exchange.version();
        boolean loggedIn = exchange.connection().login().access() != null;
        if (!loggedIn && !Login.precedesLogin(exchange.apiKey())) {
            throw new InvalidRequestException("it has not logged in, and the listener needs SASL");
        }
        Optional<String> unfit = groundsNotToServe(exchange);
        if (unfit.isPresent()) {
            exchange.abort(unfit.get());
            return;
        }
        if (exchange.apiKey() == AdminProtocol.API_KEY) {
            admin.handle(exchange.requestView(), exchange);
            return;
        }
        Routes.Route route = routes.of(exchange.apiKey());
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
            routes.apiVersions.refuseVersion(exchange);
            return;
        }
        RequestDecoder.Decoded decoded = RequestDecoder.decode(exchange.requestView(), route.key(), version);
        exchange.begin(decoded, route.timer());
        try {
            if (loggedIn) {
                route.need().check(decoded.request(), exchange.access());
            }
            route.handler().handle(decoded.request(), exchange);
        } catch (AuthorizationException | SecurityDisabledException | PolicyViolationException refusal) {
            exchange.reply(refusalOf(route.key(), exchange, refusal));
        }
        if (!exchange.isProduce()) {
            exchange.releaseRequest();
        }
    }

    /** The client is then better off with another node, so not even its ApiVersions is answered. */
    private Optional<String> groundsNotToServe(Exchange exchange) {
        boolean starting = !cluster.metadata().ready().isDone();
        if ((starting || cluster.metadata().isBehind()) && !isFromCommandLine(exchange)) {
            return Optional.of(starting ? "" : "the node's metadata is behind its peers'");
        }
        return Login.precedesLogin(exchange.apiKey()) || exchange.apiKey() == AdminProtocol.API_KEY
                ? Optional.empty()
                : exchange.connection().login().suspension();
    }

    /** All that a node with no current metadata serves. A SASL login begins with version 0 of ApiVersions. */
    private static boolean isFromCommandLine(Exchange exchange) {
        if (exchange.apiKey() != ApiKeys.API_VERSIONS.id) {
            return exchange.apiKey() == AdminProtocol.API_KEY || Login.precedesLogin(exchange.apiKey());
        }
        return exchange.version() == 0
                && AdminProtocol.CLIENT_ID.equals(
                        RequestDecoder.decode(exchange.requestView(), ApiKeys.API_VERSIONS, (short) 0)
                                .clientId());
    }

    /** Kafka's classes know where each kind of answer keeps its errors. */
    private static ApiMessage refusalOf(ApiKeys key, Exchange exchange, ApiException refusal) {
        try {
            ByteBuffer frame = exchange.requestView();
            RequestHeader.parse(frame);
            return AbstractRequest.parseRequest(key, exchange.version(), new ByteBufferAccessor(frame))
                    .request
                    .getErrorResponse(0, refusal)
                    .data();
        } catch (RuntimeException e) {
            throw new InvalidRequestException("a " + key.name + " request is malformed, and is refused as well");
        }
    }
}
