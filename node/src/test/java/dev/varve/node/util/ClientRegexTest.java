package dev.varve.node.util;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.apache.kafka.common.errors.InvalidRegularExpression;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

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
            value = {"(a|is not valid: missing closing )", "((a{1000}){1000}){1000}|too many counted repeats"})
    void anInvalidOrHugeExpressionIsRefusedWithTheCause(String regex, String cause) {
        assertThatThrownBy(() -> ClientRegex.compile(regex))
                .isInstanceOf(InvalidRegularExpression.class)
                .hasMessageContaining(cause);
    }
}
