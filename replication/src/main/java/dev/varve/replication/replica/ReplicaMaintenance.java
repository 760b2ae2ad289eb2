package dev.varve.replication.replica;

import dev.varve.replication.RateLimitedLogger;
import dev.varve.replication.raft.DiskSpaceLevel;
import dev.varve.replication.raft.LogStart;
import dev.varve.replication.raft.Raft;
import dev.varve.replication.raft.RetentionVote;
import dev.varve.storage.log.Log;
import dev.varve.storage.log.LogJob;
import dev.varve.storage.retention.CompactionPolicy;
import dev.varve.storage.retention.DeletionReason;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.retention.SaturatingTime;
import dev.varve.storage.segment.RollReason;
import java.io.IOException;
import java.util.UUID;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What a replica does unasked: it rolls on time, judges its segments, removes, splits, compacts and mends them. */
final class ReplicaMaintenance {
    private static final Logger LOG = LoggerFactory.getLogger(ReplicaMaintenance.class);

    /** Deadlines are on the wall clock, which may be set while the replica sleeps. */
    private static final long MAX_SLEEP_MS = 60_000;

    private final Raft raft;
    private final ReplicaHost host;
    private final ReplicaInputQueue inputs;
    private final SerialJobRunner files;
    private final SerialJobRunner reading;
    private final HeapUse heapUse;
    private final RetentionChecker retentionChecker;
    private final SegmentDeleter deleter;
    private final Splitter splitter;
    private final Cleaner cleaner;
    private final ReplicaRepairer repairer;
    private final LogFlusher worker;
    private final ReplicaEventLogger eventLog;
    private final UUID topicId;
    private final Runnable wake;
    private ReplicaConfig config;
    private RetentionVote retentionVote = RetentionVote.NONE;
    private long deadlineMs = Raft.NEVER;

    ReplicaMaintenance(
            Raft raft,
            ReplicaHost host,
            ReplicaInputQueue inputs,
            LogFlusher worker,
            ReplicaEventLogger eventLog,
            ReplicaSpec spec,
            ReplicaFiles opened,
            ReplicaConfig config) {
        this.worker = worker;
        this.eventLog = eventLog;
        this.raft = raft;
        this.host = host;
        this.inputs = inputs;
        this.config = config;
        this.topicId = spec.partition().topicId();
        wake = () -> host.resume(inputs::nudge);
        files = new SerialJobRunner(host, inputs, opened.data().workers().backgroundPool());
        reading = new SerialJobRunner(host, inputs, opened.data().workers().cleaner());
        heapUse = new HeapUse(host.heapBudgets(), spec.topic(), wake);
        retentionChecker = new RetentionChecker(host, files, this::verifySegment);
        splitter = new Splitter(
                host,
                reading,
                files,
                RateLimitedLogger.forRetries(LOG, spec.name(), host::monotonicMs),
                this::verifySegment);
        deleter = new SegmentDeleter(host, files, eventLog, opened.directory(), opened.notes());
        repairer = new ReplicaRepairer(spec, raft, host, reading, eventLog, this::runAlone);
        cleaner = new Cleaner(
                host,
                wake,
                reading,
                files,
                RateLimitedLogger.forRetries(LOG, spec.name(), host::monotonicMs),
                this::settingsAreCurrent,
                this::verifySegment);
    }

    HeapUse heapUse() {
        return heapUse;
    }

    ReplicaRepairer repairer() {
        return repairer;
    }

    /** Has the segment that holds an offset examined. For any thread. */
    void verifySegment(long offset) {
        host.resume(() -> inputs.submit(
                new ReplicaInputQueue.Input(() -> repairer.verifySegment(worker.log(), offset), () -> {}, () -> {})));
    }

    private void runAlone(LogJob.Work work, Runnable then) {
        inputs.submit(() -> {
            inputs.enterBarrier();
            whenIdle(() -> worker.reshape(work, () -> {
                then.run();
                raft.onSynced(worker.log().syncedOffset());
                inputs.leaveBarrier();
            }));
        });
    }

    void configure(ReplicaConfig newConfig) {
        if (!newConfig.log().equals(config.log())) {
            retentionChecker.onNewSettings();
            cleaner.interrupt();
        }
        config = newConfig;
    }

    void poll(Log log) throws IOException {
        RetentionPolicy policy = config.log().retention();
        LogStart start = raft.logStart();
        long nowMs = host.wallClockMs();
        heapUse.poll(log, deleter.waitingSegments(), config.log());
        if (start.base() >= log.endOffset()) {
            log.roll(RollReason.LOG_START);
        }
        long dueMs = log.rollIfDue(nowMs);
        eventLog.catchUp(log);
        dueMs = Math.min(dueMs, retentionChecker.poll(log, start.base(), raft.commitOffset(), policy, nowMs));
        dueMs = Math.min(dueMs, deleter.poll(log, start, config, nowMs));
        dueMs = Math.min(
                dueMs,
                splitter.poll(
                        log,
                        start.base(),
                        deleter.requestedBelow(),
                        retentionChecker.agreesWith(start.base()),
                        policy,
                        nowMs));
        // The cleaner and the mender write whole segments, which a full disk has no room for.
        boolean roomy = raft.spaceLevel() == DiskSpaceLevel.OK;
        dueMs = Math.min(dueMs, splitOrClean(log, policy, roomy, nowMs));
        deadlineMs =
                dueMs == SaturatingTime.NEVER ? Raft.NEVER : host.monotonicMs() + Math.min(dueMs - nowMs, MAX_SLEEP_MS);
        if (cleaner.isIdle() && splitter.isIdle()) {
            deadlineMs = Math.min(deadlineMs, repairer.poll(log, roomy));
        }
        vote(log, policy);
    }

    /** One rewrite at a time: a repair interrupts the others, and a split goes before the cleaner's next pass. */
    private long splitOrClean(Log log, RetentionPolicy policy, boolean roomy, long nowMs) {
        boolean sound = !repairer.hasWork(log);
        if (!sound) {
            splitter.interrupt();
        }
        if (!sound || !roomy) {
            cleaner.interrupt();
        }
        CompactionPolicy compaction = sound && roomy && !splitter.isDue() ? policy.compaction() : null;
        long dueMs = cleaner.poll(log, compaction, compactedOffset(log), allowed(), tombstoneSafeOffset(log), nowMs);
        if (!splitter.isIdle() || (sound && cleaner.isIdle())) {
            splitter.advance(log, raft.logStart().base(), policy);
        }
        return dueMs;
    }

    private void vote(Log log, RetentionPolicy policy) {
        boolean said = retentionChecker.deleteBelow() == retentionVote.deleteBelow()
                && config.version() == retentionVote.configVersion();
        boolean votes = retentionChecker.deleteBelow() > 0 && (said || settingsAreCurrent());
        DeletionReason cause = votes ? retentionChecker.cause() : DeletionReason.UNKNOWN;
        RetentionVote next = new RetentionVote(
                votes ? retentionChecker.deleteBelow() : 0,
                cause,
                policy.limitBehind(cause),
                config.version(),
                compactedOffset(log),
                cleaner.cleanable());
        if (!next.equals(retentionVote)) {
            retentionVote = next;
            inputs.submit(() -> raft.onRetentionVote(retentionVote));
        }
    }

    /** When {@link #poll} is next needed even if nothing happens. */
    long deadlineMs() {
        return deadlineMs;
    }

    ReplicaDescription inspect(Log log) {
        return new ReplicaDescription(
                host.wallClockMs(),
                raft.isLeader(),
                raft.logStart(),
                raft.commitOffset(),
                config.retentionSettings(),
                log.segments(),
                deleter.pendingDeletionBytes(),
                deleter.deletions(),
                compactedOffset(log),
                tombstoneSafeOffset(log),
                cleaner.lastPassMs(),
                whyNotCleaning(log),
                raft.isLeader() ? raft.largestLag() : 0);
    }

    private String whyNotCleaning(Log log) {
        if (!splitter.error().isEmpty()) {
            return splitter.error();
        }
        if ((config.log().retention().compaction() == null && !splitter.isDue())
                || !cleaner.error().isEmpty()) {
            return cleaner.error();
        }
        return raft.spaceLevel() != DiskSpaceLevel.OK && !splitter.isDue()
                ? "its disk is full"
                : log.corruption().holesAbove(raft.logStart().offset()).isEmpty() ? "" : "a segment is damaged";
    }

    /** For a barrier that must have the directory to itself. */
    void whenIdle(IoAction then) {
        reading.whenIdle(() -> files.whenIdle(then));
    }

    void beforeCut(IoAction then) {
        repairer.beforeReopening(worker.log());
        deleter.onCut();
        retentionChecker.onNewSettings();
        cleaner.interrupt();
        splitter.interrupt();
        whenIdle(then);
    }

    void stop() {
        heapUse.close();
        cleaner.stop();
        splitter.interrupt();
        files.whenIdle(() -> {});
        reading.whenIdle(() -> {});
    }

    /** What is below the log start cannot come back, so it is as good as compacted. */
    private long compactedOffset(Log log) {
        return config.log().retention().compaction() == null
                ? 0
                : Math.max(log.gaps().compactedOffset(), raft.logStart().base());
    }

    private long tombstoneSafeOffset(Log log) {
        return Math.min(raft.compactionBounds().tombstoneSafeOffset(), compactedOffset(log));
    }

    private long allowed() {
        return raft.compactionBounds().configVersion() == config.version()
                ? raft.compactionBounds().compactBelow()
                : 0;
    }

    private boolean settingsAreCurrent() {
        return host.configFreshness().isCurrent(topicId, config.version(), wake);
    }
}
