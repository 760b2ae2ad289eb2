package dev.varve.node.http;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.varve.node.cluster.ClusterAdmin;
import dev.varve.node.config.ServerConfig;
import dev.varve.node.config.TopicSettings;
import dev.varve.node.controller.ControllerClient;
import dev.varve.node.management.ReplicaQueryClient;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.MetadataView;
import dev.varve.node.metadata.TopicImage;
import dev.varve.node.metrics.Meters;
import dev.varve.node.metrics.ReplicaStatsCollector;
import dev.varve.node.mirror.Mirrors;
import dev.varve.node.quota.ClientAccounts;
import dev.varve.node.report.retention.PartitionReport;
import dev.varve.node.retention.GroupOffsetsClient;
import dev.varve.node.rpc.RpcClient;
import dev.varve.node.rpc.RpcMethod;
import dev.varve.node.rpc.RpcMethods;
import dev.varve.node.security.Access;
import dev.varve.node.security.Security;
import dev.varve.node.transaction.TransactionNames;
import dev.varve.node.util.Futures;
import dev.varve.node.util.Text;
import dev.varve.proto.admin.AdminResponse;
import dev.varve.proto.admin.InspectResponse;
import dev.varve.proto.admin.ManagementMessage;
import dev.varve.proto.console.GroupListing;
import dev.varve.proto.console.GroupsRequest;
import dev.varve.proto.console.NodeStats;
import dev.varve.proto.console.NodeStatsRequest;
import dev.varve.proto.history.NodeHistory;
import dev.varve.replication.Failures;
import dev.varve.replication.actor.LocalReplicas;
import dev.varve.replication.peer.LeaderRegistry;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.stream.IntStream;
import org.apache.kafka.common.errors.InvalidRequestException;

/** What the HTTP routes need from the rest of the node. Its methods block while they ask other nodes. */
public record HttpServices(
        ServerConfig config,
        MetadataView metadata,
        LeaderRegistry leaders,
        LocalReplicas replicas,
        ControllerClient controller,
        ClusterAdmin clusterAdmin,
        ReplicaQueryClient replicaQueries,
        TransactionNames transactionNames,
        GroupOffsetsClient groupOffsets,
        RpcClient nodes,
        ReplicaStatsCollector nodeStats,
        Mirrors mirrors,
        Meters meters,
        ClientAccounts clients,
        Security security) {
    /** How long to wait for another node. With more, one slow node would make the console look dead. */
    static final long ANSWER_MS = 2500;

    MetadataImage image() {
        if (!metadata.ready().isDone()) {
            throw HttpException.unavailable("node " + config.nodeId() + " has not caught up with the metadata yet");
        }
        return metadata.image();
    }

    TopicImage topic(HttpRequest request) {
        String name = request.text("topic");
        return image().topic(name)
                .orElseThrow(() -> HttpException.notFound("the topic " + Text.quote(name) + " does not exist"));
    }

    static int partition(HttpRequest request, TopicImage topic) {
        if (!topic.hasPartition(request.index("partition"))) {
            throw HttpException.notFound("%s has the partitions 0 to %d"
                    .formatted(topic.name(), topic.partitions().size() - 1));
        }
        return request.index("partition");
    }

    TopicSettings settingsOf(TopicImage topic) {
        return new TopicSettings(topic.settings(), image().defaultsFor(config));
    }

    InspectResponse inspect(TopicImage topic, List<Integer> partitions, OptionalLong offset) {
        return replicaQueries.inspect(topic, partitions, offset, ANSWER_MS).join();
    }

    /** One partition's reports, with the names of the transactions in them. */
    InspectResponse inspect(TopicImage topic, int partition, OptionalLong offset, Access access) {
        return transactionNames
                .addTo(inspect(topic, List.of(partition), offset), access)
                .join();
    }

    List<NodeHistory> history(TopicImage topic, List<Integer> partitions) {
        return replicaQueries
                .history(topic, partitions, image().nodes().keySet(), ANSWER_MS)
                .join()
                .getNodesList();
    }

    List<PartitionReport> reportsOf(TopicImage topic, Map<String, String> changes) {
        InspectResponse reports = inspect(
                topic, IntStream.range(0, topic.partitions().size()).boxed().toList(), OptionalLong.empty());
        try {
            return PartitionReport.of(
                    topic.name(),
                    groupOffsets
                            .addTo(reports, topic, TopicSettings.groupsIn(changes))
                            .join(),
                    changes);
        } catch (CompletionException | InvalidRequestException e) {
            throw HttpException.unavailable(Failures.describe(e));
        }
    }

    /** Throws {@link HttpException} if the node refuses or does not answer. */
    AdminResponse ask(int nodeId, ManagementMessage.Question.Builder question, int refusalStatus) {
        AdminResponse answer;
        try {
            answer = replicaQueries.ask(nodeId, question.build(), ANSWER_MS).join();
        } catch (CompletionException failure) {
            // A fault query is sent even to a node that is down, so a timeout does not mean that the node is running.
            boolean linked = leaders.livePeers().contains(nodeId);
            throw HttpException.unavailable(
                    "node " + nodeId + " " + (linked ? ReplicaQueryClient.whyUnheard(failure) : "cannot be reached"));
        }
        if (answer.hasError()) {
            throw new HttpException(refusalStatus, answer.getError());
        }
        return answer;
    }

    /** Every node's statistics, with per-replica figures for these topics. */
    CompletableFuture<Answered<NodeStats>> nodeStatsOf(Collection<String> topics) {
        return askAll(
                RpcMethods.NODE_STATS,
                NodeStatsRequest.newBuilder().addAllTopics(topics).build());
    }

    CompletableFuture<Answered<GroupListing>> groups(GroupsRequest.Builder request) {
        return askAll(RpcMethods.LIST_GROUPS, request.build());
    }

    /** The answers to a request that went to all nodes, and the nodes that did not answer. */
    record Answered<T>(List<T> answers, List<Integer> silentNodes) {}

    private <Q, T> CompletableFuture<Answered<T>> askAll(RpcMethod<Q, T> method, Q request) {
        Set<Integer> known = new TreeSet<>(metadata.image().nodes().keySet());
        known.add(config.nodeId());
        List<Integer> ids = List.copyOf(known);
        return Futures.all(ids.stream()
                        .map(id -> nodes.call(id, method, request)
                                .thenApply(Optional::of)
                                .exceptionally(failure -> Optional.empty())
                                .completeOnTimeout(Optional.empty(), ANSWER_MS, MILLISECONDS))
                        .toList())
                .thenApply(all -> new Answered<>(
                        all.stream().flatMap(Optional::stream).toList(),
                        IntStream.range(0, ids.size())
                                .filter(at -> all.get(at).isEmpty())
                                .mapToObj(ids::get)
                                .toList()));
    }
}
