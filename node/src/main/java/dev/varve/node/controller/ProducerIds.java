package dev.varve.node.controller;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.ControllerReply;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;

/** Hands out producer ids from blocks that the controller issues to this node, like Kafka's ProducerIdManager. Thread-safe. */
public final class ProducerIds {
    private static final long TIMEOUT_MS = 5000;
    private static final ControllerCommand ALLOCATE = ControllerCommand.newBuilder()
            .setAllocateProducerIds(ControllerCommand.AllocateProducerIds.getDefaultInstance())
            .build();

    private final ControllerClient controller;
    private long next;
    private long end;
    private CompletableFuture<Boolean> refill = completedFuture(false);

    public ProducerIds(ControllerClient controller) {
        this.controller = controller;
    }

    /** Empty if the controller cannot be reached now. */
    public synchronized CompletableFuture<OptionalLong> next() {
        if (next < end) {
            return completedFuture(OptionalLong.of(next++));
        }
        if (refill.isDone()) {
            refill = controller.execute(ALLOCATE, TIMEOUT_MS).thenApply(this::take);
        }
        return refill.thenCompose(filled -> filled ? next() : completedFuture(OptionalLong.empty()));
    }

    private synchronized boolean take(ControllerReply block) {
        next = block.getFirstProducerId();
        end = next + block.getProducerIdCount();
        return next < end;
    }
}
