package dev.varve.node.group;

import dev.varve.node.config.GroupPolicy;
import dev.varve.node.metadata.MetadataView;
import dev.varve.replication.actor.ReplicaHandle;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Executor;
import org.apache.kafka.common.protocol.Errors;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.actor.typed.Behavior;
import org.apache.pekko.actor.typed.javadsl.AbstractBehavior;
import org.apache.pekko.actor.typed.javadsl.ActorContext;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import org.apache.pekko.actor.typed.javadsl.Receive;

/** Has a {@link Coordinator} for each of this node's replicas of the offsets topic, and passes requests to them. */
public final class Groups extends AbstractBehavior<Groups.Command> {
    /** {@code readers} may wait for the disk. */
    public record Services(GroupPolicy policy, MetadataView metadata, Executor readers) {}

    public sealed interface Command {}

    /** Does nothing if that replica has its coordinator already. */
    public record Host(ReplicaHandle replica) implements Command {}

    record Route(int partition, Coordinator.Run<?> run) implements Command {}

    private final Services services;
    private final Map<Integer, ActorRef<Coordinator.Command>> coordinators = new HashMap<>();

    private Groups(ActorContext<Command> context, Services services) {
        super(context);
        this.services = services;
    }

    public static Behavior<Command> create(Services services) {
        return Behaviors.setup(context -> new Groups(context, services));
    }

    @Override
    public Receive<Command> createReceive() {
        return newReceiveBuilder()
                .onMessage(Host.class, this::onHost)
                .onMessage(Route.class, this::onRoute)
                .build();
    }

    private Behavior<Command> onHost(Host host) {
        coordinators.computeIfAbsent(
                host.replica().spec().partition().index(),
                index -> getContext().spawn(Coordinator.create(host.replica(), services), "coordinator-" + index));
        return this;
    }

    private Behavior<Command> onRoute(Route route) {
        ActorRef<Coordinator.Command> coordinator = coordinators.get(route.partition());
        if (coordinator == null) {
            route.run().answer().completeExceptionally(Errors.NOT_COORDINATOR.exception());
        } else {
            coordinator.tell(route.run());
        }
        return this;
    }
}
