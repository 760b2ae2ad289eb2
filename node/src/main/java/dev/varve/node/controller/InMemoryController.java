package dev.varve.node.controller;

import dev.varve.node.metadata.FeatureLevel;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.proto.common.BootstrapRecord;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.ControllerReply;
import dev.varve.proto.metadata.MetadataEvent;
import dev.varve.replication.Protos;
import dev.varve.replication.raft.LeaderChangeEntry;
import java.util.List;
import java.util.Set;

/** The controller's rules without its journal, for the simulator: the events of a command commit at once. */
public final class InMemoryController {
    private final QuorumState quorum;
    private MetadataImage image = MetadataImage.EMPTY.apply(MetadataEvent.newBuilder()
            .setFeatureLevel(FeatureLevel.NEWEST.number())
            .build());

    /** Founds a cluster at the newest feature level, in which all these nodes are registered and vote. */
    public InMemoryController(List<NodeInfo> founders) {
        quorum = new QuorumState(
                BootstrapRecord.newBuilder().addAllVoters(founders).build(),
                new LeaderChangeEntry(
                        1, 0, founders.stream().map(Protos::metadataReplicaOf).toList()));
        founders.forEach(node -> image =
                image.apply(MetadataEvent.newBuilder().setNodeRegistered(node).build()));
    }

    public MetadataImage image() {
        return image;
    }

    public ControllerReply execute(ControllerCommand command, Set<Integer> liveNodes) {
        ControllerResult result = new ControllerStateMachine(image, liveNodes, quorum).decide(command);
        result.events().forEach(event -> image = image.apply(event));
        return result.reply();
    }
}
