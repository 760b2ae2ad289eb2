package dev.varve.replication.state;

import dev.varve.replication.PartitionId;
import dev.varve.storage.wal.WalHost;
import dev.varve.storage.wal.WriteAheadLog;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.random.RandomGenerator;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Ties a data directory's {@link WriteAheadLog} to its state log. {@code ReplicaLoader} flushes that before it opens a
 * replica, so none opens before the log's old id is forgotten, or before its doubt is stored.
 *
 * @param room the most that the log's file may take
 */
public record DirectoryWalHost(Path directory, StateLog stateLog, LongSupplier room, Environment environment)
        implements WalHost {
    private static final Logger LOG = LoggerFactory.getLogger(DirectoryWalHost.class);

    /** Runs a task after a delay, in the background. */
    @FunctionalInterface
    public interface Timer {
        void after(long delayMs, Runnable task);
    }

    /** What the simulator replaces. */
    public record Environment(
            Executor writer,
            Timer timer,
            LongSupplier monotonicMs,
            LongSupplier wallClockMs,
            RandomGenerator random,
            Consumer<IOException> onFailure) {}

    @Override
    public long storedId() {
        return stateLog.identity().getWriteAheadLogId();
    }

    @Override
    public CompletableFuture<Void> storeId(long id) {
        return stateLog.updateIdentity(identity -> identity.setWriteAheadLogId(id));
    }

    @Override
    public void onDamaged() {
        LOG.warn(
                "{} is torn, damaged or missing, so the replicas in its directory are in doubt until they have caught up",
                directory.resolve(WriteAheadLog.FILE_NAME));
        for (StoredReplica replica : stateLog.replicas()) {
            if (mayUseLog(replica.partition())) {
                var unused = stateLog.update(replica.replicaId(), flags -> flags.withDoubt(true));
            }
        }
    }

    /** The metadata does not, so that a damaged log cannot keep a cluster from electing its controller. */
    public static boolean mayUseLog(PartitionId partition) {
        return !partition.equals(PartitionId.METADATA);
    }

    @Override
    public long newId() {
        return environment.random().nextLong() | 1;
    }

    @Override
    public long roomBytes() {
        return room.getAsLong();
    }

    @Override
    public long monotonicMs() {
        return environment.monotonicMs().getAsLong();
    }

    @Override
    public long wallClockMs() {
        return environment.wallClockMs().getAsLong();
    }

    @Override
    public void runWriter(Runnable task) {
        environment.writer().execute(task);
    }

    @Override
    public void runInBackground(long delayMs, Runnable task) {
        environment.timer().after(delayMs, task);
    }

    @Override
    public void onFailure(IOException failure) {
        environment.onFailure().accept(failure);
    }
}
