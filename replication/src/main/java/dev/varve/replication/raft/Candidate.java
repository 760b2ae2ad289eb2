package dev.varve.replication.raft;

import dev.varve.replication.raft.RaftEvent.Campaign.Cause;
import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Raft's candidate, with pre-vote: it raises the term and asks for votes only once a majority has said that it would
 * grant them.
 */
final class Candidate implements Role {
    private final RaftContext context;
    private final VoteTally preVotes = new VoteTally();

    /** Votes in the current term. They still count after a timeout, because the voter may only have had a slow disk. */
    private final VoteTally votes = new VoteTally();

    private final Set<ReplicaId> refusals = new HashSet<>();
    private LogStart highestLogStart = LogStart.ZERO;
    private long pauseMs = RaftTimeouts.PRE_VOTE_MS;
    private long deadlineMs;

    /** The voters that its leader-change entry will list, if it wins the epoch right after the one that it led. */
    private LeaderTransition.@Nullable ChangeVoters change;

    private Candidate(RaftContext context) {
        this.context = context;
    }

    /** Begins with a pre-vote. */
    static Role preVote(RaftContext context) {
        boolean unreachable = context.formerLeader != null && !context.isAlive(context.formerLeader);
        return because(unreachable ? Cause.LEADER_UNREACHABLE : Cause.NO_LEADER, context)
                .askForPreVotes();
    }

    /** Begins with the real vote, as the leader's chosen successor. */
    static Role campaign(RaftContext context) {
        return because(Cause.HANDED_OVER, context).askForVotes(null);
    }

    /** Changes the voters by way of an election. Only for a leader that has committed in its own epoch. */
    static Role campaignFor(RaftContext context, LeaderTransition.ChangeVoters change) {
        return because(Cause.VOTER_CHANGE, context).askForVotes(change);
    }

    private static Candidate because(Cause cause, RaftContext context) {
        context.note(new RaftEvent.Campaign(context.term(), cause, context.formerLeader));
        return new Candidate(context);
    }

    private Role askForPreVotes() {
        preVotes.open(context);
        deadlineMs = context.randomizedDeadline(pauseMs);
        pauseMs = Math.min(2 * pauseMs, RaftTimeouts.MAX_CAMPAIGN_PAUSE_MS);
        ask(true);
        return tally();
    }

    private Role askForVotes(LeaderTransition.@Nullable ChangeVoters wanted) {
        change = wanted;
        context.log.store(context.log.state().withVote(context.term() + 1, context.self.id()));
        preVotes.close();
        refusals.clear();
        votes.open(context);
        deadlineMs = context.randomizedDeadline(RaftTimeouts.VOTE_MS);
        ask(false);
        return tally();
    }

    private void ask(boolean preVote) {
        for (ReplicaId voter : context.liveVoters()) {
            if (!voter.equals(context.self)) {
                context.send(voter, new Message.VoteRequest(context.term(), context.log.end(), preVote));
            }
        }
    }

    private Role tally() {
        if (votes.isWonAmong(context.voters().size())) {
            LeaderChangeEntry last = context.log.epochHistory().last();
            LeaderTransition.ChangeVoters next =
                    change != null ? change : new LeaderTransition.ChangeVoters(last.voters(), last.targetVersion());
            context.log.append(new LeaderChangeEntry(
                    context.term(), context.log.end().offset(), next.voters(), next.targetVersion()));
            context.note(new RaftEvent.Won(
                    context.term(),
                    context.log.epochHistory().last(),
                    last.voters(),
                    last.voters().stream().filter(votes::has).toList()));
            context.log.raiseStart(highestLogStart);
            return new Leader(context).onViewChanged();
        }
        return preVotes.isWonAmong(context.voters().size()) ? askForVotes(null) : this;
    }

    @Override
    public Role onMessage(ReplicaId from, Message message) {
        if (message instanceof Message.Append
                || message instanceof Message.InstallSnapshot
                || message instanceof Message.TimeoutNow) {
            return new Follower(context)
                    .expect(from, RaftTimeouts.ANNOUNCEMENT_WAIT_MS)
                    .onMessage(from, message)
                    .onViewChanged();
        }
        if (!(message instanceof Message.VoteReply reply) || !context.voters().contains(from)) {
            return this;
        }
        highestLogStart = highestLogStart.max(reply.logStart());
        // A late reply to an earlier round starts nothing.
        VoteTally round = reply.preVote() ? preVotes : votes;
        if (reply.granted() && round.isOpen()) {
            round.add(from, reply.inDoubt());
        } else if (!reply.preVote()
                && refusals.add(from)
                && context.liveVoters().size() - refusals.size() < context.majority()) {
            deadlineMs = Math.min(deadlineMs, context.randomizedDeadline(pauseMs)); // The vote has split.
        }
        return tally();
    }

    @Override
    public Role onViewChanged() {
        return context.seesLeader() || !context.mayCampaign() ? new Follower(context).onViewChanged() : this;
    }

    @Override
    public Role onSynced() {
        return this;
    }

    @Override
    public Role onRetentionVoteChanged() {
        return this;
    }

    @Override
    public Role onDeadline() {
        return askForPreVotes();
    }

    @Override
    public long deadlineMs() {
        return deadlineMs;
    }
}
