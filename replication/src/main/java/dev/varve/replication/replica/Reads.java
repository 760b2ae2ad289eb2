package dev.varve.replication.replica;

import dev.varve.replication.core.Effect;
import dev.varve.replication.core.Origin;
import dev.varve.replication.core.Payload;
import dev.varve.replication.core.Raft;
import dev.varve.storage.Log;
import dev.varve.storage.TimeSearch;
import dev.varve.storage.disk.CachedFile;
import dev.varve.storage.disk.IoTask;
import dev.varve.storage.segment.Slice;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.function.Consumer;

/** Reads for clients and for followers: at once near the log's end, and on another thread elsewhere. */
final class Reads {
    private static final int CATCH_UP_BYTES = 1 << 20;

    private final Raft raft;
    private final ReplicaHost host;
    private final Sequencer sequencer;
    private final Complaints complaints;

    Reads(Raft raft, ReplicaHost host, Sequencer sequencer, Complaints complaints) {
        this.raft = raft;
        this.host = host;
        this.sequencer = sequencer;
        this.complaints = complaints;
    }

    void read(Request.Read request, Log log) {
        // A log start in a gap may lie below the first segment.
        long from = Math.max(request.offset(), log.firstOffset());
        if (request.offset() < raft.logStart().offset() || from >= raft.commitOffset()) {
            request.refuse(Refusal.OFFSET_OUT_OF_RANGE);
        } else {
            locate(log, from, raft.commitOffset(), request.maxBytes(), request.replyTo());
        }
    }

    void findByTime(Request.FindByTime request, Log log) {
        if (!raft.isServing()) {
            request.refuse(Refusal.NOT_LEADER);
            return;
        }
        TimeSearch search = log.searchByTime(raft.logStart().offset(), raft.commitOffset());
        OptionalLong timestamp = request.timestamp();
        inBackground(
                () -> timestamp.isPresent() ? search.firstAtOrAfter(timestamp.getAsLong()) : search.latest(),
                request.replyTo());
    }

    /** The bytes are copied, for they may be uncommitted and be truncated while they wait on the link. */
    void readForFollower(Effect.Read read, Log log) {
        locate(
                log,
                read.from().offset(),
                read.limitOffset(),
                CATCH_UP_BYTES,
                found -> host.resume(() -> {
                    List<Payload> loaded = new ArrayList<>(1);
                    sequencer.submit(new Sequencer.Input(
                            () -> deliver(read, found, log.mayHaveGaps(), loaded),
                            null,
                            () -> loaded.forEach(Payload::release)));
                }));
    }

    private void deliver(Effect.Read read, Outcome<Slice> found, boolean gaps, List<Payload> loaded) {
        if (raft.isLeader()
                && raft.term() == read.term()
                && found instanceof Outcome.Done<Slice> done
                && host.hasRoomFor(read.follower())) {
            Payload records = host.allocate(done.value().sizeInBytes());
            loaded.add(records);
            try {
                Slice slice = done.value();
                slice.copyTo(records.bytes());
                long nowMs = host.wallClockMs();
                Origin origin = new Origin(
                        slice.firstArrivalMs(),
                        slice.lastArrivalMs(),
                        nowMs - slice.firstArrivalMs(),
                        nowMs - slice.lastArrivalMs(),
                        gaps);
                raft.onRead(read, records, origin, slice.endOffset());
                return;
            } catch (IOException e) {
                complain(e);
            }
        }
        raft.onReadPutOff(read);
    }

    private void locate(Log log, long from, long limit, int maxBytes, Consumer<Outcome<Slice>> replyTo) {
        Slice recent = log.readRecent(from, limit, maxBytes, host.wallClockMs());
        if (recent != null) {
            replyTo.accept(new Outcome.Done<>(recent));
        } else {
            inBackground(log.read(from, limit, maxBytes), replyTo);
        }
    }

    <T> void inBackground(IoTask<T> task, Consumer<Outcome<T>> replyTo) {
        host.diskReaders().execute(() -> {
            Outcome<T> outcome;
            try {
                outcome = new Outcome.Done<>(task.run());
            } catch (IOException | RuntimeException e) {
                complain(e);
                outcome =
                        new Outcome.Refused<>(CachedFile.wasClosed(e) ? Refusal.LOG_HAS_MOVED : Refusal.STORAGE_FAILED);
            }
            replyTo.accept(outcome);
        });
    }

    private void complain(Exception cause) {
        // A read may lose a race with the removal or compaction of its segment, and the reader just asks again.
        if (!CachedFile.wasClosed(cause)) {
            complaints.add("cannot be read: " + cause.getMessage());
        }
    }
}
