package dev.varve.node.controller;

/** The controller's rules without its journal, for the simulator: the events of a command commit at once. */
public final class InMemoryController {
    private final QuorumState quorum;
    private MetadataImage image = MetadataImage.EMPTY.apply(MetadataEvent.newBuilder().setFeatureLevel(FeatureLevel.NEWEST.number()).build());

    /** Founds a cluster at the newest feature level, in which all these nodes are registered and vote. */
    public InMemoryController(List<NodeInfo> founders) {
        quorum = new QuorumState(
                BootstrapRecord.newBuilder().addAllVoters(founders).build(),
                new LeaderChangeEntry(1, 0, founders.stream().map(Protos::metadataReplicaOf).toList()));
        founders.forEach(node -> image = image.apply(MetadataEvent.newBuilder().setNodeRegistered(node).build()));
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
