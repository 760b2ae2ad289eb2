package dev.varve.node.controller;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.metadata.FeatureLevel;
import dev.varve.node.metadata.ImageVersion;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.proto.admin.ImageProgress;
import dev.varve.proto.common.BootstrapRecord;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.MetadataEvent;
import dev.varve.replication.Protos;
import dev.varve.replication.raft.ClusterView;
import dev.varve.replication.raft.LeaderChangeEntry;
import dev.varve.replication.raft.Message;
import dev.varve.replication.raft.Raft;
import dev.varve.replication.raft.ReplicaId;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.stream.IntStream;

/**
 * One seeded run of a cluster whose operator adds and removes voters and nodes at random, while nodes are killed, wiped
 * and cut off for many changes on end. The controller's rules, the image, the target, the Raft core and the read
 * barrier's decision are the real code. Disks, links and the journal are modelled.
 */
final class VoterSimulation {
    private static final int NODES = 6;
    private static final int STEP_MS = 25;
    private static final int STEPS_WITH_FAULTS = 1200;
    private static final int STEPS_TO_RECOVER = 4000;

    /** Decides which image a node must have before it deletes anything. */
    interface Barrier {
        Optional<ImageVersion> imageToReach(
                BootstrapRecord bootstrap, LeaderChangeEntry own, Map<ReplicaId, ImageProgress> answers);
    }

    /** What the runs must go on causing, or they test nothing. */
    enum Seen {
        VOTER_ADDED,
        VOTER_REMOVED,
        ALL_FOUNDERS_REPLACED,
        VOTER_WIPED,
        NODE_REMOVED,
        REMOVED_NODE_REFUSED,
        ID_REUSED,
        COMMAND_REFUSED,
        DELETION_APPROVED,
        STALE_NODE_HELD_BACK,
        RECOVERED
    }

    private record InFlight(SimulatedVoter from, ReplicaId to, long link, Message message) {}

    final Map<Seen, Integer> seen = new EnumMap<>(Seen.class);

    private final SplittableRandom random;
    private final Barrier barrier;
    private final BootstrapRecord bootstrap;
    private final List<SimulatedVoter> nodes = new ArrayList<>();
    private final Set<ReplicaId> wiped = new HashSet<>();

    /** Nodes hear each other if they are running and on the same side. */
    private final int[] sides = new int[NODES];

    private final long[][] links = new long[NODES][NODES];
    private List<InFlight> inFlight = new ArrayList<>();
    private long linkCount;
    private long nowMs;

    // What has committed, on any node.
    private final List<SimulatedVoter.Write> committed = new ArrayList<>();
    private MetadataImage committedImage = MetadataImage.EMPTY;
    private LeaderChangeEntry committedEntry;
    private long settingsCommittedAt;

    VoterSimulation(long seed, Barrier barrier) {
        this.random = new SplittableRandom(seed);
        this.barrier = barrier;
        List<NodeInfo> identities =
                IntStream.range(0, NODES).mapToObj(this::blank).toList();
        bootstrap = BootstrapRecord.newBuilder()
                .addAllVoters(identities.subList(0, random.nextBoolean() ? 1 : 3))
                .build();
        identities.forEach(identity -> nodes.add(newNode(identity)));
        committedEntry = nodes.get(0).lastEntry();
    }

    private NodeInfo blank(int id) {
        return NodeInfo.newBuilder()
                .setNodeId(id)
                .setMetadataReplicaId(random.nextLong() | Long.MIN_VALUE)
                .addDirectoryIds(Protos.toProto(new UUID(random.nextLong(), random.nextLong())))
                .setMaxFeatureLevel(FeatureLevel.NEWEST.number())
                .build();
    }

    private SimulatedVoter newNode(NodeInfo identity) {
        int id = identity.getNodeId();
        return new SimulatedVoter(
                identity,
                bootstrap,
                (to, message) -> inFlight.add(new InFlight(nodes.get(id), to, links[id][to.nodeId()], message)));
    }

    void run() {
        nodes.forEach(this::start);
        for (int step = 0; step < STEPS_WITH_FAULTS; step++) {
            if (random.nextInt(25) == 0) {
                injectFault(anyNode());
            }
            if (random.nextInt(6) == 0) {
                submit(anyNode(), anyCommand());
            }
            step();
        }
        recover();
    }

    private void injectFault(SimulatedVoter node) {
        switch (random.nextInt(10)) {
            case 0, 1 -> node.kill();
            case 2 -> wipe(node);
            case 3 -> IntStream.range(0, NODES).forEach(id -> sides[id] = random.nextInt(2));
            case 4 -> sides[node.replica.nodeId()] = 1;
            case 5 -> IntStream.range(0, NODES).forEach(id -> sides[id] = 0);
            default -> nodes.stream().filter(other -> random.nextBoolean()).forEach(this::start);
        }
        updateViews();
    }

    private void start(SimulatedVoter node) {
        if (!node.isRunning()) {
            updateViews(); // Its peers notice that the old connections have closed.
            node.start(() -> nowMs, random.split());
        }
    }

    /** Spares a voter that the majority needs now. One that is just being promoted may still be hit. */
    private void wipe(SimulatedVoter node) {
        wiped.add(node.replica);
        if (hasLostMajority(committedEntry)) {
            wiped.remove(node.replica);
            return;
        }
        count(Seen.VOTER_WIPED, committedEntry.voters().contains(node.replica));
        count(Seen.ID_REUSED, committedImage.quorum().isRemoved(node.info));
        nodes.set(node.replica.nodeId(), newNode(blank(node.replica.nodeId())));
    }

    private boolean hasLostMajority(LeaderChangeEntry entry) {
        return 2 * entry.voters().stream().filter(wiped::contains).count()
                >= entry.voters().size();
    }

    private ControllerCommand.Builder anyCommand() {
        ControllerCommand.Builder command = ControllerCommand.newBuilder();
        int kind = random.nextInt(12);
        if (kind < 6) {
            command.getChangeVoterBuilder().setNodeId(random.nextInt(NODES)).setRemove(kind < 3);
        } else if (kind == 6) {
            command.getRemoveNodeBuilder().setNodeId(random.nextInt(NODES));
        } else {
            command.getAlterSettingsBuilder()
                    .setNodeId(MetadataImage.WHOLE_CLUSTER)
                    .addChangesBuilder()
                    .setName("log.retention.ms")
                    .setValue(Long.toString(1_000_000 + nowMs));
        }
        return command;
    }

    /** Gives a command to any controller that the sender can reach, which may be a deposed one. */
    private void submit(SimulatedVoter sender, ControllerCommand.Builder command) {
        for (SimulatedVoter node : reachedBy(sender)) {
            if (node.isController() && node.image().featureLevel() > 0) {
                Set<Integer> live = new HashSet<>();
                reachedBy(node).forEach(other -> live.add(other.replica.nodeId()));
                ControllerResult result = new ControllerStateMachine(
                                node.image(), live, new QuorumState(bootstrap, node.lastEntry()))
                        .decide(command.build());
                count(
                        command.hasRegisterNode() ? Seen.REMOVED_NODE_REFUSED : Seen.COMMAND_REFUSED,
                        result.reply().getErrorCode() != 0);
                node.write(result.events());
            }
        }
    }

    private void step() {
        nowMs += STEP_MS;
        deliver();
        for (SimulatedVoter node : nodes) {
            if (node.isRunning() && node.raft().deadlineMs() <= nowMs) {
                node.input(Raft::onTick);
            }
            if (node.isRunning()) {
                checkLog(node);
            }
            if (node.isRunning() && random.nextInt(3) > 0) {
                node.applyCommitted();
            }
            if (node.isController() && node.log.isEmpty()) {
                found(node);
            }
        }
        updateViews();
        register(anyNode());
        checkBarrier(anyNode());
    }

    private void found(SimulatedVoter controller) {
        List<MetadataEvent> events = new ArrayList<>();
        events.add(MetadataEvent.newBuilder()
                .setFeatureLevel(FeatureLevel.NEWEST.number())
                .build());
        bootstrap
                .getVotersList()
                .forEach(node -> events.add(
                        MetadataEvent.newBuilder().setNodeRegistered(node).build()));
        controller.write(events);
    }

    /** A real node waits for an image first. Not waiting lets a removed node try to come back. */
    private void register(SimulatedVoter node) {
        NodeInfo known = node.image().nodes().get(node.replica.nodeId());
        if (known == null || known.getMetadataReplicaId() != node.replica.id()) {
            submit(node, ControllerCommand.newBuilder().setRegisterNode(node.info));
        }
    }

    /** Each link keeps its messages in order, and now and then holds them back for a step. */
    private void deliver() {
        List<InFlight> due = inFlight;
        inFlight = new ArrayList<>();
        int slow = random.nextInt(2 * NODES);
        due.stream().filter(sent -> sent.to().nodeId() == slow).forEach(inFlight::add);
        for (InFlight sent : due) {
            int to = sent.to().nodeId();
            if (to != slow
                    && sent.link() != 0
                    && sent.link() == links[sent.from().replica.nodeId()][to]
                    && nodes.get(to).replica.equals(sent.to())) {
                nodes.get(to).input(core -> core.onMessage(sent.from().replica, sent.message()));
            }
        }
    }

    private void updateViews() {
        for (int one = 0; one < NODES; one++) {
            for (int other = 0; other < one; other++) {
                boolean up = nodes.get(one).isRunning() && nodes.get(other).isRunning() && sides[one] == sides[other];
                links[one][other] = !up ? 0 : links[one][other] != 0 ? links[one][other] : ++linkCount;
                links[other][one] = links[one][other];
            }
        }
        nodes.stream().filter(SimulatedVoter::isRunning).forEach(node -> node.see(viewOf(node)));
    }

    private ClusterView viewOf(SimulatedVoter node) {
        ClusterView view = new ClusterView(new HashMap<>(), new LinkedHashMap<>(), new ArrayList<>());
        for (SimulatedVoter peer : nodes) {
            long link = links[node.replica.nodeId()][peer.replica.nodeId()];
            if (link != 0) {
                view.links().put(peer.replica.nodeId(), link);
                view.learners().add(peer.replica);
                if (peer.raft().isLeader()) {
                    view.announcements().put(peer.replica, peer.raft().term());
                }
            }
        }
        return view;
    }

    /** The node itself too, if it is running. */
    private List<SimulatedVoter> reachedBy(SimulatedVoter node) {
        return nodes.stream()
                .filter(other -> other.isRunning()
                        && (other.equals(node) || links[node.replica.nodeId()][other.replica.nodeId()] != 0))
                .toList();
    }

    /** No committed event is lost or changed, and no removed node votes or registers again. */
    private void checkLog(SimulatedVoter node) {
        int commit = (int) node.raft().commitOffset();
        if (commit > 0
                && commit <= committed.size()
                && !node.log.get(commit - 1).equals(committed.get(commit - 1))) {
            throw new AssertionError(node.replica + " has committed another write at offset " + (commit - 1));
        }
        if (node.raft().isLeader() && node.raft().term() > committedEntry.epoch()) {
            assertThat(node.log.subList(0, Math.min(committed.size(), node.log.size())))
                    .as("the log of the new leader %s", node.replica)
                    .isEqualTo(committed);
            if (node.raft().isServing()) {
                onEntryCommitted(node.lastEntry());
            }
        }
        while (committed.size() < commit) {
            SimulatedVoter.Write write = node.log.get(committed.size());
            committed.add(write);
            for (MetadataEvent event : write.events()) {
                committedImage = committedImage.apply(event);
                settingsCommittedAt = event.hasDefaultsChanged() ? committed.size() : settingsCommittedAt;
                count(Seen.NODE_REMOVED, event.hasNodeRemoved());
            }
            checkRemovedNodes();
        }
    }

    private void onEntryCommitted(LeaderChangeEntry entry) {
        count(Seen.VOTER_ADDED, entry.voters().size() > committedEntry.voters().size());
        count(
                Seen.VOTER_REMOVED,
                entry.voters().size() < committedEntry.voters().size());
        count(
                Seen.ALL_FOUNDERS_REPLACED,
                entry.voters().stream().allMatch(voter -> voter.nodeId() >= bootstrap.getVotersCount()));
        committedEntry = entry;
        checkRemovedNodes();
    }

    private void checkRemovedNodes() {
        for (NodeInfo removed : committedImage.quorum().removed()) {
            if (committedEntry.voters().contains(Protos.metadataReplicaOf(removed))) {
                throw new AssertionError("the removed node " + removed.getNodeId() + " votes");
            }
        }
        if (committedImage.nodes().values().stream().anyMatch(committedImage.quorum()::isRemoved)) {
            throw new AssertionError("a removed node has registered again");
        }
    }

    /** A node can fetch from a peer the image that it is to reach, so what matters is that this image is new enough. */
    private void checkBarrier(SimulatedVoter node) {
        if (!node.isRunning()) {
            return;
        }
        Map<ReplicaId, ImageProgress> answers = new LinkedHashMap<>();
        reachedBy(node).forEach(other -> answers.put(other.replica, other.progress()));
        Optional<Long> reached = barrier.imageToReach(bootstrap, node.lastEntry(), answers)
                .map(wanted -> Math.max(wanted.sequenceNr(), node.imageVersion().sequenceNr()))
                .filter(sequenceNr -> sequenceNr > 0);
        if (reached.isPresent() && reached.get() < settingsCommittedAt) {
            throw new AssertionError(node.replica + " approves a deletion on stale settings");
        }
        count(Seen.DELETION_APPROVED, reached.isPresent());
        count(
                Seen.STALE_NODE_HELD_BACK,
                reached.isEmpty() && node.imageVersion().sequenceNr() < settingsCommittedAt);
    }

    /** With every node back, the voters become the wanted ones, and every node may delete again. */
    private void recover() {
        IntStream.range(0, NODES).forEach(id -> sides[id] = 0);
        nodes.forEach(this::start);
        for (int step = 0; step < STEPS_TO_RECOVER; step++) {
            step();
            if (hasSettled()) {
                count(Seen.RECOVERED, true);
                return;
            }
        }
        assertThat(nodes)
                .as("the cluster stays stuck, which only the loss of a voter during its promotion can excuse")
                .anyMatch(node ->
                        node.lastEntry().epoch() >= committedEntry.epoch() && hasLostMajority(node.lastEntry()));
    }

    private boolean hasSettled() {
        List<SimulatedVoter> members = nodes.stream()
                .filter(node -> !committedImage.quorum().isRemoved(node.info))
                .toList();
        Map<ReplicaId, ImageProgress> answers = new LinkedHashMap<>();
        members.forEach(node -> answers.put(node.replica, node.progress()));
        return nodes.stream().allMatch(node -> node.isRunning() == members.contains(node))
                && members.stream()
                        .allMatch(node -> node.imageVersion().sequenceNr() == committed.size()
                                && node.target().isReachedBy(committedEntry)
                                && barrier.imageToReach(bootstrap, node.lastEntry(), answers)
                                        .isPresent());
    }

    private SimulatedVoter anyNode() {
        return nodes.get(random.nextInt(NODES));
    }

    private void count(Seen event, boolean happened) {
        if (happened) {
            seen.merge(event, 1, Integer::sum);
        }
    }
}
