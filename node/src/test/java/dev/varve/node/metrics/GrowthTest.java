package dev.varve.node.metrics;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class GrowthTest {
    private static final double UNBOUNDED = Double.POSITIVE_INFINITY;

    @Test
    void aDiskFillsAtTheRateOfThoseThatHaveNotReachedTheirLimits() {
        assertThat(Growth.msToFill(List.of(new Growth(10, UNBOUNDED), new Growth(90, 900)), 500))
                .hasValue(5000);
        assertThat(Growth.msToFill(List.of(new Growth(10, UNBOUNDED), new Growth(90, 900)), 2000))
                .hasValue(110_000);
    }

    @Test
    void itNeverFillsIfAllStopInTimeOrNoneGrows() {
        assertThat(Growth.msToFill(List.of(new Growth(10, 400), new Growth(90, 900)), 2000))
                .isEmpty();
        assertThat(Growth.msToFill(List.of(new Growth(0, UNBOUNDED)), 1)).isEmpty();
    }
}
