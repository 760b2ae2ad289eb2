package dev.varve.replication.replica.transaction;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.replication.raft.OffsetAndEpoch;
import dev.varve.storage.transaction.TransactionMarker;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** No transactional batch is taken that its coordinator does not know of. */
class EnrolmentGateTest implements EnrolmentGate.Owner<String> {
    private static final Enrolment.Answer ENROLLED = new Enrolment.Enrolled(3);

    private final EnrolmentGate<String> gate = new EnrolmentGate<>(this);
    private final ArrayDeque<EnrolmentGate.Question> questions = new ArrayDeque<>();
    private final List<String> outcomes = new ArrayList<>();
    private ProducerFence fence = ProducerFence.UNKNOWN;

    @Test
    void laterBatchesWaitInOrderBehindTheFirstAndOneQuestionDoesForAll() {
        Stream.of("a", "b", "c").forEach(this::submit);
        assertThat(outcomes).isEmpty();
        assertThat(questions).hasSize(1);

        gate.onAnswer(questions.getFirst(), ENROLLED);
        gate.onAnswer(questions.getFirst(), ENROLLED);

        assertThat(outcomes).containsExactly("a", "b", "c");
    }

    @Test
    void anOpenTransactionNeedsNoQuestion() {
        fence = new ProducerFence((short) 5, -1, (short) 5, 0);

        submit("a");

        assertThat(outcomes).containsExactly("a");
        assertThat(questions).isEmpty();
    }

    @Test
    void anAnswerThatAMarkerHasOvertakenIsDroppedSoALateWriteOpensNoHangingTransaction() {
        submit("late");
        gate.onMarker(new MarkerWrite(new TransactionMarker(1, (short) 5, false, 3), false, OffsetAndEpoch.NONE));

        gate.onAnswer(questions.removeFirst(), ENROLLED);
        assertThat(outcomes).isEmpty();

        gate.onAnswer(questions.removeFirst(), new Enrolment.Refused(Enrolment.Reason.NOT_IN_TRANSACTION, ""));
        assertThat(outcomes).containsExactly("late: NOT_IN_TRANSACTION");
    }

    @Test
    void theRefusalOfALateWriteDoesNotFailTheNextTransactionsWriteBehindIt() {
        submit("late");
        submit("next");

        gate.onAnswer(questions.removeFirst(), new Enrolment.Refused(Enrolment.Reason.NOT_IN_TRANSACTION, ""));
        gate.onAnswer(questions.removeFirst(), ENROLLED);

        assertThat(outcomes).containsExactly("late: NOT_IN_TRANSACTION", "next");
    }

    @Test
    void anAnswerFromBeforeAChangeOfLeaderAdmitsNothing() {
        submit("old");
        assertThat(gate.drain()).containsExactly("old");
        submit("new");

        gate.onAnswer(questions.getFirst(), ENROLLED);

        assertThat(outcomes).isEmpty();
    }

    @Test
    void aDeposedCoordinatorsAnswerAdmitsNothing() {
        fence = new ProducerFence((short) 5, 4, (short) -1, -1);
        submit("a");

        gate.onAnswer(questions.getFirst(), ENROLLED);

        assertThat(outcomes).containsExactly("a: UNAVAILABLE");
    }

    @Test
    void anEpochThatAMarkerHasPassedIsFenced() {
        fence = new ProducerFence((short) 6, 3, (short) -1, -1);

        submit("a");

        assertThat(outcomes).containsExactly("a: FENCED");
    }

    private void submit(String write) {
        gate.submit(1, (short) 5, write);
    }

    @Override
    public ProducerFence fenceOf(long producerId) {
        return fence;
    }

    @Override
    public void ask(String write, EnrolmentGate.Question question) {
        questions.add(question);
    }

    @Override
    public void admit(List<String> writes) {
        outcomes.addAll(writes);
    }

    @Override
    public void refuse(String write, Enrolment.Refused refusal) {
        outcomes.add(write + ": " + refusal.reason());
    }
}
