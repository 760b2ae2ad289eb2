package dev.varve.replication.core;

import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Asks for pre-votes, and raises the term to ask for votes only once a majority would give them. */
final class Candidate implements Role {
    private final Context context;
    private final Ballot preVotes = new Ballot();

    /** Votes in the current term. They still count after a timeout, for a slow disk may be all it was. */
    private final Ballot votes = new Ballot();

    private final Set<ReplicaId> refusals = new HashSet<>();
    private LogStart highestLogStart = LogStart.ZERO;
    private long pauseMs = Timing.PRE_VOTE_MS;
    private long deadlineMs;

    /** The voters that its marker is to name, if it wins the very epoch after the one that it led. */
    private Move.@Nullable ChangeVoters change;

    private Candidate(Context context) {
        this.context = context;
    }

    /** Begins with a pre-vote. */
    static Role sound(Context context) {
        return new Candidate(context).askForPreVotes();
    }

    /** Begins with the real vote, as the leader's chosen successor. */
    static Role stand(Context context) {
        return new Candidate(context).askForVotes(null);
    }

    /** For a leader whose marker has committed. */
    static Role standFor(Context context, Move.ChangeVoters change) {
        return new Candidate(context).askForVotes(change);
    }

    private Role askForPreVotes() {
        preVotes.open(context);
        deadlineMs = context.inAbout(pauseMs);
        pauseMs = Math.min(2 * pauseMs, Timing.MAX_CAMPAIGN_PAUSE_MS);
        ask(true);
        return tally();
    }

    private Role askForVotes(Move.@Nullable ChangeVoters wanted) {
        change = wanted;
        context.log.store(context.log.state().withVote(context.term() + 1, context.self.id()));
        preVotes.close();
        refusals.clear();
        votes.open(context);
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
        if (votes.isWonAmong(context.voters().size())) {
            Marker last = context.log.markers().last();
            Move.ChangeVoters next =
                    change != null ? change : new Move.ChangeVoters(last.voters(), last.targetVersion());
            context.log.append(
                    new Marker(context.term(), context.log.end().offset(), next.voters(), next.targetVersion()));
            context.log.raiseStart(highestLogStart);
            return new Leader(context).onViewChanged();
        }
        return preVotes.isWonAmong(context.voters().size()) ? askForVotes(null) : this;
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
        // A late reply to an earlier round starts nothing.
        Ballot round = reply.preVote() ? preVotes : votes;
        if (reply.granted() && round.isOpen()) {
            round.add(from, reply.inDoubt());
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
