package dev.varve.replication.replica.io;

import static java.util.Objects.requireNonNull;

import dev.varve.replication.raft.DurableState;
import dev.varve.replication.raft.LogTruncation;
import dev.varve.replication.raft.Message;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.replica.IoCompletion;
import dev.varve.replication.replica.IoLane;
import dev.varve.replication.replica.ReplicaEvent;
import dev.varve.replication.replica.ReplicaFiles;
import dev.varve.replication.replica.ReplicaHost;
import dev.varve.replication.replica.ReplicaSpec;
import dev.varve.replication.state.DataDirectory;
import dev.varve.replication.state.DirectoryWalHost;
import dev.varve.replication.state.DiskWorkers;
import dev.varve.replication.state.StoredReplica;
import dev.varve.storage.directory.LogDirectory;
import dev.varve.storage.disk.IoAction;
import dev.varve.storage.disk.IoTask;
import dev.varve.storage.log.Log;
import dev.varve.storage.log.LogConfig;
import dev.varve.storage.log.LogJob;
import dev.varve.storage.wal.WriteAheadLog;
import java.io.IOException;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Owns a replica's log, its {@link IoLane}s and its barrier. Every write that waits for the disk starts here, and ends
 * as an {@link IoCompletion} that the driver passes back.
 *
 * <p>A barrier is disk work that must end before the replica does anything else, such as storing a vote. It first waits
 * for the lanes that it conflicts with to become idle. The driver handles no input and no effect meanwhile, so no new
 * job starts, and there is never a second barrier.
 */
public final class ReplicaIo {
    /** A barrier's job that has yet to start. It is prepared only then, so that it sees what earlier jobs did. */
    private record WaitingBarrier(Set<IoLane> conflicts, IoTask<LogJob> prepare, IoCompletion.BarrierDone completion) {}

    private final ReplicaSpec spec;
    private final ReplicaHost host;
    private final DataDirectory data;
    private final LogDirectory directory;
    private final Map<IoLane, SerialJobRunner> lanes = new EnumMap<>(IoLane.class);
    private Log log;
    private boolean atBarrier;
    private @Nullable WaitingBarrier waiting;

    public ReplicaIo(ReplicaSpec spec, ReplicaFiles files, ReplicaHost host) {
        this.spec = spec;
        this.host = host;
        this.data = files.data();
        this.directory = files.directory();
        this.log = files.log();
        DiskWorkers workers = data.workers();
        // A failed fsync may have dropped data, which recovery has to know. Maintenance only writes copies.
        addLane(IoLane.LOG, workers.writers(), directory::noteFailure);
        addLane(IoLane.CHECKPOINT, workers.backgroundPool(), directory::noteFailure);
        addLane(IoLane.FILES, workers.backgroundPool(), failure -> {});
        addLane(IoLane.REWRITE, workers.rewriter(), failure -> {});
    }

    private void addLane(IoLane lane, Executor pool, Consumer<Exception> noteFailure) {
        lanes.put(lane, new SerialJobRunner(lane, pool, host, noteFailure));
    }

    /** Do not keep it across a barrier: {@link #truncate} may replace it. */
    public Log log() {
        return log;
    }

    public SerialJobRunner lane(IoLane lane) {
        return requireNonNull(lanes.get(lane));
    }

    /** See {@link Log#offerTo}. */
    boolean offerToWriteAheadLog(WriteAheadLog.Caller caller) {
        return DirectoryWalHost.mayUseLog(spec.partition()) && log.offerTo(data.wal(), caller);
    }

    public boolean isAtBarrier() {
        return atBarrier;
    }

    /** Whether no lane is running a job. */
    public boolean isIdle() {
        return lanes.values().stream().noneMatch(SerialJobRunner::isBusy);
    }

    /** A barrier: writes the term, vote and the rest of the Raft state to the directory's state log. */
    public void store(DurableState state) {
        enterBarrier();
        var stored = new StoredReplica(spec.self().id(), spec.partition(), spec.topic(), state, data.bootId());
        var unused = data.stateLog()
                .store(stored)
                .whenComplete((done, failure) -> host.post(
                        failure == null ? new IoCompletion.StateStored(state) : new ReplicaEvent.Fail(failure)));
    }

    /** A barrier: cuts off the log's end, or replaces the log by an empty one that starts further on. */
    public void truncate(LogTruncation truncation, LogConfig config) throws IOException {
        long nowMs = host.wallClockMs();
        IoAction work = () -> {
            if (truncation instanceof LogTruncation.Truncate truncate) {
                log.truncateTo(truncate.offset(), nowMs);
            } else if (truncation instanceof LogTruncation.Restart restart) {
                log.close();
                log = Log.createAt(directory, config, restart.offset(), restart.state());
                directory.writeTopicId(spec.partition().topicId());
            }
        };
        runExclusively(work, new IoCompletion.Truncated());
    }

    /** A barrier: notes that the log may have gaps, before one is written. Recovery would take it for damage otherwise. */
    public void allowGaps(ReplicaId from, Message.Append append) throws IOException {
        runBarrier(
                EnumSet.of(IoLane.LOG, IoLane.FILES, IoLane.REWRITE),
                () -> log.gaps().allowBelow(append.endOffset()),
                new IoCompletion.GapsAllowed(from, append));
    }

    /** A barrier for work that closes and reopens the log's files, and so must run alone. */
    public void runExclusively(IoAction work, IoCompletion.BarrierDone completion) throws IOException {
        runBarrier(EnumSet.allOf(IoLane.class), () -> new LogJob(work, () -> {}), completion);
    }

    /** A barrier: runs a job on {@link IoLane#LOG}, which must be among the {@code conflicts}. */
    void runBarrier(Set<IoLane> conflicts, IoTask<LogJob> prepare, IoCompletion.BarrierDone completion)
            throws IOException {
        enterBarrier();
        waiting = new WaitingBarrier(conflicts, prepare, completion);
        startBarrierIfReady();
    }

    private void enterBarrier() {
        if (atBarrier) {
            throw new IllegalStateException(spec.name() + " is already at a barrier");
        }
        atBarrier = true;
    }

    private void startBarrierIfReady() throws IOException {
        WaitingBarrier barrier = waiting;
        if (barrier != null
                && barrier.conflicts().stream().noneMatch(lane -> lane(lane).isBusy())) {
            waiting = null;
            lane(IoLane.LOG).start(barrier.prepare().run(), barrier.completion());
        }
    }

    /** Finishes the job, and starts a barrier that was waiting for it. Returns a failure that must stop the replica. */
    @Nullable
    public Throwable onJobDone(IoCompletion.JobDone done) throws IOException {
        if (!(done instanceof IoCompletion.JobFailed failed)) {
            lane(done.lane()).onSucceeded();
        } else if (!lane(done.lane()).onFailed(failed.cause())) {
            return failed.cause();
        }
        startBarrierIfReady();
        return null;
    }

    /** Finishes the barrier's work, and lifts the barrier. */
    public void onBarrierDone(IoCompletion.BarrierDone done) {
        if (done instanceof IoCompletion.StateStored stored) {
            log.useEpochs(stored.state()::allowsEpoch);
        } else {
            lane(IoLane.LOG).onSucceeded();
        }
        atBarrier = false;
    }

    /** The replica is stopping, so a barrier's job that has not started never will. */
    public void cancelWaitingBarrier() {
        waiting = null;
    }
}
