package dev.varve.node.disk;

import dev.varve.node.util.HumanFormat;
import dev.varve.proto.operations.NodeHealth;
import dev.varve.replication.Failures;
import dev.varve.replication.actor.LocalReplicas;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.raft.DiskSpaceLevel;
import dev.varve.replication.replica.LostReplicaException;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.state.DataDirectory;
import dev.varve.replication.state.DiskBudget;
import dev.varve.replication.state.StateLog;
import dev.varve.storage.directory.LogDirectory;
import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.DiskFile;
import dev.varve.storage.disk.MeteredDisk;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Notices when a data directory is full, hangs, or has had its contents deleted, and tells its replicas. Kafka's
 * LogDirFailureChannel covers only I/O errors.
 */
public final class LogDirMonitor {
    private static final Logger LOG = LoggerFactory.getLogger(LogDirMonitor.class);
    private static final String PROBE_FILE = "varve.probe";
    private static final int TICKS_BEFORE_PROBE = 2;
    private static final int TICKS_TO_FAIL = 3;
    private static final int INSPECTIONS_TO_CLOSE_FILES = 6;
    private static final int INSPECTIONS_TO_COUNT = 1200;
    private static final int INSPECTIONS_TO_COUNT_WHEN_REFUSING = 20;

    private final DataDirectory data;
    private final DiskThreads threads;
    private final AtomicBoolean inspecting = new AtomicBoolean();
    private final AtomicBoolean probing = new AtomicBoolean();
    private long lastProgress;

    /** Counted in ticks and not by the clock, so that a pause of this process is not taken for a hung disk. */
    private int ticksStalled;

    private int ticksFailing;
    private long listedAtModifiedMs;
    private long inspections;
    private final AtomicBoolean counting = new AtomicBoolean();
    private long countedAtInspection;
    private boolean budgetWasInUse;
    private DiskSpaceLevel reportedLevel = DiskSpaceLevel.OK;
    private boolean reportedExhausted;
    private volatile boolean hangs;
    private volatile boolean wiped;
    private volatile String failure = "";
    private volatile List<String> lostEntries = List.of();
    private volatile List<NodeHealth.SetAside> setAside = List.of();

    public LogDirMonitor(DataDirectory data, DiskThreads threads) {
        this.data = data;
        this.threads = threads;
    }

    public Path path() {
        return data.path();
    }

    public DataDirectory data() {
        return data;
    }

    /** The names that end in {@code .lost}, as last seen. */
    public List<String> lostEntries() {
        return lostEntries;
    }

    public List<NodeHealth.SetAside> setAside() {
        return setAside;
    }

    public void showSetAside(List<NodeHealth.SetAside> kept) {
        setAside = kept;
    }

    /** Whether the state log has been deleted under the running node. */
    public boolean isWiped() {
        return wiped;
    }

    /** What is wrong with the directory, or empty. */
    public String problem() {
        return !failure.isEmpty()
                ? "has failed: " + failure
                : hangs
                        ? "hangs"
                        : data.spaceLevel() != DiskSpaceLevel.OK ? isOnlyOverBudget() ? overBudget() : "is full" : "";
    }

    private boolean isOnlyOverBudget() {
        return data.space().spaceLevel() == DiskSpaceLevel.OK;
    }

    private String overBudget() {
        return "is at its budget: it has nothing more to delete within %s, and takes no records. Raise disk.budget.bytes, or lower a topic's retention.min.ms or retention.ms"
                .formatted(HumanFormat.size(data.budget().setBytes()));
    }

    /** Never waits for the disk. */
    public void tick(LocalReplicas replicas, int ticksToHang) {
        long progress = threads.writesEnded();
        ticksStalled = threads.isWriting() && progress == lastProgress ? ticksStalled + 1 : 0;
        lastProgress = progress;
        // One large fsync can take long on a sound disk, but a small one beside it cannot.
        if (ticksStalled >= TICKS_BEFORE_PROBE && !probing.getAndSet(true)) {
            threads.prober.execute(this::probe);
        }
        ticksFailing = failure.isEmpty() ? 0 : ticksFailing + 1;
        // An idle replica would never notice a disk that fails, and would go on leading.
        boolean hung = ticksStalled >= ticksToHang || ticksFailing >= TICKS_TO_FAIL;
        DiskSpaceLevel spaceLevel = data.spaceLevel();
        if (hung != hangs) {
            LOG.warn(
                    hung ? "{} hangs or has failed, so its replicas give up their leadership" : "{} answers again",
                    data.path());
        }
        if ((spaceLevel == DiskSpaceLevel.OK) != (reportedLevel == DiskSpaceLevel.OK)) {
            LOG.warn(
                    "{} {}",
                    data.path(),
                    spaceLevel == DiskSpaceLevel.OK
                            ? "has room again"
                            : isOnlyOverBudget()
                                    ? overBudget()
                                    : "is full, and takes no records until %s are free (three times disk.reserve.bytes)"
                                            .formatted(HumanFormat.size(
                                                    data.space().resumeBytes())));
        }
        boolean exhausted = data.space().isExhausted();
        boolean changed = spaceLevel != reportedLevel || exhausted != reportedExhausted;
        if (hung || hangs || changed) {
            own(replicas)
                    .filter(replica -> changed || replica.diskHangs() != hung)
                    .forEach(replica -> replica.diskChanged(hung));
        }
        hangs = hung;
        reportedLevel = spaceLevel;
        reportedExhausted = exhausted;
        if (!inspecting.getAndSet(true)) {
            threads.watcher.execute(() -> inspect(replicas));
        }
    }

    private void probe() {
        try (DiskFile file = data.files().disk().create(data.path().resolve(PROBE_FILE))) {
            file.write(ByteBuffer.allocate(1), 0);
            file.sync();
        } catch (IOException e) {
            LOG.debug("a disk that fails does not hang", e);
        } finally {
            probing.set(false);
        }
    }

    private void inspect(LocalReplicas replicas) {
        Disk disk = data.files().disk();
        try {
            wiped = !disk.exists(data.path().resolve(StateLog.FILE_NAME));
            data.space().refresh();
            data.budget().onSpaceMeasured();
            countIfDue();
            if (++inspections % INSPECTIONS_TO_CLOSE_FILES == 0) {
                data.files().closeUnused();
            }
            long modifiedMs = disk.modifiedMs(data.path());
            if (modifiedMs != listedAtModifiedMs) {
                // Times are coarse, so a change may hide behind one that has just been seen.
                listedAtModifiedMs = Math.abs(System.currentTimeMillis() - modifiedMs) < 1000 ? 0 : modifiedMs;
                List<String> names = disk.list(data.path());
                lostEntries = names.stream()
                        .filter(name -> name.endsWith(LogDirectory.ASIDE_SUFFIX))
                        .toList();
                failDeleted(disk, new HashSet<>(names), replicas);
            }
            failure = "";
        } catch (IOException e) {
            failure = Failures.describe(e);
        } finally {
            inspecting.set(false);
        }
    }

    /** The budget follows the node's own writes. A scan finds what was there at the start, and what an operator has added or removed. */
    private void countIfDue() {
        DiskBudget budget = data.budget();
        long since = inspections - countedAtInspection;
        boolean due = budget.usedBytes() == MeteredDisk.UNKNOWN
                || (budget.isInUse()
                        && (!budgetWasInUse
                                || since
                                        >= (budget.refusesWrites()
                                                ? INSPECTIONS_TO_COUNT_WHEN_REFUSING
                                                : INSPECTIONS_TO_COUNT)));
        if (due && !counting.getAndSet(true)) {
            countedAtInspection = inspections;
            budgetWasInUse = budget.isInUse();
            data.workers().readers().execute(() -> {
                try {
                    budget.count(data.path());
                } catch (IOException e) {
                    LOG.debug("the next inspection meets the same disk, and reports its failure", e);
                } finally {
                    counting.set(false);
                }
            });
        }
    }

    /** A replica would go on writing to its open files, and acknowledge what no restart could find. */
    private void failDeleted(Disk disk, Set<String> names, LocalReplicas replicas) throws IOException {
        for (ReplicaHandle replica : own(replicas)
                .filter(each -> !names.contains(each.spec().name()))
                .toList()) {
            Path directory = data.path().resolve(replica.spec().name());
            if (!replica.status().equals(ReplicaStatus.OFFLINE) && !disk.exists(directory)) {
                replica.fail(new LostReplicaException(directory + " is missing"));
            }
        }
    }

    private Stream<ReplicaHandle> own(LocalReplicas replicas) {
        UUID id = data.id();
        return replicas.all().stream().filter(replica -> replica.directoryId().equals(id));
    }
}
