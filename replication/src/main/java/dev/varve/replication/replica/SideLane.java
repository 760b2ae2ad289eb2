package dev.varve.replication.replica;

import dev.varve.storage.LogJob;
import java.io.IOException;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Runs a replica's housekeeping off its thread, one job at a time, beside the {@link LogWorker} and so delaying no fsync. */
final class SideLane {
    private final ReplicaHost host;
    private final Sequencer sequencer;
    private final Executor executor;
    private boolean busy;
    private @Nullable Step onceIdle;

    SideLane(ReplicaHost host, Sequencer sequencer, Executor executor) {
        this.host = host;
        this.sequencer = sequencer;
        this.executor = executor;
    }

    boolean isBusy() {
        return busy;
    }

    /** If the job fails, the replica does. */
    void run(LogJob job) {
        run(job, sequencer::fail);
    }

    void run(LogJob job, Consumer<Exception> onFailure) {
        busy = true;
        executor.execute(() -> {
            try {
                job.work().run();
                host.resume(() -> complete(job.finish()));
            } catch (IOException | RuntimeException e) {
                host.resume(() -> complete(() -> onFailure.accept(e)));
            }
        });
    }

    /** Runs this in place of anything else that is waiting. The caller must see to it that no job starts meanwhile. */
    void whenIdle(Step then) {
        onceIdle = busy ? then : null;
        if (!busy) {
            sequencer.guard(then);
        }
    }

    private void complete(Runnable outcome) {
        busy = false;
        sequencer.guard(outcome::run);
        if (onceIdle != null) {
            whenIdle(onceIdle);
        }
        sequencer.nudge();
    }
}
