package dev.varve.replication.raft;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.Stream;

/** Drives one replica's Raft core input by input, with a clock that the test moves. */
abstract class RaftFixture {
    static final ReplicaId A = new ReplicaId(1, 11);
    static final ReplicaId B = new ReplicaId(2, 12);
    static final ReplicaId C = new ReplicaId(3, 13);
    static final ReplicaId LEARNER = new ReplicaId(4, 14);
    static final List<ReplicaId> VOTERS = List.of(A, B, C);
    static final Map<Integer, Long> ALL_LINKED = Map.of(2, 1L, 3, 2L, 4, 3L);
    static final Payload RECORDS = Payload.of(ByteBuffer.allocate(100));

    RaftConfig config = new RaftConfig(true, 1, 30_000, 100);
    DurableState stored = DurableState.initial(VOTERS);
    long nowMs;
    Raft raft;

    /** Replica A, with ten records of epoch 0. */
    void start(Map<ReplicaId, Integer> announcements) {
        raft = new Raft(A, stored, 10, config, () -> nowMs, new SplittableRandom(1));
        raft.onView(new ClusterView(ALL_LINKED, announcements, List.of(LEARNER)));
    }

    void followB() {
        start(Map.of(B, 1));
        effects();
    }

    void winEpoch1() {
        start(Map.of());
        raft.onMessage(B, new Message.VoteReply(0, true, true, LogStart.ZERO, false));
        raft.onMessage(B, new Message.VoteReply(1, true, false, LogStart.ZERO, false));
        effects();
    }

    void serveEpoch1() {
        winEpoch1();
        ack(B, at(1, 10), at(1, 10));
        ack(C, at(1, 10), at(1, 10));
        effects();
    }

    void passTime(long durationMs) {
        long endMs = nowMs + durationMs;
        while (raft.deadlineMs() <= endMs) {
            nowMs = Math.max(nowMs, raft.deadlineMs());
            raft.onTick();
        }
        nowMs = endMs;
    }

    void ack(ReplicaId from, OffsetAndEpoch written, OffsetAndEpoch synced) {
        raft.onMessage(
                from,
                new Message.Ack(
                        raft.term(),
                        from.id(),
                        written,
                        synced,
                        OffsetAndEpoch.NONE,
                        LogStart.ZERO,
                        CleanupBounds.NONE,
                        new Message.Condition(false, !config.durable(), false, false)));
    }

    void sendRetentionVote(ReplicaId from, RetentionVote retentionVote) {
        raft.onMessage(from, new Message.RetentionVoteRequest(raft.term(), from.id(), 1, retentionVote));
    }

    static Message records(int term, OffsetAndEpoch previous, long end) {
        return new Message.Append(
                term,
                previous,
                end,
                null,
                RECORDS,
                null,
                OffsetAndEpoch.NONE,
                LogStart.ZERO,
                CleanupBounds.NONE,
                true,
                0,
                OffsetAndEpoch.NONE);
    }

    static Message leaderChange(int term, OffsetAndEpoch previous) {
        return new Message.Append(
                term,
                previous,
                previous.offset(),
                new LeaderChangeEntry(term, previous.offset(), VOTERS),
                null,
                null,
                OffsetAndEpoch.NONE,
                LogStart.ZERO,
                CleanupBounds.NONE,
                true,
                0,
                OffsetAndEpoch.NONE);
    }

    static OffsetAndEpoch at(int epoch, long offset) {
        return new OffsetAndEpoch(epoch, offset);
    }

    /** The work that the core has asked for since the last call, without its notifications. */
    List<Effect> effects() {
        return allEffects().stream()
                .filter(effect -> !(effect instanceof Effect.Notification))
                .toList();
    }

    List<Effect> allEffects() {
        List<Effect> effects = new ArrayList<>();
        raft.moveEffectsTo(effects);
        return effects;
    }

    List<String> kinds() {
        return effects().stream()
                .map(effect -> effect.getClass().getSimpleName())
                .toList();
    }

    List<Message> sentTo(ReplicaId replica) {
        return effects().stream()
                .flatMap(effect ->
                        effect instanceof Effect.Send send && send.to().equals(replica)
                                ? Stream.of(send.message())
                                : Stream.empty())
                .toList();
    }
}
