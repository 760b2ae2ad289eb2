package dev.varve.replication.replica;

import dev.varve.replication.RateLimitedLogger;
import dev.varve.replication.raft.DiskSpaceLevel;
import dev.varve.replication.raft.DurabilityFlags;
import dev.varve.replication.raft.DurableState;
import dev.varve.replication.raft.Effect;
import dev.varve.replication.raft.LogTruncation;
import dev.varve.replication.raft.Message;
import dev.varve.replication.raft.Payload;
import dev.varve.replication.raft.Raft;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.raft.TargetVoters;
import dev.varve.replication.state.DiskSpaceGuard;
import dev.varve.replication.state.StoredReplica;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.log.Log;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Hands each input to the protocol core and carries out the effects that come back. It is the only
 * writer of its directory. Call it from one thread at a time; it never waits for the disk there.
 */
public final class ReplicaDriver {
    private static final Logger LOG = LoggerFactory.getLogger(ReplicaDriver.class);

    private final ReplicaSpec spec;
    private final ReplicaFiles files;
    private final ReplicaHost host;
    private final Raft raft;
    private final ReplicaInputQueue inputs = new ReplicaInputQueue(new Effects());
    private final ArrayDeque<Effect> effects = new ArrayDeque<>();
    private final RateLimitedLogger warnings;
    private final ReplicaEventLogger eventLog;
    private final LogFlusher worker;
    private final PendingProduces produces;
    private final ReplicaReader reader;
    private final PendingDeleteRecords deleteRecords;
    private final ReplicaMaintenance maintenance;
    private final ReplicaSpace space;
    private final RequestHandler requests;
    private ReplicaConfig config;

    private ReplicaStatus status = ReplicaStatus.OFFLINE;
    private long wakeAtMs = Raft.NEVER;
    private boolean viewQueued;
    private boolean hung;
    private boolean stopping;

    public ReplicaDriver(ReplicaSpec spec, ReplicaFiles files, ReplicaConfig config, ReplicaHost host) {
        this.spec = spec;
        this.files = files;
        this.config = config;
        this.host = host;
        raft = new Raft(
                spec.self(),
                files.state().withCut(null),
                files.log().endOffset(),
                config.raft(),
                host::monotonicMs,
                host.random());
        warnings = RateLimitedLogger.forRetries(LOG, spec.name(), host::monotonicMs);
        eventLog = new ReplicaEventLogger(spec.name(), host.counters(), files.log());
        worker = new LogFlusher(host, inputs, files, config, () -> raft.onSynced(log().syncedOffset()));
        maintenance = new ReplicaMaintenance(raft, host, inputs, worker, eventLog, spec, files, config);
        produces = new PendingProduces(raft, host, maintenance.heapUse());
        reader = new ReplicaReader(
                raft, host, inputs, files.data().workers().readers(), warnings, maintenance::verifySegment);
        deleteRecords = new PendingDeleteRecords(raft, host, inputs, reader);
        space = new ReplicaSpace(spec, files.data().space(), raft);
        requests = new RequestHandler(spec, raft, host, space, produces, reader, deleteRecords, maintenance);
        files.log().useEpochs(raft.state()::allowsEpoch);
    }

    public void start(TargetVoters target) {
        files.log().corruption().damage().values().forEach(maintenance.repairer()::report);
        files.log().recoveryNotes().forEach(repair -> LOG.warn("{}: {}", spec.name(), repair));
        inputs.submit(() -> {
            raft.setTargetVoters(target);
            // Recovery has finished any cut, which left on record would one day take new data too. And it has
            // synced the log, so that no sector can be missing until the next reboot.
            if (files.state().truncation() != null || wasStoredBeforeReboot()) {
                effects.add(new Effect.Store(raft.state()));
            }
            if (files.isNew()) {
                raft.onCreated(host.view());
            } else {
                raft.onView(host.view());
            }
        });
    }

    private boolean wasStoredBeforeReboot() {
        return files.data()
                .stateLog()
                .replica(spec.self().id())
                .filter(stored -> !stored.bootId().equals(files.data().bootId()))
                .isPresent();
    }

    /** Takes over the reference to the message's payload. */
    public void receive(ReplicaId from, Message message) {
        offer(new ReplicaInputQueue.Input(
                () -> onMessage(from, message),
                () -> {},
                () -> message.payload().ifPresent(Payload::release)));
    }

    private void offer(ReplicaInputQueue.Input input) {
        if (hung) {
            ReplicaInputQueue.drop(input);
        } else {
            inputs.submit(input);
        }
    }

    private void onMessage(ReplicaId from, Message message) throws IOException {
        if (message instanceof Message.RepairRequest repairRequest) {
            reader.serveRepair(from, repairRequest, log());
            return;
        }
        if (message instanceof Message.RepairResponse repairResponse) {
            maintenance.repairer().onRepairResponse(from, repairResponse);
            return;
        }
        try {
            if (message instanceof Message.Append append) {
                IncomingBatches.check(append);
                space.take(append.records());
                if (append.endOffset() > log().gaps().allowedBelow() && IncomingBatches.hasGaps(append)) {
                    // Recovery has to know before a gap is on disk, or it would take that for damage.
                    inputs.enterBarrier();
                    maintenance.whenIdle(() -> worker.allowGapsBelow(append.endOffset(), () -> {
                        raft.onMessage(from, message);
                        inputs.leaveBarrier();
                    }));
                    return;
                }
            }
            raft.onMessage(from, message);
        } catch (InvalidBatchException e) {
            warnings.error("refuses records from node " + from.nodeId() + ": " + e.getMessage());
        }
    }

    public void handle(Request request) {
        offer(new ReplicaInputQueue.Input(
                () -> requests.serve(request, log(), config.rules()),
                () -> request.refuse(ReplicaError.NOT_LEADER),
                request::release));
    }

    /**
     * The disk has stopped answering, or has answered again, or its {@link DiskSpaceGuard} has changed. The replica may be waiting
     * for that very disk, so it drops its claim and its clients without waiting for its turn.
     */
    public void diskChanged(boolean hangs) {
        hung = hangs && raft.state().epochHistory().last().voters().size() > 1;
        if (hung && !stopping) {
            status = ReplicaStatus.OFFLINE;
            host.publish(status);
            produces.refuseAll(ReplicaError.NOT_LEADER);
            inputs.dropHeld();
        }
        inputs.nudge();
    }

    /** Stops the replica as if it had failed by itself. */
    public void fail(Throwable cause) {
        shutDown(cause);
    }

    /** {@link ReplicaHost#view} has changed. */
    public void viewChanged() {
        if (!viewQueued) {
            viewQueued = true;
            inputs.submit(() -> {
                viewQueued = false;
                maintenance.repairer().onViewChanged();
                raft.onView(host.view());
            });
        }
    }

    public void tick() {
        inputs.submit(() -> {
            wakeAtMs = Raft.NEVER;
            raft.onTick();
        });
    }

    public void configure(ReplicaConfig newConfig) {
        inputs.submit(() -> {
            config = newConfig;
            worker.configure(newConfig);
            maintenance.configure(newConfig);
            raft.configure(newConfig.raft());
        });
    }

    /** See {@link Raft#setTargetVoters}. */
    public void setTargetVoters(TargetVoters target) {
        inputs.submit(() -> raft.setTargetVoters(target));
    }

    /** See {@link Raft#beginShutdown}. */
    public void beginShutdown() {
        inputs.submit(raft::beginShutdown);
    }

    /** See {@link Raft#yieldToPreferred}. */
    public void yieldToPreferred() {
        inputs.submit(new ReplicaInputQueue.Input(raft::yieldToPreferred, () -> {}, () -> {}));
    }

    /** Syncs and closes the log, and then reports to {@link ReplicaHost#stopped}. */
    public void stop() {
        inputs.submit(() -> {
            inputs.enterBarrier();
            worker.syncForClose(raft.commitOffset(), () -> {
                DurabilityFlags flags = raft.state().flags();
                if (flags.dirty()) {
                    store(raft.state().with(flags.withDirty(false)), () -> shutDown(null));
                } else {
                    shutDown(null);
                }
            });
        });
    }

    private void shutDown(@Nullable Throwable failure) {
        if (stopping) {
            return;
        }
        stopping = true;
        inputs.end();
        ReplicaError refusal = failure == null ? ReplicaError.NOT_LEADER : ReplicaError.STORAGE_FAILED;
        produces.refuseAll(refusal);
        deleteRecords.refuseAll(refusal);
        host.publish(ReplicaStatus.OFFLINE);
        maintenance.stop();
        worker.stop(() -> maintenance.whenIdle(() -> {
            try {
                log().close();
                host.stopped(failure);
            } catch (IOException e) {
                host.stopped(failure != null ? failure : e);
            }
        }));
    }

    private boolean isIneligible() {
        return hung || maintenance.repairer().hasUncommittedHole(log());
    }

    private Log log() {
        return worker.log();
    }

    private void perform(Effect effect) throws IOException {
        if (effect instanceof Effect.Barrier) {
            inputs.enterBarrier();
        }
        if (effect instanceof Effect.Send send) {
            host.send(send.to(), send.message());
        } else if (effect instanceof Effect.Write write) {
            IncomingBatches.write(write, log(), host.wallClockMs());
        } else if (effect instanceof Effect.SyncSoon) {
            worker.syncSoon();
        } else if (effect instanceof Effect.Read read) {
            reader.readForFollower(read, log());
        } else if (effect instanceof Effect.SendSnapshot reset) {
            host.send(
                    reset.to(),
                    new Message.InstallSnapshot(
                            reset.term(),
                            reset.logStart(),
                            reset.epochHistory(),
                            log().stateBelow(reset.logStart().base())));
        } else if (effect instanceof Effect.Store store) {
            store(store.state(), inputs::leaveBarrier);
        } else if (effect instanceof Effect.SyncNow) {
            worker.syncNow(inputs::leaveBarrier);
        } else if (effect instanceof Effect.TruncateLog cut) {
            LOG.info(
                    "{}: discards its log from offset {} to follow the leader",
                    spec.name(),
                    cut.truncation() instanceof LogTruncation.Truncate truncate
                            ? truncate.offset()
                            : log().firstOffset());
            maintenance.beforeCut(
                    () -> worker.cut(cut.truncation(), spec.partition().topicId(), inputs::leaveBarrier));
        }
    }

    private void store(DurableState state, Runnable then) {
        var stored = new StoredReplica(
                spec.self().id(),
                spec.partition(),
                spec.topic(),
                state,
                files.data().bootId());
        var unused = files.data()
                .stateLog()
                .store(stored)
                .whenComplete((done, failure) -> host.resume(() -> {
                    if (failure != null) {
                        shutDown(failure);
                    } else {
                        log().useEpochs(state::allowsEpoch);
                        then.run();
                    }
                }));
    }

    private void publishStatus() {
        DurableState state = raft.state();
        boolean leading = raft.isLeader();
        ReplicaStatus next = new ReplicaStatus(
                raft.term(),
                leading,
                raft.isServing(),
                raft.hasCurrentCommit(),
                raft.logStart().offset(),
                raft.commitOffset(),
                log().endOffset(),
                raft.epochHistory(),
                leading ? raft.inSyncNodes() : List.of(),
                state.flags().inDoubt(),
                log().corruption().holesAbove(raft.logStart().offset()));
        if (hung || next.equals(status)) {
            return;
        }
        if (!next.epochHistory().equals(status.epochHistory()) || next.logStart() != status.logStart()) {
            worker.writeEpochsSoon(state);
        }
        // A sole voter commits all that it holds, and the tools know that.
        if (next.current()
                && next.epochHistory().last().voters().size() > 1
                && raft.spaceLevel() == DiskSpaceLevel.OK) {
            worker.writeCommitPointSoon(next.commitOffset());
        }
        eventLog.onStatus(status, next);
        status = next;
        host.publish(next);
    }

    private final class Effects implements ReplicaInputQueue.Owner {
        @Override
        public boolean performNextEffect() throws IOException {
            raft.moveEffectsTo(effects);
            Effect next = effects.pollFirst();
            if (next != null) {
                perform(next);
            }
            return next != null;
        }

        @Override
        public void settle() throws IOException {
            // The status goes first, so that a producer that has its answer can read its own record.
            publishStatus();
            produces.settle();
            deleteRecords.settle();
            maintenance.poll(log());
            worker.poll(raft.logStart().base(), raft.commitOffset());
            if (space.spaceLevel() != raft.spaceLevel() || isIneligible() != raft.isIneligible()) {
                inputs.submit(() -> {
                    raft.onSpaceLevel(space.spaceLevel());
                    raft.setIneligible(isIneligible());
                });
            }
            long deadline = Math.min(raft.deadlineMs(), Math.min(produces.deadlineMs(), worker.deadlineMs()));
            deadline = Math.min(deadline, Math.min(deleteRecords.deadlineMs(), maintenance.deadlineMs()));
            if (deadline < wakeAtMs) {
                wakeAtMs = deadline;
                host.wakeAt(deadline);
            }
        }

        @Override
        public void onFailure(Throwable cause) {
            shutDown(cause);
        }
    }
}
