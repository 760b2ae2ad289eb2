package dev.varve.node.util;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.apache.kafka.common.errors.InvalidRegularExpression;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ClientRegexTest {
    @Test
    void anExpressionThatWouldBacktrackForEverIsAnswered() {
        assertThat(ClientRegex.compile("(a+)+b").matches("a".repeat(1000))).isFalse();
        assertThat(ClientRegex.compile("orders-[0-9]{1,3}").matches("orders-12"))
                .isTrue();
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "(a|is not valid: missing closing )",
                "((a{1000}){1000}){1000}|too many counted repeats",
                "a{1000}\\Q\\E{1000}\\Q\\E{1000}|too many counted repeats"
            })
    void anInvalidOrHugeExpressionIsRefusedWithTheCause(String regex, String cause) {
        assertThatThrownBy(() -> ClientRegex.compile(regex))
                .isInstanceOf(InvalidRegularExpression.class)
                .hasMessageContaining(cause);
    }

    @ParameterizedTest
    @ValueSource(strings = {"(?i)\\x{1c80}", "(?si:\u1c80)", "(?i)[a-\uffff]"})
    @Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
    void anExpressionWhoseCaseWouldBeFoldedForEverIsRefused(String regex) {
        assertThatThrownBy(() -> ClientRegex.compile(regex)).hasMessageContaining("that ignores case");
    }

    @Test
    void ordinaryExpressionsMayIgnoreCaseOrNameAnyCharacter() {
        assertThat(ClientRegex.compile("(?i)orders-[^.]é").matches("ORDERS-\u1c80É"))
                .isTrue();
        assertThat(ClientRegex.compile("[a-\\x{ffff}]").matches("\u1c80")).isTrue();
    }

    @Test
    void noExpressionOverflowsTheStack() {
        assertThat(ClientRegex.compile("(".repeat(100) + "a" + ")*".repeat(100)).matches("a"))
                .isTrue();
        assertThat(ClientRegex.compile("^".repeat(3990) + "a").matches("a")).isTrue();

        assertThatThrownBy(() -> ClientRegex.compile("(".repeat(4900) + ")".repeat(4900)))
                .hasMessageContaining("more than 100 groups");
        assertThatThrownBy(() -> ClientRegex.compile("(a?b?c?d?e?f?g?h?i?j?){1000}"))
                .hasMessageContaining("too many counted repeats");
    }
}
