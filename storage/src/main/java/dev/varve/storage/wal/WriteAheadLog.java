package dev.varve.storage.wal;

import static java.util.Objects.requireNonNull;

import dev.varve.storage.disk.CachedFile;
import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.FileRange;
import dev.varve.storage.disk.IoAction;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Lets small appends to many segments of one data directory share an fsync. A {@link WalWriter} copies them into
 * one {@link WalRing}, and they are durable once that is synced.
 *
 * <p>A <em>checkpoint</em> syncs the segments and then erases their frames. {@link #open} replays what a crash has left,
 * before any segment is looked at, so the rest of recovery need not know of this log. Whatever it cannot take, because it
 * is full, has failed or does not exist yet, is handed back to be synced in place. Thread-safe.
 */
public final class WriteAheadLog implements Closeable {
    public static final String FILE_NAME = "varve.wal";
    public static final long NO_ID = 0;
    private static final int GROWTH_FACTOR = 4;

    /** A thread that runs tasks in order. Two that stand for the same thread are equal. */
    public interface Loop {
        void execute(Runnable task);
    }

    /**
     * Who asks for a sync.
     *
     * @param loop the thread that asks, and is answered. Its requests of one turn share a frame, and their answers a wake-up
     * @param onDone gets true if the range is durable, and false if its file has to be synced after all
     */
    public record Caller(Loop loop, Consumer<Boolean> onDone) {}

    private final Disk disk;
    private final Path directory;
    private final Path path;
    private final WalLimits limits;
    private final WalHost host;
    private final LoggedFiles logged = new LoggedFiles();
    /** Held for a checkpoint, and while the file is made or deleted. */
    private final Object upkeepLock = new Object();

    private volatile boolean enabled;
    private volatile @Nullable WalRing ring;

    // Guarded by this.
    private @Nullable WalWriter writer;
    private boolean creating;
    private boolean timerSet;
    private boolean checkpointQueued;
    private boolean closed;
    private @Nullable CachedFile lastFile;
    private long lastAskedMs;
    private long sharedUntilMs = Long.MIN_VALUE;

    private WriteAheadLog(Disk disk, Path directory, WalLimits limits, WalHost host) {
        this.disk = disk;
        this.directory = directory;
        this.path = directory.resolve(FILE_NAME);
        this.limits = limits;
        this.host = host;
    }

    /** Replays the log of the last run, if there is one. A crash at any step leaves it to be replayed again. */
    public static WriteAheadLog open(Disk disk, Path directory, WalLimits limits, WalHost host) throws IOException {
        WriteAheadLog log = new WriteAheadLog(disk, directory, limits, host);
        if (host.storedId() != NO_ID && !log.replayOf(host.storedId()).run(file -> true)) {
            host.onDamaged();
        }
        if (host.storedId() != NO_ID || disk.exists(log.path)) {
            log.creating = true;
            log.discard();
        }
        return log;
    }

    private WalReplay replayOf(long id) {
        return new WalReplay(new WalScan(disk, path, id, limits));
    }

    /** Deletes a file that nothing relies on any more, once a restart would know that too. */
    private void discard() {
        afterStoring(
                NO_ID,
                () -> {
                    disk.delete(path);
                    synchronized (this) {
                        creating = false;
                    }
                },
                this::discard);
    }

    /** Every change of the segments' files must go through this disk. */
    public Disk guardedDisk() {
        return new WalGuardedDisk(disk, this);
    }

    public WalLimits limits() {
        return limits;
    }

    /** Call it once no release that would ignore the log can run in this directory again. */
    public void enable() {
        enabled = true;
    }

    /** Makes a range durable, all before which is so already. Returns false, and never answers, if it will not try. */
    public boolean offer(FileRange range, Caller caller) {
        if (!enabled || range.length() > limits.maxRangeBytes()) {
            return false;
        }
        WalWriter chosen = writerFor(range.file());
        if (chosen != null) {
            chosen.add(range, caller);
        }
        return chosen != null;
    }

    /** The log's file is made only once it is wanted. */
    private synchronized @Nullable WalWriter writerFor(CachedFile file) {
        if (closed || !isShared(file)) {
            return null;
        }
        if (writer == null && !creating && host.roomBytes() >= limits.initialBytes()) {
            creating = true;
            host.runInBackground(0, this::create);
        }
        return writer;
    }

    private boolean isShared(CachedFile file) {
        long nowMs = host.monotonicMs();
        if (lastFile != null && !file.equals(lastFile) && nowMs - lastAskedMs < limits.shareWithinMs()) {
            sharedUntilMs = nowMs + limits.shareWithinMs();
        }
        lastFile = file;
        lastAskedMs = nowMs;
        return limits.evenAlone() || nowMs < sharedUntilMs;
    }

    private void create() {
        upkeep(() -> register(WalRing.create(disk, path, host.newId(), limits)), this::create);
    }

    private void register(WalRing created) {
        afterStoring(created.id, () -> use(created), () -> register(created));
    }

    private synchronized void use(WalRing created) {
        ring = created;
        writer = new WalWriter(created, directory, limits, host, logged, () -> afterFrame(created.isHalfFull()));
    }

    private void afterStoring(long id, IoAction next, Runnable retry) {
        var unused = host.storeId(id).whenComplete((done, failure) -> {
            IoAction step = failure == null
                    ? next
                    : () -> {
                        throw new IOException(failure.getMessage(), failure);
                    };
            host.runInBackground(0, () -> upkeep(step, retry));
        });
    }

    private void upkeep(IoAction step, Runnable retry) {
        synchronized (upkeepLock) {
            try {
                if (!isClosed()) {
                    step.run();
                }
            } catch (IOException e) {
                host.onFailure(e);
                host.runInBackground(limits.maxAgeMs(), retry);
            }
        }
    }

    private synchronized boolean isClosed() {
        return closed;
    }

    private synchronized void afterFrame(boolean halfFull) {
        if (halfFull && !checkpointQueued) {
            checkpointQueued = true;
            host.runInBackground(0, this::onHalfFull);
        }
        setTimer();
    }

    private synchronized void setTimer() {
        if (!timerSet && !logged.isEmpty()) {
            timerSet = true;
            host.runInBackground(limits.maxAgeMs(), this::onTimer);
        }
    }

    private void onTimer() {
        upkeep(
                () -> {
                    checkpoint();
                    synchronized (this) {
                        timerSet = false;
                        setTimer();
                    }
                },
                this::onTimer);
    }

    /** A larger ring needs fewer checkpoints, each of which syncs every segment in it. */
    private void onHalfFull() {
        upkeep(
                () -> {
                    WalRing current = requireNonNull(ring);
                    checkpoint();
                    long grown = Math.min(limits.maxBytes(), (long) GROWTH_FACTOR * current.capacity());
                    if (grown <= host.roomBytes()) {
                        current.growTo((int) grown);
                    }
                    synchronized (this) {
                        checkpointQueued = false;
                    }
                },
                this::onHalfFull);
    }

    /** Returns once the log holds nothing of a file from this position on, or of a directory. It may wait for the disk. */
    void release(Path file, long fromPosition) throws IOException {
        while (logged.holds(file, fromPosition)) {
            synchronized (upkeepLock) {
                if (logged.holds(file, fromPosition)) {
                    checkpoint();
                }
            }
        }
    }

    private void checkpoint() throws IOException {
        WalRing current = requireNonNull(ring);
        OptionalLong last = current.lastSequence();
        if (last.isPresent()) {
            syncLoggedFiles(current);
            current.eraseThrough(last.getAsLong());
            logged.forgetThrough(last.getAsLong());
        }
    }

    /** A failed fsync is never retried. It may have dropped the pages, so they are written again from the log. */
    private void syncLoggedFiles(WalRing current) throws IOException {
        Set<Path> failed = new HashSet<>();
        for (CachedFile file : logged.handles()) {
            try {
                file.syncIfWritten();
            } catch (IOException keptForItsOwner) {
                failed.add(file.path());
            }
        }
        if (!failed.isEmpty()) {
            // The ring is being written meanwhile, so it need not look whole.
            boolean unusedWhole = replayOf(current.id).run(failed::contains);
        }
    }

    /**
     * For a clean stop, once the replicas have stopped: leaves whole segments and no log. It waits for the disk and the host.
     * After a failure, the next start replays the log.
     */
    @Override
    public void close() throws IOException {
        synchronized (upkeepLock) {
            synchronized (this) {
                closed = true;
            }
            WalRing current = ring;
            if (current == null) {
                return;
            }
            try (current) {
                checkpoint();
            }
            host.storeId(NO_ID).join();
            disk.delete(path);
        }
    }
}
