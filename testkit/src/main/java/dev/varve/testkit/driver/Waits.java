package dev.varve.testkit.driver;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.varve.replication.Failures;
import dev.varve.testkit.VarveException;
import java.io.IOException;
import java.util.Optional;

/** Polls until a condition holds or the kit's timeout passes. */
final class Waits {
    private static final long POLL_MS = 25;

    /** An {@link IOException} means "not yet". Its message is shown if the wait times out. */
    interface Attempt<T> {
        Optional<T> run() throws IOException;
    }

    interface Condition {
        boolean holds() throws IOException;
    }

    private Waits() {}

    static void until(String description, Condition condition) {
        forResult(description, () -> condition.holds() ? Optional.of(true) : Optional.empty());
    }

    static <T> T forResult(String description, Attempt<T> attempt) {
        long seconds = Long.getLong("varve.testkit.timeout.seconds", 60);
        long deadlineNanos = System.nanoTime() + SECONDS.toNanos(seconds);
        while (true) {
            String obstacle = "";
            try {
                Optional<T> result = attempt.run();
                if (result.isPresent()) {
                    return result.get();
                }
            } catch (IOException e) {
                obstacle = ": " + Failures.describe(e);
            }
            if (System.nanoTime() - deadlineNanos > 0) {
                throw new VarveException(
                        "gave up after %d s of waiting until %s%s".formatted(seconds, description, obstacle));
            }
            try {
                Thread.sleep(POLL_MS);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new VarveException("interrupted while waiting until " + description, e);
            }
        }
    }
}
