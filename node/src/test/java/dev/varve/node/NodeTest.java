package dev.varve.node;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Set;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class NodeTest {
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aWaitingNodeBlamesItsLinksOnlyIfOneIsMissing(boolean founded) {
        assertThat(Node.whyWaiting(founded, Set.of(3))).endsWith("no link to the nodes [3]");
        assertThat(Node.whyWaiting(founded, Set.of()))
                .startsWith("no voter is missing")
                .doesNotContain("no link");
    }
}
