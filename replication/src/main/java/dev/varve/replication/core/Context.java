package dev.varve.replication.core;

import java.util.ArrayList;
import java.util.List;
import java.util.function.LongSupplier;
import java.util.random.RandomGenerator;

/** What a replica's three roles share. */
final class Context {
    final ReplicaId self;
    final long session;
    final List<Effect> effects = new ArrayList<>();
    final ReplicaLog log;
    RaftConfig config;
    ClusterView view = ClusterView.ALONE;

    /** Its node is stopping: it still votes and follows, but will not lead. */
    boolean retiring;

    Opinion opinion = Opinion.NONE;
    long reportsMade;

    /** Forgetting it in a restart only puts compaction off until the leader has been heard. */
    Clearance clearance = Clearance.NONE;

    private final LongSupplier clock;
    private final RandomGenerator random;

    Context(
            ReplicaId self,
            DurableState state,
            long endOffset,
            RaftConfig config,
            LongSupplier clock,
            RandomGenerator random) {
        this.self = self;
        this.config = config;
        this.clock = clock;
        this.random = random;
        this.session = random.nextLong() | 1;
        this.log = new ReplicaLog(state, endOffset, effects);
    }

    long nowMs() {
        return clock.getAsLong();
    }

    /** A time between one and two such delays from now. */
    long inAbout(long delayMs) {
        return nowMs() + delayMs + random.nextLong(delayMs + 1);
    }

    int term() {
        return log.state().term();
    }

    /** A replica goes by the last marker in its log, committed or not. */
    List<ReplicaId> voters() {
        return log.markers().last().voters();
    }

    int majority() {
        return voters().size() / 2 + 1;
    }

    boolean isAlive(ReplicaId replica) {
        return replica.equals(self) || view.linkTo(replica) != ClusterView.NO_LINK;
    }

    List<ReplicaId> liveVoters() {
        return voters().stream().filter(this::isAlive).toList();
    }

    boolean seesMajority() {
        return liveVoters().size() >= majority();
    }

    boolean seesLeader() {
        return view.highestClaim() >= term();
    }

    boolean mayStand() {
        return !retiring && voters().contains(self) && seesMajority();
    }

    void send(ReplicaId to, Message message) {
        effects.add(new Effect.Send(to, message));
    }

    void clear(Clearance heard) {
        clearance = clearance.max(heard);
    }

    void announceTo(ReplicaId replica) {
        send(replica, new Message.Announce(term(), session));
    }
}
