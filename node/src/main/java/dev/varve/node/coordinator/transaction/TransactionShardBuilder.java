package dev.varve.node.coordinator.transaction;

import static java.util.Objects.requireNonNull;

import dev.varve.node.coordinator.CoordinatorSpec;
import dev.varve.node.coordinator.ShardBuilder;
import dev.varve.node.coordinator.ShardContext;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.batch.Records;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.Executor;

/** Replays a partition of {@code __transaction_state}, and makes a shard of it. */
public final class TransactionShardBuilder implements ShardBuilder<TransactionCoordinatorShard> {
    private final TransactionCoordinatorShard.Services services;
    private final Map<String, TransactionMetadata> ids = new LinkedHashMap<>();

    private TransactionShardBuilder(TransactionCoordinatorShard.Services services) {
        this.services = services;
    }

    /** The transaction coordinator, for the runtime. */
    public static CoordinatorSpec<TransactionCoordinatorShard> spec(
            TransactionCoordinatorShard.Services services, Executor readers) {
        return new CoordinatorSpec<>(
                TransactionsTopic.NAME, "transactions", () -> new TransactionShardBuilder(services), readers);
    }

    @Override
    public void replay(Batch batch) throws IOException, InvalidBatchException {
        for (Records records = new Records(batch); records.next(); ) {
            TransactionRecords.replay(requireNonNull(records.key()), records.value(), ids);
        }
    }

    @Override
    public TransactionCoordinatorShard build(ShardContext<TransactionCoordinatorShard> context) {
        return new TransactionCoordinatorShard(context, services, ids.values());
    }
}
