package dev.varve.node.disk;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.varve.replication.Failures;
import dev.varve.replication.RateLimitedLogger;
import dev.varve.replication.state.DirectoryWalHost;
import dev.varve.replication.state.DiskBudget;
import dev.varve.replication.state.DiskSpaceGuard;
import dev.varve.replication.state.StateLog;
import dev.varve.storage.disk.Disk;
import dev.varve.storage.wal.WalLimits;
import dev.varve.storage.wal.WriteAheadLog;
import java.io.IOException;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.util.concurrent.CompletionException;
import java.util.function.LongSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Opens and closes a data directory's {@link WriteAheadLog}, on real threads and clocks. */
final class DirectoryWal {
    private static final Logger LOG = LoggerFactory.getLogger(DirectoryWal.class);

    private DirectoryWal() {}

    static WriteAheadLog open(
            Disk disk,
            Path directory,
            StateLog stateLog,
            DiskSpaceGuard space,
            DiskBudget budget,
            DiskThreads threads,
            LongSupplier wallClock)
            throws IOException {
        RateLimitedLogger failures = new RateLimitedLogger(LOG, RateLimitedLogger.Policy.RETRIES);
        var environment = new DirectoryWalHost.Environment(
                task -> threads.walWriter.execute(() -> writeAfterOthers(task)),
                threads::runWalUpkeepAfter,
                () -> NANOSECONDS.toMillis(System.nanoTime()),
                wallClock,
                new SecureRandom(),
                failure -> failures.warn("%s cannot be written: %s"
                        .formatted(directory.resolve(WriteAheadLog.FILE_NAME), Failures.describe(failure))));
        if (stateLog.identity().getWriteAheadLogId() != WriteAheadLog.NO_ID) {
            space.makeRoomForState(); // A replay may make segments longer.
        }
        return WriteAheadLog.open(
                disk,
                directory,
                WalLimits.DEFAULTS,
                new DirectoryWalHost(directory, stateLog, budget::writeAheadLogBytes, environment));
    }

    /**
     * With busy cores, the threads that are ready to run bring more writes for this fsync. With an idle core this costs
     * nothing, which a timer would.
     */
    @SuppressWarnings("ThreadPriorityCheck")
    private static void writeAfterOthers(Runnable frame) {
        Thread.yield();
        frame.run();
    }

    static void close(WriteAheadLog wal, Path directory) {
        try {
            wal.close();
        } catch (IOException | CompletionException e) {
            LOG.warn(
                    "{} is left for the next start to replay: {}",
                    directory.resolve(WriteAheadLog.FILE_NAME),
                    Failures.describe(e));
        }
    }
}
