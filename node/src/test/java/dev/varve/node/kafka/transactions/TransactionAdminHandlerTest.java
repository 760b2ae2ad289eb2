package dev.varve.node.kafka.transactions;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.varve.node.security.Access;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.common.errors.InvalidRegularExpression;
import org.apache.kafka.common.message.ListTransactionsRequestData;
import org.junit.jupiter.api.Test;

class TransactionAdminHandlerTest {
    @Test
    void aClientsRegularExpressionIsNotCompiledOnTheCallersThread() {
        List<Runnable> background = new ArrayList<>();

        var filter = TransactionAdminHandler.filterOf(
                new ListTransactionsRequestData().setTransactionalIdPattern("("),
                new Access("User:ann", "127.0.0.1", null),
                background::add);

        assertThat(filter).isNotDone();
        background.forEach(Runnable::run);
        assertThatThrownBy(filter::join).hasCauseInstanceOf(InvalidRegularExpression.class);
    }
}
