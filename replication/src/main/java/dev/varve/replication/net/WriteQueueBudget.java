package dev.varve.replication.net;

import dev.varve.replication.PartitionId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Bounds the buffers of batches that replicas have been handed and have not written yet. Each disk has a budget of its
 * own, and a partition gets more only while it holds less than is still free there. So a stalled disk costs other disks
 * nothing, and a stalled partition stops at half of its disk's budget. Thread-safe.
 */
public final class WriteQueueBudget {
    public static final long BYTES_PER_DISK = 64 << 20;

    /** A batch keeps its whole buffer alive, which other batches may share. Buffers are told apart by identity. */
    public record Batch(UUID disk, PartitionId partition, Object buffer, long bufferBytes) {}

    private record Waiter(Batch batch, CompletableFuture<Runnable> room) {}

    private final long bytesPerDisk;
    private final Map<UUID, Disk> disks = new ConcurrentHashMap<>();

    public WriteQueueBudget() {
        this(BYTES_PER_DISK);
    }

    WriteQueueBudget(long bytesPerDisk) {
        this.bytesPerDisk = bytesPerDisk;
    }

    /** Returns an action that releases the reservation, to be run once. Empty if there is no room now. */
    public Optional<Runnable> tryReserve(Batch batch) {
        Disk disk = diskOf(batch);
        return disk.tryTake(batch) ? Optional.of(() -> disk.release(batch)) : Optional.empty();
    }

    /** The same, as soon as there is room, on any thread. Failing or cancelling the result ends the wait. */
    public CompletableFuture<Runnable> reserve(Batch batch) {
        return diskOf(batch).takeOrWait(batch);
    }

    private Disk diskOf(Batch batch) {
        return disks.computeIfAbsent(batch.disk(), id -> new Disk());
    }

    private final class Disk {
        private final IdentityHashMap<Object, Integer> batchesOfBuffer = new IdentityHashMap<>();
        private final Map<PartitionId, Long> bytesOfPartition = new HashMap<>();

        /** In the order of their arrival. A client's connection has at most one here. */
        private final Set<Waiter> waiting = new LinkedHashSet<>();

        private long free = bytesPerDisk;

        synchronized boolean tryTake(Batch batch) {
            if (!batchesOfBuffer.containsKey(batch.buffer())) {
                if (bytesOfPartition.getOrDefault(batch.partition(), 0L) >= free) {
                    return false;
                }
                free -= batch.bufferBytes();
            }
            batchesOfBuffer.merge(batch.buffer(), 1, Integer::sum);
            bytesOfPartition.merge(batch.partition(), batch.bufferBytes(), Long::sum);
            return true;
        }

        synchronized CompletableFuture<Runnable> takeOrWait(Batch batch) {
            if (tryTake(batch)) {
                return CompletableFuture.completedFuture(() -> release(batch));
            }
            Waiter waiter = new Waiter(batch, new CompletableFuture<>());
            waiting.add(waiter);
            var unused = waiter.room().whenComplete((reserved, failure) -> endWait(waiter));
            return waiter.room();
        }

        private synchronized void endWait(Waiter waiter) {
            waiting.remove(waiter);
        }

        void release(Batch batch) {
            for (Waiter admitted : releaseAndAdmit(batch)) {
                Runnable release = () -> release(admitted.batch());
                if (!admitted.room().complete(release)) {
                    release.run();
                }
            }
        }

        private synchronized List<Waiter> releaseAndAdmit(Batch batch) {
            if (batchesOfBuffer.computeIfPresent(batch.buffer(), (same, count) -> count == 1 ? null : count - 1)
                    == null) {
                free += batch.bufferBytes();
            }
            bytesOfPartition.computeIfPresent(
                    batch.partition(), (same, held) -> held == batch.bufferBytes() ? null : held - batch.bufferBytes());
            List<Waiter> admitted = new ArrayList<>(0);
            for (Iterator<Waiter> each = waiting.iterator(); free > 0 && each.hasNext(); ) {
                Waiter next = each.next();
                if (tryTake(next.batch())) {
                    admitted.add(next);
                    each.remove();
                }
            }
            return admitted;
        }
    }
}
