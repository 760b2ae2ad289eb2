package dev.varve.node.report.status;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonValue;
import dev.varve.node.config.Address;
import dev.varve.node.controller.TopicNames;
import dev.varve.node.fault.FaultFormatter;
import dev.varve.node.util.HumanFormat;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.operations.ClusterStatus;
import dev.varve.proto.operations.NodeHealth;
import dev.varve.proto.operations.OffsetRange;
import dev.varve.proto.operations.PartitionHealth;
import dev.varve.proto.operations.ReplicaHealth;
import dev.varve.replication.PartitionId;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The cluster's health, for {@code varve cluster status} and the console. A field that does not apply, or is not known,
 * is null.
 *
 * @param voters the nodes that vote on the metadata
 * @param causes the same as {@code problems}, with the partitions that share a cause as one entry
 */
public record StatusReport(
        String clusterId,
        boolean healthy,
        Condition condition,
        @Nullable Integer controller,
        List<Integer> voters,
        @Nullable Integer featureLevel,
        List<Node> nodes,
        Counts partitions,
        List<Problem> problems,
        List<ProblemGroup> causes,
        List<Notice> notices) {

    private static final List<String> WORST_FIRST = List.of(
            "unreachable",
            "starting",
            "disk",
            "leaderless",
            "hole",
            "lost",
            "offline",
            "limit",
            "set_aside",
            "in_doubt",
            "moving",
            "under_replicated");

    /** From best to worst. */
    public enum Condition {
        HEALTHY,
        /** Every partition has a leader, but there is some other problem. */
        DEGRADED,
        /** Some partition has no leader. */
        UNAVAILABLE,
        /** Most of the controller's voters are down. */
        NO_MAJORITY;

        @JsonValue
        String id() {
            return HumanFormat.id(this);
        }
    }

    /** {@code trouble} says in a few words what keeps a node that is up from serving its replicas. */
    public record Node(
            int id,
            @Nullable String address,
            @Nullable String rack,
            String state,
            @Nullable String trouble,
            boolean drained,
            @Nullable Integer replicas,
            @Nullable Integer leaders,
            @Nullable Integer maxFeatureLevel) {}

    /** Numbers of partitions. All are null if the answering node has not caught up with the metadata. */
    public record Counts(
            @Nullable Integer total,
            @Nullable Integer leaderless,
            @Nullable Integer underReplicated,
            @Nullable Integer moving) {}

    /**
     * {@code cause} is the text that follows "N partitions", such as "with no leader". It is null for a problem that is
     * never grouped.
     */
    public record Problem(
            String kind,
            @Nullable Integer node,
            @Nullable String partition,
            String text,
            @JsonIgnore @Nullable String cause) {
        Problem(String kind, @Nullable Integer node, @Nullable String partition, String text) {
            this(kind, node, partition, text, null);
        }

        boolean inInternalTopic() {
            return partition != null && TopicNames.isReserved(partition.substring(0, partition.lastIndexOf('-')));
        }
    }

    public static StatusReport of(ClusterStatus status) {
        List<Problem> problems = new ArrayList<>();
        status.getNodesList().forEach(node -> addProblems(node, problems));
        Set<Integer> down = status.getNodesList().stream()
                .filter(node -> !node.getReachable() && !node.getSlow())
                .map(node -> node.getNode().getNodeId())
                .collect(toSet());
        status.getPartitionsList()
                .forEach(partition -> problemOf(partition, down).ifPresent(problems::add));
        status.getNodesList()
                .forEach(node -> node.getReplicasList()
                        .forEach(
                                replica -> problems.add(problemOf(node.getNode().getNodeId(), replica))));
        problems.sort(Comparator.<Problem>comparingInt(problem -> WORST_FIRST.indexOf(problem.kind()))
                .thenComparing(Problem::inInternalTopic));
        PartitionHealth metadata = status.getPartitions(0);
        FeatureReport features = FeatureReport.of(status);
        return new StatusReport(
                status.getClusterId(),
                problems.isEmpty(),
                conditionOf(status, down, problems.isEmpty()),
                metadata.hasLeader() ? metadata.getLeader() : null,
                metadata.getNodesList(),
                features.level(),
                status.getNodesList().stream().map(StatusReport::nodeOf).toList(),
                countsOf(status),
                problems,
                ProblemGroup.of(problems, isTruncated(status)),
                Stream.of(
                                SingleCopies.in(status).stream(),
                                RetentionNotices.in(status).stream(),
                                credentialNoticesIn(status),
                                features.notice().stream())
                        .flatMap(notices -> notices)
                        .toList());
    }

    private static Stream<Notice> credentialNoticesIn(ClusterStatus status) {
        return status.getNodesList().stream()
                .flatMap(node -> node.getCredentialWarningsList().stream()
                        .map(warning -> new Notice(
                                "credentials", "node " + node.getNode().getNodeId() + " " + warning)));
    }

    private static Condition conditionOf(ClusterStatus status, Set<Integer> down, boolean healthy) {
        PartitionHealth metadata = status.getPartitions(0);
        if (!metadata.hasLeader()) {
            return lacksMajority(metadata, down) ? Condition.NO_MAJORITY : Condition.UNAVAILABLE;
        }
        return status.getLeaderlessCount() > 0
                ? Condition.UNAVAILABLE
                : healthy ? Condition.HEALTHY : Condition.DEGRADED;
    }

    private static boolean lacksMajority(PartitionHealth partition, Set<Integer> down) {
        return 2 * partition.getNodesList().stream().filter(down::contains).count() >= partition.getNodesCount();
    }

    private static Counts countsOf(ClusterStatus status) {
        boolean starting = status.getNodesList().stream()
                .anyMatch(node -> node.getNode().getNodeId() == status.getAnsweringNode()
                        && node.getReachable()
                        && !node.getReady());
        return starting
                ? new Counts(null, null, null, null)
                : new Counts(
                        status.getPartitionCount(),
                        status.getLeaderlessCount(),
                        status.getUnderReplicatedCount(),
                        status.getMovingCount());
    }

    /** Whether there are more problems than fitted in the response. */
    private static boolean isTruncated(ClusterStatus status) {
        return status.getPartitionsCount() - 1
                        < status.getUnderReplicatedCount()
                                + Math.max(status.getLeaderlessCount(), status.getMovingCount())
                || status.getNodesList().stream().anyMatch(node -> node.getOfflineCount() > node.getReplicasCount());
    }

    public static Optional<Address> addressOf(NodeHealth node) {
        return node.getNode().getClientEndpointsList().stream()
                .findFirst()
                .map(endpoint -> new Address(endpoint.getHost(), endpoint.getPort()));
    }

    public static String describe(List<OffsetRange> holes) {
        return "offsets "
                + holes.stream()
                        .map(hole -> hole.getFromOffset() + " to " + (hole.getToOffset() - 1))
                        .collect(joining(", "));
    }

    private static Node nodeOf(NodeHealth node) {
        NodeInfo info = node.getNode();
        return new Node(
                info.getNodeId(),
                addressOf(node).map(Address::toString).orElse(null),
                info.getRack().isEmpty() ? null : info.getRack(),
                node.getSlow() ? "slow" : !node.getReachable() ? "unreachable" : node.getReady() ? "up" : "starting",
                problemOf(node),
                info.getDrained(),
                node.getReady() ? node.getReplicaCount() : null,
                node.getReady() ? node.getLeaderCount() : null,
                info.getMaxFeatureLevel() == 0 ? null : info.getMaxFeatureLevel());
    }

    private static @Nullable String problemOf(NodeHealth node) {
        return node.getDirectoriesList().stream()
                .filter(directory -> !directory.getProblem().isEmpty())
                .map(directory -> "a disk " + directory.getProblem().replaceFirst("(?s):.*", ""))
                .findFirst()
                .orElse(
                        node.getOfflineCount() == 0
                                ? null
                                : HumanFormat.count(node.getOfflineCount(), "replica") + " offline");
    }

    private static void addProblems(NodeHealth node, List<Problem> problems) {
        int id = node.getNode().getNodeId();
        if (!node.getReachable() && !node.getNode().getDrained()) {
            problems.add(new Problem(
                    "unreachable",
                    id,
                    null,
                    "node " + id + (node.getSlow() ? " is connected, but too slow to answer" : " cannot be reached")));
        } else if (node.getReachable() && !node.getReady()) {
            problems.add(new Problem("starting", id, null, "node " + id + " has not caught up with the metadata"));
        }
        node.getDirectoriesList().stream()
                .filter(directory -> !directory.getProblem().isEmpty())
                .forEach(directory -> problems.add(new Problem(
                        "disk",
                        id,
                        null,
                        "%s on node %d %s".formatted(directory.getPath(), id, directory.getProblem()))));
        node.getLimitsList()
                .forEach(limit -> problems.add(new Problem(
                        "limit",
                        id,
                        null,
                        "node %d has reached its limit '%s': %s".formatted(id, limit.getName(), limit.getEffect()))));
        node.getSetAsideList()
                .forEach(kept -> problems.add(new Problem(
                        "set_aside",
                        id,
                        FaultFormatter.nameOf(kept.getPartition()),
                        "node %d keeps %s in %s: %s"
                                .formatted(id, HumanFormat.size(kept.getBytes()), kept.getPath(), kept.getReason()))));
    }

    private static Optional<Problem> problemOf(PartitionHealth partition, Set<Integer> down) {
        String name = FaultFormatter.nameOf(partition.getPartition());
        if (!partition.hasLeader()) {
            String why = lacksMajority(partition, down)
                    ? ", as there is no majority without "
                            + HumanFormat.nodes(partition.getNodesList().stream()
                                    .filter(down::contains)
                                    .sorted()
                                    .toList())
                    : "";
            boolean metadata = partition.getPartition().getTopic().equals(PartitionId.METADATA_TOPIC);
            return Optional.of(new Problem(
                    "leaderless",
                    null,
                    name,
                    "%s has no leader%s; its nodes are %s%s"
                            .formatted(
                                    name,
                                    why,
                                    partition.getNodesList(),
                                    metadata ? ". Until it has one there is no controller" : ""),
                    "with no leader" + why));
        }
        if (partition.getTargetNodesCount() > 0) {
            return Optional.of(new Problem(
                    "moving",
                    null,
                    name,
                    "%s is changing its voters to the nodes %s; in sync are %s"
                            .formatted(name, partition.getTargetNodesList(), partition.getInSyncNodesList()),
                    "moving"));
        }
        List<Integer> behind = partition.getNodesList().stream()
                .filter(node -> !partition.getInSyncNodesList().contains(node))
                .sorted()
                .toList();
        return behind.isEmpty()
                ? Optional.empty()
                : Optional.of(new Problem(
                        "under_replicated",
                        null,
                        name,
                        "%s is not in sync on the nodes %s".formatted(name, behind),
                        "not in sync on " + HumanFormat.nodes(behind)));
    }

    private static Problem problemOf(int node, ReplicaHealth replica) {
        String name = FaultFormatter.nameOf(replica.getPartition());
        String subject = name + " on node " + node;
        if (!replica.getProblem().isEmpty()) {
            String state = replica.getLost() ? "lost" : "offline";
            return new Problem(
                    state,
                    node,
                    name,
                    "%s is %s: %s".formatted(subject, state, replica.getProblem()),
                    // A reason may name a file, which differs between partitions that have the same fault.
                    "%s on node %d (%s)"
                            .formatted(
                                    state,
                                    node,
                                    replica.getProblem().replaceAll(Pattern.quote(name) + "[^\\s:]*", "...")));
        }
        return replica.getHolesCount() > 0
                ? new Problem("hole", node, name, "%s lacks %s".formatted(subject, describe(replica.getHolesList())))
                : new Problem(
                        "in_doubt",
                        node,
                        name,
                        subject + " is in doubt until it has caught up with a leader",
                        "in doubt on node " + node + ", until caught up with a leader");
    }
}
