package dev.varve.node.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Set;
import org.junit.jupiter.api.Test;

class ClusterContactTest {
    @Test
    void aWaitingNodeBlamesItsLinksOnlyIfOneIsMissing() {
        assertThat(ClusterContact.whyWaiting(Set.of(3))).endsWith("no link to the nodes [3]");
        assertThat(ClusterContact.whyWaiting(Set.of()))
                .startsWith("no voter is missing")
                .doesNotContain("no link");
    }
}
