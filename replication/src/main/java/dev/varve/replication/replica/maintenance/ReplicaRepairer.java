package dev.varve.replication.replica.maintenance;

import static java.util.stream.Collectors.joining;

import dev.varve.replication.Failures;
import dev.varve.replication.RateLimitedLogger;
import dev.varve.replication.raft.Message;
import dev.varve.replication.raft.OffsetAndEpoch;
import dev.varve.replication.raft.Payload;
import dev.varve.replication.raft.Raft;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.replica.ReplicaEvent;
import dev.varve.replication.replica.ReplicaHost;
import dev.varve.replication.replica.ReplicaInputQueue;
import dev.varve.replication.replica.ReplicaSpec;
import dev.varve.replication.replica.history.ReplicaEventLogger;
import dev.varve.replication.replica.io.IncomingBatches;
import dev.varve.replication.replica.io.SerialJobRunner;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.disk.IoAction;
import dev.varve.storage.log.Log;
import dev.varve.storage.log.LogJob;
import dev.varve.storage.log.SegmentRebuild;
import dev.varve.storage.segment.Hole;
import dev.varve.storage.segment.SegmentCorruption;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Verifies the segments in which a read, a compaction or a scrub has met damage, and repairs them with records from the
 * other replicas. Kafka has no counterpart.
 */
public final class ReplicaRepairer {
    private static final Logger LOG = LoggerFactory.getLogger(ReplicaRepairer.class);
    private static final long FIRST_PAUSE_MS = 100;
    private static final long MAX_PAUSE_MS = 30_000;
    private static final long NONE = -1;

    private final ReplicaSpec spec;
    private final Raft raft;
    private final ReplicaEventLogger eventLog;
    private final ReplicaHost host;
    private final SerialJobRunner lane;
    private final ReplicaInputQueue inputs;
    private final RateLimitedLogger warnings;

    /** The base offsets of the segments that wait to be verified. */
    private final NavigableSet<Long> suspects = new TreeSet<>();

    private @Nullable SegmentRebuild rebuild;
    private @Nullable RepairRound repairRound;
    private boolean abandoned;
    private boolean completed;
    private boolean installing;
    private boolean skipping;
    private boolean unrepairable;
    private long uncommittedHole = NONE;
    private long lastBase = NONE;
    private long pauseMs = FIRST_PAUSE_MS;
    private long backoffUntilMs = Long.MIN_VALUE;

    ReplicaRepairer(
            ReplicaSpec spec,
            Raft raft,
            ReplicaHost host,
            SerialJobRunner lane,
            ReplicaEventLogger eventLog,
            ReplicaInputQueue inputs) {
        this.eventLog = eventLog;
        this.spec = spec;
        this.raft = raft;
        this.host = host;
        this.lane = lane;
        this.inputs = inputs;
        this.warnings = RateLimitedLogger.forRetries(LOG, spec.name(), host::monotonicMs);
    }

    /** Whether it has a segment to verify or repair. Compaction and splitting wait meanwhile. */
    boolean hasWork(Log log) {
        return rebuild != null || !suspects.isEmpty() || !log.corruption().isUndamaged();
    }

    /**
     * Whether the producer state lacks the batches of a hole. Writes must wait then: a retry of such a batch would be
     * appended again, and the repair may yet bring back the first copy.
     */
    public boolean lacksProducers(Log log) {
        return log.corruption().hasUnreadAbove(raft.logStart().base()) && !unrepairable;
    }

    /**
     * Whether a hole covers records that no majority has. As leader this replica could never replicate them, and so
     * could commit nothing.
     */
    public boolean hasUncommittedHole(Log log) {
        return uncommittedHole != NONE && isInHole(log, uncommittedHole);
    }

    public void verifySegment(Log log, long offset) {
        // Readers keep reporting known damage, and verifying it each time would leave no turn for the repair.
        if (!isInHole(log, offset) && !log.corruption().damage().containsKey(offset)) {
            log.corruption().baseOf(offset).ifPresent(suspects::add);
        }
    }

    /** Verifies the damaged segments again, since a disk that failed to read a range may succeed now. */
    void reverifyDamaged(Log log) {
        suspects.addAll(log.corruption().damage().keySet());
    }

    /** A log that reopens its files forgets the holes that recovery does not read, so they have to be found again. */
    void beforeReopening(Log log) {
        reverifyDamaged(log);
        abandoned = rebuild != null;
    }

    public void onViewChanged() {
        backoffUntilMs = Long.MIN_VALUE;
        pauseMs = FIRST_PAUSE_MS;
    }

    /** From now on, a hole that no live replica can fill becomes a gap. */
    public void skipHoles(Log log) {
        skipping = !log.corruption().isUndamaged();
        onViewChanged();
    }

    /** Returns the monotonic time at which to call again even if nothing happens. */
    public long poll(Log log, boolean mayWrite) throws IOException {
        if (lane.isBusy() || installing) {
            return Raft.NEVER;
        }
        if (rebuild != null && (abandoned || !mayWrite || !rebuild.isCurrent())) {
            lane.run(rebuild.discard());
            forget();
        } else if (rebuild == null && !suspects.isEmpty()) {
            lane.run(log.corruption().examine(suspects.pollFirst(), this::report));
        } else if (log.corruption().isUndamaged()) {
            skipping = false;
            unrepairable = false;
        } else if (mayWrite) {
            if (rebuild == null && host.monotonicMs() < backoffUntilMs) {
                return backoffUntilMs;
            }
            return advance(log, rebuild != null ? rebuild : beginNext(log));
        }
        return Raft.NEVER;
    }

    public void report(SegmentCorruption corruption) {
        eventLog.onDamage(corruption);
        LOG.warn(
                "{}: {}; {}",
                spec.name(),
                corruption.problem(),
                corruption.holes().isEmpty()
                        ? "the segment's indexes will be rebuilt"
                        : "other replicas will be asked for "
                                + corruption.holes().stream()
                                        .map(Hole::toString)
                                        .collect(joining(", ")));
    }

    /** Takes the damaged segments round-robin, so that a hole which nobody can fill holds up no other repair. */
    private SegmentRebuild beginNext(Log log) {
        NavigableSet<Long> damaged = log.corruption().damage().navigableKeySet();
        lastBase = Objects.requireNonNullElse(damaged.higher(lastBase), damaged.first());
        rebuild = log.corruption().rebuild(lastBase);
        return rebuild;
    }

    private long advance(Log log, SegmentRebuild work) throws IOException {
        Hole hole = work.wanted().orElse(null);
        if (hole == null) {
            finish(log, work);
            return Raft.NEVER;
        }
        int epoch = raft.epochHistory().epochAt(hole.fromOffset());
        long start = raft.logStart().base();
        if (hole.fromOffset() < start) {
            run(work, work.giveUp(Math.min(hole.toOffset(), start), epoch, /* belowLogStart= */ true));
            return Raft.NEVER;
        }
        if (repairRound == null) {
            long toOffset = Math.min(
                    hole.toOffset(),
                    raft.epochHistory().endOf(epoch, log.endOffset()).offset());
            repairRound = new RepairRound(new OffsetAndEpoch(epoch, hole.fromOffset()), toOffset, raft.livePeers());
        }
        OptionalLong waitUntilMs = repairRound.askNext(host, raft.term());
        return waitUntilMs.isPresent() ? waitUntilMs.getAsLong() : onNoSource(log, work, repairRound);
    }

    private long onNoSource(Log log, SegmentRebuild work, RepairRound round) throws IOException {
        long from = round.from().offset();
        Hole lost = new Hole(from, Math.max(from + 1, round.lostBelow()), 0, 0);
        if (skipping && round.lostBelow() > from) {
            LOG.warn("{}: gives up {}, as an operator has asked", spec.name(), lost);
            run(work, work.giveUp(round.lostBelow(), round.from().epoch(), /* belowLogStart= */ false));
            return Raft.NEVER;
        }
        List<ReplicaId> voters = raft.state().epochHistory().last().voters();
        unrepairable = round.hasHeardAll(voters, spec.self());
        uncommittedHole = round.isLackedByMajorityOf(voters) ? from : uncommittedHole == from ? NONE : uncommittedHole;
        if (unrepairable && uncommittedHole != from) {
            warnings.error("has lost %s, and no other replica has them; 'varve cluster skip-holes' lets readers pass"
                    .formatted(lost));
        }
        backOff();
        return poll(log, true);
    }

    public void onRepairResponse(ReplicaId source, Message.RepairResponse answer) {
        SegmentRebuild work = rebuild;
        if (work == null || repairRound == null || abandoned || lane.isBusy() || !repairRound.isAnsweredBy(answer)) {
            return;
        }
        if (answer.outcome() != Message.RepairResponse.Outcome.HERE) {
            repairRound.onRefused(source, answer);
            return;
        }
        try {
            // Copied, for the payload is released long before the lane has written it.
            ByteBuffer received = answer.payload().map(Payload::bytes).orElse(ByteBuffer.allocate(0));
            ByteBuffer batches =
                    ByteBuffer.allocate(received.remaining()).put(received).flip();
            if (IncomingBatches.endOf(batches, answer.from(), true) <= answer.endOffset()
                    && answer.endOffset() > answer.from().offset()) {
                unrepairable = false;
                run(work, work.fill(batches, answer.endOffset(), answer.from().epoch(), answer.compactedOffset()));
            }
        } catch (InvalidBatchException e) {
            warnings.error("refuses records from node " + source.nodeId() + ": " + e.getMessage());
        }
    }

    private void finish(Log log, SegmentRebuild work) {
        if (!completed) {
            run(work, work.complete().andThen(() -> completed = true));
            return;
        }
        installing = true;
        reverifyDamaged(log);
        suspects.remove(work.baseOffset());
        inputs.add(new ReplicaEvent.InstallRepair());
    }

    /** Swaps the repaired segment in. The work must run alone, and be followed by {@link #onInstalled}. */
    public IoAction installation() {
        SegmentRebuild work = Objects.requireNonNull(rebuild);
        long nowMs = host.wallClockMs();
        return () -> {
            if (!abandoned && work.isCurrent()) {
                work.install(nowMs);
                eventLog.onRepaired(work.baseOffset());
            } else {
                work.discard().runHere();
            }
        };
    }

    public void onInstalled() {
        forget();
        onViewChanged();
    }

    private void run(SegmentRebuild work, LogJob job) {
        repairRound = null;
        lane.run(job, cause -> {
            if (work.isCurrent()) {
                warnings.error("cannot be mended yet: " + Failures.describe(cause));
                suspects.add(work.baseOffset());
            }
            backOff();
        });
    }

    private void backOff() {
        abandoned = true;
        backoffUntilMs = host.monotonicMs() + pauseMs;
        pauseMs = Math.min(2 * pauseMs, MAX_PAUSE_MS);
    }

    private void forget() {
        rebuild = null;
        repairRound = null;
        abandoned = false;
        completed = false;
        installing = false;
    }

    private static boolean isInHole(Log log, long offset) {
        return log.corruption().holesAbove(offset).stream().anyMatch(hole -> hole.holds(offset));
    }
}
