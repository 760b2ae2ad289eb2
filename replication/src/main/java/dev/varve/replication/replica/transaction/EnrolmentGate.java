package dev.varve.replication.replica.transaction;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Holds a producer's first writes of a transaction until its coordinator has confirmed that the partition is part of it.
 * Otherwise a late write could follow its transaction's marker, and open a transaction that nobody ends (KIP-890). It is
 * Kafka's VerificationGuard, but keeps the writes in order, and asks again where Kafka would refuse. It does no I/O.
 *
 * @param <W> a write
 */
public final class EnrolmentGate<W> {
    /** The partition's leader. The gate ends each write with exactly one call of {@link #admit} or {@link #refuse}. */
    public interface Owner<W> {
        ProducerFence fenceOf(long producerId);

        /** Starts the write's {@link Enrolment}, whose answer is to be passed to {@link #onAnswer}. */
        void ask(W write, Question question);

        /** These writes must be appended before anything else happens to the partition. */
        void admit(List<W> writes);

        void refuse(W write, Enrolment.Refused refusal);
    }

    /** Tells one question from all others of a gate, so that a late or repeated answer is ignored. */
    public record Question(long producerId, short producerEpoch, long serial) {}

    private record Producer(long id, short epoch) {}

    private static final class Held<W> {
        final List<W> writes = new ArrayList<>();
        long serial;

        /** How many of the writes were there when the question was asked. */
        int askedFor;

        /** A marker has come since the question, and may have ended the transaction that the answer is about. */
        boolean overtaken;
    }

    private final Owner<W> owner;
    private final Map<Producer, Held<W>> held = new LinkedHashMap<>();
    private long lastSerial;

    public EnrolmentGate(Owner<W> owner) {
        this.owner = owner;
    }

    public void submit(long producerId, short epoch, W write) {
        Producer producer = new Producer(producerId, epoch);
        Held<W> waiting = held.get(producer);
        ProducerFence fence = owner.fenceOf(producerId);
        if (waiting != null) {
            waiting.writes.add(write);
        } else if (fence.epoch() > epoch) {
            owner.refuse(write, fenced(producer, fence));
        } else if (fence.isOpen() && fence.openEpoch() == epoch) {
            owner.admit(List.of(write));
        } else {
            Held<W> first = new Held<>();
            first.writes.add(write);
            held.put(producer, first);
            ask(producer, first);
        }
    }

    private void ask(Producer producer, Held<W> waiting) {
        waiting.serial = ++lastSerial;
        waiting.askedFor = waiting.writes.size();
        waiting.overtaken = false;
        owner.ask(waiting.writes.get(0), new Question(producer.id(), producer.epoch(), waiting.serial));
    }

    public void onAnswer(Question question, Enrolment.Answer answer) {
        Producer producer = new Producer(question.producerId(), question.producerEpoch());
        Held<W> waiting = held.get(producer);
        if (waiting == null || waiting.serial != question.serial()) {
            return;
        }
        if (waiting.overtaken && answer instanceof Enrolment.Enrolled) {
            ask(producer, waiting);
            return;
        }
        // The question may have been for a late write, and the others for a transaction that has begun since.
        if (waiting.askedFor < waiting.writes.size()
                && answer instanceof Enrolment.Refused refusal
                && refusal.reason() == Enrolment.Reason.NOT_IN_TRANSACTION) {
            List<W> late = waiting.writes.subList(0, waiting.askedFor);
            List<W> refused = List.copyOf(late);
            late.clear();
            refused.forEach(write -> owner.refuse(write, refusal));
            ask(producer, waiting);
            return;
        }
        held.remove(producer);
        if (check(producer, answer) instanceof Enrolment.Refused refusal) {
            waiting.writes.forEach(write -> owner.refuse(write, refusal));
        } else {
            owner.admit(waiting.writes);
        }
    }

    private Enrolment.Answer check(Producer producer, Enrolment.Answer answer) {
        ProducerFence fence = owner.fenceOf(producer.id());
        if (!(answer instanceof Enrolment.Enrolled enrolled)) {
            return answer;
        }
        if (fence.epoch() > producer.epoch()) {
            return fenced(producer, fence);
        }
        if (enrolled.coordinatorEpoch() < fence.coordinatorEpoch()) {
            return new Enrolment.Refused(Enrolment.Reason.UNAVAILABLE, "The transaction's coordinator has changed.");
        }
        // This leader is deposed, or has lost a marker. Two transactions must not share an outcome.
        return fence.isOpen()
                ? new Enrolment.Refused(
                        Enrolment.Reason.UNAVAILABLE,
                        "The producer's transaction at offset %d has not ended in this partition."
                                .formatted(fence.openOffset()))
                : answer;
    }

    private static Enrolment.Refused fenced(Producer producer, ProducerFence fence) {
        return new Enrolment.Refused(
                Enrolment.Reason.FENCED,
                "Producer %d sent epoch %d after epoch %d.".formatted(producer.id(), producer.epoch(), fence.epoch()));
    }

    /** Call it for each marker that is appended. */
    public void onMarker(MarkerWrite write) {
        held.forEach((producer, waiting) -> waiting.overtaken |=
                producer.id() == write.marker().producerId() && producer.epoch() <= write.lastEpochEnded());
    }

    /** Removes all writes, for the caller to end. Call it when the leader changes. */
    public List<W> drain() {
        List<W> all = held.values().stream()
                .flatMap(waiting -> waiting.writes.stream())
                .toList();
        held.clear();
        return all;
    }

    public boolean isEmpty() {
        return held.isEmpty();
    }
}
