package dev.varve.replication.replica;

import dev.varve.proto.history.HistoryEvent;
import dev.varve.replication.Failures;
import dev.varve.replication.Protos;
import dev.varve.replication.raft.DurableState;
import dev.varve.replication.raft.LogTruncation;
import dev.varve.replication.state.DataDirectory;
import dev.varve.replication.state.StoredReplica;
import dev.varve.storage.directory.Ids;
import dev.varve.storage.directory.LogDirectory;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.disk.IoAction;
import dev.varve.storage.log.Log;
import dev.varve.storage.log.LogConfig;
import dev.varve.storage.recovery.RecoveryHints;
import dev.varve.storage.recovery.TornTailException;
import dev.varve.storage.retention.RetentionHistory;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Opens a replica's log through recovery, or creates it if the state log has no record of it. If the log may have lost
 * its tail, the in-doubt flag is stored before recovery changes anything.
 */
public final class ReplicaLoader {
    private static final Logger LOG = LoggerFactory.getLogger(ReplicaLoader.class);

    /** Between the replica id and the time, in the name of a tail that was cut and set aside. */
    public static final String CUT_LABEL = "-cut-";

    private final DataDirectory data;
    private final ReplicaSpec spec;
    private final LogConfig config;
    private final LongSupplier wallClock;
    private final Consumer<ReplicaFiles> onOpened;
    private final Consumer<Throwable> onFailure;
    private final LogDirectory directory;

    /**
     * One of the two callbacks runs, on one of the directory's threads.
     *
     * @param onFailure gets a {@link LostReplicaException} if the replica's files are gone or make no sense
     */
    public ReplicaLoader(
            DataDirectory data,
            ReplicaSpec spec,
            LogConfig config,
            LongSupplier wallClock,
            Consumer<ReplicaFiles> onOpened,
            Consumer<Throwable> onFailure) {
        this.data = data;
        this.spec = spec;
        this.config = config;
        this.wallClock = wallClock;
        this.onOpened = onOpened;
        this.onFailure = failure -> {
            if (failure instanceof LostReplicaException) {
                data.history()
                        .add(HistoryEvent.newBuilder()
                                .setPartition(Protos.toProto(spec.partition()))
                                .setStopped(HistoryEvent.Stopped.newBuilder()
                                        .setLost(true)
                                        .setProblem(Failures.describe(failure))));
            }
            onFailure.accept(failure);
        };
        this.directory = data.partitionDirectory(spec.topic(), spec.partition().index());
    }

    /** Unless {@code mayBeNew} is set, a replica with no stored state counts as lost, and is not created empty. */
    public void start(boolean mayBeNew) {
        // A previous run of this replica may have left a change that is not durable yet.
        after(data.stateLog().flush(), () -> {
            Optional<StoredReplica> stored = data.stateLog().replica(spec.self().id());
            if (stored.isEmpty()) {
                if (!mayBeNew) {
                    throw new LostReplicaException(
                            "it is not here, and may have been moved away by a change that a forced election has lost");
                }
                onOpened.accept(create());
            } else if (directory.hasFailureNoted()) {
                doubtThenOpen();
            } else if (stored.get().state().flags().inDoubt()) {
                open(RecoveryHints.Tail.MAY_BE_TORN);
            } else if (stored.get().state().flags().dirty()
                    && !stored.get().bootId().equals(data.bootId())) {
                doubtThenOpen();
            } else {
                open(RecoveryHints.Tail.WHOLE);
            }
        });
    }

    private void after(CompletableFuture<Void> stored, IoAction next) {
        var unused = stored.whenComplete((done, failure) -> data.workers()
                .backgroundPool()
                .execute(() -> {
                    try {
                        if (failure == null) {
                            next.run();
                        } else {
                            onFailure.accept(failure);
                        }
                    } catch (IOException | RuntimeException e) {
                        onFailure.accept(
                                e instanceof DamageException ? new LostReplicaException(Failures.describe(e)) : e);
                    }
                }));
    }

    private void doubtThenOpen() {
        after(
                data.stateLog().update(spec.self().id(), flags -> flags.withDoubt(true)),
                () -> open(RecoveryHints.Tail.MAY_BE_TORN));
    }

    private ReplicaFiles create() throws IOException {
        if (directory.holdsRecords()) {
            UUID earlier = directory
                    .readTopicId()
                    .filter(owner -> !owner.equals(spec.partition().topicId()))
                    .orElseThrow(() -> new LostReplicaException(
                            directory.path() + " holds records, but the state log knows nothing of them"));
            LOG.warn(
                    "{}: the records of an earlier topic of this name, which the metadata does not know, are now in {}",
                    spec.name(),
                    directory.setAside(Ids.format(earlier)));
        }
        // The directory comes first: once the state is stored, a missing directory means a lost one.
        Log log = Log.create(directory, config);
        directory.writeTopicId(spec.partition().topicId());
        return new ReplicaFiles(
                directory, data, log, DurableState.initial(spec.firstVoters()), RetentionHistory.NONE, true);
    }

    private void open(RecoveryHints.Tail tail) throws IOException {
        UUID topicId = spec.partition().topicId();
        if (!directory.exists()) {
            throw new LostReplicaException(directory.path() + " is missing");
        }
        Optional<UUID> found = directory.readTopicId();
        if (found.isPresent() && !found.get().equals(topicId)) {
            throw new LostReplicaException(
                    directory.path() + " belongs to another topic, with the id " + Ids.format(found.get()));
        }
        StoredReplica stored = data.stateLog().replica(spec.self().id()).orElseThrow();
        RetentionHistory notes =
                RetentionHistory.read(directory.disk(), directory.path()).orElse(RetentionHistory.NONE);
        if (found.isEmpty()) {
            directory.writeTopicId(topicId);
        }
        Log log;
        try {
            log = recover(stored, tail);
        } catch (TornTailException e) {
            doubtThenOpen();
            return;
        } catch (IOException e) {
            directory.noteFailure(e); // It may have been an fsync, which would succeed the next time and prove nothing.
            throw e;
        }
        onOpened.accept(new ReplicaFiles(directory, data, log, stored.state(), notes, false));
    }

    private Log recover(StoredReplica stored, RecoveryHints.Tail tail) throws IOException {
        DurableState state = stored.state();
        if (state.truncation() instanceof LogTruncation.Restart restart) {
            Log log = Log.createAt(directory, config, restart.offset(), restart.state());
            directory.writeTopicId(spec.partition().topicId());
            return log;
        }
        long start = state.logStart().base();
        // The log is synced up to a leader-change entry or a log start before either is stored.
        long syncedEnd = Math.max(state.epochHistory().last().startOffset(), start);
        boolean pagesMayBeLost = !stored.bootId().equals(data.bootId()) || directory.hasFailureNoted();
        Optional<Path> keepCutIn = state.epochHistory().last().voters().equals(List.of(spec.self()))
                ? Optional.of(directory.asidePath(spec.self().id() + CUT_LABEL + wallClock.getAsLong()))
                : Optional.empty();
        RecoveryHints hints = new RecoveryHints(start, syncedEnd, state::allowsEpoch, tail, pagesMayBeLost, keepCutIn);
        Log log = Log.open(directory, config, hints, wallClock.getAsLong());
        try {
            if (state.truncation() instanceof LogTruncation.Truncate truncate) {
                log.truncateTo(truncate.offset(), wallClock.getAsLong());
            }
            directory.clearFailure();
            return log;
        } catch (IOException e) {
            log.close();
            throw e;
        }
    }
}
