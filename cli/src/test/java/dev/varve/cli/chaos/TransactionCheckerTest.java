package dev.varve.cli.chaos;

import static dev.varve.cli.chaos.Violation.Kind.ABORTED_READ;
import static dev.varve.cli.chaos.Violation.Kind.LOST_TRANSACTION;
import static dev.varve.cli.chaos.Violation.Kind.REPEATED_TRANSACTION;
import static dev.varve.cli.chaos.Violation.Kind.STABLE_OFFSET_WENT_BACK;
import static dev.varve.cli.chaos.Violation.Kind.TORN_TRANSACTION;
import static dev.varve.cli.chaos.Violation.Kind.UNWRITTEN;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.cli.chaos.TransactionHistory.Outcome;
import dev.varve.cli.chaos.TransactionHistory.Read;
import dev.varve.cli.chaos.TransactionHistory.StableOffset;
import dev.varve.cli.chaos.TransactionHistory.Transaction;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Each test plants one fault in a good history. {@code it-tests/planted-chaos} plants them in the product. */
class TransactionCheckerTest {
    private static final List<Transaction> TRANSACTIONS = List.of(
            new Transaction("c", 2, Outcome.COMMITTED),
            new Transaction("a", 2, Outcome.ABORTED),
            new Transaction("u", 2, Outcome.UNKNOWN));

    @Test
    void anUnknownOutcomeMayGoEitherWayAndTransactionsMayInterleave() {
        assertThat(check("c0 c1", "c1 c0")).isEmpty();
        assertThat(check("c0 u0 u1 c1", "u1 c0 c1 u0")).isEmpty();
    }

    @Test
    void findsAnAbortedRead() {
        assertThat(check("c0 c1 a0", "c0 c1")).containsExactly(ABORTED_READ);
        assertThat(check("c0 c1", "a0 a1 c0 c1")).containsExactly(ABORTED_READ);
    }

    @Test
    void findsATornTransaction() {
        assertThat(check("c0", "c0 c1")).containsExactly(TORN_TRANSACTION);
        assertThat(check("c0 c1", "c0 c1 u1")).containsExactly(TORN_TRANSACTION);
    }

    @Test
    void findsALostTransaction() {
        assertThat(check("u0 u1", "u0 u1")).containsExactly(LOST_TRANSACTION);
        assertThat(check("c0 c1 u0 u1", "c0 c1")).containsExactly(LOST_TRANSACTION);
    }

    @Test
    void findsARepeatedTransactionAndOneThatNobodyWrote() {
        assertThat(check("c0 c1", "c0 c1 c1")).containsExactly(REPEATED_TRANSACTION);
        assertThat(check("c0 c1 x0", "c0 c1")).containsExactly(UNWRITTEN);
    }

    @Test
    void findsAStableOffsetThatGoesBackExceptOnADeposedLeader() {
        StableOffset first = new StableOffset("t-0", 8, 10);

        assertThat(check("c0 c1", "c0 c1", first, new StableOffset("t-0", 7, 10)))
                .containsExactly(STABLE_OFFSET_WENT_BACK);
        assertThat(check("c0 c1", "c0 c1", first, new StableOffset("t-0", 7, 9), new StableOffset("t-1", 0, 10)))
                .isEmpty();
    }

    private static List<Violation.Kind> check(String live, String afterwards, StableOffset... stable) {
        return TransactionChecker.check(
                        new TransactionHistory(TRANSACTIONS, reads(live), reads(afterwards), List.of(stable)))
                .stream()
                .map(Violation::kind)
                .toList();
    }

    /** Each word is a transaction's letter and a record's number. */
    private static List<Read> reads(String words) {
        return Stream.of(words.split(" "))
                .map(word -> new Read("t-0", 0, word.substring(0, 1), word.charAt(1) - '0'))
                .toList();
    }
}
