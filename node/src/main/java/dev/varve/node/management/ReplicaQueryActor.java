package dev.varve.node.management;

import com.google.protobuf.ByteString;
import dev.varve.proto.admin.ManagementMessage;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.actor.typed.ActorRefResolver;
import org.apache.pekko.actor.typed.Behavior;
import org.apache.pekko.actor.typed.SupervisorStrategy;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import org.apache.pekko.actor.typed.receptionist.Receptionist;
import org.apache.pekko.actor.typed.receptionist.ServiceKey;

/** Answers other nodes' queries about this node's replicas, in chunks. They find it through Pekko's receptionist. */
final class ReplicaQueryActor {
    /** Well within the largest frame that Pekko's transport takes. */
    private static final int CHUNK_BYTES = 128 << 10;

    private ReplicaQueryActor() {}

    static ServiceKey<ManagementMessage> keyOf(int nodeId) {
        return ServiceKey.create(ManagementMessage.class, "inspector-" + nodeId);
    }

    static Behavior<ManagementMessage> create(int nodeId, ReplicaQueryService queryService) {
        Behavior<ManagementMessage> serving = Behaviors.setup(context -> {
            context.getSystem().receptionist().tell(Receptionist.register(keyOf(nodeId), context.getSelf()));
            ActorRefResolver resolver = ActorRefResolver.get(context.getSystem());
            return Behaviors.receiveMessage(message -> {
                if (message.hasQuestion()) {
                    ManagementMessage.Question question = message.getQuestion();
                    ActorRef<ManagementMessage> replyTo = resolver.resolveActorRef(question.getReplyTo());
                    var unused =
                            queryService.answer(question).thenAccept(answer -> send(answer.toByteString(), replyTo));
                }
                return Behaviors.same();
            });
        });
        return Behaviors.supervise(serving).onFailure(SupervisorStrategy.resume());
    }

    private static void send(ByteString answer, ActorRef<ManagementMessage> replyTo) {
        for (int at = 0; at == 0 || at < answer.size(); at += CHUNK_BYTES) {
            replyTo.tell(ManagementMessage.newBuilder()
                    .setChunk(ManagementMessage.Chunk.newBuilder()
                            .setPosition(at)
                            .setTotalBytes(answer.size())
                            .setBytes(answer.substring(at, Math.min(answer.size(), at + CHUNK_BYTES))))
                    .build());
        }
    }
}
