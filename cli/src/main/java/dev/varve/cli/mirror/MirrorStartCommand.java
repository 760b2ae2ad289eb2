package dev.varve.cli.mirror;

import static java.util.stream.Collectors.joining;

import dev.varve.cli.client.ClusterOptions;
import dev.varve.cli.client.CommandException;
import dev.varve.cli.client.MirrorConnection;
import dev.varve.cli.output.Output;
import dev.varve.node.config.Address;
import dev.varve.node.config.Units;
import dev.varve.proto.metadata.Mirror;
import dev.varve.proto.mirror.MirrorRequest;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code varve mirror start}. A node connects to the source and plans, so a dry run also tests its network. */
@Command(
        name = "start",
        description = {
            "Creates the source's topics here, and keeps copying their records, settings and groups' offsets.",
            "Run it again to change the options of that source's mirror."
        },
        footer = "%nExample: varve mirror start --from kafka-1:9092 --topics 'orders|billing.*'")
final class MirrorStartCommand implements Runnable {

    @Mixin
    private final ClusterOptions cluster = new ClusterOptions();

    @Option(
            names = "--from",
            required = true,
            paramLabel = "HOST:PORT",
            description = "Brokers of the source, with commas between. The nodes connect to them.")
    private String from = "";

    @Option(
            names = "--from-config",
            paramLabel = "FILE",
            description = "The TLS and SASL settings of Kafka's clients, for the source.")
    private @Nullable Path config;

    @Option(names = "--topics", paramLabel = "REGEX", description = "Only the topics whose whole name matches.")
    private @Nullable String topics;

    @Option(names = "--acls", description = "Copy the source's ACLs too.")
    private boolean acls;

    @Option(
            names = "--throttle",
            paramLabel = "SIZE",
            description = "The most that each node fetches in a second, such as 20MiB.")
    private @Nullable String throttle;

    @Option(names = "--dry-run", description = "Only show what would be created, and what would differ.")
    private boolean dryRun;

    @Mixin
    private final Output output = new Output();

    @Override
    public void run() {
        if ("".equals(topics)) {
            throw new CommandException("--topics is empty");
        }
        long rate = throttle == null ? 0 : (long) Units.rate("--throttle", throttle);
        if (throttle != null && rate <= 0) {
            throw new CommandException("--throttle must be above 0; leave it out for no limit");
        }
        Mirror.Builder mirror = Mirror.newBuilder()
                .setBootstrapServers(ClusterOptions.parseAddresses("--from", from).stream()
                        .map(Address::toString)
                        .collect(joining(",")))
                .putAllClientSettings(config == null ? Map.of() : SourceConfigFile.read(config))
                .setTopicRegex(Objects.requireNonNullElse(topics, ""))
                .setCopyAcls(acls)
                .setThrottleBytes(rate);
        PlanReport plan = PlanReport.of(
                new MirrorConnection(cluster)
                        .ask(MirrorRequest.newBuilder().setStart(mirror).setDryRun(dryRun))
                        .getPlan(),
                !dryRun);
        output.print(plan, plan::print);
    }
}
