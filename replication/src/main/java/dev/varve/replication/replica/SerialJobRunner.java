package dev.varve.replication.replica;

import dev.varve.storage.log.LogJob;
import java.io.IOException;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Runs a replica's housekeeping off its thread, one job at a time, beside the {@link LogFlusher} and so delaying no fsync. */
final class SerialJobRunner {
    private final ReplicaHost host;
    private final ReplicaInputQueue inputs;
    private final Executor executor;
    private boolean busy;
    private @Nullable IoAction onceIdle;

    SerialJobRunner(ReplicaHost host, ReplicaInputQueue inputs, Executor executor) {
        this.host = host;
        this.inputs = inputs;
        this.executor = executor;
    }

    boolean isBusy() {
        return busy;
    }

    /** If the job fails, the replica does. */
    void run(LogJob job) {
        run(job, inputs::fail);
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
    void whenIdle(IoAction then) {
        onceIdle = busy ? then : null;
        if (!busy) {
            inputs.guard(then);
        }
    }

    private void complete(Runnable outcome) {
        busy = false;
        inputs.guard(outcome::run);
        if (onceIdle != null) {
            whenIdle(onceIdle);
        }
        inputs.nudge();
    }
}
