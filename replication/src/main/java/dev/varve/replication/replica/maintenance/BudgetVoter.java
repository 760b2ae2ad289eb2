package dev.varve.replication.replica.maintenance;

import dev.varve.replication.raft.Raft;
import dev.varve.replication.replica.io.SerialJobRunner;
import dev.varve.storage.disk.IoTask;
import dev.varve.storage.log.Log;
import dev.varve.storage.retention.ArrivalMarks;
import dev.varve.storage.retention.BudgetConsent;
import dev.varve.storage.retention.DiskBudgetPlanner;
import dev.varve.storage.retention.SaturatingTime;
import dev.varve.storage.segment.FileSlice;
import dev.varve.storage.segment.SegmentMetadata;
import java.util.List;
import java.util.function.LongConsumer;

/** A replica's part in the disk budget: what its own directory wants gone, and what its clock permits any replica to ask for. */
final class BudgetVoter {
    private final ArrivalMarks marks = new ArrivalMarks();
    private final BoundaryLookup batchEnds;
    private boolean marking;
    private long wantedBelow;
    private long permittedBelow;
    private boolean awaitsCommit;

    BudgetVoter(SerialJobRunner filesLane, LongConsumer onDamage) {
        batchEnds = new BoundaryLookup(filesLane, onDamage);
    }

    long wantedBelow() {
        return wantedBelow;
    }

    long permittedBelow() {
        return permittedBelow;
    }

    /** Whether it would permit more once it hears of a commit. */
    boolean awaitsCommit() {
        return awaitsCommit;
    }

    void onAppended(Log log, BudgetConsent consent) {
        if (marking) {
            marks.onAppended(log.endOffset(), log.lastArrivalMs(), consent.minMs());
        }
    }

    void onTruncation() {
        marking = false;
    }

    void onSegmentsChanged() {
        batchEnds.onSegmentsChanged();
    }

    /** The committed offset below which its own directory may ask for records. */
    long oldEnoughBelow(List<SegmentMetadata> segments, Raft raft, BudgetConsent consent, long nowMs) {
        return marking
                ? Math.min(
                        raft.commitOffset(),
                        Math.max(
                                DiskBudgetPlanner.oldEnoughBelow(segments, consent, nowMs),
                                marks.permit(segments, raft.logStart().base(), consent, nowMs)
                                        .offset()))
                : 0;
    }

    /** Returns the wall-clock time at which to call again even if nothing happens. */
    long poll(Log log, Raft raft, BudgetConsent consent, long nowMs) {
        if (consent.isGiven() && !marking) {
            marks.reset(log.segments());
        }
        marking = consent.isGiven();
        long logStart = raft.logStart().base();
        long wanted = Math.min(consent.request().wantedBelow(), raft.commitOffset());
        wantedBelow = wanted <= logStart ? 0 : batchEndAt(wanted, log, raft.commitOffset());
        permittedBelow = 0;
        awaitsCommit = false;
        long asked = raft.cleanupBounds().wantedBelow();
        if (!marking || asked <= logStart) {
            return SaturatingTime.NEVER;
        }
        ArrivalMarks.Permit permit = marks.permit(log.segments(), logStart, consent, nowMs);
        permittedBelow = Math.min(Math.min(asked, raft.commitOffset()), permit.offset());
        awaitsCommit = raft.commitOffset() < asked;
        return permit.offset() < asked ? permit.risesAtMs() : SaturatingTime.NEVER;
    }

    /** It is 0 while it is being looked up. */
    private long batchEndAt(long offset, Log log, long commitOffset) {
        if (offset == commitOffset || log.beginsSegment(offset)) {
            return offset;
        }
        return batchEnds
                .near(offset, () -> {
                    IoTask<FileSlice> read = log.read(offset - 1, commitOffset, 1);
                    return () -> read.run().endOffset();
                })
                .orElse(0);
    }
}
