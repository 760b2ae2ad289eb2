package dev.varve.cli.mirror;

import static java.util.stream.Collectors.joining;

import dev.varve.cli.client.ClusterOptions;
import dev.varve.cli.client.CommandException;
import dev.varve.cli.client.MirrorConnection;
import dev.varve.cli.output.ExitStatus;
import dev.varve.cli.output.Output;
import dev.varve.cli.output.Table;
import dev.varve.node.config.Address;
import dev.varve.node.config.Units;
import dev.varve.node.report.mirror.MirrorReport;
import dev.varve.node.util.HumanFormat;
import dev.varve.node.util.Text;
import dev.varve.proto.metadata.Mirror;
import dev.varve.proto.mirror.MirrorRequest;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code varve mirror}: moves topics here from another cluster, with their offsets. */
@Command(
        name = "mirror",
        description = "Copies another cluster's topics with their offsets, and then takes them over.",
        subcommands = {MirrorVerifyCommand.class, PromoteCommand.class},
        footer = "%nExample: varve mirror start --from kafka-1:9092 --dry-run")
public final class MirrorCommand {

    @Command(
            name = "start",
            description = {
                "Creates the source's topics here, and keeps copying their records, settings and groups' offsets.",
                "Run it again to change the options of that source's mirror."
            },
            footer = "%nExample: varve mirror start --from kafka-1:9092 --topics 'orders|billing.*'")
    void start(
            @Mixin ClusterOptions cluster,
            @Option(
                            names = "--from",
                            required = true,
                            paramLabel = "HOST:PORT",
                            description = "Brokers of the source, with commas between. The nodes connect to them.")
                    String from,
            @Option(
                            names = "--from-config",
                            paramLabel = "FILE",
                            description = "The TLS and SASL settings of Kafka's clients, for the source.")
                    @Nullable
                    Path config,
            @Option(names = "--topics", paramLabel = "REGEX", description = "Only the topics whose whole name matches.")
                    @Nullable
                    String topics,
            @Option(names = "--acls", description = "Copy the source's ACLs too.") boolean acls,
            @Option(
                            names = "--throttle",
                            paramLabel = "SIZE",
                            description = "The most that each node fetches in a second, such as 20MiB.")
                    @Nullable
                    String throttle,
            @Option(names = "--dry-run", description = "Only show what would be created, and what would differ.")
                    boolean dryRun,
            @Mixin Output output) {
        if ("".equals(topics)) {
            throw new CommandException("--topics is empty");
        }
        long rate = throttle == null ? 0 : Units.size("--throttle", throttle);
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

    @Command(
            name = "status",
            description = "Shows how far each topic is copied. Exits with 3 if something cannot be copied.",
            footer = "%nExample: varve mirror status")
    int status(@Mixin ClusterOptions cluster, @Mixin Output output) {
        MirrorReport report = new MirrorConnection(cluster).status();
        output.print(report, () -> {
            if (report.sources().isEmpty()) {
                System.out.println("Nothing is being mirrored. 'varve mirror start' begins.");
            }
            report.sources().forEach(MirrorCommand::print);
        });
        return report.sources().stream()
                        .anyMatch(source -> !source.problems().isEmpty()
                                || source.topics().stream().anyMatch(topic -> topic.problem() != null))
                ? ExitStatus.FOUND_PROBLEM
                : 0;
    }

    private static void print(MirrorReport.Source source) {
        System.out.println(Text.oneLine(headingOf(source)));
        Table table = new Table("TOPIC", "STATE", "COPIED", "LAG", "TIME LEFT");
        for (MirrorReport.Topic topic : source.topics()) {
            Long copied = topic.copied();
            Long lag = topic.lag();
            Long leftMs = topic.timeLeftMs();
            String unknown = topic.is(MirrorReport.State.COPYING) || topic.is(MirrorReport.State.WAITING) ? "?" : "-";
            table.add(
                    topic.name(),
                    topic.state(),
                    copied == null || lag == null
                            ? unknown
                            : "%,d (%d%%)".formatted(copied, lag == 0 ? 100 : 100 * copied / (copied + lag)),
                    lag == null ? unknown : "%,d".formatted(lag),
                    leftMs == null ? unknown : leftMs == 0 ? "none" : HumanFormat.duration(leftMs));
        }
        table.print();
        Integer groups = source.groups();
        Long agoMs = source.groupsCopiedMsAgo();
        if (source.servers() != null) {
            System.out.println(
                    groups == null || agoMs == null
                            ? "The groups' offsets have not been copied since the controller began."
                            : "The offsets of %s were copied %s ago."
                                    .formatted(HumanFormat.count(groups, "group"), HumanFormat.duration(agoMs)));
        }
        source.notes().forEach(note -> System.out.println("Note: " + Text.oneLine(note) + "."));
        Stream.concat(
                        source.problems().stream(),
                        source.topics().stream()
                                .map(MirrorReport.Topic::problem)
                                .filter(Objects::nonNull))
                .forEach(problem -> System.out.println("Problem: " + Text.oneLine(problem)));
    }

    private static String headingOf(MirrorReport.Source source) {
        if (source.clusterId().isEmpty()) {
            return "Unfinished restores. Run 'varve restore' again, or delete the topics:";
        }
        Long throttle = source.throttleBytes();
        return source.servers() == null
                ? "The stopped mirror of the cluster %s:".formatted(source.clusterId())
                : "The mirror of %s (cluster %s)%s:"
                        .formatted(
                                source.servers(),
                                source.clusterId(),
                                throttle == null
                                        ? ""
                                        : ", at most %s/s for each node".formatted(HumanFormat.size(throttle)));
    }

    @Command(
            name = "stop",
            description = {
                "Gives up a mirror, and forgets its source's credentials.",
                "Its topics stay, read-only unless they were promoted."
            },
            footer = "%nExample: varve mirror stop")
    void stop(
            @Mixin ClusterOptions cluster,
            @Parameters(
                            arity = "0..1",
                            paramLabel = "CLUSTER",
                            description = "The source's cluster id, if there are several mirrors.")
                    @Nullable
                    String clusterId,
            @Mixin Output output) {
        MirrorConnection connection = new MirrorConnection(cluster);
        List<MirrorReport.Source> running = connection.status().sources().stream()
                .filter(source -> source.servers() != null)
                .toList();
        List<MirrorReport.Source> named = running.stream()
                .filter(source -> clusterId == null || source.clusterId().equals(clusterId))
                .toList();
        if (named.size() != 1) {
            throw new CommandException(
                    running.isEmpty()
                            ? "no mirror is running"
                            : "name the source's cluster id, one of "
                                    + running.stream()
                                            .map(MirrorReport.Source::clusterId)
                                            .toList());
        }
        MirrorReport.Source source = named.get(0);
        connection.ask(MirrorRequest.newBuilder().setStop(source.clusterId()));
        List<String> left = source.topics().stream()
                .filter(topic -> !topic.is(MirrorReport.State.PROMOTED))
                .map(MirrorReport.Topic::name)
                .toList();
        output.print(
                Map.of("clusterId", source.clusterId(), "readOnlyTopics", left),
                Text.oneLine("Stopped the mirror of %s.".formatted(source.servers()))
                        + (left.isEmpty()
                                ? ""
                                : " It leaves %s read-only: delete them, start the mirror again, or promote them with --force."
                                        .formatted(HumanFormat.count(left.size(), "topic"))));
    }
}
