package dev.varve.node.controller;

import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.QuotaImage;
import dev.varve.node.metadata.TopicImage;
import dev.varve.node.security.Acls;
import dev.varve.node.security.Users;
import dev.varve.node.util.Text;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.metadata.AccessChanged;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.ControllerReply;
import dev.varve.proto.metadata.MetadataEvent;
import dev.varve.proto.metadata.TopicCreated;
import dev.varve.proto.metadata.TopicSettingsChanged;
import dev.varve.replication.Protos;
import dev.varve.replication.raft.ForcedElectionEpochs;
import dev.varve.replication.replica.ReplicaStatus;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.apache.pekko.actor.typed.BackoffSupervisorStrategy;
import org.apache.pekko.actor.typed.Behavior;
import org.apache.pekko.actor.typed.SupervisorStrategy;
import org.apache.pekko.actor.typed.javadsl.ActorContext;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import org.apache.pekko.persistence.typed.PersistenceId;
import org.apache.pekko.persistence.typed.SnapshotSelectionCriteria;
import org.apache.pekko.persistence.typed.javadsl.CommandHandler;
import org.apache.pekko.persistence.typed.javadsl.Effect;
import org.apache.pekko.persistence.typed.javadsl.EventHandler;
import org.apache.pekko.persistence.typed.javadsl.EventSourcedBehavior;
import org.apache.pekko.persistence.typed.javadsl.Recovery;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The actor that writes the cluster's metadata, like Kafka's QuorumController. It runs on the leader of the metadata
 * partition, which is its journal. {@link ControllerStateMachine} decides which events a command makes.
 */
final class Controller extends EventSourcedBehavior<Controller.Command, MetadataEvent, Controller.State> {
    private static final Logger LOG = LoggerFactory.getLogger(Controller.class);
    private static final String PERSISTENCE_ID = "controller";
    private static final Duration GROW_INTERVAL = Duration.ofSeconds(1);

    /** The journal fails whenever this node loses the leadership during a write, so that gets no stack trace. */
    private static final BackoffSupervisorStrategy STOP_QUIETLY = SupervisorStrategy.restartWithBackoff(
                    Duration.ofSeconds(1), Duration.ofSeconds(1), 0)
            .withMaxRestarts(0)
            .withLoggingEnabled(false);

    /** A snapshot is due when the events since the last one outnumber the topics by this much. */
    static final int SNAPSHOT_SLACK_EVENTS = 500;

    sealed interface Command {}

    record Execute(ControllerCommand command, Consumer<ControllerReply> replyTo) implements Command {}

    private record DecideWaiting() implements Command {}

    private record Bootstrap() implements Command {}

    private record TakeSnapshot() implements Command {}

    private record GrowInternalTopics() implements Command {}

    record State(MetadataImage image, long eventsSinceSnapshot) {
        State apply(MetadataEvent event) {
            // A mirror's credentials leave the disks only with the events before the next snapshot.
            long weight = event.hasMirrorRemoved() ? Integer.MAX_VALUE : 1;
            return new State(image.apply(event), event.hasSnapshotEnd() ? 0 : eventsSinceSnapshot + weight);
        }

        boolean isDueForSnapshot() {
            return eventsSinceSnapshot >= SNAPSHOT_SLACK_EVENTS + image.topics().size();
        }
    }

    private final ActorContext<Command> context;
    private final ControllerServices services;

    /** Bounded by what each node's {@link ControllerClient} has in flight. */
    private final Queue<Execute> waiting = new ArrayDeque<>();

    private Controller(ActorContext<Command> context, ControllerServices services) {
        super(PersistenceId.ofUniqueId(PERSISTENCE_ID), STOP_QUIETLY);
        this.context = context;
        this.services = services;
    }

    /** The actor stops when a write fails, because it then cannot know what the journal holds. */
    static Behavior<Command> create(ControllerServices services) {
        return Behaviors.setup(context -> Behaviors.withTimers(timers -> {
            context.getSelf().tell(new Bootstrap());
            // A node that restarts sends no command, so only a timer notices that a topic can grow.
            timers.startTimerWithFixedDelay(new GrowInternalTopics(), GROW_INTERVAL);
            return new Controller(context, services);
        }));
    }

    @Override
    public State emptyState() {
        return new State(MetadataImage.EMPTY, 0);
    }

    @Override
    public Recovery recovery() {
        return Recovery.withSnapshotSelectionCriteria(SnapshotSelectionCriteria.none());
    }

    @Override
    public EventHandler<State, MetadataEvent> eventHandler() {
        return State::apply;
    }

    @Override
    public CommandHandler<Command, MetadataEvent, State> commandHandler() {
        return newCommandHandlerBuilder()
                .forAnyState()
                .onCommand(Execute.class, (state, execute) -> onExecute(execute))
                .onCommand(DecideWaiting.class, (state, decide) -> onDecideWaiting(state))
                .onCommand(Bootstrap.class, (state, bootstrap) -> onBootstrap(state))
                .onCommand(TakeSnapshot.class, (state, take) -> onTakeSnapshot(state))
                .onCommand(GrowInternalTopics.class, (state, grow) -> onGrowInternalTopics(state))
                .build();
    }

    /** In a new cluster, sets the feature level, registers the voters and adds the first user. After a forced election, begins a new era. */
    private Effect<MetadataEvent, State> onBootstrap(State state) {
        List<MetadataEvent> events = new ArrayList<>();
        ReplicaStatus status = services.metadataReplica().status();
        int era = ForcedElectionEpochs.of(status.epoch());
        if (era > state.image().issued().era()) {
            MetadataEvent begun = MetadataEvent.newBuilder().setEraBegun(era).build();
            events.add(begun);
            events.addAll(new VoterChanges(
                            state.image().apply(begun), services.liveNodes().get(), quorumOf(status))
                    .afterForcedElection());
        }
        if (state.image().featureLevel() > 0) {
            return Effect().persist(events);
        }
        int level = services.bootstrap().getVotersList().stream()
                .mapToInt(NodeInfo::getMaxFeatureLevel)
                .min()
                .orElseThrow();
        events.add(MetadataEvent.newBuilder().setFeatureLevel(level).build());
        services.bootstrap()
                .getVotersList()
                .forEach(node -> events.add(
                        MetadataEvent.newBuilder().setNodeRegistered(node).build()));
        services.initialUser()
                .map(Users::scramUserOf)
                .ifPresent(user -> events.add(MetadataEvent.newBuilder()
                        .setAccessChanged(AccessChanged.newBuilder().addUsers(user))
                        .build()));
        return Effect().persist(events);
    }

    /** The commands that arrived during a write all reach this before the message that it sends, and so share the next. */
    private Effect<MetadataEvent, State> onExecute(Execute execute) {
        if (waiting.isEmpty()) {
            context.getSelf().tell(new DecideWaiting());
        }
        waiting.add(execute);
        return Effect().none();
    }

    private Effect<MetadataEvent, State> onDecideWaiting(State state) {
        ReplicaStatus status = services.metadataReplica().status();
        // Only while it serves has the replica's last leader-change entry committed.
        if (state.image().featureLevel() == 0 || !status.serving()) {
            waiting.forEach(execute -> execute.replyTo().accept(ControllerHost.NOT_CONTROLLER));
            waiting.clear();
            return Effect().none();
        }
        CommandBatch batch = CommandBatch.take(
                waiting,
                state.image(),
                image -> new ControllerStateMachine(image, services.liveNodes().get(), quorumOf(status)));
        if (!waiting.isEmpty()) {
            context.getSelf().tell(new DecideWaiting());
        }
        return Effect().persist(batch.events()).thenRun((State after) -> {
            for (CommandBatch.Decided each : batch.decided()) {
                each.result().events().forEach(event -> log(event, each.before()));
                each.execute()
                        .replyTo()
                        .accept(each.result().reply().toBuilder()
                                .setSequenceNr(lastSequenceNumber(context))
                                .build());
            }
            if (after.isDueForSnapshot()) {
                context.getSelf().tell(new TakeSnapshot());
            }
        });
    }

    private QuorumState quorumOf(ReplicaStatus status) {
        return new QuorumState(services.bootstrap(), status.epochHistory().last());
    }

    private Effect<MetadataEvent, State> onGrowInternalTopics(State state) {
        List<MetadataEvent> events = RebalancePlanner.growInternalTopics(
                        state.image(), services.liveNodes().get())
                .events();
        return Effect().persist(events).thenRun(() -> events.forEach(event -> log(event, state.image())));
    }

    private Effect<MetadataEvent, State> onTakeSnapshot(State state) {
        if (!state.isDueForSnapshot()) {
            return Effect().none();
        }
        long before = lastSequenceNumber(context);
        return Effect().persist(state.image().snapshot()).thenRun(() -> {
            // If this fails, the next snapshot's deletion covers these events too.
            var unused = services.journal().deleteTo(PERSISTENCE_ID, before);
        });
    }

    private static void log(MetadataEvent event, MetadataImage before) {
        if (event.hasTopicCreated()) {
            TopicCreated topic = event.getTopicCreated();
            int replicas = topic.getPartitions(0).getReplicasCount();
            LOG.info(
                    "created the topic {}: partitions {}, replicas {}",
                    topic.getName(),
                    topic.getPartitionsCount(),
                    replicas);
            if (replicas == 2) {
                LOG.warn("the topic {} has two replicas, and so takes no writes while either is down", topic.getName());
            }
        } else if (event.hasTopicSettingsChanged()) {
            TopicSettingsChanged change = event.getTopicSettingsChanged();
            before.topic(Protos.fromProto(change.getTopicId()))
                    .ifPresent(topic ->
                            LOG.info("the topic {} now sets {}", topic.name(), new TreeMap<>(change.getSettingsMap())));
        } else if (event.hasPartitionsChanged()) {
            before.topic(Protos.fromProto(event.getPartitionsChanged().getTopicId()))
                    .ifPresent(topic -> event.getPartitionsChanged()
                            .getPartitionsMap()
                            .forEach((index, partition) -> LOG.info(
                                    partition.getPending()
                                            ? "{}-{} is to have its voters on the nodes {}"
                                            : "{}-{} has its voters on the nodes {}",
                                    topic.name(),
                                    index,
                                    TopicImage.nodesOf(partition.getReplicasList()))));
        } else if (event.hasAccessChanged()) {
            AccessChanged change = event.getAccessChanged();
            change.getAddedAclsList()
                    .forEach(acl -> LOG.info(
                            "added the ACL {}", Text.oneLine(Acls.fromProto(acl).toString())));
            change.getRemovedAclsList()
                    .forEach(acl -> LOG.info(
                            "removed the ACL {}",
                            Text.oneLine(Acls.fromProto(acl).toString())));
            change.getUsersList()
                    .forEach(user -> LOG.info(
                            "the user {} now has {} SCRAM credentials",
                            Text.quote(user.getName()),
                            user.getCredentialsCount()));
        } else if (event.hasQuotaChanged()) {
            LOG.info(
                    "{} now has the quotas {}",
                    QuotaImage.describe(event.getQuotaChanged()),
                    new TreeMap<>(event.getQuotaChanged().getValuesMap()));
        } else if (event.hasFeatureLevel()) {
            LOG.info("finalized feature level {}", event.getFeatureLevel());
        } else if (event.hasVotersChanged()) {
            LOG.info(
                    "the nodes {} are to vote on the metadata",
                    event.getVotersChanged().getNodeIdsList());
        } else if (event.hasNodeRemoved()) {
            LOG.info("removed node {} from the cluster", event.getNodeRemoved().getNodeId());
        } else if (event.hasTopicDeleted()) {
            before.topic(Protos.fromProto(event.getTopicDeleted()))
                    .ifPresent(topic -> LOG.info("deleted the topic {}", topic.name()));
        }
    }
}
