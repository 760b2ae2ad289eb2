package dev.varve.node.controller;

import static java.util.Objects.requireNonNull;

import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.TopicImage;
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
import org.apache.kafka.common.errors.InvalidRequestException;

/**
 * Plans the reassignments that drain a node, balance the cluster or grow internal topics. A node that is down gets no new
 * replicas, and keeps those that it has unless it is drained.
 */
final class RebalancePlanner {
    private static final int NO_NODE = -1;

    private final MetadataImage image;
    private final Set<Integer> drained = new HashSet<>();
    private final List<Integer> eligible;
    private final Map<PartitionId, List<Integer>> plan = new LinkedHashMap<>();
    private final Map<Integer, Integer> replicas = new HashMap<>();
    private final Map<Integer, Integer> leaders = new HashMap<>();

    private RebalancePlanner(MetadataImage image, Set<Integer> live) {
        this.image = image;
        image.nodes().values().stream().filter(NodeInfo::getDrained).forEach(node -> drained.add(node.getNodeId()));
        eligible = image.nodes().keySet().stream()
                .filter(node -> live.contains(node) && !drained.contains(node))
                .toList();
        for (TopicImage topic : image.topics().values()) {
            for (int index = 0; index < topic.partitions().size(); index++) {
                List<Integer> nodes = new ArrayList<>(topic.targetOf(index));
                plan.put(topic.partitionId(index), nodes);
                count(nodes, 1);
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
        if (planner.eligible.isEmpty() && !request.getUndo()) {
            throw new InvalidRequestException(
                    "No other node is running that could take over from node %d.".formatted(request.getNodeId()));
        }
        planner.plan.values().forEach(planner::leaveDrainedNodes);
        for (PartitionId partition : new InternalTopics(planner.image, live).dueToShrink()) {
            List<Integer> nodes = requireNonNull(planner.plan.get(partition));
            if (nodes.stream().anyMatch(planner.eligible::contains)) {
                nodes.retainAll(planner.eligible);
            }
        }
        return planner.decide(List.of(marked));
    }

    static ControllerResult rebalance(MetadataImage image, Set<Integer> live) {
        RebalancePlanner planner = new RebalancePlanner(image, live);
        planner.plan.values().forEach(planner::leaveDrainedNodes);
        planner.repeatUntilStable(planner::balanceReplicas);
        planner.repeatUntilStable(planner::balanceLeaders);
        return planner.decide(List.of());
    }

    static ControllerResult growInternalTopics(MetadataImage image, Set<Integer> live) {
        InternalTopics internal = new InternalTopics(image, live);
        List<PartitionId> ready = internal.readyToGrow();
        if (ready.isEmpty()) {
            return ControllerResult.NOTHING_TO_DO;
        }
        RebalancePlanner planner = new RebalancePlanner(image, live);
        for (PartitionId partition : ready) {
            List<Integer> nodes = requireNonNull(planner.plan.get(partition));
            while (nodes.size() < internal.minReplicas()) {
                int added = planner.bestReplacementFor(NO_NODE, nodes).orElseThrow();
                planner.change(nodes, () -> nodes.add(added));
            }
        }
        return planner.decide(List.of());
    }

    /** Each step makes the racks or the counts strictly more even, so this ends. */
    private void repeatUntilStable(Predicate<List<Integer>> step) {
        for (boolean moved = true; moved; ) {
            moved = false;
            for (List<Integer> nodes : plan.values()) {
                moved |= step.test(nodes);
            }
        }
    }

    /** If no other node can take a replica, it stays, and becomes the least preferred leader. */
    private void leaveDrainedNodes(List<Integer> nodes) {
        for (int node : nodes.stream().filter(drained::contains).toList()) {
            Optional<Integer> successor = bestReplacementFor(node, nodes);
            change(nodes, () -> {
                nodes.remove(Integer.valueOf(node));
                nodes.add(successor.orElse(node));
            });
        }
    }

    private boolean balanceReplicas(List<Integer> nodes) {
        for (int rank = nodes.size() - 1; rank >= 0; rank--) {
            int node = nodes.get(rank);
            int successor = bestReplacementFor(node, nodes).orElse(node);
            long gain = replicasInSameRack(node, node, nodes) - replicasInSameRack(successor, node, nodes);
            if (eligible.contains(node)
                    && (gain > 0 || (gain == 0 && load(replicas, successor) + 1 < load(replicas, node)))) {
                change(nodes, () -> nodes.set(nodes.indexOf(node), successor));
                return true;
            }
        }
        return false;
    }

    private boolean balanceLeaders(List<Integer> nodes) {
        int first = nodes.get(0);
        int successor = nodes.stream()
                .filter(eligible::contains)
                .min(Comparator.comparingInt(node -> load(leaders, node)))
                .orElse(first);
        boolean better = eligible.contains(first) && load(leaders, successor) + 1 < load(leaders, first);
        if (better) {
            change(nodes, () -> Collections.swap(nodes, 0, nodes.indexOf(successor)));
        }
        return better;
    }

    private Optional<Integer> bestReplacementFor(int node, List<Integer> nodes) {
        return eligible.stream()
                .filter(other -> !nodes.contains(other))
                .min(Comparator.<Integer>comparingLong(other -> replicasInSameRack(other, node, nodes))
                        .thenComparingInt(other -> load(replicas, other)));
    }

    private long replicasInSameRack(int candidate, int replaced, List<Integer> nodes) {
        return nodes.stream()
                .filter(other -> other != replaced && image.shareARack(candidate, other))
                .count();
    }

    private void change(List<Integer> nodes, Runnable edit) {
        count(nodes, -1);
        edit.run();
        count(nodes, 1);
    }

    private void count(List<Integer> nodes, int sign) {
        leaders.merge(nodes.get(0), sign, Integer::sum);
        nodes.forEach(node -> replicas.merge(node, sign, Integer::sum));
    }

    private static int load(Map<Integer, Integer> counts, int node) {
        return counts.getOrDefault(node, 0);
    }

    private ControllerResult decide(List<MetadataEvent> first) {
        ReassignmentBuilder changes = new ReassignmentBuilder(image);
        ControllerReply.Builder reply = ControllerReply.newBuilder();
        plan.forEach((partition, nodes) -> {
            TopicImage topic = image.topic(partition.topicId()).orElseThrow();
            if (!nodes.equals(topic.targetOf(partition.index()))) {
                changes.moveTo(partition, nodes);
                reply.addPlannedBuilder()
                        .setTopic(topic.name())
                        .setIndex(partition.index())
                        .addAllFromNodes(topic.targetOf(partition.index()))
                        .addAllToNodes(nodes);
            }
        });
        return new ControllerResult(
                Stream.concat(first.stream(), changes.events().stream()).toList(), reply.build());
    }
}
