package dev.varve.node.coordinator;

import dev.varve.replication.actor.LocalReplicas;
import dev.varve.replication.actor.ReplicaHandle;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.protocol.Errors;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.actor.typed.Behavior;
import org.apache.pekko.actor.typed.DispatcherSelector;
import org.apache.pekko.actor.typed.javadsl.AbstractBehavior;
import org.apache.pekko.actor.typed.javadsl.ActorContext;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import org.apache.pekko.actor.typed.javadsl.Receive;

/** Keeps a {@link CoordinatorActor} for each of this node's replicas of a coordinator's topic, and passes requests to them. */
public final class CoordinatorRouter<S extends CoordinatorShard>
        extends AbstractBehavior<CoordinatorRouter.Command<S>> {
    public sealed interface Command<S extends CoordinatorShard> {}

    /** The reply fails with NOT_COORDINATOR unless this node leads the partition. */
    public record Route<S extends CoordinatorShard, T>(
            int partition, CoordinatorRequest<S, T> request, CompletableFuture<T> reply) implements Command<S> {}

    /** A replica of the topic has been added to this node, or removed. */
    public record ReplicasChanged<S extends CoordinatorShard>() implements Command<S> {}

    private record Child<S extends CoordinatorShard>(
            ReplicaHandle replica, ActorRef<CoordinatorActor.Command<S>> actor) {}

    private final CoordinatorSpec<S> spec;
    private final LocalReplicas replicas;
    private final Map<Integer, Child<S>> children = new HashMap<>();

    private CoordinatorRouter(ActorContext<Command<S>> context, CoordinatorSpec<S> spec, LocalReplicas replicas) {
        super(context);
        this.spec = spec;
        this.replicas = replicas;
    }

    public static <S extends CoordinatorShard> Behavior<Command<S>> create(
            CoordinatorSpec<S> spec, LocalReplicas replicas) {
        return Behaviors.setup(context -> new CoordinatorRouter<>(context, spec, replicas));
    }

    @Override
    public Receive<Command<S>> createReceive() {
        return newReceiveBuilder()
                .onAnyMessage(command -> command instanceof Route<S, ?> route ? onRoute(route) : onReplicasChanged())
                .build();
    }

    private <T> Behavior<Command<S>> onRoute(Route<S, T> route) {
        Child<S> child = children.get(route.partition());
        if (child == null) {
            route.reply().completeExceptionally(Errors.NOT_COORDINATOR.exception());
        } else {
            child.actor().tell(new CoordinatorActor.Submit<>(route.request(), route.reply()));
        }
        return this;
    }

    private Behavior<Command<S>> onReplicasChanged() {
        List<ReplicaHandle> current = replicas.all().stream()
                .filter(replica -> replica.spec().topic().equals(spec.topic()))
                .toList();
        for (Child<S> child : List.copyOf(children.values())) {
            if (!current.contains(child.replica())) {
                children.remove(child.replica().spec().partition().index());
                child.actor().tell(new CoordinatorActor.Stop<>());
            }
        }
        current.forEach(replica ->
                children.computeIfAbsent(replica.spec().partition().index(), index -> spawn(index, replica)));
        return this;
    }

    private Child<S> spawn(int index, ReplicaHandle replica) {
        String name = "coordinator-" + index + "@" + replica.spec().self().id();
        return new Child<>(
                replica,
                getContext().spawn(CoordinatorActor.create(replica, spec), name, DispatcherSelector.sameAsParent()));
    }
}
