package dev.varve.replication.core;

import java.util.HashSet;
import java.util.Set;

/** Asks for pre-votes, and raises the term to ask for votes only once a majority would give them. */
final class Candidate implements Role {
    private final Context context;
    private final Set<ReplicaId> preVotes = new HashSet<>();

    /** Votes in the current term. They still count after a timeout, for a slow disk may be all it was. */
    private final Set<ReplicaId> votes = new HashSet<>();

    private final Set<ReplicaId> refusals = new HashSet<>();
    private LogStart highestLogStart = LogStart.ZERO;
    private long pauseMs = Timing.PRE_VOTE_MS;
    private long deadlineMs;

    private Candidate(Context context) {
        this.context = context;
    }

    /** Begins with a pre-vote. */
    static Role sound(Context context) {
        return new Candidate(context).askForPreVotes();
    }

    /** Begins with the real vote, as the leader's chosen successor. */
    static Role stand(Context context) {
        return new Candidate(context).askForVotes();
    }

    private Role askForPreVotes() {
        preVotes.clear();
        preVotes.add(context.self);
        deadlineMs = context.inAbout(pauseMs);
        pauseMs = Math.min(2 * pauseMs, Timing.MAX_CAMPAIGN_PAUSE_MS);
        ask(true);
        return tally();
    }

    private Role askForVotes() {
        context.log.store(context.log.state().withVote(context.term() + 1, context.self.id()));
        preVotes.clear();
        refusals.clear();
        votes.clear();
        votes.add(context.self);
        deadlineMs = context.inAbout(Timing.VOTE_MS);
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
        if (votes.size() >= context.majority()) {
            context.log.append(new Marker(context.term(), context.log.end().offset(), context.voters()));
            context.log.raiseStart(highestLogStart);
            return new Leader(context).onViewChanged();
        }
        return preVotes.size() >= context.majority() ? askForVotes() : this;
    }

    @Override
    public Role onMessage(ReplicaId from, Message message) {
        if (message instanceof Message.Append
                || message instanceof Message.Reset
                || message instanceof Message.TakeOver) {
            return new Follower(context)
                    .expect(from, Timing.CLAIM_MS)
                    .onMessage(from, message)
                    .onViewChanged();
        }
        if (!(message instanceof Message.VoteReply reply) || !context.voters().contains(from)) {
            return this;
        }
        highestLogStart = highestLogStart.max(reply.logStart());
        // Its own entry shows that it asked: a late reply to an earlier round starts nothing.
        Set<ReplicaId> round = reply.preVote() ? preVotes : votes;
        if (reply.granted() && round.contains(context.self)) {
            round.add(from);
        } else if (!reply.preVote()
                && refusals.add(from)
                && context.liveVoters().size() - refusals.size() < context.majority()) {
            deadlineMs = Math.min(deadlineMs, context.inAbout(pauseMs)); // The vote has split.
        }
        return tally();
    }

    @Override
    public Role onViewChanged() {
        return context.seesLeader() || !context.mayStand() ? new Follower(context).onViewChanged() : this;
    }

    @Override
    public Role onSynced() {
        return this;
    }

    @Override
    public Role onOpinionChanged() {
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
