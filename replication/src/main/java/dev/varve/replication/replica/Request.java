package dev.varve.replication.replica;

import dev.varve.replication.core.Payload;
import dev.varve.storage.batch.BatchRules;
import dev.varve.storage.producer.KnownProducer;
import dev.varve.storage.producer.Written;
import dev.varve.storage.segment.Slice;
import dev.varve.storage.segment.TimedOffset;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Consumer;

/** What a client asks of a replica. Each is answered exactly once, on any thread. */
public sealed interface Request {
    /** Answers without doing anything. */
    void refuse(Refusal reason);

    /** Gives up what the request holds. Called once, after it was handled or refused. */
    default void release() {}

    /**
     * Appends one batch that {@link BatchRules} has admitted.
     *
     * @param awaitQuorum true for {@code acks=all}, false to be answered once the leader has written
     * @param expectedEnd if present, the write happens only if the log ends there
     */
    record Produce(
            Payload batch,
            boolean awaitQuorum,
            int timeoutMs,
            OptionalLong expectedEnd,
            Consumer<Outcome<Written>> replyTo)
            implements Request {
        @Override
        public void refuse(Refusal reason) {
            replyTo.accept(new Outcome.Refused<>(reason));
        }

        @Override
        public void release() {
            batch.release();
        }
    }

    /** Finds committed batches from an offset below the commit point. Any replica can answer. */
    record Read(long offset, int maxBytes, Consumer<Outcome<Slice>> replyTo) implements Request {
        @Override
        public void refuse(Refusal reason) {
            replyTo.accept(new Outcome.Refused<>(reason));
        }
    }

    /** Finds the first committed record at or after a time, or if none is given, the one with the latest. */
    record FindByTime(OptionalLong timestamp, Consumer<Outcome<Optional<TimedOffset>>> replyTo) implements Request {
        @Override
        public void refuse(Refusal reason) {
            replyTo.accept(new Outcome.Refused<>(reason));
        }
    }

    /** Gives up the records below a committed offset. The answer is the log start, once a majority has stored it. */
    record RaiseLogStart(long offset, int timeoutMs, Consumer<Outcome<Long>> replyTo) implements Request {
        /** Stands for the offset after the last committed record. */
        public static final long COMMIT_POINT = -1;

        @Override
        public void refuse(Refusal reason) {
            replyTo.accept(new Outcome.Refused<>(reason));
        }
    }

    /** Any replica can answer. */
    record Inspect(Consumer<Outcome<Inspection>> replyTo) implements Request {
        @Override
        public void refuse(Refusal reason) {
            replyTo.accept(new Outcome.Refused<>(reason));
        }
    }

    /** Any replica can answer. */
    record ListProducers(Consumer<Outcome<List<KnownProducer>>> replyTo) implements Request {
        @Override
        public void refuse(Refusal reason) {
            replyTo.accept(new Outcome.Refused<>(reason));
        }
    }
}
