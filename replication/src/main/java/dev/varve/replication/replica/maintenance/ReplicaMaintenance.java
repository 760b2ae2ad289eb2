package dev.varve.replication.replica.maintenance;

import dev.varve.replication.PartitionId;
import dev.varve.replication.RateLimitedLogger;
import dev.varve.replication.raft.DiskSpaceLevel;
import dev.varve.replication.raft.LogStart;
import dev.varve.replication.raft.Message;
import dev.varve.replication.raft.Raft;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.raft.RetentionVote;
import dev.varve.replication.replica.IoLane;
import dev.varve.replication.replica.ReplicaConfig;
import dev.varve.replication.replica.ReplicaDescription;
import dev.varve.replication.replica.ReplicaEvent;
import dev.varve.replication.replica.ReplicaFiles;
import dev.varve.replication.replica.ReplicaHost;
import dev.varve.replication.replica.ReplicaInputQueue;
import dev.varve.replication.replica.ReplicaSpec;
import dev.varve.replication.replica.budget.HeapUse;
import dev.varve.replication.replica.history.ReplicaEventLogger;
import dev.varve.replication.replica.io.ReplicaIo;
import dev.varve.replication.replica.io.SerialJobRunner;
import dev.varve.replication.state.DataDirectory;
import dev.varve.replication.state.DiskBudget;
import dev.varve.storage.log.Log;
import dev.varve.storage.log.LogConfig;
import dev.varve.storage.retention.CompactionPolicy;
import dev.varve.storage.retention.DiskBudgetPlanner;
import dev.varve.storage.retention.GroupHold;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.retention.SaturatingTime;
import dev.varve.storage.segment.Hole;
import dev.varve.storage.segment.RollReason;
import dev.varve.storage.segment.Scrub;
import dev.varve.storage.segment.SegmentMetadata;
import dev.varve.storage.transaction.OpenTransaction;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.function.LongConsumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A replica's background work: time-based rolls, retention, splitting, compaction and repair. Kafka's LogManager and
 * LogCleaner do this for all logs on a schedule. Here each replica runs a pass as a {@link ReplicaEvent.Maintain}
 * input: when its state or its segments change, when one of its jobs ends, and at the earliest deadline.
 */
public final class ReplicaMaintenance {
    private static final Logger LOG = LoggerFactory.getLogger(ReplicaMaintenance.class);

    /** Deadlines are on the wall clock, which may be set while the replica sleeps. */
    private static final long MAX_SLEEP_MS = 60_000;

    private final Raft raft;
    private final ReplicaHost host;
    private final ReplicaInputQueue inputs;
    private final HeapUse heapUse;
    private final RetentionChecker retentionChecker;
    private final SegmentDeleter deleter;
    private final Splitter splitter;
    private final Cleaner cleaner;
    private final ReplicaRepairer repairer;
    private final ReplicaEventLogger eventLog;
    private final BudgetVoter budgetVoter;
    private final DataDirectory data;
    private final PartitionId partition;
    private final Runnable wake;
    private ReplicaConfig config;

    /** The settings of the log, with what the last pass knew of the groups' offsets and the disk budget. */
    private LogConfig effective;

    private RetentionVote retentionVote = RetentionVote.NONE;
    private long seenSegmentsVersion;

    /** The end of the segment at which an undecided transaction has stopped the cleaner, or 0. */
    private long unstableSegmentEnd;

    /** When the next pass is due, on the monotonic clock and on the wall clock. */
    private long deadlineMs = Raft.NEVER;

    private long wallClockDeadlineMs = SaturatingTime.NEVER;

    public ReplicaMaintenance(
            Raft raft,
            ReplicaHost host,
            ReplicaInputQueue inputs,
            ReplicaIo io,
            ReplicaEventLogger eventLog,
            ReplicaSpec spec,
            ReplicaFiles opened,
            ReplicaConfig config) {
        this.eventLog = eventLog;
        this.raft = raft;
        this.host = host;
        this.inputs = inputs;
        this.config = config;
        this.effective = config.log();
        this.data = opened.data();
        this.partition = spec.partition();
        wake = () -> host.post(new ReplicaEvent.Maintain());
        LongConsumer onDamage = offset -> inputs.add(new ReplicaEvent.DamageSuspected(offset));
        SerialJobRunner filesLane = io.lane(IoLane.FILES);
        SerialJobRunner rewriteLane = io.lane(IoLane.REWRITE);
        heapUse = new HeapUse(host.heapBudgets(), spec.topic(), wake);
        retentionChecker = new RetentionChecker(host, filesLane, onDamage);
        budgetVoter = new BudgetVoter(filesLane, onDamage);
        splitter = new Splitter(
                host,
                rewriteLane,
                filesLane,
                RateLimitedLogger.forRetries(LOG, spec.name(), host::monotonicMs),
                onDamage);
        deleter = new SegmentDeleter(host, filesLane, eventLog, opened.directory(), opened.retentionHistory());
        repairer = new ReplicaRepairer(spec, raft, host, rewriteLane, eventLog, inputs);
        cleaner = new Cleaner(
                host,
                wake,
                data.workers().cleaner(),
                rewriteLane,
                filesLane,
                RateLimitedLogger.forRetries(LOG, spec.name(), host::monotonicMs),
                eventLog,
                this::settingsAreCurrent,
                onDamage);
    }

    public HeapUse heapUse() {
        return heapUse;
    }

    public ReplicaRepairer repairer() {
        return repairer;
    }

    /** Queues a pass. Calls that come before it runs are merged. */
    public void runSoon() {
        inputs.add(new ReplicaEvent.Maintain());
    }

    /** The constant-time part that every append needs. A pass follows only if a segment has begun or one is due. */
    public void onAppended(Log log) throws IOException {
        long nowMs = host.wallClockMs();
        budgetVoter.onAppended(log, effective.retention().consent());
        heapUse.poll(log, deleter.waitingSegments(), effective);
        wakeBy(log.rollIfDue(nowMs), nowMs);
        if (log.segmentsVersion() != seenSegmentsVersion || nowMs >= wallClockDeadlineMs) {
            runSoon();
        } else {
            onCommit(log);
        }
    }

    /** Retention deletes only committed records, so it may have been waiting for these. So may the cleaner, for a marker. */
    public void onCommit(Log log) {
        deadlineMs = Math.min(deadlineMs, retentionChecker.deadlineAfterWriteMs());
        if (budgetVoter.awaitsCommit() || (unstableSegmentEnd > 0 && firstUnstableOffset(log) >= unstableSegmentEnd)) {
            runSoon();
        }
    }

    public void onTick() {
        if (host.monotonicMs() >= deadlineMs || host.wallClockMs() >= wallClockDeadlineMs) {
            runSoon();
        }
    }

    public void onViewChanged(Log log) {
        repairer.onViewChanged();
        if (repairer.hasWork(log)) {
            runSoon();
        }
    }

    public void onRepairResponse(ReplicaId source, Message.RepairResponse response) {
        repairer.onRepairResponse(source, response);
        runSoon();
    }

    /** Has the segment that holds an offset verified, and repaired if it is damaged. */
    public void verifySegment(Log log, long offset) {
        repairer.verifySegment(log, offset);
        runSoon();
    }

    /** See {@link Request.ListScrubs}. Segments that are known to be damaged are verified again too. */
    public List<Scrub> beginScrub(Log log) {
        repairer.reverifyDamaged(log);
        runSoon();
        return log.corruption().scrubs();
    }

    /** See {@link Request.SkipHoles}. */
    public List<Hole> skipHoles(Log log) {
        repairer.skipHoles(log);
        runSoon();
        return log.corruption().holesAbove(raft.logStart().offset());
    }

    /** See {@link Request.ForgetProducers}. */
    public int forgetProducers(Log log, long silentMs) {
        log.producers().forgetSilentSince(host.wallClockMs() - silentMs);
        runSoon();
        return log.producers().size();
    }

    public void configure(ReplicaConfig newConfig) {
        if (!newConfig.log().equals(config.log())) {
            retentionChecker.onNewSettings();
            cleaner.interrupt();
        }
        config = newConfig;
        effective = currentLogConfig();
        runSoon();
    }

    /** One pass: starts each job that is due and whose lane is free. */
    public void run(Log log) throws IOException {
        effective = currentLogConfig();
        RetentionPolicy policy = effective.retention();
        LogStart start = raft.logStart();
        long nowMs = host.wallClockMs();
        heapUse.poll(log, deleter.waitingSegments(), effective);
        if (start.base() >= log.endOffset()) {
            log.roll(RollReason.LOG_START);
        }
        long dueMs = log.rollIfDue(nowMs);
        eventLog.catchUp(log);
        if (log.segmentsVersion() != seenSegmentsVersion) {
            budgetVoter.onSegmentsChanged();
        }
        seenSegmentsVersion = log.segmentsVersion();
        dueMs = Math.min(dueMs, budgetVoter.poll(log, raft, policy.consent(), nowMs));
        dueMs = Math.min(dueMs, retentionChecker.poll(log, start.base(), raft.commitOffset(), policy, nowMs));
        dueMs = Math.min(dueMs, deleter.poll(log, start, config, nowMs));
        dueMs = Math.min(
                dueMs,
                splitter.poll(
                        log,
                        start,
                        deleter.requestedBelow(),
                        retentionChecker.agreesWith(start.base()),
                        policy,
                        nowMs));
        // The cleaner and the repairer write whole segments, which a full disk has no room for.
        boolean hasSpace = hasSpace();
        dueMs = Math.min(dueMs, splitOrClean(log, policy, hasSpace, nowMs));
        deadlineMs = Raft.NEVER;
        wallClockDeadlineMs = SaturatingTime.NEVER;
        wakeBy(dueMs, nowMs);
        if (cleaner.isIdle() && splitter.isIdle()) {
            deadlineMs = Math.min(deadlineMs, repairer.poll(log, hasSpace));
        }
    }

    private LogConfig currentLogConfig() {
        RetentionPolicy policy = config.log().retention();
        GroupHold hold = policy.hold();
        return !hold.isSet() && !policy.consent().isGiven()
                ? config.log()
                : config.log()
                        .with(policy.with(
                                hold.isSet() ? hold.at(host.groupOffsets().take(partition, hold.groups())) : hold,
                                policy.consent().with(data.budget().requestOf(partition))));
    }

    /** A directory that is only over its budget may still compact, which can bring it back within. */
    private boolean hasSpace() {
        return raft.spaceLevel() == DiskSpaceLevel.OK
                || (data.budget().refusesWrites() && data.space().spaceLevel() == DiskSpaceLevel.OK);
    }

    private void wakeBy(long wallClockMs, long nowMs) {
        if (wallClockMs < wallClockDeadlineMs) {
            wallClockDeadlineMs = wallClockMs;
            deadlineMs = Math.min(deadlineMs, host.monotonicMs() + Math.min(wallClockMs - nowMs, MAX_SLEEP_MS));
        }
    }

    /** One rewrite at a time: a repair interrupts the others, and a split goes before the cleaner's next pass. */
    private long splitOrClean(Log log, RetentionPolicy policy, boolean hasSpace, long nowMs) {
        boolean undamaged = !repairer.hasWork(log);
        if (!undamaged) {
            splitter.interrupt();
        }
        if (!undamaged || !hasSpace) {
            cleaner.interrupt();
        }
        CompactionPolicy compaction = undamaged && hasSpace && !splitter.isDue() ? policy.compaction() : null;
        long dueMs = cleaner.poll(
                log, compaction, compactedOffset(log), compactableBelow(log), tombstoneSafeOffset(log), nowMs);
        if (splitter.isDue()) {
            cleaner.hurry();
        }
        if (!splitter.isIdle() || (undamaged && cleaner.isIdle())) {
            splitter.advance(log, raft.logStart().base(), policy);
        }
        return dueMs;
    }

    /** Tells the core if the last pass has changed how far this replica would delete and compact. */
    public void vote(Log log) {
        LogStart start = retentionChecker.vote();
        RetentionVote next = new RetentionVote(
                confirmed(start.offset(), retentionVote.start().offset()) > 0 ? start : LogStart.ZERO,
                config.version(),
                compactedOffset(log),
                cleaner.cleanable(),
                confirmed(budgetVoter.wantedBelow(), retentionVote.wantedBelow()),
                confirmed(budgetVoter.permittedBelow(), retentionVote.permittedBelow()));
        if (!next.equals(retentionVote)) {
            retentionVote = next;
            raft.onRetentionVote(next);
        }
    }

    /** The offset, or 0 if it is new and the settings that it rests on may be outdated. */
    private long confirmed(long offset, long votedBefore) {
        boolean unchanged = offset == votedBefore && config.version() == retentionVote.configVersion();
        return offset > 0 && (unchanged || settingsAreCurrent()) ? offset : 0;
    }

    /** The monotonic time at which {@link #onTick} is next needed. */
    public long deadlineMs() {
        return deadlineMs;
    }

    public ReplicaDescription describe(Log log) {
        long nowMs = host.wallClockMs();
        List<SegmentMetadata> segments = log.segments();
        DiskBudget budget = data.budget();
        return new ReplicaDescription(
                nowMs,
                raft.isLeader(),
                raft.logStart(),
                raft.commitOffset(),
                config.retentionSettings(),
                segments,
                deleter.pendingDeletionBytes(),
                deleter.deletions(),
                compactedOffset(log),
                tombstoneSafeOffset(log),
                cleaner.lastPassMs(),
                whyNotCleaning(log),
                raft.isLeader() ? raft.largestLag() : 0,
                effective.retention().hold().offsets(),
                budgetVoter.oldEnoughBelow(segments, raft, effective.retention().consent(), nowMs),
                budget.isKnown() && budget.usedBytes() >= DiskBudgetPlanner.HIGH * budget.bytes(),
                splitter.isCopying());
    }

    private String whyNotCleaning(Log log) {
        if (!splitter.error().isEmpty()) {
            return splitter.error();
        }
        if ((config.log().retention().compaction() == null && !splitter.isDue())
                || !cleaner.error().isEmpty()) {
            return cleaner.error();
        }
        return !hasSpace() && !splitter.isDue()
                ? "its disk is full"
                : log.corruption().holesAbove(raft.logStart().offset()).isEmpty() ? "" : "a segment is damaged";
    }

    /** Abandons the work that a truncation would invalidate. */
    public void beforeTruncation(Log log) {
        repairer.beforeReopening(log);
        deleter.onTruncation();
        budgetVoter.onTruncation();
        retentionChecker.onNewSettings();
        cleaner.interrupt();
        splitter.interrupt();
    }

    public void stop() {
        heapUse.close();
        cleaner.stop();
        splitter.interrupt();
    }

    /** What is below the log start cannot come back, so it is as good as compacted. */
    private long compactedOffset(Log log) {
        return config.log().retention().compaction() == null
                ? 0
                : Math.max(log.gaps().compactedOffset(), raft.logStart().base());
    }

    private long tombstoneSafeOffset(Log log) {
        return Math.min(raft.cleanupBounds().tombstoneSafeOffset(), compactedOffset(log));
    }

    /** The cleaner must know each record's outcome, so it stops at the first segment with an undecided transaction. */
    private long compactableBelow(Log log) {
        long allowed = raft.cleanupBounds().configVersion() == config.version()
                ? raft.cleanupBounds().compactBelow()
                : 0;
        long unstable = firstUnstableOffset(log);
        unstableSegmentEnd = 0;
        if (unstable >= allowed) {
            return allowed;
        }
        Optional<SegmentMetadata> blocked = log.sealedSegments().stream()
                .filter(segment -> segment.endOffset() > unstable)
                .findFirst();
        unstableSegmentEnd = blocked.map(SegmentMetadata::endOffset).orElse(0L);
        return blocked.map(SegmentMetadata::baseOffset).orElse(allowed);
    }

    private long firstUnstableOffset(Log log) {
        return log.transactions()
                .firstUnstable(raft.commitOffset())
                .map(OpenTransaction::firstOffset)
                .orElse(Long.MAX_VALUE);
    }

    private boolean settingsAreCurrent() {
        return host.configFreshness().isCurrent(partition.topicId(), config.version(), wake);
    }
}
