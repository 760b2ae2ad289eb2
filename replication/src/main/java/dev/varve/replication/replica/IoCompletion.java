package dev.varve.replication.replica;

import dev.varve.replication.raft.DurableState;
import dev.varve.replication.raft.Effect;
import dev.varve.replication.raft.Message;
import dev.varve.replication.raft.OffsetAndEpoch;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.storage.segment.FileSlice;
import org.jspecify.annotations.Nullable;

/** An input by which a disk thread reports that work for the replica is done. */
public sealed interface IoCompletion extends ReplicaInput {
    /** A job that ran beside the replica's inputs has ended. Its lane is freed at once, even during a barrier. */
    sealed interface JobDone extends IoCompletion {
        IoLane lane();
    }

    /** An fsync of the records has ended. */
    record Flushed() implements JobDone {
        @Override
        public IoLane lane() {
            return IoLane.LOG;
        }
    }

    /** A checkpoint, the leader epoch file or the commit point file has been written. */
    record Checkpointed() implements JobDone {
        @Override
        public IoLane lane() {
            return IoLane.CHECKPOINT;
        }
    }

    /** One step of deleting, compacting, splitting or repairing has ended. */
    record MaintenanceJobDone(IoLane lane) implements JobDone {}

    /** Takes the place of a job's usual completion if it threw. */
    record JobFailed(IoLane lane, Throwable cause) implements JobDone {}

    /** The work that the replica was waiting for has ended, so it goes on with the current input. */
    sealed interface BarrierDone extends IoCompletion {}

    /** Completes an {@link Effect.Store}. */
    record StateStored(DurableState state) implements BarrierDone {}

    /** Completes an {@link Effect.SyncNow}. */
    record Synced() implements BarrierDone {}

    /** Completes an {@link Effect.TruncateLog}. */
    record Truncated() implements BarrierDone {}

    /** The log has durably noted that it may have gaps, so this append of compacted records can be handled. */
    record GapsAllowed(ReplicaId from, Message.Append append) implements BarrierDone {}

    /** Completes a {@link ReplicaEvent.InstallRepair}. */
    record RepairInstalled() implements BarrierDone {}

    /** The last sync of a {@link ReplicaEvent.Stop} has ended. */
    record SyncedForStop() implements BarrierDone {}

    /** Completes an {@link Effect.Read}. There is no slice if the read failed or was throttled. */
    record ReadDone(Effect.Read read, @Nullable FileSlice slice) implements IoCompletion {}

    /**
     * The records that another replica needs for a repair have been found.
     *
     * @param compactedOffset how far this log was compacted when the read began
     */
    record RepairReadDone(ReplicaId requester, OffsetAndEpoch from, long compactedOffset, FileSlice slice)
            implements IoCompletion {}

    /** The search for the base offset of the batch that a DeleteRecords request cuts into has ended. */
    record BatchLocated(long offset, ReplicaResult<Long> baseOffset) implements IoCompletion {}
}
