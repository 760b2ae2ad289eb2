package dev.varve.replication.peer;

import dev.varve.proto.peer.ReplicaMessage;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import dev.varve.replication.net.PooledPayload;
import dev.varve.replication.net.WriteQueueBudget;
import io.netty.buffer.ByteBuf;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Hands other nodes' messages to this node's replicas. Batches for a replica that has too many unwritten are dropped,
 * and its leader sends them again. Pausing the connection instead would stall every partition that shares it. Thread-safe.
 */
final class ReplicaInbox {
    private final WriteQueueBudget budget = new WriteQueueBudget();
    private final Consumer<Envelope> replicas;
    private final PeerLimits limits;

    ReplicaInbox(Consumer<Envelope> replicas, PeerLimits limits) {
        this.replicas = replicas;
        this.limits = limits;
    }

    /** {@code batches} is a view of the frame, which is retained for as long as a replica has them. */
    void deliver(int fromNode, ReplicaMessage message, ByteBuf frame, @Nullable ByteBuffer batches) {
        if (batches == null) {
            replicas.accept(Envelope.fromProto(fromNode, message, null));
            return;
        }
        PartitionId partition = Protos.fromProto(message.getPartition());
        Optional<UUID> disk = limits.diskOf().apply(partition);
        if (disk.isEmpty()) {
            return;
        }
        Optional<Runnable> room =
                budget.tryReserve(new WriteQueueBudget.Batch(disk.get(), partition, frame, frame.readableBytes()));
        if (room.isEmpty()) {
            limits.writeQueue()
                    .accept("replicas here write too slowly, so node %d has to send records again".formatted(fromNode));
            return;
        }
        frame.retain();
        PooledPayload payload = new PooledPayload(batches, () -> {
            frame.release();
            room.get().run();
        });
        Envelope envelope;
        try {
            envelope = Envelope.fromProto(fromNode, message, payload);
        } catch (RuntimeException malformed) {
            payload.release();
            throw malformed;
        }
        replicas.accept(envelope);
    }
}
