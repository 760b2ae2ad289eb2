package dev.varve.node.metrics;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.limit.Limit;
import dev.varve.node.limit.LimitMonitor;
import dev.varve.proto.console.GroupListing;
import dev.varve.proto.console.LagReply;
import dev.varve.proto.operations.PartitionName;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;

class GroupLagMetricsTest {
    private final Limit limit = new LimitMonitor().named("lag_series");

    @Test
    void aTopicsLagIsUnknownIfOnePartitionsIs() {
        GroupListing listing = GroupListing.newBuilder()
                .addGroups(GroupListing.Group.newBuilder()
                        .setId("g")
                        .addPositions(position(0))
                        .addPositions(position(1)))
                .build();

        assertThat(GroupLagMetrics.seriesOf(listing, Map.of(position(0), lag(3), position(1), lag(4)), limit))
                .containsExactly(new GroupLagMetrics.Series("g", "orders", 7, 4, Double.POSITIVE_INFINITY));
        assertThat(GroupLagMetrics.seriesOf(listing, Map.of(position(0), lag(3)), limit))
                .containsExactly(new GroupLagMetrics.Series("g", "orders", Double.NaN, Double.NaN, Double.NaN));
        assertThat(limit.recentEffect()).isEmpty();
    }

    @Test
    void atTheLimitTheGroupsThatLagMostAreKeptAndStatusSaysSo() {
        GroupListing.Builder listing = GroupListing.newBuilder();
        Map<GroupListing.Position, LagReply.Lag> lags = new HashMap<>();
        for (int index = 0; index <= GroupLagMetrics.MAX_SERIES; index++) {
            listing.addGroupsBuilder().setId("g" + index).addPositions(position(index));
            lags.put(position(index), lag(index));
        }

        assertThat(GroupLagMetrics.seriesOf(listing.build(), lags, limit))
                .hasSize(GroupLagMetrics.MAX_SERIES)
                .noneMatch(series -> series.group().equals("g0"));
        assertThat(limit.recentEffect()).isPresent();
    }

    private static GroupListing.Position position(int partition) {
        return GroupListing.Position.newBuilder()
                .setPartition(PartitionName.newBuilder().setTopic("orders").setIndex(partition))
                .build();
    }

    private static LagReply.Lag lag(long records) {
        return LagReply.Lag.newBuilder()
                .setRecords(records)
                .setAgeMs(1000 * records)
                .build();
    }
}
