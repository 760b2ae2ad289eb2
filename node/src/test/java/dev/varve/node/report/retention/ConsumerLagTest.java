package dev.varve.node.report.retention;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class ConsumerLagTest {
    @Test
    void aSumIsExactOnlyIfEveryLeaderWasHeard() {
        ConsumerLag known = ConsumerLag.of(100, 500, true);

        assertThat(ConsumerLag.sum(List.of(known, ConsumerLag.of(7, 7, true))).toText())
                .isEqualTo("400");
        assertThat(ConsumerLag.sum(List.of(known, ConsumerLag.of(10, 15, false)))
                        .toText())
                .isEqualTo("at least 405");
        assertThat(ConsumerLag.sum(List.of(known, ConsumerLag.UNKNOWN)).lag()).isNull();
    }

    @Test
    void aFollowerThatHasJustStartedMakesNoLagZero() {
        assertThat(ConsumerLag.of(100, 0, false).toText()).isEqualTo("unknown");
        assertThat(ConsumerLag.sum(List.of()).toText()).isEqualTo("unknown");
    }
}
