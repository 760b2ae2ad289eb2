package dev.varve.node.coordinator.group;

import static java.util.Objects.requireNonNull;

import dev.varve.node.config.GroupPolicy;
import dev.varve.node.coordinator.CoordinatorSpec;
import dev.varve.node.coordinator.ShardBuilder;
import dev.varve.node.coordinator.ShardContext;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.MetadataView;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.batch.Records;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Executor;
import org.apache.kafka.common.record.internal.SimpleRecord;

/** Replays a partition of {@code __consumer_offsets} into groups, and makes a shard of them. */
public final class GroupShardBuilder implements ShardBuilder<GroupCoordinatorShard> {
    private final GroupPolicy policy;
    private final MetadataView metadata;
    private final GroupMemory memory;
    private final Map<String, Group> groups = new HashMap<>();

    private GroupShardBuilder(GroupPolicy policy, MetadataView metadata, GroupMemory memory) {
        this.policy = policy;
        this.metadata = metadata;
        this.memory = memory;
    }

    /** The group coordinator, for the runtime. */
    public static CoordinatorSpec<GroupCoordinatorShard> spec(
            GroupPolicy policy, MetadataView metadata, GroupMemory memory, Executor readers) {
        return new CoordinatorSpec<>(
                OffsetsTopic.NAME, "groups", () -> new GroupShardBuilder(policy, metadata, memory), readers);
    }

    @Override
    public void replay(Batch batch) throws IOException, InvalidBatchException {
        for (Records records = new Records(batch); records.next(); ) {
            GroupRecords.replay(requireNonNull(records.key()), records.value(), groups);
        }
    }

    @Override
    public GroupCoordinatorShard build(ShardContext context) {
        return new GroupCoordinatorShard(new Host(context, metadata, memory), policy, groups);
    }

    private record Host(ShardContext context, MetadataView metadata, GroupMemory memory) implements ShardHost {
        @Override
        public long monotonicMs() {
            return context.monotonicMs();
        }

        @Override
        public long wallClockMs() {
            return context.wallClockMs();
        }

        @Override
        public void write(SimpleRecord record) {
            context.write(record);
        }

        @Override
        public MetadataImage image() {
            return metadata.image();
        }
    }
}
