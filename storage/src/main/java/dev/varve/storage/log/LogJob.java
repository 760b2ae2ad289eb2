package dev.varve.storage.log;

import java.io.IOException;

/**
 * A log's work that waits for the disk, split so that the log's owner does not have to. Start the
 * next job of a log only after the last has finished; appends and reads may go on meanwhile. After a
 * failure the log must be closed: a failed fsync may have dropped the data, and a retry would not say so.
 *
 * @param work runs on any thread
 * @param finish runs afterwards, on the log's thread
 */
public record LogJob(Work work, Runnable finish) {
    @FunctionalInterface
    public interface Work {
        void run() throws IOException;
    }

    public LogJob andThen(Runnable afterwards) {
        return new LogJob(work, () -> {
            finish.run();
            afterwards.run();
        });
    }

    public LogJob followedBy(LogJob next) {
        return new LogJob(
                        () -> {
                            work.run();
                            next.work.run();
                        },
                        finish)
                .andThen(next.finish);
    }

    /** Does both halves on this thread. */
    public void runHere() throws IOException {
        work.run();
        finish.run();
    }
}
