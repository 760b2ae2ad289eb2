package dev.varve.it.bench;

import dev.varve.cli.bench.LoadGenerator;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.ObjDoubleConsumer;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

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
        DISTURBED,
        CONNECTIONS,
        SOAK,
        DISK,
        CHART
    }

    @Parameters(description = "One of ${COMPLETION-CANDIDATES}, in any letter case.")
    private Kind kind;

    @Option(names = "--only", description = "Varve or Kafka. SPEED and SCALE take both, and the others Varve.")
    private Product only;

    @Option(names = "--runs", description = "Each on a fresh cluster. The table has medians.")
    private int runs = 1;

    @Option(names = "--seconds", description = "Of each measurement.")
    private int seconds = 8;

    @Option(
            names = "--warmup",
            description = "In seconds. SPEED ends each warm-up early once the JIT compilers are quiet.")
    private int warmUp = 120;

    @Option(names = "--count", description = "Of partitions for SCALE, connections for CONNECTIONS.")
    private int count = 3000;

    @Option(names = "--minutes", description = "Of SOAK.")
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
                : kind == Kind.SPEED || kind == Kind.SCALE ? List.of(Product.values()) : List.of(Product.VARVE);
        ResultTable sheet = new ResultTable();
        for (int run = 0; run < runs; run++) {
            if (kind == Kind.DISK) {
                DiskLimit.measure(sheet.column("Disk"));
                continue;
            }
            for (Product product : products) {
                try (BenchCluster trio = new BenchCluster(product)) {
                    measure(trio, sheet.column(product == Product.VARVE ? "Varve" : "Kafka"));
                }
            }
        }
        sheet.print();
        return 0;
    }

    private void measure(BenchCluster trio, ObjDoubleConsumer<String> figures) throws Exception {
        switch (kind) {
            case SPEED ->
                new Speed(trio.start(), Duration.ofSeconds(warmUp), Duration.ofSeconds(seconds), figures).run();
            case SCALE -> new Scale(trio, figures).partitions(count);
            case CONNECTIONS -> new Scale(trio, figures).connections(count);
            case DISTURBED ->
                new Disturbances(trio.start(), Duration.ofSeconds(warmUp), Duration.ofSeconds(seconds), figures).run();
            case SOAK -> soak(trio.start(), figures);
            case DISK, CHART -> throw new IllegalArgumentException(kind + " needs no cluster");
        }
    }

    private void soak(BenchCluster trio, ObjDoubleConsumer<String> figures) throws Exception {
        trio.create("soak", Workloads.PARTITIONS, Map.of("retention.ms", "10000"));
        try (LoadGenerator load = new LoadGenerator(trio.clientSettings, Workloads.paced("soak", 1000, true))) {
            for (int minute = 1; minute <= minutes; minute++) {
                Usage usage = trio.measure(() -> load.run(Duration.ofMinutes(1), 0, soFar -> {}))
                        .usage();
                figures.accept(
                        "A node's resident memory after minute " + minute + ", MiB",
                        usage.residentMib() / BenchCluster.IDS.size());
            }
        }
    }
}
