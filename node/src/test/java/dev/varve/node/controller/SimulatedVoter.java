package dev.varve.node.controller;

import static java.util.Objects.requireNonNull;

import dev.varve.node.metadata.Assignments;
import dev.varve.node.metadata.ImageVersion;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.ReadQuorum;
import dev.varve.proto.admin.ImageProgress;
import dev.varve.proto.common.BootstrapRecord;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.metadata.MetadataEvent;
import dev.varve.replication.Protos;
import dev.varve.replication.raft.ClusterView;
import dev.varve.replication.raft.DurableState;
import dev.varve.replication.raft.Effect;
import dev.varve.replication.raft.LeaderChangeEntry;
import dev.varve.replication.raft.LogTruncation;
import dev.varve.replication.raft.Message;
import dev.varve.replication.raft.Payload;
import dev.varve.replication.raft.Raft;
import dev.varve.replication.raft.RaftConfig;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.raft.SourceSegmentAge;
import dev.varve.replication.raft.TargetVoters;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.StableOffset;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * One node's disk and process in a {@link VoterSimulation}: the real Raft core, image and target, over a log in memory
 * in which each of the controller's writes takes one offset. A wiped node is a new object.
 */
final class SimulatedVoter {
    private static final RaftConfig CONFIG = new RaftConfig(true, 1, 30_000, 0);

    /** The write at an offset. */
    record Write(long offset, List<MetadataEvent> events) implements Payload {
        @Override
        public ByteBuffer bytes() {
            throw new UnsupportedOperationException("the core never looks inside");
        }

        @Override
        public int sizeInBytes() {
            return 1;
        }

        @Override
        public void retain() {}

        @Override
        public void release() {}
    }

    final NodeInfo info;
    final ReplicaId replica;
    final List<Write> log = new ArrayList<>();

    private final BootstrapRecord bootstrap;
    private final BiConsumer<ReplicaId, Message> network;
    private @Nullable DurableState stored;

    // What a restart loses.
    private @Nullable Raft raft;
    private ClusterView view = ClusterView.ALONE;
    private TargetVoters target = TargetVoters.UNKNOWN;
    private MetadataImage image = MetadataImage.EMPTY;
    private int applied = -1;

    SimulatedVoter(NodeInfo info, BootstrapRecord bootstrap, BiConsumer<ReplicaId, Message> network) {
        this.info = info;
        this.replica = Protos.metadataReplicaOf(info);
        this.bootstrap = bootstrap;
        this.network = network;
    }

    void start(LongSupplier clock, RandomGenerator random) {
        boolean isNew = stored == null;
        raft = new Raft(replica, state(), log.size(), CONFIG, clock, random);
        view = ClusterView.ALONE;
        target = TargetVoters.UNKNOWN;
        image = MetadataImage.EMPTY;
        applied = -1;
        input(isNew ? core -> core.onCreated(view) : core -> core.onView(view));
    }

    void kill() {
        raft = null;
    }

    boolean isRunning() {
        return raft != null;
    }

    Raft raft() {
        return requireNonNull(raft);
    }

    MetadataImage image() {
        return image;
    }

    ImageVersion imageVersion() {
        return new ImageVersion(0, Math.max(0, applied));
    }

    TargetVoters target() {
        return target;
    }

    DurableState state() {
        return stored != null
                ? stored
                : DurableState.initial(bootstrap.getVotersList().stream()
                        .map(Protos::metadataReplicaOf)
                        .toList());
    }

    LeaderChangeEntry lastEntry() {
        return state().epochHistory().last();
    }

    /** As with the journal, a command runs only when all earlier writes have committed. */
    boolean isController() {
        return raft != null && raft.acceptsWrites() && applied == log.size();
    }

    void write(List<MetadataEvent> events) {
        if (!events.isEmpty()) {
            Write write = new Write(log.size(), events);
            log.add(write);
            input(core -> core.onProduced(write, log.size()));
        }
    }

    void see(ClusterView now) {
        if (!now.equals(view)) {
            view = now;
            input(core -> core.onView(now));
        }
    }

    ImageProgress progress() {
        Raft core = raft();
        ReplicaStatus status = new ReplicaStatus(
                core.term(),
                core.isLeader(),
                core.isServing(),
                core.hasCurrentCommit(),
                0,
                core.commitOffset(),
                StableOffset.at(core.commitOffset()),
                log.size(),
                core.epochHistory(),
                List.of(),
                false,
                List.of());
        return ImageProgress.newBuilder()
                .setEra(0)
                .setSequenceNr(imageVersion().sequenceNr())
                .setReplica(ReadQuorum.describe(replica, lastEntry(), status, applied))
                .build();
    }

    /** Applies what has committed. It runs some time after the commit, as the journal's thread does. */
    void applyCommitted() {
        if (!raft().hasCurrentCommit() || applied >= raft().commitOffset()) {
            return;
        }
        for (applied = Math.max(0, applied); applied < raft().commitOffset(); applied++) {
            for (MetadataEvent event : log.get(applied).events()) {
                image = image.apply(event);
            }
        }
        TargetVoters next = Assignments.metadataTarget(bootstrap, image);
        if (image.quorum().isRemoved(info)) {
            kill();
        } else if (next.version() > target.version()) {
            target = next;
            input(core -> core.setTargetVoters(next));
        }
    }

    void input(Consumer<Raft> input) {
        Raft core = raft();
        ArrayDeque<Consumer<Raft>> inputs = new ArrayDeque<>(List.of(input));
        while (!inputs.isEmpty()) {
            inputs.removeFirst().accept(core);
            List<Effect> effects = new ArrayList<>();
            core.moveEffectsTo(effects);
            effects.forEach(effect -> perform(effect, inputs));
        }
    }

    /** The disk never fails here. The replication module's simulator covers that. */
    private void perform(Effect effect, ArrayDeque<Consumer<Raft>> completions) {
        if (effect instanceof Effect.Store store) {
            stored = store.state();
        } else if (effect instanceof Effect.Send send) {
            network.accept(send.to(), send.message());
        } else if (effect instanceof Effect.Write write) {
            log.add((Write) write.records());
        } else if (effect instanceof Effect.TruncateLog cut) {
            log.subList((int) ((LogTruncation.Truncate) cut.truncation()).offset(), log.size())
                    .clear();
        } else if (effect instanceof Effect.SyncSoon) {
            completions.add(core -> core.onSynced(log.size()));
        } else if (effect instanceof Effect.Read read) {
            Write write = log.get((int) read.from().offset());
            completions.add(
                    core -> core.onRead(read, write, new SourceSegmentAge(0, 0, 0, 0, false), write.offset() + 1));
        }
    }
}
