package dev.varve.node.http;

import dev.varve.node.metrics.Exposition;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpMethod;
import java.io.IOException;
import java.util.List;
import java.util.Map;

/** Everything that the HTTP port answers, but for the console's files. */
final class Routes {
    private static final String TOPIC = "/api/v1/topics/:topic";
    private static final String PARTITION = TOPIC + "/partitions/:partition";

    /** Returns a record to be sent as JSON, or a {@link Reply}. */
    interface Handler {
        Object answer(Call call) throws IOException;
    }

    /** One that {@code waits} runs on a worker, and the others on the event loop, so that they never queue behind it. */
    record Route(HttpMethod method, String path, boolean waits, Handler handler) {}

    private Routes() {}

    static List<Route> over(Backend backend) {
        ClusterRoutes cluster = new ClusterRoutes(backend);
        TopicRoutes topics = new TopicRoutes(backend);
        RetentionRoutes retention = new RetentionRoutes(backend);
        PartitionRoutes partitions = new PartitionRoutes(backend);
        GroupRoutes groups = new GroupRoutes(backend);
        FaultRoutes faults = new FaultRoutes(backend);
        Exposition metrics = new Exposition(backend.config(), backend.meters(), backend.census(), backend.node());
        return List.of(
                new Route(HttpMethod.GET, "/health", false, call -> Map.of("status", "up")),
                new Route(HttpMethod.GET, "/ready", false, cluster::ready),
                get("/metrics", call -> new Reply(200, Exposition.CONTENT_TYPE, Buffer.buffer(metrics.scrape()))),
                get("/api/v1/cluster", cluster::overview),
                get("/api/v1/topics", topics::list),
                get(TOPIC, topics::describe),
                new Route(HttpMethod.POST, TOPIC + "/retention/dry-run", true, retention::dryRun),
                new Route(HttpMethod.PUT, TOPIC + "/retention", true, retention::apply),
                get(PARTITION, partitions::describe),
                get(PARTITION + "/explain", partitions::explain),
                get(PARTITION + "/nodes/:node/segments/:segment", partitions::segment),
                get(PARTITION + "/nodes/:node/locate", partitions::locate),
                get("/api/v1/groups", groups::list),
                get("/api/v1/group", groups::describe),
                get("/api/v1/faults", faults::list),
                new Route(HttpMethod.POST, "/api/v1/faults", true, faults::inject),
                new Route(HttpMethod.DELETE, "/api/v1/faults", true, faults::heal));
    }

    private static Route get(String path, Handler handler) {
        return new Route(HttpMethod.GET, path, true, handler);
    }
}
