package dev.varve.node.http;

import static org.apache.kafka.common.acl.AclOperation.ALTER;
import static org.apache.kafka.common.acl.AclOperation.ALTER_CONFIGS;
import static org.apache.kafka.common.acl.AclOperation.DESCRIBE;
import static org.apache.kafka.common.acl.AclOperation.READ;

import dev.varve.node.metrics.PrometheusExporter;
import dev.varve.node.report.mirror.MirrorReport;
import dev.varve.node.security.Access;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpMethod;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.resource.ResourceType;
import org.jspecify.annotations.Nullable;

/** The table of HTTP routes, each with the ACL that it needs. Only the console's files are routed elsewhere. */
final class HttpRoutes {
    private static final String TOPIC = "/api/v1/topics/:topic";
    private static final String PARTITION = TOPIC + "/partitions/:partition";

    /** Returns a record to be sent as JSON, or a {@link HttpResponse}. */
    interface Handler {
        Object answer(HttpRequest request) throws IOException;
    }

    /** Checks a route's ACL, and throws one of Kafka's authorization exceptions if the caller lacks it. */
    interface Permission {
        void check(HttpRequest request);
    }

    /** A route with no {@code permission} needs no login, and runs on the event loop so that it never queues. */
    record Route(HttpMethod method, String path, @Nullable Permission permission, Handler handler) {}

    private HttpRoutes() {}

    static List<Route> over(HttpServices services) {
        ClusterRoutes cluster = new ClusterRoutes(services);
        TopicRoutes topics = new TopicRoutes(services);
        RetentionRoutes retention = new RetentionRoutes(services);
        PartitionRoutes partitions = new PartitionRoutes(services);
        GroupRoutes groups = new GroupRoutes(services);
        FaultRoutes faults = new FaultRoutes(services);
        PrometheusExporter metrics = new PrometheusExporter(
                services.config(),
                services.meters(),
                services.nodeStats(),
                services.metadata(),
                services.leaders(),
                services.replicas(),
                services.nodes(),
                services.mirrors(),
                services.clients(),
                services.security().credentials());
        // These routes need only a login, and filter out what the caller may not describe.
        Permission login = request -> {};
        return List.of(
                new Route(HttpMethod.GET, "/health", null, request -> Map.of("status", "up")),
                new Route(HttpMethod.GET, "/ready", null, cluster::ready),
                get(
                        "/metrics",
                        onCluster(DESCRIBE),
                        request -> new HttpResponse(
                                200, PrometheusExporter.CONTENT_TYPE, Buffer.buffer(metrics.scrape()))),
                get("/api/v1/cluster", onCluster(DESCRIBE), cluster::overview),
                get(
                        "/api/v1/mirrors",
                        onCluster(DESCRIBE),
                        request -> MirrorReport.of(services.mirrors().status().join())),
                get("/api/v1/topics", login, topics::list),
                get(TOPIC, onTopic(DESCRIBE), topics::describe),
                new Route(HttpMethod.POST, TOPIC + "/retention/dry-run", onTopic(ALTER_CONFIGS), retention::dryRun),
                new Route(HttpMethod.PUT, TOPIC + "/retention", onTopic(ALTER_CONFIGS), retention::apply),
                get(TOPIC + "/history", onTopic(DESCRIBE), partitions::history),
                get(PARTITION, onTopic(DESCRIBE), partitions::describe),
                get(PARTITION + "/explain", onTopic(DESCRIBE), partitions::explain),
                get(PARTITION + "/nodes/:node/segments/:segment", onTopic(READ), partitions::segment),
                get(PARTITION + "/nodes/:node/locate", onTopic(DESCRIBE), partitions::locate),
                get("/api/v1/groups", login, groups::list),
                get(
                        "/api/v1/group",
                        request -> request.access().require(DESCRIBE, ResourceType.GROUP, request.text("id")),
                        groups::describe),
                get("/api/v1/faults", onCluster(DESCRIBE), faults::list),
                new Route(HttpMethod.POST, "/api/v1/faults", onCluster(ALTER), faults::inject),
                new Route(HttpMethod.DELETE, "/api/v1/faults", onCluster(ALTER), faults::heal));
    }

    private static Permission onCluster(AclOperation operation) {
        return request -> request.access().require(operation, ResourceType.CLUSTER, Access.CLUSTER);
    }

    private static Permission onTopic(AclOperation operation) {
        return request -> request.access().require(operation, ResourceType.TOPIC, request.text("topic"));
    }

    private static Route get(String path, Permission permission, Handler handler) {
        return new Route(HttpMethod.GET, path, permission, handler);
    }
}
