package dev.varve.node.coordinator.group;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.config.GroupPolicy;
import dev.varve.node.coordinator.ClientInfo;
import dev.varve.node.coordinator.CoordinatorMemory;
import dev.varve.node.coordinator.FakeCoordinatorHost;
import dev.varve.node.limit.LimitMonitor;
import dev.varve.node.metadata.MetadataImage;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;

/** The group coordinator on the real runtime, over a log in memory. */
class GroupFailoverTest {
    private static final TopicPartition ORDERS = new TopicPartition("orders", 0);

    private final CoordinatorMemory memory = CoordinatorMemory.forGroups(1 << 20, new LimitMonitor());
    private final FakeCoordinatorHost<GroupCoordinatorShard> host = new FakeCoordinatorHost<>(GroupShardBuilder.spec(
                    GroupPolicy.DEFAULTS, () -> MetadataImage.EMPTY, memory, Runnable::run, Runnable::run)
            .builders());

    @Test
    void anOffsetIsShownOnlyOnceItHasCommittedAndThenSurvivesAFailover() throws Exception {
        host.elect();
        host.finishLoad();
        var acknowledged = commit(10);
        host.commit();
        assertThat(acknowledged).isCompletedWithValue(Errors.NONE);
        var lost = commit(20);
        var read = host.submit(new GroupRequest.FetchOffsets("g"));

        host.depose();
        assertThat(lost).isCompletedExceptionally();
        assertThat(read).isCompletedExceptionally();
        assertThat(memory.used()).isZero();

        host.truncate();
        host.elect();
        host.finishLoad();
        assertThat(host.submit(new GroupRequest.FetchOffsets("g")))
                .isCompletedWithValue(new GroupOffsets(Map.of(ORDERS, offset(10)), Set.of()));
    }

    private CompletableFuture<Errors> commit(long offset) {
        return host.submit(new GroupRequest.CommitOffsets(
                new OffsetCommitRequestData().setGroupId("g"),
                Map.of(ORDERS, offset(offset)),
                new ClientInfo("User:a", "client", "/127.0.0.1", (short) 8)));
    }

    private static CommittedOffset offset(long offset) {
        return new CommittedOffset(offset, 0, "", 0, new UUID(1, 1), 1, false);
    }
}
