package dev.varve.replication.raft;

import dev.varve.storage.retention.DeletionReason;
import java.util.Comparator;
import java.util.Map;
import java.util.Optional;
import java.util.function.ToLongFunction;

/**
 * The leader's part in retention and compaction. It counts the replicas' {@link RetentionVote}s, and turns them into
 * one log start and one set of {@link CleanupBounds} for all of them.
 */
final class LogStartQuorum {
    private final RaftContext context;
    private final Map<ReplicaId, FollowerProgress> followerProgress;
    private LogStart agreed;
    private EpochHistory epochHistory;

    LogStartQuorum(RaftContext context, Map<ReplicaId, FollowerProgress> followers) {
        this.context = context;
        this.followerProgress = followers;
        // Every append carries this start, so a majority has it once the leader-change entry commits and clients are
        // served.
        this.agreed = context.log.state().logStart();
        this.epochHistory = context.log.epochHistory();
    }

    /** The log start that a majority has stored, and that every later leader will therefore hear of. */
    LogStart agreedStart() {
        return agreed;
    }

    /** The epochs from the agreed start on. The stored history may already have dropped the first few. */
    EpochHistory epochHistory() {
        return epochHistory;
    }

    /** Takes a majority, so that one replica's wrong clock or stale settings delete nothing. */
    void countRetentionVotes() {
        ofMajority(RetentionVote::deleteBelow)
                .ifPresent(retentionVote -> context.log.raiseStart(retentionVote.start()));
        long wantedBelow = grantBudgetRequest();

        // Tombstones need all replicas and not just a majority: one that missed a tombstone would bring its key back.
        long everywhere = context.retentionVote.compactedOffset();
        for (FollowerProgress progress : followerProgress.values()) {
            everywhere = Math.min(everywhere, progress.retentionVote().compactedOffset());
        }
        long compactBelow = ofMajority(RetentionVote::compactableBelow)
                .map(RetentionVote::compactableBelow)
                .orElse(0L);
        context.raiseCleanupBounds(new CleanupBounds(
                everywhere, compactBelow, compactBelow == 0 ? 0 : context.retentionVote.configVersion(), wantedBelow));
    }

    /**
     * Any replica may ask, and a majority permits. So one full disk is enough, and one wrong clock or budget deletes nothing
     * inside {@code retention.min.ms}. A learner may ask too, or it could never catch up on a small disk. Returns the highest request.
     */
    private long grantBudgetRequest() {
        ReplicaId asker = context.self;
        long wanted = context.retentionVote.wantedBelow();
        for (FollowerProgress progress : followerProgress.values()) {
            if (progress.retentionVote().wantedBelow() > wanted) {
                asker = progress.follower();
                wanted = progress.retentionVote().wantedBelow();
            }
        }
        if (wanted > 0) {
            long permitted = ofMajority(RetentionVote::permittedBelow)
                    .map(RetentionVote::permittedBelow)
                    .orElse(0L);
            long below = Math.min(wanted, permitted);
            context.log.raiseStart(new LogStart(below, below, DeletionReason.DISK_BUDGET, asker.nodeId()));
        }
        return wanted;
    }

    /**
     * The vote with the highest offset that a majority reaches. Only votes cast under the leader's version of the
     * settings count.
     */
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

    /** Raises the agreed log start to the highest that a majority has stored. */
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
