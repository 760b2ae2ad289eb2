package dev.varve.it.bench;

import dev.varve.cli.bench.LoadGenerator;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.function.ObjDoubleConsumer;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The main class of {@code it-tests/bench}. */
@Command(
        name = "it-tests/bench",
        mixinStandardHelpOptions = true,
        showDefaultValues = true,
        description =
                "Measures three nodes on loopback, and prints a table. 'it-tests/bench jmh [OPTIONS]' runs JMH instead.")
final class Benchmarks implements Callable<Integer> {
    enum Kind {
        SPEED,
        SCALE,
        FAILOVER,
        RETENTION,
        TRANSACTIONS,
        GROUPS,
        MIRROR,
        DISTURBED,
        QUOTAS,
        CONNECTIONS,
        SOAK,
        DISK,
        CHART
    }

    private static final Set<Kind> BESIDE_KAFKA =
            Set.of(Kind.SPEED, Kind.SCALE, Kind.FAILOVER, Kind.RETENTION, Kind.TRANSACTIONS, Kind.GROUPS);

    @Parameters(description = "One of ${COMPLETION-CANDIDATES}, in any letter case.")
    private Kind kind;

    @Option(
            names = "--only",
            description =
                    "Varve or Kafka. By default SPEED, SCALE, FAILOVER, RETENTION, TRANSACTIONS and GROUPS run both, and the others Varve.")
    private Product only;

    @Option(names = "--runs", description = "How often to run, each time on a new cluster. The table shows medians.")
    private int runs = 1;

    @Option(
            names = "--seconds",
            description = "The length of each measurement of SPEED, TRANSACTIONS, GROUPS, DISTURBED and QUOTAS.")
    private int seconds = 8;

    @Option(
            names = "--warmup",
            description =
                    "In seconds. SPEED, DISTURBED and TRANSACTIONS end each warm-up early once the JIT compilers are quiet.")
    private int warmUp = 120;

    @Option(names = "--count", description = "The number of partitions for SCALE, or of connections for CONNECTIONS.")
    private int count = 3000;

    @Option(names = "--minutes", description = "The length of SOAK.")
    private int minutes = 20;

    public static void main(String[] arguments) {
        Locale.setDefault(Locale.ROOT);
        System.exit(new CommandLine(new Benchmarks())
                .setCaseInsensitiveEnumValuesAllowed(true)
                .execute(arguments));
    }

    @Override
    public Integer call() throws Exception {
        if (kind == Kind.CHART) {
            Chart.draw(Path.of("docs/performance.md"), Path.of("docs/performance.svg"));
            return 0;
        }
        List<Product> products = only != null
                ? List.of(only)
                : BESIDE_KAFKA.contains(kind) ? List.of(Product.values()) : List.of(Product.VARVE);
        // Deleted topics must free the disk at once, except where the default delay is part of what is measured.
        List<String> settings = kind == Kind.RETENTION ? List.of() : List.of("log.segment.delete.delay.ms=0");
        ResultTable table = new ResultTable();
        for (int run = 0; run < runs; run++) {
            if (kind == Kind.DISK) {
                DiskLimit.measure(table.column("Disk"));
                continue;
            }
            for (Product product : products) {
                try (BenchCluster cluster = new BenchCluster(product, settings)) {
                    if (kind == Kind.MIRROR) {
                        new Mirroring(cluster.start(), table).run();
                    } else {
                        measure(cluster, table.column(product == Product.VARVE ? "Varve" : "Kafka"));
                    }
                }
            }
        }
        table.print();
        return 0;
    }

    private void measure(BenchCluster cluster, ObjDoubleConsumer<String> figures) throws Exception {
        switch (kind) {
            case SPEED ->
                new Speed(cluster.start(), Duration.ofSeconds(warmUp), Duration.ofSeconds(seconds), figures).run();
            case SCALE -> new Scale(cluster, figures).partitions(count);
            case FAILOVER -> new Failover(cluster.start(), figures).run();
            case RETENTION -> new Retention(cluster.start(), figures).run();
            case TRANSACTIONS ->
                new Transactions(cluster.start(), Duration.ofSeconds(warmUp), Duration.ofSeconds(seconds), figures)
                        .run();
            case GROUPS ->
                new Groups(cluster.start(), Duration.ofSeconds(warmUp), Duration.ofSeconds(seconds), figures).run();
            case CONNECTIONS -> new Scale(cluster, figures).connections(count);
            case DISTURBED -> {
                try (BareWriter bare = new BareWriter()) {
                    new Disturbances(
                                    cluster.start(),
                                    bare,
                                    Duration.ofSeconds(warmUp),
                                    Duration.ofSeconds(seconds),
                                    figures)
                            .run();
                }
            }
            case QUOTAS ->
                new Quotas(cluster.start(), Duration.ofSeconds(warmUp), Duration.ofSeconds(seconds), figures).run();
            case SOAK -> soak(cluster.start(), figures);
            case DISK, CHART, MIRROR -> throw new IllegalArgumentException(kind + " has columns of its own");
        }
    }

    private void soak(BenchCluster cluster, ObjDoubleConsumer<String> figures) throws Exception {
        cluster.create("soak", Workloads.PARTITIONS, Map.of("retention.ms", "10000"));
        try (LoadGenerator load = new LoadGenerator(cluster.clientSettings, Workloads.paced("soak", 1000, true))) {
            for (int minute = 1; minute <= minutes; minute++) {
                Usage usage = cluster.measure(() -> load.run(Duration.ofMinutes(1), 0, soFar -> {}))
                        .usage();
                figures.accept(
                        "A node's resident memory after minute " + minute + ", MiB",
                        usage.residentMib() / BenchCluster.IDS.size());
            }
        }
    }
}
