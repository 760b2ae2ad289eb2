package dev.varve.storage.log;

import dev.varve.storage.disk.IoAction;
import java.io.IOException;

/**
 * Blocking disk work for a log, in two halves, so that the log's thread never waits for the disk. Appends and reads may
 * go on while a job runs. The method that creates a job says which other jobs it may overlap. Unless it says otherwise,
 * the log must be closed after a failure: a failed fsync may have dropped the data, and a retry would report success.
 *
 * @param work runs on any thread
 * @param finish runs afterwards, on the log's thread
 */
public record LogJob(IoAction work, Runnable finish) {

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
