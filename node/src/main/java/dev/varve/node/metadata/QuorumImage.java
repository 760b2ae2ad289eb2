package dev.varve.node.metadata;

import dev.varve.proto.common.BootstrapRecord;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.metadata.MetadataEvent;
import dev.varve.proto.metadata.VotersChanged;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;

/**
 * The part of the metadata that says which nodes are to vote on it, and which have been removed. Immutable.
 *
 * @param lastChange empty as long as the voters are those that founded the cluster
 * @param removed the identities of removed nodes, the oldest first
 */
public record QuorumImage(VotersChanged lastChange, List<NodeInfo> removed) {
    static final QuorumImage EMPTY = new QuorumImage(VotersChanged.getDefaultInstance(), List.of());

    /** The disk of a node that was removed before so many others counts as a new node's. */
    static final int MAX_REMOVED = 1000;

    /** The nodes that are to vote, in the order in which they were added. */
    public List<Integer> wantedVoters(BootstrapRecord bootstrap) {
        return lastChange.getNodeIdsCount() > 0
                ? lastChange.getNodeIdsList()
                : bootstrap.getVotersList().stream().map(NodeInfo::getNodeId).toList();
    }

    /** Rises with each change of the wanted voters. */
    public long version() {
        return lastChange.getVersion();
    }

    /** Whether this is a removed node, with any of its disks. A node with empty disks may reuse the id. */
    public boolean isRemoved(NodeInfo node) {
        return removed.stream()
                .anyMatch(gone -> gone.getNodeId() == node.getNodeId()
                        && (gone.getMetadataReplicaId() == node.getMetadataReplicaId()
                                || !Collections.disjoint(gone.getDirectoryIdsList(), node.getDirectoryIdsList())));
    }

    /** Whether a node with this id has ever been removed. */
    public boolean hasRemoved(int nodeId) {
        return removed.stream().anyMatch(gone -> gone.getNodeId() == nodeId);
    }

    /** What a removed node says as it stops. */
    public static String explainRemoval(int nodeId) {
        return "node %d has been removed from the cluster; to add it as a new node, list running nodes as its only first contacts, in controller.quorum.bootstrap.servers, and then empty its log.dirs"
                .formatted(nodeId);
    }

    QuorumImage with(VotersChanged change) {
        return new QuorumImage(change, removed);
    }

    QuorumImage without(NodeInfo node) {
        return new QuorumImage(
                lastChange,
                Stream.concat(removed.stream(), Stream.of(node))
                        .skip(Math.max(0, removed.size() + 1 - MAX_REMOVED))
                        .toList());
    }

    /** There are none until an operator has changed something, which the first feature level does not allow. */
    List<MetadataEvent.Builder> toEvents() {
        List<MetadataEvent.Builder> events = new ArrayList<>();
        if (lastChange.getNodeIdsCount() > 0) {
            events.add(MetadataEvent.newBuilder().setVotersChanged(lastChange));
        }
        removed.forEach(node -> events.add(MetadataEvent.newBuilder().setNodeRemoved(node)));
        return events;
    }
}
