package dev.varve.node.coordinator.group;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.varve.node.metadata.MetadataView;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.apache.kafka.common.protocol.Errors;
import org.apache.pekko.actor.typed.ActorRef;

/** The way from a request to its group's {@link GroupCoordinatorShard}. A refusal fails the result with an {@link ApiException}. Thread-safe. */
public record GroupClient(ActorRef<GroupCoordinatorService.Command> groups, MetadataView metadata) {
    /** For an operation whose answer may have to wait for other members. */
    public <T> CompletableFuture<T> await(
            String groupId, Function<GroupCoordinatorShard, CompletableFuture<T>> operation) {
        return metadata.image()
                .topic(OffsetsTopic.NAME)
                .map(topic -> route(
                        OffsetsTopic.partitionOf(groupId, topic.partitions().size()), operation))
                .orElseGet(() -> failedFuture(Errors.NOT_COORDINATOR.exception()));
    }

    public <T> CompletableFuture<T> ask(String groupId, Function<GroupCoordinatorShard, T> operation) {
        return await(groupId, shard -> completedFuture(operation.apply(shard)));
    }

    public CompletableFuture<Errors> tell(String groupId, Consumer<GroupCoordinatorShard> operation) {
        return ask(groupId, shard -> {
                    operation.accept(shard);
                    return Errors.NONE;
                })
                .exceptionally(Errors::forException);
    }

    /** One result for each partition of the offsets topic. Those that are led elsewhere fail. */
    public <T> List<CompletableFuture<T>> askAll(Function<GroupCoordinatorShard, T> operation) {
        int partitions = metadata.image()
                .topic(OffsetsTopic.NAME)
                .map(topic -> topic.partitions().size())
                .orElse(0);
        return IntStream.range(0, partitions)
                .mapToObj(index -> this.<T>route(index, shard -> completedFuture(operation.apply(shard))))
                .toList();
    }

    private <T> CompletableFuture<T> route(
            int partition, Function<GroupCoordinatorShard, CompletableFuture<T>> operation) {
        Coordinator.Run<T> run = new Coordinator.Run<>(operation, new CompletableFuture<>());
        groups.tell(new GroupCoordinatorService.Route(partition, run));
        return run.answer();
    }
}
