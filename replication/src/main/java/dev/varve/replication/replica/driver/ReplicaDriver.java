package dev.varve.replication.replica.driver;

import dev.varve.replication.RateLimitedLogger;
import dev.varve.replication.raft.DurabilityFlags;
import dev.varve.replication.raft.Effect;
import dev.varve.replication.raft.Message;
import dev.varve.replication.raft.Raft;
import dev.varve.replication.raft.RaftEvent;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.raft.TargetVoters;
import dev.varve.replication.replica.IoCompletion;
import dev.varve.replication.replica.PeerMessage;
import dev.varve.replication.replica.ReplicaConfig;
import dev.varve.replication.replica.ReplicaError;
import dev.varve.replication.replica.ReplicaEvent;
import dev.varve.replication.replica.ReplicaFiles;
import dev.varve.replication.replica.ReplicaHost;
import dev.varve.replication.replica.ReplicaInput;
import dev.varve.replication.replica.ReplicaInputQueue;
import dev.varve.replication.replica.ReplicaSpec;
import dev.varve.replication.replica.Request;
import dev.varve.replication.replica.history.ReplicaEventLogger;
import dev.varve.replication.replica.io.IncomingBatches;
import dev.varve.replication.replica.io.LogFlusher;
import dev.varve.replication.replica.io.ReplicaIo;
import dev.varve.replication.replica.maintenance.ReplicaMaintenance;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.log.Log;
import java.io.IOException;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs one replica: Kafka's Partition and KafkaRaftClient's event loop in one. It takes one {@link ReplicaInput} at a
 * time, passes it to the Raft core, and has the {@link EffectRunner} carry out the effects in order. While {@link
 * ReplicaIo} is at a barrier, the remaining effects and all later inputs wait.
 *
 * <p>It is the only writer of its directory. Call it from one thread at a time; it never waits for the disk there. Any
 * exception stops the replica, which its host then reopens through recovery.
 */
public final class ReplicaDriver {
    private static final Logger LOG = LoggerFactory.getLogger(ReplicaDriver.class);

    private final ReplicaSpec spec;
    private final ReplicaFiles files;
    private final ReplicaHost host;
    private final Raft raft;
    private final ReplicaInputQueue inputs = new ReplicaInputQueue();
    private final ArrayDeque<Effect> effects = new ArrayDeque<>();
    private final RateLimitedLogger warnings;
    private final ReplicaEventLogger eventLog;
    private final ReplicaIo io;
    private final LogFlusher flusher;
    private final ReplicaReader reader;
    private final ReplicaMaintenance maintenance;
    private final ReplicaSpace space;
    private final RequestHandler requests;
    private final StatusPublisher status;
    private final EffectRunner effectRunner;
    private ReplicaConfig config;

    /** The input whose effects are being carried out. They may refer to its buffers. */
    private @Nullable ReplicaInput current;

    private long wakeAtMs = Raft.NEVER;
    private boolean diskHangs;
    private boolean stopping;
    private boolean stopped;
    private @Nullable Throwable failure;

    public ReplicaDriver(ReplicaSpec spec, ReplicaFiles files, ReplicaConfig config, ReplicaHost host) {
        this.spec = spec;
        this.files = files;
        this.host = host;
        this.config = config;
        raft = new Raft(
                spec.self(),
                files.state().withPendingTruncation(null),
                files.log().endOffset(),
                config.raft(),
                host::monotonicMs,
                host.random());
        warnings = RateLimitedLogger.forRetries(LOG, spec.name(), host::monotonicMs);
        eventLog = new ReplicaEventLogger(spec, host.counters(), files);
        io = new ReplicaIo(spec, files, host);
        flusher = new LogFlusher(io, host, files.directory(), config);
        maintenance = new ReplicaMaintenance(raft, host, inputs, io, eventLog, spec, files, config);
        reader = new ReplicaReader(raft, host, files.data().workers().readers(), warnings);
        space = new ReplicaSpace(spec, files.data(), raft);
        requests = new RequestHandler(spec, raft, host, io, inputs, space, reader, maintenance, eventLog);
        status = new StatusPublisher(raft, host, flusher, maintenance.repairer(), eventLog);
        effectRunner = new EffectRunner(spec, raft, host, io, flusher, reader, requests, maintenance, status);
        files.log().useEpochs(raft.state()::allowsEpoch);
    }

    /**
     * Takes over an input, and works until the queue is empty or a barrier is reached. It must not be called from one
     * of its own callbacks. If an {@link Error} escapes, call {@link #fail} to answer what still waits.
     */
    public void submit(ReplicaInput input) {
        try {
            admit(input);
            drain();
        } catch (IOException | RuntimeException e) {
            stop(e);
        } finally {
            closeIfIdle();
        }
    }

    public void fail(Throwable cause) {
        submit(new ReplicaEvent.Fail(cause));
    }

    /** Queues an input, except for what cannot wait behind a barrier. */
    private void admit(ReplicaInput input) throws IOException {
        if (input instanceof IoCompletion.BarrierDone done) {
            io.onBarrierDone(done);
            if (!stopping) {
                onBarrierDone(done);
                collectEffects();
            }
        } else if (input instanceof IoCompletion.JobDone done) {
            Throwable fatal = io.onJobDone(done);
            if (fatal != null) {
                stop(fatal);
            }
            inputs.add(done);
        } else if (input instanceof ReplicaEvent.DiskChanged changed) {
            onDiskChanged(changed.hangs());
        } else if (input instanceof ReplicaEvent.Fail fail) {
            stop(fail.cause());
        } else {
            inputs.add(input);
        }
    }

    private void drain() throws IOException {
        while (!io.isAtBarrier() && !stopping) {
            Effect effect = effects.pollFirst();
            if (effect != null) {
                effectRunner.perform(effect);
                continue;
            }
            releaseCurrent();
            ReplicaInput next = inputs.poll();
            if (next == null) {
                setTimer();
                return;
            }
            current = next;
            handle(next);
            collectEffects();
        }
    }

    /** An input that has begun with a barrier goes on afterwards, and its notifications have to come last. */
    private void collectEffects() {
        if (!io.isAtBarrier()) {
            for (RaftEvent event : raft.takeEvents()) {
                eventLog.onRaftEvent(event);
            }
            raft.moveEffectsTo(effects);
        }
    }

    private void releaseCurrent() {
        ReplicaInput done = current;
        current = null;
        if (done != null) {
            reader.releaseLoaded();
            requests.releaseBuffers();
            done.release();
        }
    }

    private void setTimer() {
        long deadlineMs = Math.min(
                Math.min(raft.deadlineMs(), requests.deadlineMs()),
                Math.min(flusher.deadlineMs(), maintenance.deadlineMs()));
        if (deadlineMs < wakeAtMs) {
            wakeAtMs = deadlineMs;
            host.wakeAt(deadlineMs);
        }
    }

    private void handle(ReplicaInput input) throws IOException {
        if (input instanceof Request request) {
            requests.handle(request, io.log(), config);
        } else if (input instanceof PeerMessage peer) {
            onPeerMessage(peer.from(), peer.message());
        } else if (input instanceof IoCompletion completion) {
            onCompletion(completion);
        } else if (input instanceof ReplicaEvent event) {
            onEvent(event);
        }
    }

    private void onPeerMessage(ReplicaId from, Message message) throws IOException {
        if (message instanceof Message.Append append) {
            onAppend(from, append);
        } else if (message instanceof Message.RepairRequest request) {
            reader.serveRepair(from, request, io.log());
        } else if (message instanceof Message.RepairResponse response) {
            maintenance.onRepairResponse(from, response);
        } else {
            raft.onMessage(from, message);
        }
    }

    private void onAppend(ReplicaId from, Message.Append append) throws IOException {
        try {
            IncomingBatches.check(append);
        } catch (InvalidBatchException e) {
            warnings.error("refuses records from node " + from.nodeId() + ": " + e.getMessage());
            return;
        }
        space.take(append.records());
        if (append.endOffset() > io.log().gaps().allowedBelow() && IncomingBatches.hasGaps(append)) {
            io.allowGaps(from, append);
        } else {
            raft.onMessage(from, append);
        }
    }

    private void onCompletion(IoCompletion completion) throws IOException {
        if (completion instanceof IoCompletion.Flushed) {
            onFlushed();
        } else if (completion instanceof IoCompletion.Checkpointed) {
            onFlushed();
            maintenance.runSoon(); // Only segments that a checkpoint has passed can be deleted or compacted.
        } else if (completion instanceof IoCompletion.MaintenanceJobDone
                || completion instanceof IoCompletion.JobFailed) {
            maintenance.runSoon();
        } else if (completion instanceof IoCompletion.ReadDone done) {
            reader.onReadDone(done, io.log());
        } else if (completion instanceof IoCompletion.RepairReadDone done) {
            reader.onRepairReadDone(done, io.log());
        } else if (completion instanceof IoCompletion.BatchLocated located) {
            requests.onBatchLocated(located);
        } else {
            throw new IllegalArgumentException("no handler for " + completion);
        }
    }

    private void onFlushed() throws IOException {
        startDueFlushes();
        raft.onSynced(io.log().syncedOffset());
    }

    private void startDueFlushes() throws IOException {
        flusher.startDueJobs(raft.logStart().base(), raft.commitOffset());
    }

    private void onBarrierDone(IoCompletion.BarrierDone done) {
        if (done instanceof IoCompletion.StateStored) {
            if (current instanceof ReplicaEvent.Stop) {
                stop(null);
            }
        } else if (done instanceof IoCompletion.Synced || done instanceof IoCompletion.Truncated) {
            maintenance.runSoon();
        } else if (done instanceof IoCompletion.GapsAllowed allowed) {
            raft.onMessage(allowed.from(), allowed.append());
        } else if (done instanceof IoCompletion.RepairInstalled) {
            maintenance.repairer().onInstalled();
            maintenance.runSoon();
            raft.onSynced(io.log().syncedOffset());
        } else if (done instanceof IoCompletion.SyncedForStop) {
            DurabilityFlags flags = raft.state().flags();
            if (flags.dirty()) {
                io.store(raft.state().with(flags.withDirty(false)));
            } else {
                stop(null);
            }
        } else {
            throw new IllegalArgumentException("no handler for " + done);
        }
    }

    private void onEvent(ReplicaEvent event) throws IOException {
        if (event instanceof ReplicaEvent.Tick) {
            wakeAtMs = Raft.NEVER;
            requests.expire();
            startDueFlushes();
            maintenance.onTick();
            raft.onTick();
        } else if (event instanceof ReplicaEvent.Maintain) {
            maintain();
        } else if (event instanceof ReplicaEvent.ViewChanged) {
            maintenance.onViewChanged(io.log());
            raft.onView(host.view());
        } else if (event instanceof ReplicaEvent.Start start) {
            start(start.target());
        } else if (event instanceof ReplicaEvent.Configure configure) {
            config = configure.config();

            flusher.configure(configure.config());
            maintenance.configure(configure.config());
            raft.configure(configure.config().raft());
        } else if (event instanceof ReplicaEvent.SetTargetVoters set) {
            raft.setTargetVoters(set.target());
        } else if (event instanceof ReplicaEvent.DamageSuspected suspected) {
            maintenance.verifySegment(io.log(), suspected.offset());
        } else if (event instanceof ReplicaEvent.EnrolmentAnswered answered) {
            requests.onEnrolmentAnswered(answered);
        } else if (event instanceof ReplicaEvent.InstallRepair) {
            flusher.dropHeldCheckpoint();
            io.runExclusively(maintenance.repairer().installation(), new IoCompletion.RepairInstalled());
        } else if (event instanceof ReplicaEvent.YieldToPreferred) {
            raft.yieldToPreferred();
        } else if (event instanceof ReplicaEvent.BeginShutdown) {
            raft.beginShutdown();
        } else if (event instanceof ReplicaEvent.Stop) {
            flusher.syncForStop(raft.commitOffset());
        } else {
            throw new IllegalArgumentException("no handler for " + event);
        }
    }

    private void start(TargetVoters target) {
        files.log().corruption().damage().values().forEach(maintenance.repairer()::report);
        files.log().recoveryNotes().forEach(note -> LOG.warn("{}: {}", spec.name(), note));
        raft.setTargetVoters(target);
        // Recovery has finished any truncation, which would cut new records too if it stayed on record. It has also
        // synced the log, so the boot id is renewed: no page can be lost until the next reboot.
        if (files.state().truncation() != null || wasStoredBeforeReboot()) {
            effects.add(new Effect.Store(raft.state()));
        }
        if (files.isNew()) {
            raft.onCreated(host.view());
        } else {
            raft.onView(host.view());
        }
    }

    private boolean wasStoredBeforeReboot() {
        return files.data()
                .stateLog()
                .replica(spec.self().id())
                .filter(stored -> !stored.bootId().equals(files.data().bootId()))
                .isPresent();
    }

    private void maintain() throws IOException {
        Log log = io.log();
        maintenance.run(log);
        status.publish(log); // Holes may have been found or removed.
        startDueFlushes();
        // The core is told last, since it may then show state that it has yet to store.
        maintenance.vote(log);
        raft.onSpaceLevel(space.spaceLevel());
        raft.setIneligible(diskHangs || maintenance.repairer().hasUncommittedHole(log));
    }

    /** With a hung disk it gives up its leadership and its clients at once, unless no other replica could take them. */
    private void onDiskChanged(boolean hangs) {
        if (!stopping) {
            diskHangs = hangs && raft.state().epochHistory().last().voters().size() > 1;
            status.setOffline(diskHangs);
            if (diskHangs) {
                requests.refuseWaiting(ReplicaError.NOT_LEADER);
            }
            inputs.setShedding(diskHangs);
            maintenance.runSoon();
        }
    }

    /** Answers all that waits, and starts no more work. Only the first cause counts; a clean stop has none. */
    private void stop(@Nullable Throwable cause) {
        if (!stopping) {
            stopping = true;
            failure = cause;
            io.cancelWaitingBarrier();
            maintenance.stop();
        }
        // Each of these can be repeated, so a second call finishes what an error interrupted.
        inputs.close();
        requests.refuseWaiting(failure == null ? ReplicaError.NOT_LEADER : ReplicaError.STORAGE_FAILED);
        releaseCurrent();
        status.setOffline(true);
    }

    /** Running jobs end first, so that recovery finds the files at rest. */
    private void closeIfIdle() {
        if (stopping && !stopped && io.isIdle()) {
            stopped = true;
            try {
                io.log().close();
            } catch (IOException | RuntimeException e) {
                failure = failure != null ? failure : e;
            }
            eventLog.onStopped(failure);
            host.stopped(failure);
        }
    }
}
