package dev.varve.node.controller;

import static java.util.Objects.requireNonNull;

import dev.varve.node.metadata.FeatureLevel;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.util.HumanFormat;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.ControllerReply;
import dev.varve.proto.metadata.MetadataEvent;
import dev.varve.proto.metadata.VotersChanged;
import dev.varve.replication.Protos;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.kafka.common.errors.InvalidRequestException;

/**
 * The controller's rules for changing which nodes are to vote on the metadata. It only records the wanted set. The
 * metadata's leader then changes its voters one at a time, and promotes only a learner that has caught up. Each reply
 * says what is still to happen, so a client repeats its command until nothing is.
 */
record VoterChanges(MetadataImage image, Set<Integer> live, QuorumState quorum) {
    ControllerResult decide(ControllerCommand.ChangeVoter request) {
        image.require(FeatureLevel.CLUSTER_CHANGES, "changing the voters");
        int node = request.getNodeId();
        if (request.getRemove()
                && image.quorum().hasRemoved(node)
                && !image.nodes().containsKey(node)) {
            return result(List.of(), "");
        }
        if (!image.nodes().containsKey(node)) {
            throw new InvalidRequestException(
                    "There is no node %d; the nodes are %s. A node registers when it first starts."
                            .formatted(node, image.nodes().keySet()));
        }
        if (request.getResumed() && wanted().contains(node) == request.getRemove()) {
            throw new InvalidRequestException("Another command has undone this one: the voters are now to be %s."
                    .formatted(HumanFormat.nodes(wanted())));
        }
        return request.getRemove() ? remove(node) : add(node);
    }

    private ControllerResult add(int node) {
        if (wanted().contains(node)) {
            return result(List.of(), votes(node) ? "" : promotionOf(node));
        }
        if (!live.contains(node)) {
            throw new InvalidRequestException(
                    "Node %d is down, or the controller cannot reach it. Start it before you make it a voter."
                            .formatted(node));
        }
        return result(
                List.of(eventFor(
                        Stream.concat(wanted().stream(), Stream.of(node)).toList())),
                promotionOf(node));
    }

    /** Throws if that would leave the metadata without a leader. */
    ControllerResult remove(int node) {
        if (!wanted().contains(node)) {
            return result(List.of(), mayStillVote(node) ? demotionOf(node) : "");
        }
        List<Integer> rest = wanted().stream().filter(other -> other != node).toList();
        if (rest.isEmpty()) {
            throw new InvalidRequestException(
                    "Node %d is the only voter. Make another node a voter first, with 'varve cluster add-voter NODE'."
                            .formatted(node));
        }
        // A node that does not vote yet can always be dropped. That mends a wanted set which cannot be reached.
        if (quorum.voterNodes().contains(node)) {
            requireLiveMajority(node, rest);
        }
        boolean mayVote = quorum.voterNodes().contains(node) || live.contains(node);
        return result(List.of(eventFor(rest)), mayVote ? demotionOf(node) : "");
    }

    private void requireLiveMajority(int node, List<Integer> rest) {
        List<Integer> down =
                rest.stream().filter(other -> !live.contains(other)).sorted().toList();
        if (2 * down.size() >= rest.size()) {
            throw new InvalidRequestException(
                    "Without node %d, no majority of the voters would be running: %s would vote, with %s down. Start what is down, or take its vote first, with 'varve cluster remove-voter %d'."
                            .formatted(node, HumanFormat.nodes(rest), HumanFormat.nodes(down), down.get(0)));
        }
        for (int other : down) {
            if (!votes(other)) {
                throw new InvalidRequestException(
                        "Node %d must become a voter before node %d can stop being one, and it is down. Start it, or run 'varve cluster remove-voter %d' first."
                                .formatted(other, node, other));
            }
        }
    }

    /**
     * A forced election leaves one voter, which may have been a learner. The others stay wanted, so that they vote
     * again if they come back, and can be removed if they do not. The image must be of the new era already.
     */
    List<MetadataEvent> afterForcedElection() {
        if (!image.supports(FeatureLevel.CLUSTER_CHANGES)) {
            return List.of();
        }
        return List.of(eventFor(
                Stream.concat(wanted().stream(), quorum.voterNodes().stream().filter(image.nodes()::containsKey))
                        .distinct()
                        .toList()));
    }

    List<Integer> wanted() {
        return image.quorum().wantedVoters(quorum.bootstrap());
    }

    /** Until the log shows the latest wanted set, a leader with an older image could still promote a running node. */
    boolean mayStillVote(int node) {
        return quorum.voterNodes().contains(node)
                || (live.contains(node)
                        && quorum.committed().targetVersion() < image.quorum().version());
    }

    /** The replica that it had before it lost its disk does not count. */
    private boolean votes(int node) {
        NodeInfo registered = requireNonNull(image.nodes().get(node));
        return quorum.committed().voters().contains(Protos.metadataReplicaOf(registered));
    }

    private String promotionOf(int node) {
        return live.contains(node)
                ? "Node %d is catching up with the metadata.".formatted(node)
                : "Node %d is to become a voter, and is down. Start it, or run 'varve cluster remove-voter %d'."
                        .formatted(node, node);
    }

    /** The leader adds all missing voters before it removes any. */
    private String demotionOf(int node) {
        return wanted().stream()
                .filter(other -> other != node && !votes(other))
                .findFirst()
                .map(this::promotionOf)
                .orElse("Node %d keeps its vote until a majority of the other voters is in sync.".formatted(node));
    }

    private MetadataEvent eventFor(List<Integer> nodes) {
        return MetadataEvent.newBuilder()
                .setVotersChanged(VotersChanged.newBuilder()
                        .addAllNodeIds(nodes)
                        .setVersion(image.issued().next()))
                .build();
    }

    ControllerResult result(List<MetadataEvent> events, String unfinished) {
        return new ControllerResult(
                events,
                ControllerReply.newBuilder()
                        .setUnfinished(unfinished)
                        .addAllVoters(quorum.voterNodes())
                        .build());
    }
}
