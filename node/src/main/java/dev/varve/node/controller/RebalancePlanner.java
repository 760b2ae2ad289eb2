package dev.varve.node.controller;

import static java.util.Objects.requireNonNull;

import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.TopicImage;
import dev.varve.node.util.HumanFormat;
import dev.varve.node.util.Text;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.ControllerReply;
import dev.varve.proto.metadata.MetadataEvent;
import dev.varve.replication.PartitionId;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.kafka.common.errors.InvalidReplicationFactorException;
import org.apache.kafka.common.errors.InvalidRequestException;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;

/**
 * Plans the reassignments that drain a node, balance the cluster or change replication factors. A node that is down gets
 * no new replicas, and keeps those that it has unless it is drained.
 */
final class RebalancePlanner {
    private static final int NO_NODE = -1;

    /** A partition, the nodes that run it now, and the {@code nodes} that the plan gives it so far. */
    private record Placement(TopicImage topic, int index, List<Integer> running, List<Integer> nodes) {
        PartitionId id() {
            return topic.partitionId(index);
        }
    }

    private final MetadataImage image;
    private final Set<Integer> drained = new HashSet<>();
    private final List<Integer> eligible;
    private final ReplicaLimits limits;
    private final Map<PartitionId, Placement> plan = new LinkedHashMap<>();
    private final Map<Integer, Integer> replicas = new HashMap<>();
    private final Map<Integer, Integer> leaders = new HashMap<>();

    private RebalancePlanner(MetadataImage image, Set<Integer> live) {
        this.image = image;
        limits = new ReplicaLimits(image);
        image.nodes().values().stream().filter(NodeInfo::getDrained).forEach(node -> drained.add(node.getNodeId()));
        eligible = image.brokers().stream()
                .filter(node -> live.contains(node) && !drained.contains(node))
                .toList();
        for (TopicImage topic : image.topics().values()) {
            for (int index = 0; index < topic.partitions().size(); index++) {
                Placement partition =
                        new Placement(topic, index, topic.nodesOf(index), new ArrayList<>(topic.targetOf(index)));
                plan.put(partition.id(), partition);
                count(partition, 1);
            }
        }
    }

    static ControllerResult drain(MetadataImage image, Set<Integer> live, ControllerCommand.Drain request) {
        NodeInfo node = image.nodes().get(request.getNodeId());
        if (node == null) {
            throw new InvalidRequestException("There is no node %d; the nodes are %s."
                    .formatted(request.getNodeId(), image.nodes().keySet()));
        }
        MetadataEvent marked = MetadataEvent.newBuilder()
                .setNodeRegistered(node.toBuilder().setDrained(!request.getUndo()))
                .build();
        RebalancePlanner planner = new RebalancePlanner(image.apply(marked), live);
        if (planner.eligible.isEmpty() && !request.getUndo() && !node.getControllerOnly()) {
            throw new InvalidRequestException(
                    "No other node is running that could take over from node %d.".formatted(request.getNodeId()));
        }
        for (Placement partition : planner.plan.values()) {
            planner.leaveDrainedNodes(partition);
            if (!request.getUndo()
                    && partition.nodes().contains(request.getNodeId())
                    && !partition.nodes().containsAll(planner.eligible)) {
                throw planner.noRoomFor(partition);
            }
        }
        for (PartitionId partition : new InternalTopics(planner.image, live).dueToShrink()) {
            List<Integer> nodes = requireNonNull(planner.plan.get(partition)).nodes();
            if (nodes.stream().anyMatch(planner.eligible::contains)) {
                nodes.retainAll(planner.eligible);
            }
        }
        return planner.decide(List.of(marked));
    }

    static ControllerResult rebalance(MetadataImage image, Set<Integer> live) {
        return new RebalancePlanner(image, live).balance();
    }

    /** Sets one topic's replication factor, or raises that of every topic that has fewer and rebalances. */
    static ControllerResult changeReplicationFactor(
            MetadataImage image, Set<Integer> live, ControllerCommand.ChangeReplicationFactor request) {
        int factor = request.getReplicationFactor();
        if (factor < 1) {
            throw new InvalidReplicationFactorException(
                    "The replication factor is %d, but must be at least 1.".formatted(factor));
        }
        RebalancePlanner planner = new RebalancePlanner(image, live);
        InternalTopics internal = new InternalTopics(image, live);
        if (!request.hasTopic()) {
            planner.plan.values().stream()
                    .filter(partition ->
                            factor >= internal.minReplicas() || !InternalTopics.isInternal(partition.topic()))
                    .forEach(partition -> planner.grow(partition, factor));
            return planner.balance();
        }
        TopicImage topic = image.topic(request.getTopic())
                .orElseThrow(() -> new UnknownTopicOrPartitionException(
                        "The topic " + Text.quote(request.getTopic()) + " does not exist."));
        for (int index = 0; index < topic.partitions().size(); index++) {
            Placement partition = requireNonNull(planner.plan.get(topic.partitionId(index)));
            planner.grow(partition, factor);
            planner.shrink(partition, factor);
            internal.requireEnoughReplicas(partition.id(), partition.nodes());
        }
        return planner.decide(List.of());
    }

    static ControllerResult growInternalTopics(MetadataImage image, Set<Integer> live) {
        InternalTopics internal = new InternalTopics(image, live);
        List<PartitionId> ready = internal.readyToGrow();
        if (ready.isEmpty()) {
            return ControllerResult.NOTHING_TO_DO;
        }
        RebalancePlanner planner = new RebalancePlanner(image, live);
        ready.forEach(partition -> planner.grow(requireNonNull(planner.plan.get(partition)), internal.minReplicas()));
        return planner.decide(List.of());
    }

    private ControllerResult balance() {
        plan.values().forEach(this::leaveDrainedNodes);
        repeatUntilStable(this::balanceReplicas);
        repeatUntilStable(this::balanceLeaders);
        return decide(List.of());
    }

    /** Each step makes the racks or the counts strictly more even, so this ends. */
    private void repeatUntilStable(Predicate<Placement> step) {
        for (boolean moved = true; moved; ) {
            moved = false;
            for (Placement partition : plan.values()) {
                moved |= step.test(partition);
            }
        }
    }

    private void grow(Placement partition, int factor) {
        List<Integer> nodes = partition.nodes();
        while (nodes.size() < factor) {
            if (nodes.containsAll(eligible)) {
                throw new InvalidReplicationFactorException(
                        "%s-%d cannot have %d replicas: the cluster has %s running and not drained, %s."
                                .formatted(
                                        partition.topic().name(),
                                        partition.index(),
                                        factor,
                                        HumanFormat.count(eligible.size(), "broker"),
                                        eligible));
            }
            int added = bestReplacementFor(NO_NODE, partition).orElseThrow(() -> noRoomFor(partition));
            change(partition, () -> nodes.add(added));
        }
    }

    /** Drops replicas on nodes that are down or drained first. The preferred leader stays if it can. */
    private void shrink(Placement partition, int factor) {
        List<Integer> nodes = partition.nodes();
        while (nodes.size() > factor) {
            Integer dropped = Collections.max(
                    nodes,
                    Comparator.<Integer, Boolean>comparing(node -> !eligible.contains(node))
                            .thenComparingLong(node -> replicasInSameRack(node, node, nodes))
                            .thenComparing(node -> nodes.indexOf(node) > 0)
                            .thenComparingInt(node -> load(replicas, node)));
            change(partition, () -> nodes.remove(dropped));
        }
    }

    /** If no other node can take a replica, it stays, and becomes the least preferred leader. */
    private void leaveDrainedNodes(Placement partition) {
        List<Integer> nodes = partition.nodes();
        for (int node : nodes.stream().filter(drained::contains).toList()) {
            Optional<Integer> successor = bestReplacementFor(node, partition);
            change(partition, () -> {
                nodes.remove(Integer.valueOf(node));
                nodes.add(successor.orElse(node));
            });
        }
    }

    private boolean balanceReplicas(Placement partition) {
        List<Integer> nodes = partition.nodes();
        for (int rank = nodes.size() - 1; rank >= 0; rank--) {
            int node = nodes.get(rank);
            int successor = bestReplacementFor(node, partition).orElse(node);
            long gain = replicasInSameRack(node, node, nodes) - replicasInSameRack(successor, node, nodes);
            if (eligible.contains(node)
                    && (gain > 0 || (gain == 0 && load(replicas, successor) + 1 < load(replicas, node)))) {
                change(partition, () -> nodes.set(nodes.indexOf(node), successor));
                return true;
            }
        }
        return false;
    }

    private boolean balanceLeaders(Placement partition) {
        List<Integer> nodes = partition.nodes();
        int first = nodes.get(0);
        int successor = nodes.stream()
                .filter(eligible::contains)
                .min(Comparator.comparingInt(node -> load(leaders, node)))
                .orElse(first);
        boolean better = eligible.contains(first) && load(leaders, successor) + 1 < load(leaders, first);
        if (better) {
            change(partition, () -> Collections.swap(nodes, 0, nodes.indexOf(successor)));
        }
        return better;
    }

    private Optional<Integer> bestReplacementFor(int node, Placement partition) {
        List<Integer> nodes = partition.nodes();
        return eligible.stream()
                .filter(other -> !nodes.contains(other))
                .filter(other -> limits.hasRoom(other)
                        || partition.running().contains(other)
                        || InternalTopics.isInternal(partition.topic()))
                .min(Comparator.<Integer>comparingLong(other -> replicasInSameRack(other, node, nodes))
                        .thenComparingInt(other -> load(replicas, other)));
    }

    private PolicyViolationException noRoomFor(Placement partition) {
        return new PolicyViolationException(
                "There is no room for a replica of %s-%d: that would take %s past the number of replicas that a node's heap has room for. Add a node, or give them more heap."
                        .formatted(
                                partition.topic().name(),
                                partition.index(),
                                HumanFormat.nodes(eligible.stream()
                                        .filter(node -> !partition.nodes().contains(node))
                                        .toList())));
    }

    private long replicasInSameRack(int candidate, int replaced, List<Integer> nodes) {
        return nodes.stream()
                .filter(other -> other != replaced && image.shareARack(candidate, other))
                .count();
    }

    private void change(Placement partition, Runnable edit) {
        count(partition, -1);
        edit.run();
        count(partition, 1);
    }

    private void count(Placement partition, int sign) {
        leaders.merge(partition.nodes().get(0), sign, Integer::sum);
        for (int node : partition.nodes()) {
            replicas.merge(node, sign, Integer::sum);
            if (!partition.running().contains(node)) {
                limits.add(node, sign);
            }
        }
    }

    private static int load(Map<Integer, Integer> counts, int node) {
        return counts.getOrDefault(node, 0);
    }

    private ControllerResult decide(List<MetadataEvent> first) {
        ReassignmentBuilder changes = new ReassignmentBuilder(image);
        ControllerReply.Builder reply = ControllerReply.newBuilder();
        for (Placement partition : plan.values()) {
            List<Integer> before = partition.topic().targetOf(partition.index());
            if (!partition.nodes().equals(before)) {
                changes.moveTo(partition.id(), partition.nodes());
                reply.addPlannedBuilder()
                        .setTopic(partition.topic().name())
                        .setIndex(partition.index())
                        .addAllFromNodes(before)
                        .addAllToNodes(partition.nodes());
            }
        }
        return new ControllerResult(
                Stream.concat(first.stream(), changes.events().stream()).toList(), reply.build());
    }
}
