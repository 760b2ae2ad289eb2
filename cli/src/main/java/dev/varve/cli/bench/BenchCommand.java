package dev.varve.cli.bench;

import dev.varve.cli.client.ClusterOptions;
import dev.varve.cli.client.CommandException;
import dev.varve.cli.output.ExitStatus;
import dev.varve.node.config.Units;
import dev.varve.node.util.Json;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code varve bench}: measures throughput and latency, like Kafka's producer and consumer performance tools. */
@Command(
        name = "bench",
        description = {
            "Measures any cluster that speaks Kafka's protocol. It writes as fast as it can, then at half that rate for the latency, and reads the topic back.",
            "Exits with 3 if records failed, or the cluster could not keep the rate."
        },
        footer = "%nExample: varve bench --producers 8 --record-size 100 --rate 5000 --duration 30s")
public final class BenchCommand implements Callable<Integer> {
    private static final int MAX_PRODUCERS = 1000;
    private static final int MAX_RECORD_BYTES = 16 << 20;
    private static final long MAX_RATE = 100_000_000;
    private static final Duration LONGEST = Duration.ofDays(7);

    /** A phase that did not run is null. */
    record Report(
            String topic,
            int producers,
            int recordBytes,
            @Nullable BenchResult unpaced,
            long rate,
            BenchResult paced,
            @Nullable BenchResult read) {}

    @Mixin
    private final ClusterOptions cluster = new ClusterOptions();

    @Mixin
    private final BenchTopic topic = new BenchTopic();

    @Option(
            names = "--producers",
            paramLabel = "N",
            description = "Each has its own thread and connections (default: 2).")
    private int producers = 2;

    @Option(
            names = "--record-size",
            paramLabel = "SIZE",
            description = "Of a value, which does not compress (default: 1KiB).")
    private String recordSize = "1KiB";

    @Option(
            names = "--keys",
            paramLabel = "N",
            description = "Gives each record one of this many keys (default: no keys).")
    private int keys;

    @Option(
            names = "--rate",
            paramLabel = "N",
            description = "Only writes this many records a second, from all producers together.")
    private @Nullable Long rate;

    @Option(
            names = "--in-flight",
            paramLabel = "N",
            description = "The most unacknowledged records of one producer (default: as many as its buffer holds).")
    private int inFlight = Integer.MAX_VALUE;

    @Option(names = "--duration", paramLabel = "TIME", description = "Of each phase (default: 10s).")
    private String duration = "10s";

    @Option(
            names = "--warmup",
            paramLabel = "TIME",
            description = "Before each phase of writes, and not counted (default: 3s).")
    private String warmup = "3s";

    @Option(
            names = "--max-bytes",
            paramLabel = "SIZE",
            description = "Ends the fast writes, and their warm-up, early (default: 1GiB).")
    private String maxBytes = "1GiB";

    @Option(
            names = "--producer-property",
            paramLabel = "NAME=VALUE",
            description = "A setting of Kafka's producer (default: acks=all and linger.ms=0).")
    private Map<String, String> producerSettings = new LinkedHashMap<>();

    @Option(names = "--json", description = "Prints the figures as one JSON object.")
    private boolean json;

    @Override
    public Integer call() throws Exception {
        int recordBytes = (int) within(
                "--record-size", Units.size("--record-size", recordSize), Workload.MIN_RECORD_BYTES, MAX_RECORD_BYTES);
        within("--producers", producers, 1, MAX_PRODUCERS);
        within("--keys", keys, 0, Integer.MAX_VALUE);
        within("--in-flight", inFlight, 1, Integer.MAX_VALUE);
        within("--rate", rate == null ? 1 : rate, 1, MAX_RATE);
        Phases phases = new Phases(
                recordBytes,
                time("--warmup", warmup, 0),
                time("--duration", duration, 1000),
                within("--max-bytes", Units.size("--max-bytes", maxBytes), recordBytes, Long.MAX_VALUE),
                cluster.clientSettings());
        Report report;
        try (BenchTopic.InUse used = topic.open(cluster, phases.settings)) {
            report = phases.run(used.name());
        }
        if (json) {
            Json.print(report);
        } else {
            BenchTable.print(report);
        }
        boolean hadErrors = report.paced().failed() + report.paced().unsent() > 0
                || (report.unpaced() != null && report.unpaced().failed() > 0);
        return hadErrors ? ExitStatus.FOUND_PROBLEM : 0;
    }

    private static long within(String flag, long value, long least, long most) {
        if (value < least || value > most) {
            throw new CommandException("%s is %d, but must be %s"
                    .formatted(flag, value, value < least ? "at least " + least : "at most " + most));
        }
        return value;
    }

    private static Duration time(String flag, String typed, long leastMs) {
        long ms = Units.duration(flag, typed);
        if (ms < leastMs || ms > LONGEST.toMillis()) {
            throw new CommandException("%s must be from %ds to 7d".formatted(flag, leastMs / 1000));
        }
        return Duration.ofMillis(ms);
    }

    private final class Phases {
        private final int recordBytes;
        private final Duration warming;
        private final Duration measuring;
        private final long mostBytes;
        private final Map<String, Object> settings;

        Phases(int recordBytes, Duration warming, Duration measuring, long mostBytes, Map<String, Object> settings) {
            this.recordBytes = recordBytes;
            this.warming = warming;
            this.measuring = measuring;
            this.mostBytes = mostBytes;
            this.settings = settings;
        }

        Report run(String name) throws Exception {
            if (rate != null) {
                return new Report(name, producers, recordBytes, null, rate, write(name, rate), null);
            }
            BenchResult unpaced = write(name, Workload.UNPACED);
            long half = Math.max(1, Math.round(unpaced.recordsPerSecond() / 2));
            BenchResult paced = write(name, half);
            try (BenchConsumer reader = new BenchConsumer(settings, name)) {
                return new Report(
                        name,
                        producers,
                        recordBytes,
                        unpaced,
                        half,
                        paced,
                        reader.catchUp(measuring, progress("read")));
            }
        }

        private BenchResult write(String name, long perSecond) throws Exception {
            Workload workload = new Workload(
                    name,
                    producers,
                    recordBytes,
                    keys,
                    inFlight,
                    perSecond,
                    perSecond != Workload.UNPACED,
                    producerSettings);
            try (LoadGenerator load = new LoadGenerator(settings, workload)) {
                if (!warming.isZero()) {
                    load.run(warming, mostBytes, progress("warm-up"));
                }
                return load.run(measuring, mostBytes, progress(workload.isPaced() ? "paced" : "unpaced"));
            }
        }

        private static Consumer<BenchResult> progress(String phase) {
            return soFar -> System.err.println(BenchTable.progress(phase, soFar));
        }
    }
}
