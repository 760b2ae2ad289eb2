package dev.varve.replication.replica;

import dev.varve.replication.raft.Payload;
import dev.varve.replication.replica.transaction.Enrolment;
import dev.varve.replication.replica.transaction.MarkerResult;
import dev.varve.replication.replica.transaction.MarkerWrite;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.BatchValidator;
import dev.varve.storage.copy.CopyChunk;
import dev.varve.storage.inspect.Segments;
import dev.varve.storage.producer.AppendInfo;
import dev.varve.storage.producer.KnownProducer;
import dev.varve.storage.segment.FileSlice;
import dev.varve.storage.segment.Hole;
import dev.varve.storage.segment.Scrub;
import dev.varve.storage.segment.TimedOffset;
import dev.varve.storage.transaction.OpenTransaction;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Consumer;

/** What a client asks of a replica. Each request is answered exactly once, on any thread, whatever fails. */
public sealed interface Request extends ReplicaInput {
    /** Answers with an error. Only for a request that the replica has not begun to handle. */
    void refuse(ReplicaError reason);

    @Override
    default void discard() {
        try {
            refuse(ReplicaError.NOT_LEADER);
        } finally {
            release();
        }
    }

    /** A request, with the type of its answer. */
    sealed interface Answered<T> extends Request {
        Consumer<ReplicaResult<T>> replyTo();

        @Override
        default void refuse(ReplicaError reason) {
            replyTo().accept(new ReplicaResult.Refused<>(reason));
        }
    }

    /**
     * Appends one batch that has passed {@link BatchValidator}.
     *
     * @param awaitQuorum true for {@code acks=all}, false to be answered once the leader has written
     * @param expectedEnd if present, the write happens only if the log ends there. The node's own writers use that, and
     *     their batches need no sequence numbers
     * @param onHandled runs once the batch is written or refused, which may be long before the answer
     */
    record Produce(
            Payload batch,
            boolean awaitQuorum,
            int timeoutMs,
            OptionalLong expectedEnd,
            Consumer<ReplicaResult<AppendInfo>> replyTo,
            Runnable onHandled)
            implements Answered<AppendInfo> {
        public Produce(
                Payload batch,
                boolean awaitQuorum,
                int timeoutMs,
                OptionalLong expectedEnd,
                Consumer<ReplicaResult<AppendInfo>> replyTo) {
            this(batch, awaitQuorum, timeoutMs, expectedEnd, replyTo, () -> {});
        }

        @Override
        public void release() {
            batch.release();
            onHandled.run();
        }
    }

    /**
     * Appends a client's transactional batch, if its coordinator knows that this partition is in the transaction. The
     * replica takes {@code produce} over, and releases it when it is done with it.
     *
     * @param ownEpoch whether each transaction has its own producer epoch, as under KIP-890
     */
    record ProduceInTransaction(Produce produce, boolean ownEpoch, Enrolment enrolment) implements Request {
        public Batch batch() {
            return Batch.first(produce.batch().bytes());
        }

        @Override
        public void refuse(ReplicaError reason) {
            try {
                produce.refuse(reason);
            } finally {
                produce.release();
            }
        }
    }

    /** What a replica makes of a {@link ProduceInTransaction} that may be appended. */
    record ProduceEnrolled(Produce produce, boolean ownEpoch) implements Answered<AppendInfo> {
        @Override
        public Consumer<ReplicaResult<AppendInfo>> replyTo() {
            return produce.replyTo();
        }

        @Override
        public void release() {
            produce.release();
        }
    }

    /** Asks where a copy goes on. The answer is the log's end, which is committed. Each leader needs it before {@link AppendCopied}. */
    record BeginCopy(Consumer<ReplicaResult<Long>> replyTo) implements Answered<Long> {}

    /** Appends another cluster's batches at their own offsets, if the log ends where they begin. It is answered like {@code acks=all}. */
    record AppendCopied(CopyChunk chunk, int timeoutMs, Consumer<ReplicaResult<AppendInfo>> replyTo)
            implements Answered<AppendInfo> {}

    /**
     * Aborts the copied transactions that are still open, if the replica has this version of its settings and is {@link
     * WriteMode#PROMOTING}. Once all has committed, the answer is the log's end.
     */
    record EndCopy(long configVersion, Consumer<ReplicaResult<Long>> replyTo) implements Answered<Long> {}

    /** Ends a producer's transaction in this partition. */
    record WriteMarker(MarkerWrite write, int timeoutMs, Consumer<ReplicaResult<MarkerResult>> replyTo)
            implements Answered<MarkerResult> {}

    /** Like {@link Read}, for a {@code read_committed} consumer: it stops at the last stable offset. */
    record ReadStable(long offset, int maxBytes, Consumer<ReplicaResult<StableSlice>> replyTo)
            implements Answered<StableSlice> {}

    /** Finds committed batches from an offset below the commit point. Any replica can answer. */
    record Read(long offset, int maxBytes, Consumer<ReplicaResult<FileSlice>> replyTo) implements Answered<FileSlice> {}

    /** Finds the first committed record at or after a time, or if none is given, the one with the latest. With {@code stableOnly} it looks only below the last stable offset. */
    record FindByTime(
            OptionalLong timestamp, boolean stableOnly, Consumer<ReplicaResult<Optional<TimedOffset>>> replyTo)
            implements Answered<Optional<TimedOffset>> {}

    /**
     * DeleteRecords: deletes the records below a committed offset. The answer is the log start, once a majority has
     * stored it.
     */
    record RaiseLogStart(long offset, int timeoutMs, Consumer<ReplicaResult<Long>> replyTo) implements Answered<Long> {
        /** Stands for the offset after the last committed record. */
        public static final long COMMIT_POINT = -1;
    }

    /** Any replica can answer. */
    record Inspect(Consumer<ReplicaResult<ReplicaDescription>> replyTo) implements Answered<ReplicaDescription> {}

    /** Any replica can answer. */
    record ListProducers(Consumer<ReplicaResult<List<KnownProducer>>> replyTo)
            implements Answered<List<KnownProducer>> {}

    /** Forgets the producers that have been silent for this long. The answer is how many are left. */
    record ForgetProducers(long silentMs, Consumer<ReplicaResult<Integer>> replyTo) implements Answered<Integer> {}

    /** Gives the segments as they stand, for the caller to read elsewhere. Any replica can answer. */
    record ListSegments(Consumer<ReplicaResult<Segments>> replyTo) implements Answered<Segments> {}

    /** Returns a checksum verification for each segment, for the caller to run at its own pace. */
    record ListScrubs(Consumer<ReplicaResult<List<Scrub>>> replyTo) implements Answered<List<Scrub>> {}

    /** Has the segment that holds an offset verified, and repaired if it is damaged. The answer is that offset. */
    record VerifySegment(long offset, Consumer<ReplicaResult<Long>> replyTo) implements Answered<Long> {}

    /**
     * Turns the holes that no live replica can fill into gaps that readers pass over. It answers at once, with all
     * present holes.
     */
    record SkipHoles(Consumer<ReplicaResult<List<Hole>>> replyTo) implements Answered<List<Hole>> {}

    /** Finds the transactions that {@link SkipHoles} would abort. Any replica can answer. */
    record FindOpenAtHoles(Consumer<ReplicaResult<List<OpenTransaction>>> replyTo)
            implements Answered<List<OpenTransaction>> {}

    /** A forced election: see {@link dev.varve.replication.raft.Raft#force}. The answer is the log end offset. */
    record Force(int term, Consumer<ReplicaResult<Long>> replyTo) implements Answered<Long> {}
}
