package dev.varve.node.coordinator.group;

import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.varve.node.coordinator.CoordinatorRouter;
import dev.varve.node.metadata.MetadataView;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.protocol.Errors;
import org.apache.pekko.actor.typed.ActorRef;

/**
 * Sends requests to the shard that holds their group, like Kafka's {@code GroupCoordinatorService}. A refusal fails the
 * result with an {@link ApiException}. Thread-safe.
 */
public record GroupClient(ActorRef<CoordinatorRouter.Command<GroupCoordinatorShard>> router, MetadataView metadata) {
    public <T> CompletableFuture<T> ask(String groupId, GroupRequest<T> request) {
        int partitions = partitionCount();
        return partitions == 0
                ? failedFuture(Errors.NOT_COORDINATOR.exception())
                : route(OffsetsTopic.partitionOf(groupId, partitions), request);
    }

    /** Gives a refusal as its error code, and so never fails. */
    public CompletableFuture<Errors> execute(String groupId, GroupRequest<Errors> request) {
        return ask(groupId, request).exceptionally(Errors::forException);
    }

    /** One result for each partition of the offsets topic. Those that are led elsewhere fail. */
    public <T> List<CompletableFuture<T>> askAll(GroupRequest<T> request) {
        return IntStream.range(0, partitionCount())
                .mapToObj(partition -> route(partition, request))
                .toList();
    }

    private int partitionCount() {
        return metadata.image()
                .topic(OffsetsTopic.NAME)
                .map(topic -> topic.partitions().size())
                .orElse(0);
    }

    private <T> CompletableFuture<T> route(int partition, GroupRequest<T> request) {
        CompletableFuture<T> reply = new CompletableFuture<>();
        router.tell(new CoordinatorRouter.Route<>(partition, request, reply));
        return reply;
    }
}
