package dev.varve.node.metrics;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class DiskGrowthEstimateTest {
    private static final double UNBOUNDED = Double.POSITIVE_INFINITY;

    @Test
    void aDiskFillsAtTheRateOfThoseThatHaveNotReachedTheirLimits() {
        assertThat(DiskGrowthEstimate.msToFill(
                        List.of(new DiskGrowthEstimate(10, UNBOUNDED), new DiskGrowthEstimate(90, 900)), 500))
                .hasValue(5000);
        assertThat(DiskGrowthEstimate.msToFill(
                        List.of(new DiskGrowthEstimate(10, UNBOUNDED), new DiskGrowthEstimate(90, 900)), 2000))
                .hasValue(110_000);
    }

    @Test
    void itNeverFillsIfAllStopInTimeOrNoneGrows() {
        assertThat(DiskGrowthEstimate.msToFill(
                        List.of(new DiskGrowthEstimate(10, 400), new DiskGrowthEstimate(90, 900)), 2000))
                .isEmpty();
        assertThat(DiskGrowthEstimate.msToFill(List.of(new DiskGrowthEstimate(0, UNBOUNDED)), 1))
                .isEmpty();
    }
}
