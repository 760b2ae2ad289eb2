package dev.varve.node.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Set;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ClusterContactTest {
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aWaitingNodeBlamesItsLinksOnlyIfOneIsMissing(boolean bootstrapped) {
        assertThat(ClusterContact.whyWaiting(bootstrapped, Set.of(3))).endsWith("no link to the nodes [3]");
        assertThat(ClusterContact.whyWaiting(bootstrapped, Set.of()))
                .startsWith("no voter is missing")
                .doesNotContain("no link");
    }
}
