package dev.varve.node.report.retention;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class LagTest {
    @Test
    void aSumIsExactOnlyIfEveryLeaderWasHeard() {
        Lag known = Lag.of(100, 500, true);

        assertThat(Lag.sum(List.of(known, Lag.of(7, 7, true))).inWords()).isEqualTo("400");
        assertThat(Lag.sum(List.of(known, Lag.of(10, 15, false))).inWords()).isEqualTo("at least 405");
        assertThat(Lag.sum(List.of(known, Lag.UNKNOWN)).lag()).isNull();
    }

    @Test
    void aFollowerThatHasJustStartedMakesNoLagZero() {
        assertThat(Lag.of(100, 0, false).inWords()).isEqualTo("unknown");
        assertThat(Lag.sum(List.of()).inWords()).isEqualTo("unknown");
    }
}
