package dev.varve.node.coordinator.group;

import static java.util.Objects.requireNonNull;

import dev.varve.node.config.GroupPolicy;
import dev.varve.node.coordinator.CoordinatorMemory;
import dev.varve.node.coordinator.CoordinatorSpec;
import dev.varve.node.coordinator.ShardBuilder;
import dev.varve.node.coordinator.ShardContext;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.batch.Records;
import dev.varve.storage.transaction.OpenTransaction;
import dev.varve.storage.transaction.TransactionMarker;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.function.Supplier;

/** Replays a partition of {@code __consumer_offsets} into groups, and makes a shard of them. */
public final class GroupShardBuilder implements ShardBuilder<GroupCoordinatorShard> {
    private final GroupPolicy policy;
    private final Supplier<MetadataImage> images;
    private final CoordinatorMemory memory;
    private final Map<String, Group> groups = new HashMap<>();
    private final StagedOffsets staged = new StagedOffsets();

    private GroupShardBuilder(GroupPolicy policy, Supplier<MetadataImage> images, CoordinatorMemory memory) {
        this.policy = policy;
        this.images = images;
        this.memory = memory;
    }

    /** The group coordinator, for the runtime. */
    public static CoordinatorSpec<GroupCoordinatorShard> spec(
            GroupPolicy policy, Supplier<MetadataImage> images, CoordinatorMemory memory, Executor readers) {
        return new CoordinatorSpec<>(
                OffsetsTopic.NAME, "groups", () -> new GroupShardBuilder(policy, images, memory), readers);
    }

    @Override
    public void replay(Batch batch) throws IOException, InvalidBatchException {
        if (batch.isControl()) {
            TransactionMarker.in(batch).ifPresent(this::end);
            return;
        }
        if (batch.isPlaceholderForLostRecords()) {
            // As in the log itself, a skipped hole aborts what was open.
            staged.openTransactions()
                    .forEach(open -> end(new TransactionMarker(open.producerId(), open.producerEpoch(), false, -1)));
        }
        var start = new OpenTransaction(batch.producerId(), batch.producerEpoch(), batch.baseOffset());
        for (Records records = new Records(batch); records.next(); ) {
            if (batch.isTransactional()) {
                GroupRecords.replayStaged(start, requireNonNull(records.key()), records.value(), groups, staged);
            } else {
                GroupRecords.replay(requireNonNull(records.key()), records.value(), groups);
            }
        }
    }

    private void end(TransactionMarker marker) {
        staged.end(marker, (group, bytes) -> {}); // The shard charges what is left.
    }

    @Override
    public GroupCoordinatorShard build(ShardContext<GroupCoordinatorShard> context) {
        return new GroupCoordinatorShard(new ShardHost(context, images, memory), policy, groups, staged);
    }
}
