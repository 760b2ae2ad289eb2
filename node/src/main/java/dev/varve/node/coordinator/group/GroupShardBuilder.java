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
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Replays a partition of {@code __consumer_offsets} into groups, and makes a shard of them. */
public final class GroupShardBuilder implements ShardBuilder<GroupCoordinatorShard> {
    private final GroupPolicy policy;
    private final Supplier<MetadataImage> images;
    private final CoordinatorMemory memory;
    private final Map<String, Group> groups = new HashMap<>();
    private final Executor background;
    private final Map<String, ConsumerGroupRecords.Stored> consumerGroups = new HashMap<>();
    private final StagedOffsets staged = new StagedOffsets();

    private GroupShardBuilder(
            GroupPolicy policy, Supplier<MetadataImage> images, CoordinatorMemory memory, Executor background) {
        this.background = background;
        this.policy = policy;
        this.images = images;
        this.memory = memory;
    }

    /** The group coordinator, for the runtime. {@code background} runs large assignments, and matches regular expressions. */
    public static CoordinatorSpec<GroupCoordinatorShard> spec(
            GroupPolicy policy,
            Supplier<MetadataImage> images,
            CoordinatorMemory memory,
            Executor readers,
            Executor background) {
        return new CoordinatorSpec<>(
                OffsetsTopic.NAME, "groups", () -> new GroupShardBuilder(policy, images, memory, background), readers);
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
                replay(requireNonNull(records.key()), records.value(), records.timestamp());
            }
        }
    }

    void replay(ByteBuffer key, @Nullable ByteBuffer value, long timestampMs) throws IOException {
        Optional<ConsumerGroupRecords.Kind> kind = ConsumerGroupRecords.Kind.of(key);
        if (kind.isPresent()) {
            ConsumerGroupRecords.replay(kind.get(), key, value, timestampMs, consumerGroups);
        } else {
            GroupRecords.replay(key, value, groups);
        }
    }

    /** The groups as of the records so far. */
    Map<String, Group> groups() {
        consumerGroups.forEach((id, stored) -> {
            Group group = groups.computeIfAbsent(id, Group::new);
            group.membership = ConsumerGroupRecords.restore(group, stored);
        });
        return groups;
    }

    private void end(TransactionMarker marker) {
        staged.end(marker, (group, bytes) -> {}); // The shard charges what is left.
    }

    @Override
    public GroupCoordinatorShard build(ShardContext<GroupCoordinatorShard> context) {
        return new GroupCoordinatorShard(new ShardHost(context, images, memory, background), policy, groups(), staged);
    }
}
