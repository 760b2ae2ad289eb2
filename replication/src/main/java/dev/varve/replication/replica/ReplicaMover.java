package dev.varve.replication.replica;

import static java.util.Objects.requireNonNull;

import dev.varve.replication.Failures;
import dev.varve.replication.RateLimitedLogger;
import dev.varve.replication.replica.budget.Throttle;
import dev.varve.replication.state.DataDirectory;
import dev.varve.storage.disk.IoTask;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Moves one replica between the data directories of its node. It copies the files while the replica runs, has it hand
 * over its leadership and close, promotes the copy, and has it opened again. The replica keeps its id, its votes and
 * its log, so to Raft a move is a short restart.
 *
 * <p>It has no thread or clock, so the simulator runs it. Call it from one thread at a time.
 */
public final class ReplicaMover {
    private static final Logger LOG = LoggerFactory.getLogger(ReplicaMover.class);
    private static final long POLL_MS = 50;
    private static final long TRANSFER_POLL_MS = 10;
    private static final int MAX_TRANSFER_POLLS = 200;
    private static final long FIRST_PAUSE_MS = 500;
    private static final long MAX_PAUSE_MS = 60_000;

    /**
     * What a node's moves share.
     *
     * @param stepBytes how much is copied at a time, and so the most that is left to copy when a replica closes
     */
    public record Resources(Executor threads, Throttle throttle, long stepBytes) {}

    /** Whatever opens and closes the replica. */
    public interface Host {
        /** Runs a task on the mover's thread, after a delay. Any thread may call it. */
        void post(long delayMs, Runnable task);

        ReplicaStatus status();

        void tell(ReplicaEvent event);

        /** The controller is to be told. */
        void settled(DirectoryBinding.Settled report);

        /** Why the move does not get on, or null once it does. */
        void stalled(@Nullable String problem);
    }

    private final ReplicaSpec spec;
    private final Map<UUID, DataDirectory> directories;
    private final Resources resources;
    private final Host host;
    private final RateLimitedLogger problems = new RateLimitedLogger(LOG, RateLimitedLogger.Policy.RETRIES);
    private DirectoryBinding binding;

    /** Where the replica runs, or null while it does not. */
    private @Nullable DataDirectory home;

    private @Nullable ReplicaCopy copy;
    private @Nullable Runnable whenIdle;
    private boolean working;
    private boolean waiting;
    private boolean closingReplica;
    private boolean stopped;
    private long runs;
    private long pauseMs = FIRST_PAUSE_MS;

    public ReplicaMover(
            ReplicaSpec spec,
            DirectoryBinding binding,
            Map<UUID, DataDirectory> directories,
            Resources resources,
            Host host) {
        this.spec = spec;
        this.binding = binding;
        this.directories = directories;
        this.resources = resources;
        this.host = host;
    }

    public void rebind(DirectoryBinding next) {
        if (!next.equals(binding)) {
            binding = next;
            waiting = false;
            pauseMs = FIRST_PAUSE_MS;
            host.stalled(null);
            advance();
        }
    }

    /**
     * Finds the directory to open the replica in. If that is not the source, the source's state log must first be
     * durable: it may show a promotion whose last write has failed, and a crash would bring the old copy back.
     */
    public void locate(Consumer<DataDirectory> onFound, Consumer<Throwable> onFailure) {
        try {
            DataDirectory found = binding.locate(spec.self().id(), directories);
            DataDirectory source = requireNonNull(directories.get(binding.source()));
            if (found.id().equals(source.id())) {
                onFound.accept(found);
            } else {
                var unused = source.stateLog()
                        .flush()
                        .whenComplete((done, failure) -> host.post(0, () -> {
                            if (failure == null) {
                                onFound.accept(found);
                            } else {
                                onFailure.accept(failure);
                            }
                        }));
            }
        } catch (LostReplicaException e) {
            onFailure.accept(e);
        }
    }

    public void onOpened(DataDirectory directory) {
        home = directory;
        advance();
    }

    /**
     * The replica has closed, cleanly or not. It must not be opened again before {@code then} runs.
     *
     * @param clean whether its files are synced and at rest
     */
    public void onClosed(boolean clean, Runnable then) {
        DataDirectory source = home;
        ReplicaCopy ready = copy;
        boolean promote = closingReplica && clean && !stopped && ready != null && isWanted(ready);
        home = null;
        runs++;
        closingReplica = false;
        if (promote) {
            DataDirectory target = requireNonNull(ready).target();
            // Not on the movers' threads, where it would queue behind other replicas' copying.
            run(
                    target.workers().backgroundPool(),
                    () -> {
                        ready.promote();
                        return target;
                    },
                    moved -> {
                        LOG.info(
                                "{}: has moved from {} to {}",
                                spec.name(),
                                requireNonNull(source).path(),
                                moved.path());
                        closeCopy();
                    });
            afterWork(then);
        } else {
            then.run();
        }
    }

    /** Starts no more work, and runs {@code then} once none is left. */
    public void stop(Runnable then) {
        stopped = true;
        afterWork(() -> {
            closeCopy();
            then.run();
        });
    }

    private void afterWork(Runnable task) {
        Runnable earlier = whenIdle;
        if (!working) {
            task.run();
        } else if (earlier == null) {
            whenIdle = task;
        } else {
            whenIdle = () -> {
                earlier.run();
                task.run();
            };
        }
    }

    private void advance() {
        DataDirectory source = home;
        if (source == null || working || closingReplica || stopped) {
            return;
        }
        if (copy != null && !isWanted(copy)) {
            closeCopy();
        }
        Optional<UUID> target = binding.targetFrom(source.id());
        if (binding.isMoving() && target.isEmpty()) {
            host.settled(new DirectoryBinding.Settled(source.id(), binding.version()));
        }
        if (waiting) {
            return;
        }
        if (target.isEmpty()) {
            discardOtherCopies(source);
        } else if (!source.holds(spec.self().id()) || !resources.throttle().hasRoom()) {
            pause(POLL_MS); // A new replica has yet to store its state.
        } else if (copy == null) {
            run(resources.threads(), () -> begin(source, target.get()), begun -> copy = begun);
        } else {
            ReplicaCopy running = copy;
            run(resources.threads(), () -> running.step(resources.stepBytes()), this::onStep);
        }
    }

    private boolean isWanted(ReplicaCopy made) {
        return home != null
                && binding.targetFrom(home.id())
                        .equals(Optional.of(made.target().id()));
    }

    private ReplicaCopy begin(DataDirectory source, UUID targetId) throws IOException {
        DataDirectory target = directories.get(targetId);
        if (target == null) {
            throw new IOException("the directory cannot be read, was emptied or is not in log.dirs");
        }
        return ReplicaCopy.begin(spec, source, target);
    }

    private void discardOtherCopies(DataDirectory kept) {
        List<DataDirectory> others = directories.values().stream()
                .filter(other -> !other.id().equals(kept.id())
                        && other.stateLog().replica(spec.self().id()).isPresent())
                .toList();
        if (!others.isEmpty()) {
            run(
                    resources.threads(),
                    () -> {
                        for (DataDirectory other : others) {
                            ReplicaCopy.discard(spec, other);
                        }
                        return others;
                    },
                    discarded -> {});
        }
    }

    private void onStep(ReplicaCopy.Step step) {
        resources.throttle().spend((int) step.bytes());
        host.stalled(null);
        if (step.caughtUp() && resources.throttle().hasRoom() && !stopped && copy != null && isWanted(copy)) {
            closingReplica = true;
            if (hasSuccessor()) {
                host.tell(new ReplicaEvent.BeginShutdown());
            }
            closeReplica(runs, MAX_TRANSFER_POLLS);
        }
    }

    private void closeReplica(long run, int pollsLeft) {
        if (run != runs) {
            return;
        }
        if (hasSuccessor() && pollsLeft > 0) {
            host.post(TRANSFER_POLL_MS, () -> closeReplica(run, pollsLeft - 1));
        } else {
            host.tell(new ReplicaEvent.Stop());
        }
    }

    /** Whether the replica leads, and another could. */
    private boolean hasSuccessor() {
        return host.status().inSyncNodes().size() > 1;
    }

    private <T> void run(Executor threads, IoTask<T> job, Consumer<T> onDone) {
        working = true;
        threads.execute(() -> {
            Runnable outcome;
            try {
                T result = job.run();
                outcome = () -> onDone.accept(result);
            } catch (IOException | RuntimeException e) {
                outcome = () -> onFailed(e);
            }
            Runnable finish = outcome;
            host.post(0, () -> onWorkEnded(finish));
        });
    }

    private void onWorkEnded(Runnable outcome) {
        working = false;
        outcome.run();
        Runnable next = whenIdle;
        whenIdle = null;
        if (next != null) {
            next.run();
        }
        advance();
    }

    /** The copy may lack what a failed fsync has dropped, so the next attempt begins anew. */
    private void onFailed(Exception cause) {
        ReplicaCopy failed = copy;
        DataDirectory source = home;
        closeCopy();
        problems.warn("%s: its move between data directories has failed, and will be tried again: %s"
                .formatted(spec.name(), Failures.describe(cause)));
        host.stalled(Failures.describe(cause));
        pause(pauseMs);
        pauseMs = Math.min(2 * pauseMs, MAX_PAUSE_MS);
        // Frees the room at once, since the copy may have filled the disk.
        if (failed != null && source != null && !stopped && whenIdle == null) {
            discardOtherCopies(source);
        }
    }

    private void pause(long delayMs) {
        waiting = true;
        host.post(delayMs, () -> {
            waiting = false;
            advance();
        });
    }

    private void closeCopy() {
        if (copy != null) {
            copy.close();
            copy = null;
        }
    }
}
