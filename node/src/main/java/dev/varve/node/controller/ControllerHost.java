package dev.varve.node.controller;

import static java.util.Objects.requireNonNullElse;

import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.ControllerReply;
import dev.varve.replication.Failures;
import dev.varve.replication.RateLimitedLogger;
import dev.varve.replication.replica.ReplicaStatus;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.protocol.Errors;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.actor.typed.Behavior;
import org.apache.pekko.actor.typed.ChildFailed;
import org.apache.pekko.actor.typed.Terminated;
import org.apache.pekko.actor.typed.javadsl.AbstractBehavior;
import org.apache.pekko.actor.typed.javadsl.ActorContext;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import org.apache.pekko.actor.typed.javadsl.Receive;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs a {@link Controller} for each epoch in which this node leads the metadata partition. */
public final class ControllerHost extends AbstractBehavior<ControllerHost.Command> {
    static final ControllerReply NOT_CONTROLLER = ControllerReply.newBuilder()
            .setErrorCode(Errors.NOT_CONTROLLER.code())
            .build();

    /** The controller stopped while it had the command, and may have applied it. */
    static final ControllerReply INTERRUPTED = ControllerReply.newBuilder()
            .setErrorCode(Errors.NETWORK_EXCEPTION.code())
            .build();

    private static final Logger LOG = LoggerFactory.getLogger(ControllerHost.class);
    private static final int NO_EPOCH = -1;
    private static final Duration RESTART_BACKOFF = Duration.ofMillis(100);

    public sealed interface Command {}

    public record Execute(ControllerCommand command, CompletableFuture<ControllerReply> reply) implements Command {}

    private record CheckLeadership() implements Command {}

    private final ControllerServices services;

    /** Bounded by what each node's {@link ControllerClient} has in flight. */
    private final List<CompletableFuture<ControllerReply>> unanswered = new ArrayList<>();

    private final RateLimitedLogger failures = new RateLimitedLogger(LOG, RateLimitedLogger.Policy.RETRIES);
    private @Nullable ActorRef<Controller.Command> controller;
    private int epoch = NO_EPOCH;

    private ControllerHost(ActorContext<Command> context, ControllerServices services) {
        super(context);
        this.services = services;
    }

    public static Behavior<Command> create(ControllerServices services) {
        return Behaviors.setup(context -> {
            ActorRef<Command> self = context.getSelf();
            services.metadataReplica().watch(() -> self.tell(new CheckLeadership()));
            return new ControllerHost(context, services).onCheckLeadership();
        });
    }

    @Override
    public Receive<Command> createReceive() {
        return newReceiveBuilder()
                .onMessage(Execute.class, this::onExecute)
                .onMessage(CheckLeadership.class, check -> onCheckLeadership())
                .onSignal(Terminated.class, this::onControllerEnded)
                .build();
    }

    private Behavior<Command> onExecute(Execute execute) {
        if (controller == null || epoch == NO_EPOCH) {
            execute.reply().complete(NOT_CONTROLLER);
        } else {
            unanswered.removeIf(CompletableFuture::isDone);
            unanswered.add(execute.reply());
            controller.tell(new Controller.Execute(execute.command(), execute.reply()::complete));
        }
        return this;
    }

    private Behavior<Command> onCheckLeadership() {
        ReplicaStatus status = services.metadataReplica().status();
        int served = status.serving() ? status.epoch() : NO_EPOCH;
        if (controller == null && served != NO_EPOCH) {
            epoch = served;
            controller = getContext().spawn(Controller.create(services), "controller");
            getContext().watch(controller);
        } else if (controller != null && epoch != served) {
            epoch = NO_EPOCH;
            getContext().stop(controller);
        }
        return this;
    }

    private Behavior<Command> onControllerEnded(Terminated end) {
        if (end instanceof ChildFailed failed) {
            Throwable failure = failed.getCause();
            failures.warn("the controller has stopped, and starts again if this node still leads: "
                    + Failures.describe(requireNonNullElse(failure.getCause(), failure)));
        }
        controller = null;
        unanswered.forEach(reply -> reply.complete(INTERRUPTED));
        getContext().scheduleOnce(RESTART_BACKOFF, getContext().getSelf(), new CheckLeadership());
        return this;
    }
}
