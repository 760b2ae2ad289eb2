package dev.varve.node.metrics;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.replication.replica.StableOffset;
import dev.varve.storage.transaction.OpenTransaction;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class PrometheusExporterTest {
    @Test
    void anUnknownStableOffsetIsNotShownAsOneThatNothingHolds() {
        StableOffset held = new StableOffset(4, Optional.of(new OpenTransaction(1, (short) 0, 4)), 1000);

        assertThat(PrometheusExporter.heldSeconds(StableOffset.UNKNOWN, 3500)).isNaN();
        assertThat(PrometheusExporter.heldSeconds(StableOffset.at(4), 3500)).isZero();
        assertThat(PrometheusExporter.heldSeconds(held, 3500)).isEqualTo(2.5);
    }
}
