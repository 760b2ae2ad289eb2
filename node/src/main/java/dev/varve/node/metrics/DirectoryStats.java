package dev.varve.node.metrics;

import static java.util.stream.Collectors.groupingBy;

import dev.varve.node.disk.BudgetStates;
import dev.varve.proto.console.NodeStats;
import dev.varve.proto.operations.BudgetState;
import dev.varve.replication.raft.DiskSpaceLevel;
import dev.varve.replication.state.DataDirectory;
import dev.varve.replication.state.DiskBudget;
import dev.varve.replication.state.DiskSpaceGuard;
import dev.varve.storage.retention.BudgetForecast;
import dev.varve.storage.retention.DiskBudgetPlanner;
import dev.varve.storage.retention.SaturatingTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.stream.Collectors;

/** One data directory's use and outlook. It goes by the free space that was last measured, so that a hung disk does not block it. */
record DirectoryStats(DataDirectory directory, List<ReplicaStats> replicas, boolean complete) {
    private static final int LISTED_TOPICS = 6;
    private static final long MIN_RATE_SPAN_MS = 1000;

    NodeStats.Directory describe() {
        DiskSpaceGuard space = directory.space();
        DiskBudget budget = directory.budget();
        long segmentBytes = replicas.stream().mapToLong(ReplicaStats::bytes).sum();
        NodeStats.Directory.Builder described = NodeStats.Directory.newBuilder()
                .setPath(directory.path().toString())
                .setTotalBytes(space.totalBytes())
                .setFreeBytes(space.freeBytes())
                .setSegmentBytes(segmentBytes)
                .setIncomplete(!complete);
        replicas.stream()
                .filter(replica -> !replica.replica().spec().isInternal())
                .collect(groupingBy(
                        replica -> replica.replica().spec().topic(), Collectors.summingLong(ReplicaStats::bytes)))
                .entrySet()
                .stream()
                .filter(topic -> topic.getValue() > 0)
                .sorted(Map.Entry.<String, Long>comparingByValue().reversed())
                .limit(LISTED_TOPICS)
                .forEach(topic -> described.putTopicBytes(topic.getKey(), topic.getValue()));

        long releasable = 0;
        List<DiskGrowthEstimate> growth = new ArrayList<>();
        DiskBudgetPlanner planner = budget.planner(budget.bytes());
        for (ReplicaStats replica : replicas) {
            long own = replica.policy().consent().isGiven()
                    ? planner.releasableBytes(replica.description().forBudget(0, false))
                    : 0;
            releasable += own;
            growth.add(replica.growthBeyond(own));
        }
        (space.spaceLevel() == DiskSpaceLevel.OK
                        ? DiskGrowthEstimate.msToFill(growth, space.freeBytes() + releasable)
                        : OptionalLong.of(0))
                .ifPresent(described::setFullInMs);
        BudgetStates.of(budget).ifPresent(described::setBudget);
        if (described.hasBudget() && complete) {
            described.getBudgetBuilder().setOutlook(outlook(described.getBudget(), releasable, growth));
        }
        return described.build();
    }

    private BudgetState.Outlook outlook(BudgetState state, long releasable, List<DiskGrowthEstimate> growth) {
        BudgetState.Outlook.Builder outlook = BudgetState.Outlook.newBuilder().setReleasableBytes(releasable);
        long room = state.getBudgetBytes() - (state.getUsedBytes() - releasable);
        (room > 0 && !directory.budget().refusesWrites()
                        ? DiskGrowthEstimate.msToFill(growth, room)
                        : OptionalLong.of(0))
                .ifPresent(outlook::setExhaustedInMs);
        if (state.getHasConsent()) {
            // The other topics count as they are now. Their growth is in the time until it is exhausted.
            List<ReplicaStats> consenting = replicas.stream()
                    .filter(replica -> replica.policy().consent().isGiven())
                    .toList();
            long historyMs = BudgetForecast.of(
                            consenting.stream()
                                    .map(replica -> new BudgetForecast.Load(
                                            replica.bytesPerSecond(MIN_RATE_SPAN_MS),
                                            replica.bytes(),
                                            replica.policy(),
                                            replica.replica().config().log().segmentBytes()))
                                    .toList(),
                            Math.max(
                                    0,
                                    state.getUsedBytes()
                                            - consenting.stream()
                                                    .mapToLong(ReplicaStats::bytes)
                                                    .sum()),
                            state.getBudgetBytes())
                    .historyMs();
            if (historyMs != SaturatingTime.NEVER) {
                outlook.setHistoryMs(historyMs);
            }
        }
        return outlook.build();
    }
}
