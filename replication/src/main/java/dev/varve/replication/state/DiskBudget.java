package dev.varve.replication.state;

import dev.varve.replication.PartitionId;
import dev.varve.storage.disk.MeteredDisk;
import dev.varve.storage.retention.BudgetRequest;
import dev.varve.storage.retention.DiskBudgetPlanner;
import dev.varve.storage.retention.SaturatingTime;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;

/**
 * One data directory's {@code disk.budget.bytes}: its value in force, what it asks of each replica, and whether it refuses
 * writes. The write path reads it, and an enforcer keeps it current. Thread-safe.
 */
public final class DiskBudget {
    public static final long UNSET = -1;

    /** With no budget set, the file system stays this full at most. */
    private static final double DEFAULT_SHARE = 0.85;

    private static final double RESUME_SHARE = 0.99;

    private final MeteredDisk disk;
    private final DiskSpaceGuard space;
    private final AtomicLong alarmAtBytes = new AtomicLong(Long.MAX_VALUE);
    private volatile Runnable onAlarm = () -> {};
    private volatile long setBytes = UNSET;

    /** What the directory uses and what is free, measured together. */
    private volatile long capacityBytes = MeteredDisk.UNKNOWN;

    private volatile long ceilingBytes = Long.MAX_VALUE;
    private volatile boolean refusing;
    private volatile boolean hasConsent;
    private volatile BudgetRequest common = BudgetRequest.NONE;
    private volatile Map<PartitionId, Long> wanted = Map.of();

    public DiskBudget(MeteredDisk disk, DiskSpaceGuard space) {
        this.disk = disk;
        this.space = space;
    }

    /** Call it just after {@link DiskSpaceGuard#refresh}. */
    public void onSpaceMeasured() {
        long used = disk.usedBytes();
        capacityBytes =
                used == MeteredDisk.UNKNOWN || space.totalBytes() == 0 ? MeteredDisk.UNKNOWN : used + space.freeBytes();
    }

    /** See {@link MeteredDisk#count}. */
    public void count(Path directory) throws IOException {
        disk.count(directory);
    }

    /** Nothing else is meaningful until the directory has been counted and its file system measured. */
    public boolean isKnown() {
        return capacityBytes != MeteredDisk.UNKNOWN;
    }

    public long usedBytes() {
        return disk.usedBytes();
    }

    public long setBytes() {
        return setBytes;
    }

    public boolean hasConsent() {
        return hasConsent;
    }

    public long bytes() {
        return bytesIfSetTo(setBytes);
    }

    /** A budget that was set counts only as far as the file system has room for it. */
    public long bytesIfSetTo(long setting) {
        long room = capacityBytes - space.resumeBytes();
        long asked = setting != UNSET ? setting : capacityBytes - (long) ((1 - DEFAULT_SHARE) * space.totalBytes());
        return Math.max(0, Math.min(room, asked));
    }

    /** Segments are sized for at least this. Other programs can push the default budget to 0, and tiny segments would then waste the disk. */
    public long leastScaleBytes() {
        return setBytes == UNSET ? space.totalBytes() / 20 : setBytes;
    }

    /** The most that the write-ahead log may take, which is too little to matter to any budget. */
    public long writeAheadLogBytes() {
        long freeBytes = space.freeBytes();
        return Math.min(freeBytes, setBytes == UNSET ? freeBytes : setBytes) / 100;
    }

    /** A segment's other three files take a block each, and its last block is half empty. */
    public DiskBudgetPlanner planner(long budgetBytes) {
        return new DiskBudgetPlanner(budgetBytes, 7 * disk.blockBytes() / 2);
    }

    /** Whether it can delete or refuse anything. */
    public boolean isInUse() {
        return setBytes != UNSET || hasConsent;
    }

    public boolean refusesWrites() {
        return refusing;
    }

    /** Call it before a write. */
    public void take(int bytes) {
        long used = disk.usedBytes() + bytes;
        if (used > ceilingBytes) {
            refusing = true;
        }
        long alarmAt = alarmAtBytes.get();
        if (used >= alarmAt && alarmAtBytes.compareAndSet(alarmAt, Long.MAX_VALUE)) {
            onAlarm.run();
        }
    }

    public BudgetRequest requestOf(PartitionId partition) {
        BudgetRequest all = common;
        return new BudgetRequest(all.segmentBytes(), wanted.getOrDefault(partition, 0L), all.horizonMs());
    }

    public void configure(long newSetBytes, boolean anyReplicaConsents) {
        setBytes = newSetBytes;
        hasConsent = anyReplicaConsents;
    }

    /** The task runs once, on the thread of the write that reaches this size. */
    public void alarmAt(long bytes, Runnable task) {
        onAlarm = task;
        alarmAtBytes.set(bytes);
    }

    /** Writes stop at a budget that was set, plus this much. */
    public void allowOverBy(long releasableBytes) {
        ceilingBytes = setBytes == UNSET ? Long.MAX_VALUE : SaturatingTime.plus(setBytes, releasableBytes);
        refusing = disk.usedBytes() > (refusing ? RESUME_SHARE : 1) * ceilingBytes;
    }

    public void request(long segmentBytes, long horizonMs, Map<PartitionId, Long> wantedBelow) {
        common = new BudgetRequest(segmentBytes, 0, horizonMs);
        wanted = Map.copyOf(wantedBelow);
    }
}
