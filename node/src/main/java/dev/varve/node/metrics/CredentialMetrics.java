package dev.varve.node.metrics;

import static java.util.stream.Collectors.toMap;

import dev.varve.node.security.Credentials;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.MetricSnapshot;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/** When the node's certificates expire, and whether its keys and users could be read again. */
record CredentialMetrics(Credentials credentials) {

    List<MetricSnapshot> collect() {
        List<MetricSnapshot> all = new ArrayList<>();
        Instant now = Instant.now();
        new Gauges<>(
                        all,
                        "listener",
                        credentials.expiries().stream()
                                .collect(toMap(
                                        Credentials.Expiry::listener, expiry -> expiry, (first, second) -> first)))
                .add(
                        "certificate_expires_in_seconds",
                        "Until the first certificate of the listener's chain expires.",
                        expiry -> (double)
                                Duration.between(now, expiry.notAfter()).toSeconds())
                .add("certificate_lifetime_seconds", "For how long that certificate was issued.", expiry -> (double)
                        Duration.between(expiry.notBefore(), expiry.notAfter()).toSeconds());
        all.add(GaugeSnapshot.builder()
                .name("varve_credential_problems")
                .help("Key stores, files of users and key sets that cannot be used, so that older ones are in force.")
                .dataPoint(GaugeSnapshot.GaugeDataPointSnapshot.builder()
                        .value(credentials.problems().size())
                        .build())
                .build());
        return all;
    }
}
