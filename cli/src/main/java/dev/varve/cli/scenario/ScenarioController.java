package dev.varve.cli.scenario;

import dev.varve.node.config.NodeDefaults;
import dev.varve.node.config.ServerConfig;
import dev.varve.node.config.TopicSettings;
import dev.varve.node.controller.InMemoryController;
import dev.varve.node.metadata.FeatureLevel;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.TopicImage;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.ControllerReply;
import dev.varve.proto.metadata.Move;
import dev.varve.proto.metadata.PartitionAssignment;
import dev.varve.proto.metadata.ReplicaAssignment;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import dev.varve.replication.peer.LeaderRegistry;
import dev.varve.replication.raft.LeaderChangeEntry;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.raft.TargetVoters;
import dev.varve.replication.replica.ReplicaConfig;
import dev.varve.replication.simulator.SimulatedMetadata;
import dev.varve.replication.simulator.SimulatedNode;
import dev.varve.replication.simulator.Simulator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Runs the real controller's rules for a scenario. Its log is not replicated: a decision commits at once, and a node
 * learns of it as soon as it is linked to a majority.
 */
final class ScenarioController implements SimulatedMetadata {
    private final Simulator cluster;
    private final InMemoryController controller;
    private final Map<Integer, MetadataImage> learnt = new HashMap<>();
    private final Map<ReplicaId, Integer> wipesWhenIssued = new HashMap<>();

    ScenarioController(Simulator cluster) {
        this.cluster = cluster;
        this.controller = new InMemoryController(
                cluster.nodes.stream().map(ScenarioController::describe).toList());
    }

    /** A wiped node has a new directory, and a new replica of the metadata. */
    private static NodeInfo describe(SimulatedNode node) {
        return NodeInfo.newBuilder()
                .setNodeId(node.id)
                .addDirectoryIds(Protos.toProto(new UUID(node.id, node.wipes)))
                .setMetadataReplicaId(-1000L * node.id - node.wipes)
                .setMaxFeatureLevel(FeatureLevel.NEWEST.number())
                .build();
    }

    void create(Scenario.Topic topic, int partition) {
        ControllerReply reply = execute(ControllerCommand.newBuilder()
                .setCreateTopic(ControllerCommand.CreateTopic.newBuilder()
                        .setTopicId(Protos.toProto(idOf(partition).topicId()))
                        .setName(topic.name())
                        .putAllSettings(topic.settings())
                        .addPlacement(ControllerCommand.Nodes.newBuilder()
                                .addAllNodeIds(IntStream.rangeClosed(1, topic.replicas())
                                        .boxed()
                                        .toList()))));
        if (reply.getErrorCode() != 0) {
            throw new ScenarioException(topic.line(), reply.getErrorMessage());
        }
        cluster.nodes.forEach(node -> node.configure(partition, configOf(partition)));
    }

    static ReplicaConfig configOf(Map<String, String> settings, long version) {
        return new TopicSettings(settings, NodeDefaults.NONE).forReplica(ServerConfig.Limits.DEFAULTS, version);
    }

    private ReplicaConfig configOf(int partition) {
        TopicImage topic = controller.image().topic(idOf(partition).topicId()).orElseThrow();
        return configOf(topic.settings(), controller.image().configVersionOf(topic));
    }

    boolean isCompacted(int partition) {
        return configOf(partition).log().retention().compaction() != null;
    }

    void configure(int partition, Map<String, String> settings) {
        ControllerCommand.AlterSettings.Builder change = ControllerCommand.AlterSettings.newBuilder()
                .setTopicId(Protos.toProto(idOf(partition).topicId()));
        settings.forEach((name, value) -> change.addChangesBuilder()
                .setName(name)
                .setOperation(ControllerCommand.Operation.SET)
                .setValue(value));
        executeForUser(ControllerCommand.newBuilder().setAlterSettings(change));
    }

    void reassign(int partition, List<Integer> nodes) {
        executeForUser(ControllerCommand.newBuilder()
                .setReassign(ControllerCommand.Reassign.newBuilder()
                        .addMoves(Move.newBuilder()
                                .setPartition(Protos.toProto(idOf(partition)))
                                .addAllNodeIds(nodes))));
    }

    private void executeForUser(ControllerCommand.Builder command) {
        if (cluster.nodes.stream().noneMatch(this::reachesMajority)) {
            throw new StepFailedException("there is no controller, because no node is linked to a majority");
        }
        ControllerReply reply = execute(command);
        String refusal = reply.getResultsCount() > 0 ? reply.getResults(0).getErrorMessage() : reply.getErrorMessage();
        if (!refusal.isEmpty()) {
            throw new StepFailedException(refusal);
        }
    }

    private ControllerReply execute(ControllerCommand.Builder command) {
        ControllerReply reply = controller.execute(
                command.build(),
                cluster.nodes.stream()
                        .filter(SimulatedNode::isResponsive)
                        .map(node -> node.id)
                        .collect(Collectors.toSet()));
        cluster.nodes.stream().filter(SimulatedNode::isUp).forEach(node -> node.run(() -> inform(node)));
        return reply;
    }

    void onStarted(SimulatedNode node) {
        execute(ControllerCommand.newBuilder().setRegisterNode(describe(node)));
        node.leaders.addListener(new LeaderRegistry.Listener() {
            @Override
            public void onNodesChanged() {
                node.run(() -> inform(node));
            }
        });
    }

    private void inform(SimulatedNode node) {
        MetadataImage image = controller.image();
        if (reachesMajority(node) && !image.equals(learnt.put(node.id, image))) {
            for (int partition = 0; partition < image.topics().size(); partition++) {
                if (node.configOf(partition).version() != configOf(partition).version()) {
                    node.configure(partition, configOf(partition));
                }
                node.readMetadata(partition);
            }
        }
        node.run(() -> node.knowSettings(reachesMajority(node)));
    }

    private boolean reachesMajority(SimulatedNode node) {
        return node.isResponsive() && node.leaders.livePeers().size() + 1 > cluster.nodes.size() / 2;
    }

    @Override
    public Plan planOf(int partition) {
        PartitionAssignment assigned =
                controller.image().partition(idOf(partition)).orElse(PartitionAssignment.getDefaultInstance());
        TopicImage.running(assigned)
                .forEach(replica -> wipesWhenIssued.put(Protos.fromProto(replica.getReplica()), (int)
                        Protos.fromProto(replica.getDirectoryId()).getLeastSignificantBits()));
        return new Plan(
                TopicImage.initialVoters(assigned).stream()
                        .map(Protos::fromProto)
                        .toList(),
                new TargetVoters(idsOf(assigned.getReplicasList()), assigned.getVersion()),
                idsOf(assigned.getLeavingList()),
                assigned.getPending());
    }

    private static List<ReplicaId> idsOf(List<ReplicaAssignment> replicas) {
        return replicas.stream()
                .map(replica -> Protos.fromProto(replica.getReplica()))
                .toList();
    }

    @Override
    public int wipesWhenIssued(ReplicaId replica) {
        return Objects.requireNonNull(wipesWhenIssued.get(replica));
    }

    @Override
    public void replace(int partition, ReplicaId lost) {
        execute(ControllerCommand.newBuilder().setReplace(entry(partition, lost.id())));
    }

    @Override
    public void onServing(int partition, LeaderChangeEntry committed) {
        Plan plan = planOf(partition);
        if (plan.pending() && plan.target().isReachedBy(committed)) {
            execute(ControllerCommand.newBuilder()
                    .setFinish(entry(partition, plan.target().version())));
        }
    }

    private ControllerCommand.Replicas.Builder entry(int partition, long number) {
        return ControllerCommand.Replicas.newBuilder()
                .addEntries(ControllerCommand.Replicas.Entry.newBuilder()
                        .setPartition(Protos.toProto(idOf(partition)))
                        .setNumber(number));
    }

    private PartitionId idOf(int partition) {
        return cluster.partitions.get(partition).id();
    }
}
