package dev.varve.node.http;

import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.varve.node.report.status.BudgetReport;
import dev.varve.node.report.status.StatusReport;
import dev.varve.proto.console.NodeStats;
import dev.varve.proto.operations.StatusRequest;
import dev.varve.replication.PartitionId;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Serves the cluster overview and the readiness check. Both answer even when there is no controller. */
record ClusterRoutes(HttpServices services) {
    record Overview(
            @JsonUnwrapped StatusReport status,
            int answeringNode,
            long nowMs,
            boolean faultsEnabled,
            List<NodeUsage> usage) {}

    record NodeUsage(
            int node,
            @Nullable String consoleUrl,
            Traffic traffic,
            List<Directory> directories,
            List<Client> clients) {}

    /** A busy or throttled client, with its rates for each second. {@code clientId} is null for the ids that share one account. */
    record Client(
            String user,
            @Nullable String clientId,
            double bytesIn,
            double bytesOut,
            double requestPercentage,
            List<String> throttledBy) {
        static Client of(NodeStats.Client client) {
            return new Client(
                    client.getUser(),
                    client.hasClientId() ? client.getClientId() : null,
                    client.getBytesIn(),
                    client.getBytesOut(),
                    client.getRequestPercentage(),
                    client.getThrottledByList());
        }
    }

    /**
     * One data directory. A figure that is not known is null.
     *
     * @param fullInMs also null if retention stops the growth before the disk is full
     * @param complete whether the disk was measured and every replica on it answered
     */
    record Directory(
            String path,
            @Nullable Long totalBytes,
            @Nullable Long freeBytes,
            @Nullable Long segmentBytes,
            @Nullable Long fullInMs,
            boolean complete,
            @Nullable BudgetReport budget,
            Map<String, Long> largestTopics) {
        static Directory of(NodeStats.Directory directory) {
            boolean measured = directory.getTotalBytes() > 0;
            return new Directory(
                    directory.getPath(),
                    measured ? directory.getTotalBytes() : null,
                    measured ? directory.getFreeBytes() : null,
                    directory.getIncomplete() && directory.getSegmentBytes() == 0 ? null : directory.getSegmentBytes(),
                    measured && directory.hasFullInMs() ? directory.getFullInMs() : null,
                    measured && !directory.getIncomplete(),
                    directory.hasBudget() ? BudgetReport.of(directory.getBudget()) : null,
                    directory.getTopicBytesMap());
        }
    }

    Overview overview(HttpRequest request) {
        var nodeStats = services.nodeStatsOf(List.of());
        return new Overview(
                StatusReport.of(services.clusterAdmin()
                        .status(StatusRequest.getDefaultInstance())
                        .join()),
                services.config().nodeId(),
                System.currentTimeMillis(),
                services.config().faultsEnabled(),
                nodeStats.join().answers().stream().map(ClusterRoutes::usageOf).toList());
    }

    private static NodeUsage usageOf(NodeStats node) {
        return new NodeUsage(
                node.getNodeId(),
                node.getConsoleUrl().isEmpty() ? null : node.getConsoleUrl(),
                Traffic.of(node.getTraffic()),
                node.getDirectoriesList().stream().map(Directory::of).toList(),
                node.getClientsList().stream().map(Client::of).toList());
    }

    /** Whether this node serves clients, and is in touch with a controller. */
    HttpResponse ready(HttpRequest request) {
        services.image();
        return services.leaders().leaderOf(PartitionId.METADATA).isPresent()
                ? HttpResponse.of(Map.of("status", "ready"))
                : HttpResponse.error(503, "node " + services.config().nodeId() + " knows of no controller");
    }
}
