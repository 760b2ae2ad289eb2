package dev.varve.node.kafka.records;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.common.DuplicateEntries;
import dev.varve.node.kafka.common.KafkaErrors;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.metadata.QuotaType;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.replica.ReplicaError;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.Request;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/**
 * One Fetch request, on its connection's event loop. {@link #attempt} looks at each partition's status and reads those
 * that have new records. If there is less than min.bytes, the request waits for a commit or its deadline, like Kafka's
 * DelayedFetch. While it waits it reads only what is new, to count it, and it reads the whole once more to answer.
 */
public final class FetchOperation {
    /** So many aborted transactions count as one entry against the heap limit. */
    private static final int ABORTS_PER_ENTRY = 2;

    private final ClusterState cluster;
    private final ReplicaSelector selector;
    private final FetchSessions sessions;
    private final FetchSessions.Plan plan;
    private final FetchRequestData request;
    private final RequestContext context;
    private final int maxBytes;
    private final boolean readCommitted;
    private final List<FetchPart> parts = new ArrayList<>();
    private final List<CommitWatcher> watchers = new ArrayList<>(0);

    /** The partitions that are being read at once, and the index in {@link #parts} of the first one after them. */
    private final List<FetchPart> wave = new ArrayList<>();

    private int nextPart;
    private @Nullable ScheduledFuture<?> deadline;
    private boolean expired;
    private boolean waiting;
    private long bytesFound;
    private int readsOutstanding;

    public FetchOperation(
            ClusterState cluster,
            ReplicaSelector selector,
            FetchSessions sessions,
            int nodeMaxBytes,
            FetchRequestData request,
            RequestContext context) {
        this.cluster = cluster;
        this.selector = selector;
        this.sessions = sessions;
        this.plan =
                sessions.plan(request, context.version(), context.connection().address());
        this.request = request;
        this.context = context;
        this.maxBytes = Math.min(
                Math.max(1, Math.min(request.maxBytes(), nodeMaxBytes)),
                context.throttle().fetchBytes());
        this.readCommitted = request.isolationLevel() == IsolationLevel.READ_COMMITTED.id();
        this.expired = request.maxWaitMs() <= 0 || maxBytes == 0;
    }

    public void start() {
        if (plan.error() != Errors.NONE) {
            context.reply(new FetchResponseData().setErrorCode(plan.error().code()));
            return;
        }
        if (plan.incremental()) {
            context.chargeEntries(plan.partitions().size());
        } else {
            DuplicateEntries.requireFew(plan.partitions().stream().map(FetchSessions.Wanted::key));
        }
        plan.partitions().forEach(wanted -> parts.add(new FetchPart(wanted, readCommitted)));
        context.onAbandoned(this::expire);
        attempt();
    }

    private void attempt() {
        bytesFound = 0;
        for (FetchPart part : parts) {
            if (expired) {
                part.counted = null;
                part.countedBytes = 0;
            }
            bytesFound += part.countedBytes;
            part.slice = null;
            locate(part);
        }
        nextPart = 0;
        readNextWave();
    }

    private void locate(FetchPart part) {
        part.found = cluster.authorizeAndFind(
                        context.access(),
                        AclOperation.READ,
                        part.key.topic(),
                        part.key.topicId(),
                        part.asked.partition(),
                        part.asked.currentLeaderEpoch(),
                        (partition, status) -> selector.followerServes(request.rackId(), partition, status))
                .forReading(readCommitted);
        part.error = part.found.error();
        if (part.error != Errors.NONE) {
            return;
        }
        ReplicaStatus status = part.found.status();
        long offset = part.asked.fetchOffset();
        if (!status.serving()) {
            // A follower may only be behind, so it waits first. Then it leaves it to the leader to say "out of range".
            part.error = offset < status.logStart() || (expired && offset > status.endOffset())
                    ? Errors.NOT_LEADER_OR_FOLLOWER
                    : Errors.NONE;
        } else if (offset < status.logStart() || offset > status.endOffset()) {
            part.error = Errors.OFFSET_OUT_OF_RANGE;
        } else if (part.preferredReplica.isEmpty()) {
            part.preferredReplica = selector.preferredFor(
                    request.rackId(), context.connection(), requireNonNull(part.found.partition()), status);
        }
    }

    /** Reads as many partitions at once as could fill the answer, so that a backlog is not paged in for nothing. */
    private void readNextWave() {
        wave.clear();
        for (long room = maxBytes - bytesFound; nextPart < parts.size() && room > 0; nextPart++) {
            FetchPart part = parts.get(nextPart);
            if (part.hasRecordsAfter(part.readFrom())) {
                wave.add(part);
                room -= Math.max(1, limitFor(part));
            }
        }
        if (wave.isEmpty()) {
            answerOrWait();
            return;
        }

        readsOutstanding = wave.size();
        // A copy, because the last read may be answered at once, which starts the next wave.
        for (FetchPart part : List.copyOf(wave)) {
            requireNonNull(part.found.replica()).send(readOf(part));
        }
    }

    private Request readOf(FetchPart part) {
        if (!readCommitted) {
            return new Request.Read(
                    part.readFrom(),
                    limitFor(part),
                    context.onLoop(result -> onRead(part, result, slice -> part.slice = slice)));
        }
        return new Request.ReadStable(
                part.readFrom(),
                limitFor(part),
                context.onLoop(result -> onRead(part, result, stable -> {
                    context.chargeEntries(stable.aborted().size() / ABORTS_PER_ENTRY);
                    part.slice = stable.slice();
                    part.aborted = stable.aborted();
                })));
    }

    private int limitFor(FetchPart part) {
        return (int) Math.min(part.asked.partitionMaxBytes() - part.countedBytes, maxBytes - bytesFound);
    }

    private <T> void onRead(FetchPart part, ReplicaResult<T> result, Consumer<T> keep) {
        if (result instanceof ReplicaResult.Done<T> done) {
            keep.accept(done.value());
        } else if (result instanceof ReplicaResult.Refused<T> refused
                && refused.reason() != ReplicaError.LOG_HAS_MOVED) {
            // A read that lost its segment to retention or compaction finds nothing, and the client asks again.
            part.error = KafkaErrors.of(refused.reason());
        }
        if (--readsOutstanding == 0) {
            onWaveRead();
        }
    }

    private void onWaveRead() {
        boolean full = false;
        for (FetchPart each : wave) {
            // The answer's first batch may pass any limit, or a consumer could never get past it.
            if (each.slice != null && bytesFound > 0 && each.slice.sizeInBytes() > limitFor(each)) {
                full |= each.slice.sizeInBytes() > maxBytes - bytesFound;
                each.slice = null;
            }
            bytesFound += each.slice == null ? 0 : each.slice.sizeInBytes();
        }
        if (full) {
            nextPart = parts.size();
        }
        readNextWave();
    }

    private void answerOrWait() {
        boolean settled = expired
                || parts.isEmpty()
                || bytesFound >= request.minBytes()
                || parts.stream()
                        .anyMatch(part ->
                                part.error != Errors.NONE || part.preferredReplica.isPresent() || part.isCutShort());
        if (!settled) {
            awaitChange();
        } else if (parts.stream().anyMatch(part -> part.counted != null)) {
            expired = true;
            attempt();
        } else {
            answer();
        }
    }

    private void awaitChange() {
        if (deadline == null) {
            // Or it could return records that were written long after its token expired.
            long waitMs = Math.min(
                    request.maxWaitMs(), context.connection().authenticator().sessionLeftMs());
            deadline = context.connection().loop().schedule(() -> context.guard(this::expire), waitMs, MILLISECONDS);
        }
        waiting = true;
        AtomicBoolean woken = new AtomicBoolean();
        for (FetchPart part : parts) {
            if (part.slice != null) {
                part.counted = part.slice;
                part.countedBytes += part.slice.sizeInBytes();
            }
            CommitWatcher watcher = new CommitWatcher(requireNonNull(part.found.replica()), part.found.status(), woken);
            watchers.add(watcher);
            watcher.replica.watch(watcher);
            watcher.run(); // The status may have changed since it was read.
        }
    }

    /** Wakes the fetch when a partition has more to read, or loses its leader. It runs on the replica's thread. */
    private final class CommitWatcher implements Runnable {
        final ReplicaHandle replica;
        private final ReplicaStatus seen;

        /** Shared by all watchers of one wait, so that it ends once. */
        private final AtomicBoolean woken;

        CommitWatcher(ReplicaHandle replica, ReplicaStatus seen, AtomicBoolean woken) {
            this.replica = replica;
            this.seen = seen;
            this.woken = woken;
        }

        @Override
        public void run() {
            ReplicaStatus now = replica.status();
            if ((now.readableEnd(readCommitted) != seen.readableEnd(readCommitted)
                            || now.serving() != seen.serving()
                            || now.epoch() != seen.epoch())
                    && !woken.getAndSet(true)) {
                // Queued, so that commits of other partitions in this pass of the loop get in too.
                context.connection().loop().execute(() -> context.guard(FetchOperation.this::wake));
            }
        }
    }

    private void expire() {
        expired = true;
        wake();
    }

    private void wake() {
        if (waiting) {
            waiting = false;
            watchers.forEach(watcher -> watcher.replica.unwatch(watcher));
            watchers.clear();
            attempt();
        }
    }

    private void answer() {
        if (deadline != null) {
            deadline.cancel(false);
        }
        context.throttle().charge(QuotaType.FETCH, bytesFound);
        new FetchResponder(cluster, sessions, plan, request, context).reply(parts);
    }
}
