package dev.varve.node.controller;

import dev.varve.node.metadata.FeatureLevel;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.TopicImage;
import dev.varve.node.util.HumanFormat;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.MetadataEvent;
import dev.varve.proto.metadata.PartitionAssignment;
import dev.varve.replication.PartitionId;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.BrokerIdNotRegisteredException;
import org.apache.kafka.common.errors.InvalidRequestException;
import org.apache.kafka.common.internals.Topic;

/**
 * The controller's rules for removing a node: drain it, take its vote, and forget it. Each command takes the next step
 * that the metadata allows, so a removal needs no state of its own, and is resumed by sending the command again.
 */
final class NodeRemoval {
    private final Set<Integer> live;
    private final QuorumState quorum;
    private final int node;
    private final List<MetadataEvent> events = new ArrayList<>();

    /** With {@link #events} applied. */
    private MetadataImage image;

    private NodeRemoval(MetadataImage image, Set<Integer> live, QuorumState quorum, int node) {
        this.image = image;
        this.live = live;
        this.quorum = quorum;
        this.node = node;
    }

    static ControllerResult decide(
            MetadataImage image, Set<Integer> live, QuorumState quorum, ControllerCommand.RemoveNode request) {
        image.require(FeatureLevel.CLUSTER_CHANGES, "removing a node");
        NodeRemoval removal = new NodeRemoval(image, live, quorum, request.getNodeId());
        NodeInfo known = image.nodes().get(request.getNodeId());
        if (known == null && image.quorum().hasRemoved(request.getNodeId())) {
            return removal.result("");
        }
        if (known == null) {
            throw new BrokerIdNotRegisteredException("There is no node %d; the nodes are %s."
                    .formatted(request.getNodeId(), image.nodes().keySet()));
        }
        if (request.getOnlyForget()) {
            removal.requireIdle();
            return removal.forget(known);
        }
        if (!request.getResumed()) {
            return removal.advance(known);
        }
        if (!known.getDrained()) {
            throw new InvalidRequestException("Another command has undone this one: node %d is no longer drained."
                    .formatted(request.getNodeId()));
        }
        try {
            return removal.advance(known);
        } catch (ApiException obstacle) {
            // What was possible at first has become impossible, most likely because a node is restarting.
            return removal.voters().result(List.of(), String.valueOf(obstacle.getMessage()));
        }
    }

    private ControllerResult advance(NodeInfo known) {
        var unused = voters().remove(node); // Refuses before anything has moved.
        requireMajorities();
        if (!known.getDrained() || !partitionsWhere(this::isTarget).isEmpty()) {
            drain();
        }
        int held = partitionsWhere(this::runsHere).size();
        if (held > 0) {
            return result("Node %d still holds %s.".formatted(node, HumanFormat.count(held, "replica")));
        }
        ControllerResult demotion = voters().remove(node);
        apply(demotion.events());
        String unfinished = demotion.reply().getUnfinished();
        return unfinished.isEmpty() ? forget(known) : result(unfinished);
    }

    private void requireIdle() {
        int held = partitionsWhere(this::runsHere).size();
        if (held > 0 || voters().wanted().contains(node) || quorum.voterNodes().contains(node)) {
            throw new InvalidRequestException(
                    "Node %d still %s. 'varve cluster remove %d' sees to that, and unregisters it."
                            .formatted(node, held > 0 ? "holds " + HumanFormat.count(held, "replica") : "votes", node));
        }
        if (voters().mayStillVote(node)) {
            throw new InvalidRequestException(
                    "The voters are changing. Wait for that, or stop node %d first.".formatted(node));
        }
    }

    /** A partition moves only while it has a leader. */
    private void requireMajorities() {
        List<PartitionId> stuck = partitionsWhere(partition -> {
            List<Integer> voters = partition.getNodesBeforeCount() > 0
                    ? partition.getNodesBeforeList()
                    : TopicImage.nodesOf(partition.getReplicasList());
            return voters.contains(node)
                    && 2 * voters.stream().filter(live::contains).count() <= voters.size();
        });
        if (!stuck.isEmpty() && !live.contains(node)) {
            throw new InvalidRequestException(
                    "Node %d is down, and may have the only copy of records of %s. Start it, or delete what you can lose. If it is gone for good, run 'varve cluster drain %d --no-wait', and then 'varve cluster force-leader' for each partition that has no leader."
                            .formatted(node, describe(stuck), node));
        }
    }

    /** Varve's own topics shrink with the cluster. A user's topic never loses a replica unasked. */
    private void drain() {
        apply(RebalancePlanner.drain(
                        image,
                        live,
                        ControllerCommand.Drain.newBuilder().setNodeId(node).build())
                .events());
        ReassignmentBuilder shrunk = new ReassignmentBuilder(image);
        int fewest = new InternalTopics(image, live).minReplicas();
        List<PartitionId> stuck = new ArrayList<>();
        for (PartitionId partition : partitionsWhere(this::isTarget)) {
            List<Integer> rest = topicOf(partition).targetOf(partition.index()).stream()
                    .filter(other -> other != node)
                    .toList();
            if (Topic.isInternal(topicOf(partition).name()) && rest.size() >= Math.max(1, fewest)) {
                shrunk.moveTo(partition, rest);
            } else {
                stuck.add(partition);
            }
        }
        if (!stuck.isEmpty()) {
            throw new InvalidRequestException(
                    "No running node is free to take node %d's replica of %s. Add or start a node first, or lower the replication factor with 'varve topic alter TOPIC --replication-factor N'."
                            .formatted(node, describe(stuck)));
        }
        apply(shrunk.events());
    }

    private ControllerResult forget(NodeInfo known) {
        // A later node with this id must not inherit, say, a short retention.
        if (image.defaults().containsScopes(node)) {
            events.add(MetadataEvent.newBuilder()
                    .setDefaultsChanged(image.defaults().toBuilder()
                            .setVersion(image.defaults().getVersion() + 1)
                            .removeScopes(node))
                    .build());
        }
        events.add(MetadataEvent.newBuilder()
                .setNodeRemoved(NodeInfo.newBuilder()
                        .setNodeId(node)
                        .setMetadataReplicaId(known.getMetadataReplicaId())
                        .addAllDirectoryIds(known.getDirectoryIdsList()))
                .build());
        return result("");
    }

    private boolean isTarget(PartitionAssignment partition) {
        return TopicImage.nodesOf(partition.getReplicasList()).contains(node);
    }

    private boolean runsHere(PartitionAssignment partition) {
        return TopicImage.nodesOf(TopicImage.running(partition)).contains(node);
    }

    private List<PartitionId> partitionsWhere(Predicate<PartitionAssignment> test) {
        return image.topics().values().stream()
                .flatMap(topic -> IntStream.range(0, topic.partitions().size())
                        .filter(index -> test.test(topic.partitions().get(index)))
                        .mapToObj(topic::partitionId))
                .toList();
    }

    /** Names a user's partition if there is one. */
    private String describe(List<PartitionId> partitions) {
        PartitionId named = partitions.stream()
                .filter(partition -> !Topic.isInternal(topicOf(partition).name()))
                .findFirst()
                .orElse(partitions.get(0));
        return topicOf(named).name() + "-" + named.index()
                + (partitions.size() > 1 ? " and " + HumanFormat.count(partitions.size() - 1, "other partition") : "");
    }

    private TopicImage topicOf(PartitionId partition) {
        return image.topic(partition.topicId()).orElseThrow();
    }

    private VoterChanges voters() {
        return new VoterChanges(image, live, quorum);
    }

    private void apply(List<MetadataEvent> more) {
        events.addAll(more);
        for (MetadataEvent event : more) {
            image = image.apply(event);
        }
    }

    private ControllerResult result(String unfinished) {
        return voters().result(List.copyOf(events), unfinished);
    }
}
