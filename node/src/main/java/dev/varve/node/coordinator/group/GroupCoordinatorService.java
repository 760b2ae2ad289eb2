package dev.varve.node.coordinator.group;

import dev.varve.node.config.GroupPolicy;
import dev.varve.node.metadata.MetadataView;
import dev.varve.replication.actor.ReplicaHandle;
import java.util.HashMap;
import java.util.List;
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
public final class GroupCoordinatorService extends AbstractBehavior<GroupCoordinatorService.Command> {
    /** {@code readers} may wait for the disk. */
    public record Services(GroupPolicy policy, MetadataView metadata, Executor readers, GroupMemory memory) {}

    public sealed interface Command {}

    /** Gives these replicas a coordinator each, and ends any other. */
    public record Host(List<ReplicaHandle> replicas) implements Command {}

    private record Hosted(ReplicaHandle replica, ActorRef<Coordinator.Command> coordinator) {}

    record Route(int partition, Coordinator.Run<?> run) implements Command {}

    private final Services services;
    private final Map<Integer, Hosted> coordinators = new HashMap<>();

    private GroupCoordinatorService(ActorContext<Command> context, Services services) {
        super(context);
        this.services = services;
    }

    public static Behavior<Command> create(Services services) {
        return Behaviors.setup(context -> new GroupCoordinatorService(context, services));
    }

    @Override
    public Receive<Command> createReceive() {
        return newReceiveBuilder()
                .onMessage(Host.class, this::onHost)
                .onMessage(Route.class, this::onRoute)
                .build();
    }

    private Behavior<Command> onHost(Host host) {
        for (Hosted hosted : List.copyOf(coordinators.values())) {
            if (!host.replicas().contains(hosted.replica())) {
                coordinators.remove(hosted.replica().spec().partition().index());
                hosted.coordinator().tell(new Coordinator.ShutDown());
            }
        }
        host.replicas()
                .forEach(replica -> coordinators.computeIfAbsent(
                        replica.spec().partition().index(),
                        index -> new Hosted(
                                replica,
                                getContext()
                                        .spawn(
                                                Coordinator.create(replica, services),
                                                "coordinator-" + index + "@"
                                                        + replica.spec().self().id()))));
        return this;
    }

    private Behavior<Command> onRoute(Route route) {
        Hosted hosted = coordinators.get(route.partition());
        if (hosted == null) {
            route.run().answer().completeExceptionally(Errors.NOT_COORDINATOR.exception());
        } else {
            hosted.coordinator().tell(route.run());
        }
        return this;
    }
}
