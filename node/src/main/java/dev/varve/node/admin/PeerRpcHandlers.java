package dev.varve.node.admin;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.supplyAsync;

import com.google.protobuf.Empty;
import dev.varve.node.cluster.ClusterAdmin;
import dev.varve.node.cluster.LocalNode;
import dev.varve.node.coordinator.group.GroupListings;
import dev.varve.node.management.Membership;
import dev.varve.node.management.ReplicaQueryService;
import dev.varve.node.metadata.MetadataCatchUp;
import dev.varve.node.metrics.ClientMetrics;
import dev.varve.node.metrics.LagMeasurer;
import dev.varve.node.metrics.ReplicaStatsCollector;
import dev.varve.node.quota.ClientAccounts;
import dev.varve.node.rpc.RpcMethods;
import dev.varve.node.rpc.RpcServer;
import dev.varve.node.security.Credentials;
import dev.varve.node.util.Polling;
import dev.varve.proto.admin.AdminResponse;
import dev.varve.proto.admin.ManagementMessage;
import dev.varve.proto.admin.NodeCall;
import dev.varve.replication.Protos;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** The table of who answers each of the {@link RpcMethods} on this node. */
public record PeerRpcHandlers(
        LocalNode node,
        Membership membership,
        ReplicaQueryService replicaQueries,
        ClusterAdmin clusterAdmin,
        ReplicaStatsCollector nodeStats,
        GroupListings groups,
        LagMeasurer lags,
        ClientAccounts clients,
        Credentials credentials) {
    private static final long POLL_MS = 50;

    public void registerWith(RpcServer server) {
        server.register(RpcMethods.CONTROLLER_COMMAND, node.controller()::askLocally);
        server.register(RpcMethods.MEMBER_LIST, nothing -> completedFuture(membership.memberList()));
        server.register(RpcMethods.REPLICA_QUERY, this::answerOnceReady);
        server.register(RpcMethods.TRANSFER_LEADERSHIP, partitions -> completedFuture(transferLeadership(partitions)));
        server.register(
                RpcMethods.IMAGE_PROGRESS,
                after -> completedFuture(
                        MetadataCatchUp.answer(after, node.metadata(), node.quorum(), node.replicas())));
        server.register(
                RpcMethods.HEALTH,
                request -> supplyAsync(() -> clusterAdmin.health(request).toBuilder()
                                .addAllCredentialWarnings(credentials.warnings())
                                .build())
                        .thenCompose(nodeStats::addRetentionTo));
        server.register(RpcMethods.UNSAFE_RECOVERY, clusterAdmin::recoverUnsafelyHere);
        server.register(
                RpcMethods.NODE_STATS, request -> nodeStats.take(request).thenApply(new ClientMetrics(clients)::addTo));
        server.register(RpcMethods.LAG, lags::measure);
        // A long listing is not to be encoded on a coordinator's thread.
        server.register(RpcMethods.LIST_GROUPS, request -> groups.list(request).thenApplyAsync(Function.identity()));
        server.register(
                RpcMethods.LEADERS_OF, nodes -> completedFuture(node.leaders().leaderReportOf(nodes.getIdsList())));
    }

    /** A node is linked before it knows its replicas, and would deny having them. */
    private CompletableFuture<AdminResponse> answerOnceReady(ManagementMessage.Question question) {
        return Polling.until(node.metadata().ready()::isDone, POLL_MS, RpcMethods.REPLICA_QUERY.timeoutMs())
                .thenCompose(ready -> replicaQueries.answer(question))
                .thenApplyAsync(Function.identity());
    }

    private Empty transferLeadership(NodeCall.Partitions partitions) {
        partitions
                .getPartitionsList()
                .forEach(partition -> node.replicas().yieldToPreferred(Protos.fromProto(partition)));
        return Empty.getDefaultInstance();
    }
}
