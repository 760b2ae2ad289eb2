package dev.varve.node.coordinator;

import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.errors.ApiException;

/** A request to a shard of type {@code S}, answered with a {@code T}. A coordinator's requests are a sealed set of records. */
public interface CoordinatorRequest<S extends CoordinatorShard, T> {
    /**
     * Runs on the shard's thread. Only the shard may complete the result: now, or during a later request or tick.
     *
     * @throws ApiException to refuse the request; any other exception makes the runtime reload the shard
     */
    CompletableFuture<T> applyTo(S shard);
}
