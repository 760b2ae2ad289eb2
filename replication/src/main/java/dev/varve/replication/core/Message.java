package dev.varve.replication.core;

import java.nio.ByteBuffer;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What replicas say to each other. Any message may be lost, repeated or overtaken. */
public sealed interface Message {
    /** The sender's current term. */
    int term();

    /** A pre-vote asks whether the sender could win the next term, and binds nobody. */
    record VoteRequest(int term, Position last, boolean preVote) implements Message {}

    record VoteReply(int term, boolean granted, boolean preVote, LogStart logStart) implements Message {}

    /**
     * Carries a marker, or records of the previous position's epoch, or neither.
     *
     * @param origin null for records that a producer has just sent
     * @param sync whether the leader counts only what is synced
     * @param session the follower's, as far as the leader knows
     */
    record Append(
            int term,
            Position previous,
            long endOffset,
            @Nullable Marker marker,
            @Nullable Payload records,
            @Nullable Origin origin,
            Position commit,
            LogStart logStart,
            Clearance clearance,
            boolean sync,
            long session)
            implements Message {
        public Position end() {
            return marker != null ? marker.position() : new Position(previous.epoch(), endOffset);
        }
    }

    /** How far the follower's log is known to match the leader's. */
    record Ack(
            int term,
            long session,
            Position written,
            Position synced,
            Position commit,
            LogStart logStart,
            Clearance clearance)
            implements Message {}

    /** A follower's latest opinion. Serials rise within a session. */
    record Report(int term, long session, long serial, Opinion opinion) implements Message {}

    /** The leader has that report. */
    record Noted(int term, long session, long serial) implements Message {}

    /** The follower lacks {@code previous}; {@code hint} is its highest position before that. */
    record Reject(int term, long session, Position previous, Position hint) implements Message {}

    /** A replica makes its session known to a leader, or its term to someone who is behind. */
    record Announce(int term, long session) implements Message {}

    /** What the follower needs is gone, so it is to begin again at the leader's log start. */
    record Reset(int term, LogStart logStart, Markers markers, ByteBuffer state) implements Message {}

    /** The leader hands over: stand for election now, with no pre-vote. */
    record TakeOver(int term) implements Message {}

    /** The batches that this message carries, if any. */
    default Optional<Payload> payload() {
        return this instanceof Append append ? Optional.ofNullable(append.records()) : Optional.empty();
    }
}
