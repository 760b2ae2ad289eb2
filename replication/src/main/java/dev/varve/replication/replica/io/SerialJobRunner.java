package dev.varve.replication.replica.io;

import static java.util.Objects.requireNonNull;

import dev.varve.replication.replica.IoCompletion;
import dev.varve.replication.replica.IoLane;
import dev.varve.replication.replica.ReplicaHost;
import dev.varve.storage.log.LogJob;
import dev.varve.storage.wal.WriteAheadLog;
import java.io.IOException;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Runs the jobs of one {@link IoLane} on a thread pool, one at a time. A job's work runs on the pool, which then posts
 * a completion to the replica. The job's finishing step stays here, and runs when that completion arrives.
 */
public final class SerialJobRunner {
    private record ReplicaLoop(Executor thread) implements WriteAheadLog.Loop {
        @Override
        public void execute(Runnable task) {
            thread.execute(task);
        }
    }

    private final IoLane lane;
    private final Executor pool;
    private final ReplicaHost host;
    private final Consumer<Exception> noteFailure;
    private @Nullable LogJob running;
    private @Nullable Consumer<Exception> onFailure;

    /** {@code noteFailure} runs on the pool when a job throws, before the replica hears of it. */
    SerialJobRunner(IoLane lane, Executor pool, ReplicaHost host, Consumer<Exception> noteFailure) {
        this.lane = lane;
        this.pool = pool;
        this.host = host;
        this.noteFailure = noteFailure;
    }

    public boolean isBusy() {
        return running != null;
    }

    /** Runs a maintenance job whose failure stops the replica. */
    public void run(LogJob job) {
        start(job, new IoCompletion.MaintenanceJobDone(lane));
    }

    /** Runs a maintenance job that may fail. {@code onFailure} runs on the replica's thread, in place of its finish. */
    public void run(LogJob job, Consumer<Exception> onFailure) {
        runOn(pool, job, onFailure);
    }

    /** The same, on other threads than the lane's. */
    public void runOn(Executor threads, LogJob job, Consumer<Exception> onFailure) {
        start(threads, job, new IoCompletion.MaintenanceJobDone(lane), onFailure);
    }

    /** Runs a sync, unless the write-ahead log takes its work and succeeds with it. */
    void startOrOffer(LogJob sync, IoCompletion completion, Predicate<WriteAheadLog.Caller> offer) {
        requireIdle();
        boolean taken = offer.test(new WriteAheadLog.Caller(new ReplicaLoop(host.loop()), durable -> {
            if (durable) {
                host.post(completion);
            } else {
                pool.execute(() -> work(sync, completion));
            }
        }));
        if (taken) {
            running = sync;
        } else {
            start(sync, completion);
        }
    }

    private void requireIdle() {
        if (running != null) {
            throw new IllegalStateException("the " + lane + " lane is already running a job");
        }
    }

    void start(LogJob job, IoCompletion completion) {
        start(pool, job, completion, null);
    }

    private void start(
            Executor threads, LogJob job, IoCompletion completion, @Nullable Consumer<Exception> failureHandler) {
        requireIdle();
        threads.execute(() -> work(job, completion));
        // Only now, so that a pool which rejects the job does not leave the lane busy for ever.
        running = job;
        onFailure = failureHandler;
    }

    private void work(LogJob job, IoCompletion completion) {
        try {
            job.work().run();
        } catch (IOException | RuntimeException e) {
            noteFailure.accept(e);
            host.post(new IoCompletion.JobFailed(lane, e));
            return;
        } catch (Error e) {
            host.post(new IoCompletion.JobFailed(lane, e));
            throw e;
        }
        host.post(completion);
    }

    /** Frees the lane, and runs the job's finishing step. */
    void onSucceeded() {
        free().finish().run();
    }

    /** Frees the lane, and returns whether the job's owner has dealt with the failure. */
    boolean onFailed(Throwable cause) {
        Consumer<Exception> handler = onFailure;
        free();
        if (handler != null && cause instanceof Exception exception) {
            handler.accept(exception);
            return true;
        }
        return false;
    }

    private LogJob free() {
        LogJob job = requireNonNull(running, "a completion arrived for an idle lane");
        running = null;
        onFailure = null;
        return job;
    }
}
