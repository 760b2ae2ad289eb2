package dev.varve.replication.raft;

import org.jspecify.annotations.Nullable;

/** Tells the leader of each change in a follower's {@link RetentionVote}, until the leader has noted it. */
final class RetentionVoteSender {
    private final RaftContext context;
    private @Nullable ReplicaId leader;
    private Message.@Nullable RetentionVoteRequest latest;
    private boolean noted;
    private long pauseMs = RaftTimeouts.RETRY_MS;
    private long retryAtMs = Raft.NEVER;

    RetentionVoteSender(RaftContext context) {
        this.context = context;
    }

    void onHeardFrom(ReplicaId sender) {
        if (leader == null) {
            leader = sender;
            onVoteChanged();
        }
    }

    void onVoteChanged() {
        // Most partitions never have anything to say.
        if (leader != null && (context.reportsMade > 0 || !context.retentionVote.isSilent())) {
            latest = new Message.RetentionVoteRequest(
                    context.term(), context.session, ++context.reportsMade, context.retentionVote);
            noted = false;
            pauseMs = RaftTimeouts.RETRY_MS;
            send();
        }
    }

    void onNoted(Message.RetentionVoteAck answer) {
        if (answer.session() == context.session && answer.serial() == context.reportsMade) {
            noted = true;
            retryAtMs = Raft.NEVER;
        }
    }

    void onViewChanged() {
        if (retryAtMs == Raft.NEVER) {
            send();
        }
    }

    void onTick() {
        if (context.nowMs() >= retryAtMs) {
            pauseMs = Math.min(2 * pauseMs, RaftTimeouts.MAX_RETRY_MS);
            send();
        }
    }

    long deadlineMs() {
        return retryAtMs;
    }

    private void send() {
        retryAtMs = Raft.NEVER;
        if (leader != null
                && latest != null
                && !noted
                && context.view.announcements().containsKey(leader)) {
            context.send(leader, latest);
            retryAtMs = context.nowMs() + pauseMs;
        }
    }
}
