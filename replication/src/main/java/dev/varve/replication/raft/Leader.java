package dev.varve.replication.raft;

import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Raft's leader. It replicates to each follower through a {@link FollowerProgress}, advances the commit offset, tracks
 * the in-sync replicas, and carries out leadership transfers and voter changes.
 */
final class Leader implements Role {
    private final RaftContext context;
    private final RaftLogView log;
    private final OffsetAndEpoch leaderChange;
    private final Map<ReplicaId, FollowerProgress> followerProgress = new LinkedHashMap<>();
    private final LogStartQuorum logStartQuorum;
    private List<Integer> inSyncNodes;
    private long acknowledgedOffset = -1;

    /** The pending transfer or voter change. Writes are refused meanwhile. */
    private @Nullable LeaderTransition transition;

    private long transitionEndsMs = Raft.NEVER;
    private boolean successorAsked;

    /** After a transition has timed out, no other begins before this time, so that writes get through. */
    private long backoffEndsMs = Raft.NEVER;

    Leader(RaftContext context) {
        this.context = context;
        this.log = context.log;
        context.blocksElection = false;
        context.formerLeader = context.self;
        context.syncRequiredBelow = 0;
        this.leaderChange = log.epochHistory().last().position();
        this.logStartQuorum = new LogStartQuorum(context, followerProgress);
        this.inSyncNodes = context.isVoter() ? List.of(context.self.nodeId()) : List.of();
    }

    @Override
    public Role onViewChanged() {
        if (!context.seesMajority() || context.shouldNotLead()) {
            context.note(new RaftEvent.Resigned(
                    context.term(),
                    context.seesMajority()
                            ? RaftEvent.Resigned.Cause.INELIGIBLE
                            : RaftEvent.Resigned.Cause.NO_MAJORITY));
            return stepDown(); // Check-quorum, or this replica is ineligible.
        }
        Set<ReplicaId> followers = context.peers();
        followerProgress.keySet().retainAll(followers);
        for (ReplicaId follower : followers) {
            followerProgress
                    .computeIfAbsent(follower, id -> new FollowerProgress(context, id))
                    .useLink(context.view.linkTo(follower));
        }
        logStartQuorum.countRetentionVotes();
        return advance();
    }

    @Override
    public Role onMessage(ReplicaId from, Message message) {
        FollowerProgress progress = followerProgress.get(from);
        if (progress == null) {
            return this;
        }
        if (message instanceof Message.Ack ack) {
            log.raiseStart(ack.logStart());
            progress.onAck(ack);
        } else if (message instanceof Message.RetentionVoteRequest vote) {
            progress.onRetentionVote(vote);
            logStartQuorum.countRetentionVotes();
        } else if (message instanceof Message.AppendReject reject) {
            progress.onReject(reject);
        } else if (message instanceof Message.SessionNotice notice) {
            progress.onSessionNotice(notice);
        }
        return advance();
    }

    void onProduced(Payload batch, @Nullable SourceSegmentAge sourceAge, long endOffset) {
        OffsetAndEpoch previous = log.end();
        log.grewTo(endOffset);
        for (FollowerProgress progress : followerProgress.values()) {
            progress.offer(previous, batch, sourceAge, endOffset);
        }
        secureOwnCopy();
    }

    void onRead(Effect.Read read, Payload records, SourceSegmentAge sourceAge, long endOffset) {
        Optional.ofNullable(followerProgress.get(read.follower()))
                .ifPresent(progress -> progress.onRead(read.from(), records, sourceAge, endOffset));
    }

    void onReadPutOff(Effect.Read read) {
        Optional.ofNullable(followerProgress.get(read.follower())).ifPresent(FollowerProgress::onReadPutOff);
    }

    /** Makes the leader's own copy count: by an fsync on a durable topic, and by the dirty flag on a buffered one. */
    void secureOwnCopy() {
        if (context.requiresSync()) {
            context.effects.add(new Effect.SyncSoon());
        } else {
            log.markDirty();
        }
        commit();
    }

    @Override
    public Role onSpaceLevelChanged() {
        return advance();
    }

    void raiseLogStart(LogStart start) {
        log.raiseStart(start);
        commit();
    }

    LogStartQuorum logStartQuorum() {
        return logStartQuorum;
    }

    @Override
    public Role onRetentionVoteChanged() {
        logStartQuorum.countRetentionVotes();
        return advance();
    }

    @Override
    public Role onSynced() {
        return advance();
    }

    @Override
    public long deadlineMs() {
        long deadline = Math.min(transitionEndsMs, backoffEndsMs);
        for (FollowerProgress progress : followerProgress.values()) {
            deadline = Math.min(deadline, progress.deadlineMs());
        }
        return deadline;
    }

    @Override
    public Role onDeadline() {
        if (context.nowMs() >= backoffEndsMs) {
            backoffEndsMs = Raft.NEVER;
        }
        if (context.nowMs() >= transitionEndsMs) {
            if (context.shuttingDown) {
                return stepDown();
            }
            transition = null;
            transitionEndsMs = Raft.NEVER;
            successorAsked = false;
            backoffEndsMs = context.nowMs() + RaftTimeouts.BACKOFF_MS;
        }
        followerProgress.values().forEach(FollowerProgress::onTick);
        return advance();
    }

    /** Stops writes. Once all of them have committed, the first of these voters that has them takes over. */
    Role transferLeadership(List<ReplicaId> successors, RaftEvent.Resigned.Cause cause) {
        context.note(new RaftEvent.Resigned(context.term(), cause));
        begin(new LeaderTransition.TransferLeadership(successors));
        return advance();
    }

    private void begin(LeaderTransition next) {
        transition = next;
        transitionEndsMs = Math.min(transitionEndsMs, context.nowMs() + RaftTimeouts.HANDOVER_MS);
    }

    boolean isHandingOver() {
        return transition != null;
    }

    /** Runs after each input: commits, updates the in-sync replicas, and takes the next step of a transition. */
    private Role advance() {
        commit();
        refreshInSync();
        if (transition == null && backoffEndsMs == Raft.NEVER && !log.commit().isBefore(leaderChange)) {
            nextTransition().ifPresent(this::begin);
        }
        if (transition == null || successorAsked || !isFullyCommitted()) {
            return this;
        }
        if (transition instanceof LeaderTransition.ChangeVoters change) {
            return context.mayCampaign() ? Candidate.campaignFor(context, change) : this;
        }
        Optional<FollowerProgress> successor = ((LeaderTransition.TransferLeadership) transition)
                .successors().stream()
                        .map(followerProgress::get)
                        .filter(progress -> progress != null && progress.isInSync() && progress.hasEverything())
                        .findFirst();
        successorAsked = successor.isPresent();
        successor.ifPresent(progress -> context.send(progress.follower(), new Message.TimeoutNow(context.term())));
        return context.voters().equals(List.of(context.self)) ? stepDown() : this;
    }

    private Optional<LeaderTransition> nextTransition() {
        if (!context.isVoter()
                || (context.spaceLevel != DiskSpaceLevel.OK
                        && followerProgress.values().stream()
                                        .filter(FollowerProgress::isInSync)
                                        .count()
                                >= context.majority())) {
            context.note(new RaftEvent.Resigned(
                    context.term(),
                    context.isVoter() ? RaftEvent.Resigned.Cause.DISK_FULL : RaftEvent.Resigned.Cause.NO_VOTER));
            return Optional.of(new LeaderTransition.TransferLeadership(context.voters()));
        }
        return VoterChangePlanner.next(
                log.epochHistory().last(),
                context.target,
                context.self,
                replica -> !followerProgress.containsKey(replica)
                        || followerProgress.get(replica).isCaughtUp());
    }

    private boolean isFullyCommitted() {
        return log.commit().equals(log.end());
    }

    private Role stepDown() {
        return new Follower(context).onViewChanged();
    }

    private void commit() {
        OffsetAndEpoch onMajority = heldBy(context.majority());
        // Raft's commit rule: entries of earlier epochs could still be replaced until this leader's own first entry is
        // on a majority.
        if (!onMajority.isBefore(leaderChange)) {
            log.commitTo(onMajority);
            // A candidate in doubt counts its own vote only in a unanimous election, so this is the best log there is.
            if (log.flags().inDoubt()) {
                log.change(log.flags().withDoubt(false));
            }
        }
        long acknowledged = heldByEnoughForAcks();
        if (acknowledged != acknowledgedOffset) {
            acknowledgedOffset = acknowledged;
            log.reportCommit();
        }
        logStartQuorum.countStoredStarts();
        for (FollowerProgress progress : followerProgress.values()) {
            progress.scheduleUpdates();
        }
    }

    /** As in Kafka, {@code min.insync.replicas} is capped at the assigned replicas, of which fewer may be voters just now. */
    int acksNeeded() {
        List<ReplicaId> assigned = context.target.voters().isEmpty() ? context.voters() : context.target.voters();
        return Math.max(context.majority(), Math.min(context.config.minInSync(), assigned.size()));
    }

    long acknowledgedOffset() {
        return acknowledgedOffset;
    }

    private long heldByEnoughForAcks() {
        if (acksNeeded() == context.majority()) {
            return log.commit().offset();
        }
        OffsetAndEpoch held = heldBy(acksNeeded());
        return held.isBefore(leaderChange) ? -1 : held.offset();
    }

    /** The highest position that this many voters hold. */
    private OffsetAndEpoch heldBy(int count) {
        List<ReplicaId> voters = context.voters();
        OffsetAndEpoch[] held = new OffsetAndEpoch[voters.size()];
        for (int i = 0; i < held.length; i++) {
            FollowerProgress progress = followerProgress.get(voters.get(i));
            held[i] = progress != null
                    ? progress.held()
                    : context.requiresSync() || !log.flags().dirty() ? log.synced() : log.end();
        }
        Arrays.sort(held);
        return count > held.length ? OffsetAndEpoch.NONE : held[held.length - count];
    }

    List<Integer> inSyncNodes() {
        return inSyncNodes;
    }

    private void refreshInSync() {
        boolean changed = false;
        for (FollowerProgress progress : followerProgress.values()) {
            changed |= progress.refreshInSync();
        }
        if (changed) {
            inSyncNodes = context.voters().stream()
                    .filter(voter -> !followerProgress.containsKey(voter)
                            || followerProgress.get(voter).isInSync())
                    .map(ReplicaId::nodeId)
                    .distinct()
                    .toList();
        }
    }

    long largestLag() {
        return followerProgress.values().stream()
                .mapToLong(FollowerProgress::lag)
                .max()
                .orElse(0);
    }
}
