package dev.varve.replication.replica.driver;

import dev.varve.replication.RateLimitedLogger;
import dev.varve.replication.raft.Effect;
import dev.varve.replication.raft.Message;
import dev.varve.replication.raft.OffsetAndEpoch;
import dev.varve.replication.raft.Payload;
import dev.varve.replication.raft.Raft;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.raft.SourceSegmentAge;
import dev.varve.replication.replica.IoCompletion;
import dev.varve.replication.replica.ReplicaError;
import dev.varve.replication.replica.ReplicaEvent;
import dev.varve.replication.replica.ReplicaHost;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.Request;
import dev.varve.replication.replica.StableSlice;
import dev.varve.replication.replica.budget.Throttle;
import dev.varve.replication.replica.io.IncomingBatches;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.disk.CachedFile;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.disk.IoTask;
import dev.varve.storage.log.Log;
import dev.varve.storage.log.TimeSearch;
import dev.varve.storage.segment.FileSlice;
import dev.varve.storage.segment.Hole;
import dev.varve.storage.segment.SegmentFile;
import dev.varve.storage.segment.TimedOffset;
import dev.varve.storage.transaction.AbortSearch;
import dev.varve.storage.transaction.OpenTransaction;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.ObjLongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Reads the log for consumers, for followers that are catching up, and for peers that repair a segment. Recent batches
 * are in the page cache, and are found on the replica's thread. Older ones are found and verified on a reader thread.
 */
final class ReplicaReader {
    private static final int CATCH_UP_BYTES = 1 << 20;
    private static final long NO_OFFSET = -1;

    private final Raft raft;
    private final ReplicaHost host;
    private final Executor readers;
    private final RateLimitedLogger warnings;

    /** The records that the current input has loaded. Its effects still refer to them. */
    private @Nullable Payload loaded;

    ReplicaReader(Raft raft, ReplicaHost host, Executor readers, RateLimitedLogger warnings) {
        this.raft = raft;
        this.host = host;
        this.readers = readers;
        this.warnings = warnings;
    }

    void read(Request.Read request, Reply<FileSlice> reply, Log log) {
        raft.onConsumerRead();
        // A log start in a gap may lie below the first segment.
        long from = Math.max(request.offset(), log.firstOffset());
        if (request.offset() >= raft.logStart().offset() && from < raft.commitOffset()) {
            locate(log, from, raft.commitOffset(), request.maxBytes(), reply::send);
        } else {
            refuseRead(request.offset(), reply, log);
        }
    }

    void readStable(Request.ReadStable request, Reply<StableSlice> reply, Log log) {
        raft.onConsumerRead();
        long from = Math.max(request.offset(), log.firstOffset());
        long stable = stableOffset(log);
        if (request.offset() < raft.logStart().offset() || from >= stable) {
            refuseRead(request.offset(), reply, log);
            return;
        }
        AbortSearch aborts = log.transactions().aborts(from, stable);
        FileSlice recent = log.readRecent(from, stable, request.maxBytes(), host.wallClockMs());
        if (recent != null && aborts.isEmpty()) {
            reply.complete(new StableSlice(recent, List.of()));
            return;
        }
        IoTask<FileSlice> read = recent != null ? () -> recent : log.read(from, stable, request.maxBytes());
        inBackground(
                from,
                () -> {
                    FileSlice slice = read.run();
                    return new StableSlice(slice, aborts.below(slice.endOffset()));
                },
                reply::send);
    }

    private long stableOffset(Log log) {
        return log.transactions().stableOffset(raft.logStart().offset(), raft.commitOffset());
    }

    private void refuseRead(long offset, Reply<?> reply, Log log) {
        if (!raft.isServing()) {
            // Its bounds may be behind the partition's, and a consumer that is told "out of range" skips records.
            reply.refuse(ReplicaError.NOT_LEADER);
        } else {
            reply.refuse(
                    offset < raft.logStart().offset() || offset > log.endOffset()
                            ? ReplicaError.OFFSET_OUT_OF_RANGE
                            : ReplicaError.LOG_HAS_MOVED);
        }
    }

    void findByTime(Request.FindByTime request, Reply<Optional<TimedOffset>> reply, Log log) {
        if (!raft.isServing()) {
            reply.refuse(ReplicaError.NOT_LEADER);
            return;
        }
        TimeSearch search = log.searchByTime(
                raft.logStart().offset(), request.stableOnly() ? stableOffset(log) : raft.commitOffset());
        OptionalLong timestamp = request.timestamp();
        inBackground(
                NO_OFFSET,
                () -> timestamp.isPresent() ? search.firstAtOrAfter(timestamp.getAsLong()) : search.latest(),
                reply::send);
    }

    void findOpenAtHoles(Reply<List<OpenTransaction>> reply, Log log) {
        inBackground(NO_OFFSET, log.transactions().openAtHoles(raft.logStart().offset()), reply::send);
    }

    /** Finds where the batch that holds an offset begins, and posts {@link IoCompletion.BatchLocated}. */
    void locateBatch(long offset, Log log) {
        inBackground(offset, log.baseOfBatchAt(offset), base -> host.post(new IoCompletion.BatchLocated(offset, base)));
    }

    /** Finds the records that a follower lacks, and posts {@link IoCompletion.ReadDone}. */
    void readForFollower(Effect.Read read, Log log) {
        Throttle throttle = isThrottled(read.follower()) ? host.throttle() : Throttle.NONE;
        if (!throttle.hasRoom()) {
            host.post(new IoCompletion.ReadDone(read, null));
            return;
        }
        // Paid for in advance, or all the node's replicas would find the same room, and send at once.
        int maxBytes = Math.min(
                throttle.stepBytes(CATCH_UP_BYTES),
                log.readableBytesAt(read.from().offset()));
        throttle.spend(maxBytes);
        locate(log, read.from().offset(), read.limitOffset(), maxBytes, found -> {
            FileSlice slice = found instanceof ReplicaResult.Done<FileSlice> done ? done.value() : null;
            throttle.spend((slice == null ? 0 : slice.sizeInBytes()) - maxBytes);
            host.post(new IoCompletion.ReadDone(read, slice));
        });
    }

    void onReadDone(IoCompletion.ReadDone done, Log log) {
        Effect.Read read = done.read();
        FileSlice slice = done.slice();
        boolean wanted = raft.isLeader() && raft.term() == read.term() && host.hasRoomFor(read.follower());
        Payload records = slice != null && wanted ? load(slice, read.from(), log) : null;
        if (slice == null || records == null) {
            raft.onReadPutOff(read);
            return;
        }

        long nowMs = host.wallClockMs();
        SourceSegmentAge sourceAge = new SourceSegmentAge(
                slice.firstArrivalMs(),
                slice.lastArrivalMs(),
                nowMs - slice.firstArrivalMs(),
                nowMs - slice.lastArrivalMs(),
                log.gaps().mayExist());
        raft.onRead(read, records, sourceAge, slice.endOffset());
    }

    /** Only learners are throttled, since no commit waits for them. */
    private boolean isThrottled(ReplicaId follower) {
        return !raft.state().epochHistory().last().voters().contains(follower);
    }

    /**
     * Serves a peer's repair. Two logs with the same epoch at an offset hold the same record there, so uncommitted
     * records can be sent too.
     */
    void serveRepair(ReplicaId requester, Message.RepairRequest asked, Log log) {
        OffsetAndEpoch from = asked.from();
        OffsetAndEpoch epochEnd = raft.state().epochHistory().endOf(from.epoch(), log.endOffset());
        long limit = Math.min(asked.toOffset(), epochEnd.offset());
        long start = raft.state().logStart().base();
        ObjLongConsumer<Message.RepairResponse.Outcome> refuse = (outcome, below) -> host.send(
                requester,
                new Message.RepairResponse(raft.term(), from, outcome, Math.min(below, asked.toOffset()), 0, null));
        Optional<Hole> hole = log.corruption().holesAbove(from.offset()).stream()
                .filter(each -> each.holds(from.offset()))
                .findFirst();
        if (from.offset() < start || hole.isPresent()) {
            refuse.accept(
                    Message.RepairResponse.Outcome.UNREADABLE,
                    Math.max(start, hole.map(Hole::toOffset).orElse(start)));
        } else if (epochEnd.epoch() != from.epoch() || limit <= from.offset()) {
            refuse.accept(Message.RepairResponse.Outcome.NEVER_HAD, from.offset());
        } else {
            long compacted = log.gaps().compactedOffset();
            locate(log, from.offset(), limit, CATCH_UP_BYTES, found -> {
                if (found instanceof ReplicaResult.Done<FileSlice> done) {
                    host.post(new IoCompletion.RepairReadDone(requester, from, compacted, done.value()));
                }
            });
        }
    }

    /** If nothing can be sent, the requester times out and asks the next replica. */
    void onRepairReadDone(IoCompletion.RepairReadDone done, Log log) {
        FileSlice slice = done.slice();
        Payload records = host.hasRoomFor(done.requester()) ? load(slice, done.from(), log) : null;
        if (records != null) {
            host.send(
                    done.requester(),
                    new Message.RepairResponse(
                            raft.term(),
                            done.from(),
                            Message.RepairResponse.Outcome.HERE,
                            slice.endOffset(),
                            done.compactedOffset(),
                            slice.sizeInBytes() == 0 ? null : records));
        }
    }

    /**
     * Copies records for a peer, or returns null if they are damaged. A copy is needed because uncommitted records may
     * be truncated while they wait on the link. They are checked here because the peer would refuse them silently.
     */
    private @Nullable Payload load(FileSlice slice, OffsetAndEpoch from, Log log) {
        Payload records = host.allocate(slice.sizeInBytes());
        loaded = records;
        try {
            slice.copyTo(records.bytes());
            IncomingBatches.endOf(records.bytes(), from, log.gaps().mayExist());
            return records;
        } catch (IOException | InvalidBatchException e) {
            onReadFailed(from.offset(), e);
            return null;
        }
    }

    /** Call it when an input's effects are done. */
    void releaseLoaded() {
        Payload records = loaded;
        loaded = null;
        if (records != null) {
            records.release();
        }
    }

    private void locate(Log log, long from, long limit, int maxBytes, Consumer<ReplicaResult<FileSlice>> replyTo) {
        FileSlice recent = log.readRecent(from, limit, maxBytes, host.wallClockMs());
        if (recent != null) {
            replyTo.accept(new ReplicaResult.Done<>(recent));
        } else {
            inBackground(from, log.read(from, limit, maxBytes), replyTo);
        }
    }

    /** {@code replyTo} is called exactly once, on a reader thread, whatever the task throws. */
    private <T> void inBackground(long offset, IoTask<T> task, Consumer<ReplicaResult<T>> replyTo) {
        readers.execute(() -> {
            ReplicaResult<T> result = new ReplicaResult.Refused<>(ReplicaError.STORAGE_FAILED);
            try {
                result = new ReplicaResult.Done<>(task.run());
            } catch (IOException | RuntimeException | InternalError e) {
                if (CachedFile.wasClosed(e)) {
                    result = new ReplicaResult.Refused<>(ReplicaError.LOG_HAS_MOVED);
                }
                onReadFailed(offset, e);
            } finally {
                replyTo.accept(result);
            }
        });
    }

    private void onReadFailed(long offset, Throwable cause) {
        // A read may lose a race with the removal or compaction of its segment, and the reader just asks again.
        if (!CachedFile.wasClosed(cause)) {
            warnings.error("cannot be read: " + cause.getMessage());
            // A search by time and the transaction index may both fail in another segment than the offset's.
            String file = cause instanceof DamageException damage ? damage.fileName() : "";
            Optional<Long> segment = offset == NO_OFFSET
                    ? SegmentFile.segmentOf(file)
                    : SegmentFile.TRANSACTION_INDEX.baseOffsetOf(file);
            host.post(new ReplicaEvent.DamageSuspected(segment.orElse(offset)));
        }
    }
}
