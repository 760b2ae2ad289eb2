package dev.varve.replication.replica;

import dev.varve.replication.RateLimitedLogger;
import dev.varve.replication.raft.Effect;
import dev.varve.replication.raft.Message;
import dev.varve.replication.raft.OffsetAndEpoch;
import dev.varve.replication.raft.Payload;
import dev.varve.replication.raft.Raft;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.raft.SourceSegmentAge;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.disk.CachedFile;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.disk.IoTask;
import dev.varve.storage.log.Log;
import dev.varve.storage.log.TimeSearch;
import dev.varve.storage.segment.FileSlice;
import dev.varve.storage.segment.Hole;
import dev.varve.storage.segment.SegmentFile;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.Executor;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import java.util.function.ObjLongConsumer;

/** Reads for clients and for followers: at once near the log's end, and on another thread elsewhere. */
final class ReplicaReader {
    private static final int CATCH_UP_BYTES = 1 << 20;
    private static final long NO_OFFSET = -1;

    private final Raft raft;
    private final ReplicaHost host;
    private final ReplicaInputQueue inputs;
    private final Executor readers;
    private final RateLimitedLogger warnings;
    private final LongConsumer suspect;

    /** {@code suspect} hears, on any thread, of an offset that could not be read. */
    ReplicaReader(
            Raft raft,
            ReplicaHost host,
            ReplicaInputQueue inputs,
            Executor readers,
            RateLimitedLogger warnings,
            LongConsumer suspect) {
        this.readers = readers;
        this.suspect = suspect;
        this.raft = raft;
        this.host = host;
        this.inputs = inputs;
        this.warnings = warnings;
    }

    void read(Request.Read request, Log log) {
        // A log start in a gap may lie below the first segment.
        long from = Math.max(request.offset(), log.firstOffset());
        boolean belowStart = request.offset() < raft.logStart().offset();
        if (!belowStart && from < raft.commitOffset()) {
            locate(log, from, raft.commitOffset(), request.maxBytes(), request.replyTo());
        } else if (!raft.isServing()) {
            // Its bounds may be behind the partition's, and a consumer that is told "out of range" skips records.
            request.refuse(ReplicaError.NOT_LEADER);
        } else {
            request.refuse(
                    belowStart || request.offset() > log.endOffset()
                            ? ReplicaError.OFFSET_OUT_OF_RANGE
                            : ReplicaError.LOG_HAS_MOVED);
        }
    }

    void findByTime(Request.FindByTime request, Log log) {
        if (!raft.isServing()) {
            request.refuse(ReplicaError.NOT_LEADER);
            return;
        }
        TimeSearch search = log.searchByTime(raft.logStart().offset(), raft.commitOffset());
        OptionalLong timestamp = request.timestamp();
        inBackground(
                NO_OFFSET,
                () -> timestamp.isPresent() ? search.firstAtOrAfter(timestamp.getAsLong()) : search.latest(),
                request.replyTo());
    }

    /** The bytes are copied, for they may be uncommitted and be truncated while they wait on the link. */
    void readForFollower(Effect.Read read, Log log) {
        boolean throttled = !raft.state().epochHistory().last().voters().contains(read.follower());
        if (throttled && !host.throttle().hasRoom()) {
            inputs.submit(() -> raft.onReadPutOff(read));
            return;
        }
        copy(
                log,
                read.from(),
                read.limitOffset(),
                () -> raft.isLeader() && raft.term() == read.term() && host.hasRoomFor(read.follower()),
                (slice, records) -> {
                    if (throttled) {
                        host.throttle().spend(slice.sizeInBytes());
                    }
                    long nowMs = host.wallClockMs();
                    SourceSegmentAge sourceAge = new SourceSegmentAge(
                            slice.firstArrivalMs(),
                            slice.lastArrivalMs(),
                            nowMs - slice.firstArrivalMs(),
                            nowMs - slice.lastArrivalMs(),
                            log.gaps().mayExist());
                    raft.onRead(read, records, sourceAge, slice.endOffset());
                },
                () -> raft.onReadPutOff(read));
    }

    /** Two logs that have the same epoch at an offset have the same record there, committed or not. */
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
            copy(
                    log,
                    from,
                    limit,
                    () -> host.hasRoomFor(requester),
                    (slice, records) -> host.send(
                            requester,
                            new Message.RepairResponse(
                                    raft.term(),
                                    from,
                                    Message.RepairResponse.Outcome.HERE,
                                    slice.endOffset(),
                                    compacted,
                                    slice.sizeInBytes() == 0 ? null : records)),
                    () -> {});
        }
    }

    /** One of the two callbacks runs, as an input of its own. */
    private void copy(
            Log log,
            OffsetAndEpoch from,
            long limit,
            BooleanSupplier stillWanted,
            BiConsumer<FileSlice, Payload> use,
            Runnable otherwise) {
        locate(
                log,
                from.offset(),
                limit,
                CATCH_UP_BYTES,
                found -> host.resume(() -> {
                    List<Payload> loaded = new ArrayList<>(1);
                    IoAction deliver = () -> {
                        if (found instanceof ReplicaResult.Done<FileSlice> done && stillWanted.getAsBoolean()) {
                            loaded.add(host.allocate(done.value().sizeInBytes()));
                            if (load(done.value(), from, log.gaps().mayExist(), loaded.get(0))) {
                                use.accept(done.value(), loaded.get(0));
                                return;
                            }
                        }
                        otherwise.run();
                    };
                    inputs.submit(new ReplicaInputQueue.Input(deliver, null, () -> loaded.forEach(Payload::release)));
                }));
    }

    /** The receiver would only refuse damaged records, and never say why. */
    private boolean load(FileSlice slice, OffsetAndEpoch from, boolean gaps, Payload records) {
        try {
            slice.copyTo(records.bytes());
            IncomingBatches.endOf(records.bytes(), from, gaps);
            return true;
        } catch (IOException | InvalidBatchException e) {
            warn(from.offset(), e);
            return false;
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

    <T> void inBackground(long offset, IoTask<T> task, Consumer<ReplicaResult<T>> replyTo) {
        readers.execute(() -> {
            ReplicaResult<T> outcome;
            try {
                outcome = new ReplicaResult.Done<>(task.run());
            } catch (IOException | RuntimeException | InternalError e) {
                warn(offset, e);
                outcome = new ReplicaResult.Refused<>(
                        CachedFile.wasClosed(e) ? ReplicaError.LOG_HAS_MOVED : ReplicaError.STORAGE_FAILED);
            }
            replyTo.accept(outcome);
        });
    }

    private void warn(long offset, Throwable cause) {
        // A read may lose a race with the removal or compaction of its segment, and the reader just asks again.
        if (!CachedFile.wasClosed(cause)) {
            warnings.error("cannot be read: " + cause.getMessage());
            suspect.accept(
                    offset == NO_OFFSET && cause instanceof DamageException damage
                            ? SegmentFile.LOG.baseOffsetOf(damage.fileName()).orElse(offset)
                            : offset);
        }
    }
}
