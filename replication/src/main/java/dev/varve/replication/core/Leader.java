package dev.varve.replication.core;

import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Keeps a {@link Feed} going to each follower, and works out what has committed and who is in sync. */
final class Leader implements Role {
    private final Context context;
    private final ReplicaLog log;
    private final Position marker;
    private final Map<ReplicaId, Feed> feeds = new LinkedHashMap<>();
    private final Trimming trimming;
    private List<Integer> inSyncNodes;

    /** While there is one, it takes no writes. */
    private @Nullable Move move;

    private long moveEndsMs = Raft.NEVER;
    private boolean successorAsked;

    /** After a move that came to nothing, writes get their turn until then. */
    private long calmEndsMs = Raft.NEVER;

    Leader(Context context) {
        this.context = context;
        this.log = context.log;
        context.blocksElection = false;
        this.marker = log.markers().last().position();
        this.trimming = new Trimming(context, feeds);
        this.inSyncNodes = context.isVoter() ? List.of(context.self.nodeId()) : List.of();
    }

    @Override
    public Role onViewChanged() {
        if (!context.seesMajority() || context.shouldNotLead()) {
            return stepDown(); // The first is check-quorum.
        }
        Set<ReplicaId> followers = context.peers();
        feeds.keySet().retainAll(followers);
        for (ReplicaId follower : followers) {
            feeds.computeIfAbsent(follower, id -> new Feed(context, id)).useLink(context.view.linkTo(follower));
        }
        trimming.heedOpinions();
        return advance();
    }

    @Override
    public Role onMessage(ReplicaId from, Message message) {
        Feed feed = feeds.get(from);
        if (feed == null) {
            return this;
        }
        if (message instanceof Message.Ack ack) {
            log.raiseStart(ack.logStart());
            feed.onAck(ack);
        } else if (message instanceof Message.Report report) {
            feed.onReport(report);
            trimming.heedOpinions();
        } else if (message instanceof Message.Reject reject) {
            feed.onReject(reject);
        } else if (message instanceof Message.Announce announce) {
            feed.onAnnounce(announce);
        }
        return advance();
    }

    void onProduced(Payload batch, long endOffset) {
        Position previous = log.end();
        log.grewTo(endOffset);
        for (Feed feed : feeds.values()) {
            feed.offer(previous, batch, endOffset);
        }
        holdOwnLog();
    }

    void onRead(Effect.Read read, Payload records, Origin origin, long endOffset) {
        Optional.ofNullable(feeds.get(read.follower()))
                .ifPresent(feed -> feed.onRead(read.from(), records, origin, endOffset));
    }

    void onReadPutOff(Effect.Read read) {
        Optional.ofNullable(feeds.get(read.follower())).ifPresent(Feed::onReadPutOff);
    }

    void holdOwnLog() {
        if (context.config.durable()) {
            context.effects.add(new Effect.SyncSoon());
        } else {
            log.markDirty();
        }
        commit();
    }

    @Override
    public Role onRoomChanged() {
        return advance();
    }

    void raiseLogStart(LogStart start) {
        log.raiseStart(start);
        commit();
    }

    Trimming trimming() {
        return trimming;
    }

    @Override
    public Role onOpinionChanged() {
        trimming.heedOpinions();
        return advance();
    }

    @Override
    public Role onSynced() {
        return advance();
    }

    @Override
    public long deadlineMs() {
        long deadline = Math.min(moveEndsMs, calmEndsMs);
        for (Feed feed : feeds.values()) {
            deadline = Math.min(deadline, feed.deadlineMs());
        }
        return deadline;
    }

    @Override
    public Role onDeadline() {
        if (context.nowMs() >= calmEndsMs) {
            calmEndsMs = Raft.NEVER;
        }
        if (context.nowMs() >= moveEndsMs) {
            if (context.retiring) {
                return stepDown();
            }
            move = null;
            moveEndsMs = Raft.NEVER;
            successorAsked = false;
            calmEndsMs = context.nowMs() + Timing.CALM_MS;
        }
        feeds.values().forEach(Feed::onTick);
        return advance();
    }

    /** Stops writes. Once all of them have committed, the first of these voters that has them takes over. */
    Role giveWay(List<ReplicaId> successors) {
        begin(new Move.GiveWay(successors));
        return advance();
    }

    private void begin(Move next) {
        move = next;
        moveEndsMs = Math.min(moveEndsMs, context.nowMs() + Timing.HANDOVER_MS);
    }

    boolean isHandingOver() {
        return move != null;
    }

    private Role advance() {
        commit();
        refreshInSync();
        if (move == null && calmEndsMs == Raft.NEVER && !log.commit().isBefore(marker)) {
            nextMove().ifPresent(this::begin);
        }
        if (move == null || successorAsked || !isFullyCommitted()) {
            return this;
        }
        if (move instanceof Move.ChangeVoters change) {
            return context.mayStand() ? Candidate.standFor(context, change) : this;
        }
        Optional<Feed> successor = ((Move.GiveWay) move)
                .successors().stream()
                        .map(feeds::get)
                        .filter(feed -> feed != null && feed.isInSync() && feed.hasEverything())
                        .findFirst();
        successorAsked = successor.isPresent();
        successor.ifPresent(feed -> context.send(feed.follower(), new Message.TakeOver(context.term())));
        return context.voters().equals(List.of(context.self)) ? stepDown() : this;
    }

    private Optional<Move> nextMove() {
        if (!context.isVoter()
                || (context.room != Room.PLENTY
                        && feeds.values().stream().filter(Feed::isInSync).count() >= context.majority())) {
            return Optional.of(new Move.GiveWay(context.voters()));
        }
        return Walk.next(
                log.markers().last(),
                context.target,
                context.self,
                replica -> !feeds.containsKey(replica) || feeds.get(replica).isCaughtUp());
    }

    private boolean isFullyCommitted() {
        return log.commit().equals(log.end());
    }

    private Role stepDown() {
        return new Follower(context).onViewChanged();
    }

    private void commit() {
        Position onMajority = heldBy(context.majority());
        // Entries of earlier epochs could still be replaced until this leader's marker is on a majority.
        if (!onMajority.isBefore(marker)) {
            log.commitTo(onMajority);
            // In doubt it could only win with every vote, and so has the best log that there is.
            if (log.standing().inDoubt()) {
                log.change(log.standing().withDoubt(false));
            }
        }
        trimming.countStoredStarts();
        for (Feed feed : feeds.values()) {
            feed.keepInformed();
        }
    }

    /** As in Kafka, {@code min.insync.replicas} is capped at the assigned replicas, of which fewer may be voters just now. */
    int acksNeeded() {
        List<ReplicaId> assigned = context.target.voters().isEmpty() ? context.voters() : context.target.voters();
        return Math.max(context.majority(), Math.min(context.config.minInSync(), assigned.size()));
    }

    long acknowledgedOffset() {
        if (acksNeeded() == context.majority()) {
            return log.commit().offset();
        }
        Position held = heldBy(acksNeeded());
        return held.isBefore(marker) ? -1 : held.offset();
    }

    /** The highest position that this many voters hold. */
    private Position heldBy(int count) {
        List<ReplicaId> voters = context.voters();
        Position[] held = new Position[voters.size()];
        for (int i = 0; i < held.length; i++) {
            Feed feed = feeds.get(voters.get(i));
            held[i] = feed != null
                    ? feed.held()
                    : context.config.durable() || !log.standing().dirty() ? log.synced() : log.end();
        }
        Arrays.sort(held);
        return count > held.length ? Position.NONE : held[held.length - count];
    }

    List<Integer> inSyncNodes() {
        return inSyncNodes;
    }

    private void refreshInSync() {
        boolean changed = false;
        for (Feed feed : feeds.values()) {
            changed |= feed.refreshInSync();
        }
        if (changed) {
            inSyncNodes = context.voters().stream()
                    .filter(voter ->
                            !feeds.containsKey(voter) || feeds.get(voter).isInSync())
                    .map(ReplicaId::nodeId)
                    .distinct()
                    .toList();
        }
    }

    long largestLag() {
        return feeds.values().stream().mapToLong(Feed::lag).max().orElse(0);
    }
}
