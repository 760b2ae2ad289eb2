package dev.varve.node.coordinator;

import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.varve.node.metadata.MetadataView;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.protocol.Errors;
import org.apache.pekko.actor.typed.ActorRef;

/**
 * Sends requests to this node's shard that holds their key, like Kafka's {@code GroupCoordinatorService}. A refusal fails
 * the result with an {@link ApiException}. Thread-safe.
 */
public record CoordinatorClient<S extends CoordinatorShard>(
        String topic, ActorRef<CoordinatorRouter.Command<S>> router, MetadataView metadata) {
    public <T> CompletableFuture<T> ask(String key, CoordinatorRequest<S, T> request) {
        int partitions = partitionCount();
        return partitions == 0
                ? failedFuture(Errors.NOT_COORDINATOR.exception())
                : askPartition(CoordinatorTopic.partitionOf(key, partitions), request);
    }

    /** Gives a refusal as its error code, and so never fails. */
    public CompletableFuture<Errors> execute(String key, CoordinatorRequest<S, Errors> request) {
        return ask(key, request).exceptionally(Errors::forException);
    }

    /** One result for each partition of the topic. Those that are led elsewhere fail. */
    public <T> List<CompletableFuture<T>> askAll(CoordinatorRequest<S, T> request) {
        return IntStream.range(0, partitionCount())
                .mapToObj(partition -> askPartition(partition, request))
                .toList();
    }

    public <T> CompletableFuture<T> askPartition(int partition, CoordinatorRequest<S, T> request) {
        CompletableFuture<T> reply = new CompletableFuture<>();
        router.tell(new CoordinatorRouter.Route<>(partition, request, reply));
        return reply;
    }

    private int partitionCount() {
        return metadata.image()
                .topic(topic)
                .map(found -> found.partitions().size())
                .orElse(0);
    }
}
