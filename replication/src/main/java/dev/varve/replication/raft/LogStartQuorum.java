package dev.varve.replication.raft;

import java.util.Comparator;
import java.util.Map;
import java.util.Optional;
import java.util.function.ToLongFunction;

/** The leader's part in deleting and compacting: it turns the replicas' opinions into bounds for all of them. */
final class LogStartQuorum {
    private final RaftContext context;
    private final Map<ReplicaId, FollowerProgress> followerProgress;
    private LogStart agreed;
    private EpochHistory epochHistory;

    LogStartQuorum(RaftContext context, Map<ReplicaId, FollowerProgress> followers) {
        this.context = context;
        this.followerProgress = followers;
        // The marker's appends carry this start, so a majority has it before any client is served.
        this.agreed = context.log.state().logStart();
        this.epochHistory = context.log.epochHistory();
    }

    /** The log start that a majority has stored, and that every later leader will therefore hear of. */
    LogStart agreedStart() {
        return agreed;
    }

    /** The markers from that start on, of which the stored ones may lack the first few. */
    EpochHistory epochHistory() {
        return epochHistory;
    }

    /** One replica's wrong clock or stale settings delete nothing. */
    void countRetentionVotes() {
        ofMajority(RetentionVote::deleteBelow)
                .ifPresent(retentionVote -> context.log.raiseStart(new LogStart(
                        retentionVote.deleteBelow(),
                        retentionVote.deleteBelow(),
                        retentionVote.cause(),
                        retentionVote.limit())));

        // All of them, and not a majority: a replica that is away would bring a deleted key back.
        long everywhere = context.retentionVote.compactedOffset();
        for (FollowerProgress progress : followerProgress.values()) {
            everywhere = Math.min(everywhere, progress.retentionVote().compactedOffset());
        }
        long compactBelow = ofMajority(RetentionVote::compactableBelow)
                .map(RetentionVote::compactableBelow)
                .orElse(0L);
        context.clear(new CompactionBounds(
                everywhere, compactBelow, compactBelow == 0 ? 0 : context.retentionVote.configVersion()));
    }

    /** The opinion with the highest offset that a majority reaches, under the leader's settings. */
    private Optional<RetentionVote> ofMajority(ToLongFunction<RetentionVote> offset) {
        return context.voters().stream()
                .map(voter -> followerProgress.containsKey(voter)
                        ? followerProgress.get(voter).retentionVote()
                        : context.retentionVote)
                .filter(retentionVote -> retentionVote.configVersion() == context.retentionVote.configVersion())
                .sorted(Comparator.comparingLong(offset).reversed())
                .skip(context.majority() - 1L)
                .findFirst();
    }

    void countStoredStarts() {
        LogStart own = context.log.state().logStart();
        if (agreed.includes(own)) {
            return;
        }
        context.voters().stream()
                .map(voter -> followerProgress.containsKey(voter)
                        ? followerProgress.get(voter).knownLogStart()
                        : own)
                .map(stored -> own.includes(stored) ? stored : own)
                .sorted(Comparator.comparingLong(LogStart::offset)
                        .thenComparingLong(LogStart::base)
                        .reversed())
                .skip(context.majority() - 1L)
                .findFirst()
                .ifPresent(stored -> agreed = agreed.max(stored));
        epochHistory = epochHistory.from(agreed.base());
    }
}
