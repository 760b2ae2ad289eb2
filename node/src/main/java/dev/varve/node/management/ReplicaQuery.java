package dev.varve.node.management;

import com.google.protobuf.ByteString;
import dev.varve.proto.admin.ManagementMessage;
import java.io.IOException;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.actor.typed.ActorRefResolver;
import org.apache.pekko.actor.typed.Behavior;
import org.apache.pekko.actor.typed.javadsl.AbstractBehavior;
import org.apache.pekko.actor.typed.javadsl.ActorContext;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import org.apache.pekko.actor.typed.javadsl.Receive;
import org.apache.pekko.actor.typed.receptionist.Receptionist;

/**
 * Sends one query to one node: waits until its {@link ReplicaQueryActor} is listed, asks it, and joins the chunks of the
 * answer.
 */
final class ReplicaQuery extends AbstractBehavior<ReplicaQuery.Command> {
    /** The actor stops when {@code answer} completes, as it also does on a timeout. */
    record Start(int nodeId, ManagementMessage.Question question, CompletableFuture<ByteString> answer) {}

    sealed interface Command {}

    private record Listed(Receptionist.Listing listing) implements Command {}

    private record Received(ManagementMessage.Chunk chunk) implements Command {}

    private record Ended() implements Command {}

    private final Start start;
    private final ManagementMessage question;
    private final Set<ActorRef<ManagementMessage>> asked = new HashSet<>();
    private ByteString received = ByteString.EMPTY;

    private ReplicaQuery(ActorContext<Command> context, Start start) {
        super(context);
        this.start = start;
        ActorRef<ManagementMessage> replyTo =
                context.messageAdapter(ManagementMessage.class, message -> new Received(message.getChunk()));
        question = ManagementMessage.newBuilder()
                .setQuestion(start.question().toBuilder()
                        .setReplyTo(ActorRefResolver.get(context.getSystem()).toSerializationFormat(replyTo)))
                .build();
    }

    static Behavior<Command> create(Start start) {
        return Behaviors.setup(context -> {
            context.getSystem()
                    .receptionist()
                    .tell(Receptionist.subscribe(
                            ReplicaQueryActor.keyOf(start.nodeId()),
                            context.messageAdapter(Receptionist.Listing.class, Listed::new)));
            context.pipeToSelf(start.answer(), (answer, failure) -> new Ended());
            return new ReplicaQuery(context, start);
        });
    }

    @Override
    public Receive<Command> createReceive() {
        return newReceiveBuilder()
                .onMessage(Listed.class, this::onListed)
                .onMessage(Received.class, message -> onChunk(message.chunk()))
                .onMessage(Ended.class, ended -> Behaviors.stopped())
                .build();
    }

    /** An earlier actor system of the node may still be listed, and will not answer. */
    private Behavior<Command> onListed(Listed listed) {
        listed.listing().getServiceInstances(ReplicaQueryActor.keyOf(start.nodeId())).stream()
                .filter(asked::add)
                .forEach(target -> target.tell(question));
        return this;
    }

    private Behavior<Command> onChunk(ManagementMessage.Chunk chunk) {
        if (chunk.getPosition() != received.size() || chunk.getTotalBytes() > ReplicaReportCollector.MAX_BYTES) {
            start.answer().completeExceptionally(new IOException("a part of the answer was lost"));
            return Behaviors.stopped();
        }
        received = received.concat(chunk.getBytes());
        if (received.size() >= chunk.getTotalBytes()) {
            start.answer().complete(received);
        }
        return this;
    }
}
