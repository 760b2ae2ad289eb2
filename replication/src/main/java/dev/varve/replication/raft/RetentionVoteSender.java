package dev.varve.replication.raft;

import org.jspecify.annotations.Nullable;

/** Sends each change of a follower's {@link RetentionVote} to the leader, and repeats it until it is acknowledged. */
final class RetentionVoteSender {
    private final RaftContext context;
    private @Nullable ReplicaId leader;
    private Message.@Nullable RetentionVoteRequest latest;
    private boolean acknowledged;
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
        // An empty first vote is not sent, so that most partitions never send one.
        if (leader != null && (context.retentionVoteSerial > 0 || !context.retentionVote.isEmpty())) {
            latest = new Message.RetentionVoteRequest(
                    context.term(), context.session, ++context.retentionVoteSerial, context.retentionVote);
            acknowledged = false;
            pauseMs = RaftTimeouts.RETRY_MS;
            send();
        }
    }

    void onAck(Message.RetentionVoteAck answer) {
        if (answer.session() == context.session && answer.serial() == context.retentionVoteSerial) {
            acknowledged = true;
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
                && !acknowledged
                && context.view.announcements().containsKey(leader)) {
            context.send(leader, latest);
            retryAtMs = context.nowMs() + pauseMs;
        }
    }
}
