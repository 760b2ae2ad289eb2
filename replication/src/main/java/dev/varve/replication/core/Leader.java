package dev.varve.replication.core;

import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Keeps a {@link Feed} going to each follower, and works out what has committed and who is in sync. */
final class Leader implements Role {
    private final Context context;
    private final ReplicaLog log;
    private final Position marker;
    private final Map<ReplicaId, Feed> feeds = new LinkedHashMap<>();
    private final Trimming trimming;
    private List<Integer> inSyncNodes;

    /** When to stop waiting for a successor. */
    private long handoverEndsMs = Raft.NEVER;

    private boolean successorAsked;

    Leader(Context context) {
        this.context = context;
        this.log = context.log;
        this.marker = log.markers().last().position();
        this.trimming = new Trimming(context, feeds);
        this.inSyncNodes = List.of(context.self.nodeId());
    }

    @Override
    public Role onViewChanged() {
        if (!context.seesMajority()) {
            return stepDown(); // Check-quorum.
        }
        Set<ReplicaId> followers = new LinkedHashSet<>(context.voters());
        followers.addAll(context.view.learners());
        followers.remove(context.self);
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
        if (context.config.durable()) {
            context.effects.add(new Effect.SyncSoon());
        }
        commit();
    }

    void onRead(Effect.Read read, Payload records, Origin origin, long endOffset) {
        Optional.ofNullable(feeds.get(read.follower()))
                .ifPresent(feed -> feed.onRead(read.from(), records, origin, endOffset));
    }

    void onReadPutOff(Effect.Read read) {
        Optional.ofNullable(feeds.get(read.follower())).ifPresent(Feed::onReadPutOff);
    }

    void onConfigChanged() {
        if (context.config.durable()) {
            context.effects.add(new Effect.SyncSoon());
        }
        commit();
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
        long deadline = handoverEndsMs;
        for (Feed feed : feeds.values()) {
            deadline = Math.min(deadline, feed.deadlineMs());
        }
        return deadline;
    }

    @Override
    public Role onDeadline() {
        if (context.nowMs() >= handoverEndsMs) {
            if (context.retiring) {
                return stepDown();
            }
            handoverEndsMs = Raft.NEVER;
            successorAsked = false;
        }
        feeds.values().forEach(Feed::onTick);
        return advance();
    }

    /** Writes have stopped. Once all of them have committed, the preferred voter that has them takes over. */
    Role handOver() {
        handoverEndsMs = Math.min(handoverEndsMs, context.nowMs() + Timing.HANDOVER_MS);
        return advance();
    }

    boolean isHandingOver() {
        return handoverEndsMs != Raft.NEVER;
    }

    private Role advance() {
        commit();
        refreshInSync();
        if (isHandingOver() && !successorAsked && isFullyCommitted()) {
            Optional<Feed> successor = feeds.values().stream()
                    .filter(feed -> context.retiring
                            || feed.follower().equals(context.voters().get(0)))
                    .filter(feed -> feed.isInSync() && feed.hasEverything())
                    .findFirst();
            successorAsked = successor.isPresent();
            successor.ifPresent(feed -> context.send(feed.follower(), new Message.TakeOver(context.term())));
            if (context.voters().size() == 1) {
                return stepDown();
            }
        }
        return this;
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
        }
        trimming.countStoredStarts();
        for (Feed feed : feeds.values()) {
            feed.keepInformed();
        }
    }

    int acksNeeded() {
        return Math.max(context.majority(), context.config.minInSync());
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
            held[i] = feed != null ? feed.held() : context.config.durable() ? log.synced() : log.end();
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
                    .toList();
        }
    }
}
