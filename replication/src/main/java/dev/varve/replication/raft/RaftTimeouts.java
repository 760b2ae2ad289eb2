package dev.varve.replication.raft;

/** The protocol's delays, in milliseconds. Safety depends on none of them. */
final class RaftTimeouts {
    /** Live voters campaign one after another, in order of preference, so that votes seldom split. */
    static final long RANK_STEP_MS = 150;

    /**
     * The first wait before a pre-vote is repeated. It is short, since a voter may refuse only because it has yet to
     * notice that the leader is gone.
     */
    static final long PRE_VOTE_MS = 25;

    /** The wait for real votes, each of which takes an fsync. */
    static final long VOTE_MS = 400;

    static final long MAX_CAMPAIGN_PAUSE_MS = 1000;

    /** How long a replica that won a vote or sent an append has for its leader announcement to arrive. */
    static final long ANNOUNCEMENT_WAIT_MS = 1000;

    /** How long the first leader has to create its replica, which may be one of thousands. */
    static final long FIRST_ELECTION_MS = 5000;

    static final long RETRY_MS = 250;
    static final long MAX_RETRY_MS = 4000;
    static final long READ_AGAIN_MS = 50;
    static final long HANDOVER_MS = 1500;
    static final long BACKOFF_MS = 3000;

    /** How long a buffered log stays synced before its dirty flag is cleared, which costs an fsync each way. */
    static final long CLEAN_MS = 5000;

    /** How long a follower counts as having readers after a read. */
    static final long READERS_MS = 300_000;

    private RaftTimeouts() {}
}
