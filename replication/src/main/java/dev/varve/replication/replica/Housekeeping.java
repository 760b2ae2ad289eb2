package dev.varve.replication.replica;

import dev.varve.replication.core.LogStart;
import dev.varve.replication.core.Opinion;
import dev.varve.replication.core.Raft;
import dev.varve.replication.core.Room;
import dev.varve.storage.Log;
import dev.varve.storage.LogJob;
import dev.varve.storage.retention.Cause;
import dev.varve.storage.retention.CompactionPolicy;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.retention.Times;
import dev.varve.storage.segment.RollReason;
import java.io.IOException;
import java.util.UUID;

/** What a replica does unasked: it rolls on time, judges its segments, removes, splits, compacts and mends them. */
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
    private final Splitter splitter;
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
        judging = new Judging(host, files, this::suspect);
        splitter = new Splitter(host, reading, files, new Complaints(spec.name()), this::suspect);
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
        dueMs = Math.min(
                dueMs,
                splitter.poll(
                        log, start.base(), sweeper.requestedBelow(), judging.agreesWith(start.base()), policy, nowMs));
        // The cleaner and the mender write whole segments, which a full disk has no room for.
        boolean roomy = raft.room() == Room.PLENTY;
        dueMs = Math.min(dueMs, splitOrClean(log, policy, roomy, nowMs));
        deadlineMs = dueMs == Times.NEVER ? Raft.NEVER : host.monotonicMs() + Math.min(dueMs - nowMs, MAX_SLEEP_MS);
        if (cleaner.isIdle() && splitter.isIdle()) {
            deadlineMs = Math.min(deadlineMs, mender.poll(log, roomy));
        }
        vote(log, policy);
    }

    /** One rewrite at a time: a repair interrupts the others, and a split goes before the cleaner's next pass. */
    private long splitOrClean(Log log, RetentionPolicy policy, boolean roomy, long nowMs) {
        boolean sound = !mender.hasWork(log);
        if (!sound) {
            splitter.interrupt();
        }
        if (!sound || !roomy) {
            cleaner.interrupt();
        }
        CompactionPolicy compaction = sound && roomy && !splitter.isDue() ? policy.compaction() : null;
        long dueMs = cleaner.poll(log, compaction, compactedOffset(log), allowed(), horizon(log), nowMs);
        if (!splitter.isIdle() || (sound && cleaner.isIdle())) {
            splitter.advance(log, raft.logStart().base(), policy);
        }
        return dueMs;
    }

    private void vote(Log log, RetentionPolicy policy) {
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
        if (!splitter.error().isEmpty()) {
            return splitter.error();
        }
        if ((config.log().retention().compaction() == null && !splitter.isDue())
                || !cleaner.error().isEmpty()) {
            return cleaner.error();
        }
        return raft.room() != Room.PLENTY && !splitter.isDue()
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
