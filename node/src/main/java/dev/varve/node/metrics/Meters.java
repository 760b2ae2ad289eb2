package dev.varve.node.metrics;

import dev.varve.node.coordinator.transaction.TransactionCounters;
import dev.varve.node.disk.BackgroundPaces;
import dev.varve.node.limit.LimitMonitor;
import dev.varve.replication.replica.TopicCounters;
import io.prometheus.metrics.core.datapoints.DistributionDataPoint;
import io.prometheus.metrics.core.metrics.Histogram;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongConsumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The counters and timers on a node's hot paths. Thread-safe. */
public final class Meters {
    private static final double[] SECONDS = {
        0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10
    };

    final PrometheusRegistry registry = new PrometheusRegistry();
    final TopicCounters total = new TopicCounters(null);
    final Map<String, TopicCounters> topics = new ConcurrentHashMap<>();
    private final Histogram requests = timer(
            "varve_request_seconds", "From reading a request to having its answer. A Fetch includes its wait.", "api");
    private final Histogram syncs = timer("varve_fsync_seconds", "Jobs that sync records, or votes and markers.", "of");

    private final LimitMonitor limits = new LimitMonitor();
    private final BackgroundPaces backgroundPaces = BackgroundPaces.of(System::nanoTime, total);

    private final TransactionCounters transactions = new TransactionCounters();

    public TransactionCounters transactions() {
        return transactions;
    }

    public BackgroundPaces backgroundPaces() {
        return backgroundPaces;
    }

    public LimitMonitor limits() {
        return limits;
    }

    private Histogram timer(String name, String help, String label) {
        return Histogram.builder()
                .name(name)
                .help(help)
                .labelNames(label)
                .classicOnly()
                .classicUpperBounds(SECONDS)
                .withoutExemplars()
                .register(registry);
    }

    public TopicCounters of(String topic) {
        return topics.computeIfAbsent(topic, name -> new TopicCounters(total));
    }

    /** Drops the counters of deleted topics. */
    public void retain(Predicate<String> exists) {
        topics.keySet().removeIf(exists.negate());
    }

    /** The timer takes nanoseconds. */
    public LongConsumer requestTimer(String api) {
        return new Timer(requests, api);
    }

    /** The timer takes nanoseconds. */
    public LongConsumer syncTimer(String of) {
        return new Timer(syncs, of);
    }

    /** Creates its series on first use, so that a scrape is not mostly zeros. */
    private static final class Timer implements LongConsumer {
        private final Histogram histogram;
        private final String label;
        private volatile @Nullable DistributionDataPoint series;

        Timer(Histogram histogram, String label) {
            this.histogram = histogram;
            this.label = label;
        }

        @Override
        public void accept(long nanos) {
            DistributionDataPoint known = series;
            if (known == null) {
                known = histogram.labelValues(label);
                series = known;
            }
            known.observe(nanos / 1e9);
        }
    }
}
