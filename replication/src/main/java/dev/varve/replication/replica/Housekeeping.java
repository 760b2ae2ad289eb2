package dev.varve.replication.replica;

import dev.varve.replication.core.LogStart;
import dev.varve.replication.core.Opinion;
import dev.varve.replication.core.Raft;
import dev.varve.replication.core.Room;
import dev.varve.storage.Log;
import dev.varve.storage.LogJob;
import dev.varve.storage.retention.Cause;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.retention.Times;
import dev.varve.storage.segment.RollReason;
import java.io.IOException;
import java.util.UUID;

/** What a replica does unasked: it rolls on time, judges its segments, removes, compacts and mends them. */
final class Housekeeping {
    /** Deadlines are on the wall clock, which may be set while the replica sleeps. */
    private static final long MAX_SLEEP_MS = 60_000;

    private final Raft raft;
    private final ReplicaHost host;
    private final Sequencer sequencer;
    private final SideLane files;
    private final SideLane reading;
    private final HeapUse heapUse;
    private final Judging judging;
    private final Sweeper sweeper;
    private final Cleaner cleaner;
    private final Mender mender;
    private final LogWorker worker;
    private final Chronicle chronicle;
    private final UUID topicId;
    private final Runnable wake;
    private ReplicaConfig config;
    private Opinion opinion = Opinion.NONE;
    private long deadlineMs = Raft.NEVER;

    Housekeeping(
            Raft raft,
            ReplicaHost host,
            Sequencer sequencer,
            LogWorker worker,
            Chronicle chronicle,
            ReplicaSpec spec,
            ReplicaFiles opened,
            ReplicaConfig config) {
        this.worker = worker;
        this.chronicle = chronicle;
        this.raft = raft;
        this.host = host;
        this.sequencer = sequencer;
        this.config = config;
        this.topicId = spec.partition().topicId();
        wake = () -> host.resume(sequencer::nudge);
        files = new SideLane(host, sequencer, opened.data().workers().housekeepers());
        reading = new SideLane(host, sequencer, opened.data().workers().cleaner());
        heapUse = new HeapUse(host.heapBudgets(), spec.topic(), wake);
        judging = new Judging(host);
        sweeper = new Sweeper(host, files, chronicle, opened.directory(), opened.notes());
        mender = new Mender(spec, raft, host, reading, chronicle, this::runAlone);
        cleaner = new Cleaner(
                host, wake, reading, files, new Complaints(spec.name()), this::settingsAreCurrent, this::suspect);
    }

    HeapUse heapUse() {
        return heapUse;
    }

    Mender mender() {
        return mender;
    }

    /** Has the segment that holds an offset examined. For any thread. */
    void suspect(long offset) {
        host.resume(() ->
                sequencer.submit(new Sequencer.Input(() -> mender.suspect(worker.log(), offset), () -> {}, () -> {})));
    }

    private void runAlone(LogJob.Work work, Runnable then) {
        sequencer.submit(() -> {
            sequencer.enterBarrier();
            whenIdle(() -> worker.reshape(work, () -> {
                then.run();
                raft.onSynced(worker.log().syncedOffset());
                sequencer.leaveBarrier();
            }));
        });
    }

    void configure(ReplicaConfig newConfig) {
        if (!newConfig.log().equals(config.log())) {
            judging.onNewSettings();
            cleaner.interrupt();
        }
        config = newConfig;
    }

    void poll(Log log) throws IOException {
        RetentionPolicy policy = config.log().retention();
        LogStart start = raft.logStart();
        long nowMs = host.wallClockMs();
        heapUse.poll(log, sweeper.waitingSegments(), config.log());
        if (start.base() >= log.endOffset()) {
            log.roll(RollReason.LOG_START);
        }
        long dueMs = log.rollIfDue(nowMs);
        chronicle.catchUp(log);
        dueMs = Math.min(dueMs, judging.poll(log, start.base(), raft.commitOffset(), policy, nowMs));
        dueMs = Math.min(dueMs, sweeper.poll(log, start, config, nowMs));
        // Both write whole segments, which a full disk has no room for.
        boolean roomy = raft.room() == Room.PLENTY;
        boolean mayClean = roomy && !mender.hasWork(log);
        if (!mayClean) {
            cleaner.interrupt();
        }
        dueMs = Math.min(
                dueMs,
                cleaner.poll(
                        log,
                        mayClean ? policy.compaction() : null,
                        compactedOffset(log),
                        allowed(),
                        horizon(log),
                        nowMs));
        deadlineMs = dueMs == Times.NEVER ? Raft.NEVER : host.monotonicMs() + Math.min(dueMs - nowMs, MAX_SLEEP_MS);
        if (cleaner.isIdle()) {
            deadlineMs = Math.min(deadlineMs, mender.poll(log, roomy));
        }

        boolean said = judging.deleteBelow() == opinion.deleteBelow() && config.version() == opinion.configVersion();
        boolean votes = judging.deleteBelow() > 0 && (said || settingsAreCurrent());
        Cause cause = votes ? judging.cause() : Cause.UNKNOWN;
        Opinion next = new Opinion(
                votes ? judging.deleteBelow() : 0,
                cause,
                policy.limitBehind(cause),
                config.version(),
                compactedOffset(log),
                cleaner.cleanable());
        if (!next.equals(opinion)) {
            opinion = next;
            sequencer.submit(() -> raft.onOpinion(opinion));
        }
    }

    /** When {@link #poll} is next needed even if nothing happens. */
    long deadlineMs() {
        return deadlineMs;
    }

    Inspection inspect(Log log) {
        return new Inspection(
                host.wallClockMs(),
                raft.isLeader(),
                raft.logStart(),
                raft.commitOffset(),
                config.retentionSettings(),
                log.segments(),
                sweeper.doomedBytes(),
                sweeper.deletions(),
                compactedOffset(log),
                horizon(log),
                cleaner.lastPassMs(),
                whyNotCleaning(log),
                raft.isLeader() ? raft.largestLag() : 0);
    }

    private String whyNotCleaning(Log log) {
        if (config.log().retention().compaction() == null || !cleaner.error().isEmpty()) {
            return cleaner.error();
        }
        return raft.room() != Room.PLENTY
                ? "its disk is full"
                : log.repairs().holesAbove(raft.logStart().offset()).isEmpty() ? "" : "a segment is damaged";
    }

    /** For a barrier that must have the directory to itself. */
    void whenIdle(Step then) {
        reading.whenIdle(() -> files.whenIdle(then));
    }

    void beforeCut(Step then) {
        mender.beforeReopening(worker.log());
        sweeper.onCut();
        judging.onNewSettings();
        cleaner.interrupt();
        whenIdle(then);
    }

    void stop() {
        heapUse.close();
        cleaner.stop();
        files.whenIdle(() -> {});
        reading.whenIdle(() -> {});
    }

    /** What is below the log start cannot come back, so it is as good as compacted. */
    private long compactedOffset(Log log) {
        return config.log().retention().compaction() == null
                ? 0
                : Math.max(log.gaps().compactedOffset(), raft.logStart().base());
    }

    private long horizon(Log log) {
        return Math.min(raft.clearance().horizon(), compactedOffset(log));
    }

    private long allowed() {
        return raft.clearance().configVersion() == config.version()
                ? raft.clearance().compactBelow()
                : 0;
    }

    private boolean settingsAreCurrent() {
        return host.settingsCheck().isCurrent(topicId, config.version(), wake);
    }
}
