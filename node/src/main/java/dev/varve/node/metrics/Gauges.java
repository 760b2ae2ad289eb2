package dev.varve.node.metrics;

import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshot;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;

/** Adds gauges that have one series for each entry of {@code sources}, labelled with its key. */
record Gauges<T>(List<MetricSnapshot> all, String label, Map<String, T> sources) {
    Gauges<T> add(String name, String help, ToDoubleFunction<T> value) {
        GaugeSnapshot.Builder gauge =
                GaugeSnapshot.builder().name("varve_" + name).help(help);
        sources.forEach((key, source) -> gauge.dataPoint(GaugeSnapshot.GaugeDataPointSnapshot.builder()
                .labels(Labels.of(label, key))
                .value(value.applyAsDouble(source))
                .build()));
        all.add(gauge.build());
        return this;
    }
}
