package dev.varve.replication.replica;

import dev.varve.replication.core.Cut;
import dev.varve.replication.core.DurableState;
import dev.varve.replication.core.Effect;
import dev.varve.replication.core.Message;
import dev.varve.replication.core.Payload;
import dev.varve.replication.core.Raft;
import dev.varve.replication.core.ReplicaId;
import dev.varve.replication.core.Room;
import dev.varve.replication.core.Standing;
import dev.varve.replication.core.Target;
import dev.varve.replication.state.Space;
import dev.varve.replication.state.StoredReplica;
import dev.varve.storage.Log;
import dev.varve.storage.batch.InvalidBatchException;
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
    private final Sequencer sequencer = new Sequencer(new Effects());
    private final ArrayDeque<Effect> effects = new ArrayDeque<>();
    private final Complaints complaints;
    private final Chronicle chronicle;
    private final LogWorker worker;
    private final Writes writes;
    private final Reads reads;
    private final Trims trims;
    private final Housekeeping housekeeping;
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
        complaints = new Complaints(spec.name());
        chronicle = new Chronicle(spec.name(), host.activity(), files.log());
        worker = new LogWorker(host, sequencer, files, config, () -> raft.onSynced(log().syncedOffset()));
        housekeeping = new Housekeeping(raft, host, sequencer, worker, chronicle, spec, files, config);
        writes = new Writes(raft, host, housekeeping.heapUse());
        reads = new Reads(raft, host, sequencer, files.data().workers().readers(), complaints, housekeeping::suspect);
        trims = new Trims(raft, host, sequencer, reads);
        space = new ReplicaSpace(spec, files.data().space(), raft);
        requests = new RequestHandler(spec, raft, host, space, writes, reads, trims, housekeeping);
        files.log().useEpochs(raft.state()::allowsEpoch);
    }

    public void start(Target target) {
        files.log().repairs().damage().values().forEach(housekeeping.mender()::report);
        files.log().recoveryNotes().forEach(repair -> LOG.warn("{}: {}", spec.name(), repair));
        sequencer.submit(() -> {
            raft.aimAt(target);
            // Recovery has finished any cut, which left on record would one day take new data too. And it has
            // synced the log, so that no sector can be missing until the next reboot.
            if (files.state().cut() != null || wasStoredBeforeReboot()) {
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
        offer(new Sequencer.Input(
                () -> onMessage(from, message),
                () -> {},
                () -> message.payload().ifPresent(Payload::release)));
    }

    private void offer(Sequencer.Input input) {
        if (hung) {
            Sequencer.drop(input);
        } else {
            sequencer.submit(input);
        }
    }

    private void onMessage(ReplicaId from, Message message) throws IOException {
        if (message instanceof Message.Borrow borrow) {
            reads.lend(from, borrow, log());
            return;
        }
        if (message instanceof Message.Lent lent) {
            housekeeping.mender().onLent(from, lent);
            return;
        }
        try {
            if (message instanceof Message.Append append) {
                IncomingBatches.check(append);
                space.take(append.records());
                if (append.endOffset() > log().gaps().allowedBelow() && IncomingBatches.hasGaps(append)) {
                    // Recovery has to know before a gap is on disk, or it would take that for damage.
                    sequencer.enterBarrier();
                    housekeeping.whenIdle(() -> worker.allowGapsBelow(append.endOffset(), () -> {
                        raft.onMessage(from, message);
                        sequencer.leaveBarrier();
                    }));
                    return;
                }
            }
            raft.onMessage(from, message);
        } catch (InvalidBatchException e) {
            complaints.add("refuses records from node " + from.nodeId() + ": " + e.getMessage());
        }
    }

    public void handle(Request request) {
        offer(new Sequencer.Input(
                () -> requests.serve(request, log(), config.rules()),
                () -> request.refuse(Refusal.NOT_LEADER),
                request::release));
    }

    /**
     * The disk has stopped answering, or has answered again, or its {@link Space} has changed. The replica may be waiting
     * for that very disk, so it drops its claim and its clients without waiting for its turn.
     */
    public void diskChanged(boolean hangs) {
        hung = hangs && raft.state().markers().last().voters().size() > 1;
        if (hung && !stopping) {
            status = ReplicaStatus.OFFLINE;
            host.publish(status);
            writes.refuseAll(Refusal.NOT_LEADER);
            sequencer.dropHeld();
        }
        sequencer.nudge();
    }

    /** Stops the replica as if it had failed by itself. */
    public void fail(Throwable cause) {
        shutDown(cause);
    }

    /** {@link ReplicaHost#view} has changed. */
    public void viewChanged() {
        if (!viewQueued) {
            viewQueued = true;
            sequencer.submit(() -> {
                viewQueued = false;
                housekeeping.mender().onViewChanged();
                raft.onView(host.view());
            });
        }
    }

    public void tick() {
        sequencer.submit(() -> {
            wakeAtMs = Raft.NEVER;
            raft.onTick();
        });
    }

    public void configure(ReplicaConfig newConfig) {
        sequencer.submit(() -> {
            config = newConfig;
            worker.configure(newConfig);
            housekeeping.configure(newConfig);
            raft.configure(newConfig.raft());
        });
    }

    /** See {@link Raft#aimAt}. */
    public void aimAt(Target target) {
        sequencer.submit(() -> raft.aimAt(target));
    }

    /** See {@link Raft#retire}. */
    public void retire() {
        sequencer.submit(raft::retire);
    }

    /** See {@link Raft#yieldToPreferred}. */
    public void yieldToPreferred() {
        sequencer.submit(new Sequencer.Input(raft::yieldToPreferred, () -> {}, () -> {}));
    }

    /** Syncs and closes the log, and then reports to {@link ReplicaHost#stopped}. */
    public void stop() {
        sequencer.submit(() -> {
            sequencer.enterBarrier();
            worker.syncForClose(raft.commitOffset(), () -> {
                Standing standing = raft.state().standing();
                if (standing.dirty()) {
                    store(raft.state().with(standing.withDirty(false)), () -> shutDown(null));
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
        sequencer.end();
        Refusal refusal = failure == null ? Refusal.NOT_LEADER : Refusal.STORAGE_FAILED;
        writes.refuseAll(refusal);
        trims.refuseAll(refusal);
        host.publish(ReplicaStatus.OFFLINE);
        housekeeping.stop();
        worker.stop(() -> housekeeping.whenIdle(() -> {
            try {
                log().close();
                host.stopped(failure);
            } catch (IOException e) {
                host.stopped(failure != null ? failure : e);
            }
        }));
    }

    private boolean isUnfit() {
        return hung || housekeeping.mender().hasUncommittedHole(log());
    }

    private Log log() {
        return worker.log();
    }

    private void perform(Effect effect) throws IOException {
        if (effect instanceof Effect.Barrier) {
            sequencer.enterBarrier();
        }
        if (effect instanceof Effect.Send send) {
            host.send(send.to(), send.message());
        } else if (effect instanceof Effect.Write write) {
            IncomingBatches.write(write, log(), host.wallClockMs());
        } else if (effect instanceof Effect.SyncSoon) {
            worker.syncSoon();
        } else if (effect instanceof Effect.Read read) {
            reads.readForFollower(read, log());
        } else if (effect instanceof Effect.SendReset reset) {
            host.send(
                    reset.to(),
                    new Message.Reset(
                            reset.term(),
                            reset.logStart(),
                            reset.markers(),
                            log().stateBelow(reset.logStart().base())));
        } else if (effect instanceof Effect.Store store) {
            store(store.state(), sequencer::leaveBarrier);
        } else if (effect instanceof Effect.SyncNow) {
            worker.syncNow(sequencer::leaveBarrier);
        } else if (effect instanceof Effect.CutLog cut) {
            LOG.info(
                    "{}: discards its log from offset {} to follow the leader",
                    spec.name(),
                    cut.cut() instanceof Cut.Truncate truncate ? truncate.offset() : log().firstOffset());
            housekeeping.beforeCut(() -> worker.cut(cut.cut(), spec.partition().topicId(), sequencer::leaveBarrier));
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
                raft.markers(),
                leading ? raft.inSyncNodes() : List.of(),
                state.standing().inDoubt(),
                log().repairs().holesAbove(raft.logStart().offset()));
        if (hung || next.equals(status)) {
            return;
        }
        if (!next.markers().equals(status.markers()) || next.logStart() != status.logStart()) {
            worker.writeEpochsSoon(state);
        }
        // A sole voter commits all that it holds, and the tools know that.
        if (next.current() && next.markers().last().voters().size() > 1 && raft.room() == Room.PLENTY) {
            worker.writeCommitPointSoon(next.commitOffset());
        }
        chronicle.onStatus(status, next);
        status = next;
        host.publish(next);
    }

    private final class Effects implements Sequencer.Owner {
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
            writes.settle();
            trims.settle();
            housekeeping.poll(log());
            worker.poll(raft.logStart().base(), raft.commitOffset());
            if (space.room() != raft.room() || isUnfit() != raft.isUnfit()) {
                sequencer.submit(() -> {
                    raft.onRoom(space.room());
                    raft.setUnfit(isUnfit());
                });
            }
            long deadline = Math.min(raft.deadlineMs(), Math.min(writes.deadlineMs(), worker.deadlineMs()));
            deadline = Math.min(deadline, Math.min(trims.deadlineMs(), housekeeping.deadlineMs()));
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
