package dev.varve.cli.inspect;

import static java.util.Objects.requireNonNull;

import dev.varve.cli.client.ClusterOptions;
import dev.varve.cli.client.CommandException;
import dev.varve.node.config.TopicSettings;
import dev.varve.node.controller.TopicNames;
import dev.varve.node.report.retention.OfflineReplica;
import dev.varve.node.report.retention.PartitionReport;
import dev.varve.proto.admin.AdminRequest;
import dev.varve.proto.admin.AdminResponse;
import dev.varve.proto.admin.InspectRequest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The argument that names what to inspect: a topic of a running cluster, or a partition directory. */
public final class InspectTarget {
    @Parameters(
            arity = "0..1",
            paramLabel = "TOPIC|DIR",
            description = "A topic, or a partition directory of Varve's or Kafka's.")
    private @Nullable String bare;

    @Option(names = "--topic", paramLabel = "TOPIC", description = "A topic, even if a directory here has its name.")
    private @Nullable String topic;

    @Option(names = "--partition", paramLabel = "P", description = "Only this partition of the topic.")
    private @Nullable Integer partition;

    @Mixin
    private final ClusterOptions cluster = new ClusterOptions();

    @CommandLine.Spec(CommandLine.Spec.Target.MIXEE)
    private CommandLine.Model.@Nullable CommandSpec command;

    List<PartitionReport> reports(Map<String, String> changes, OptionalLong offset) throws IOException {
        if ((bare == null) == (topic == null)) {
            throw new CommandLine.ParameterException(
                    requireNonNull(command).commandLine(), "Name one topic or one directory");
        }
        if (bare == null || (!bare.contains("/") && !bare.matches("\\.\\.?") && !OfflineReplica.isOne(Path.of(bare)))) {
            return inspect(cluster, requireNonNull(bare == null ? topic : bare), partition, offset, changes);
        }
        if (partition != null) {
            throw new CommandException("--partition is for a topic; a directory is one partition already");
        }
        try (OfflineReplica replica = open(Path.of(bare))) {
            return List.of(replica.report(changes, offset, System.currentTimeMillis()));
        }
    }

    public static List<PartitionReport> inspect(
            ClusterOptions cluster,
            String topic,
            @Nullable Integer partition,
            OptionalLong offset,
            Map<String, String> changes)
            throws IOException {
        TopicNames.requireLegal(topic);
        InspectRequest.Builder request =
                InspectRequest.newBuilder().setTopic(topic).addAllGroups(TopicSettings.groupsIn(changes));
        Optional.ofNullable(partition).ifPresent(request::setPartition);
        offset.ifPresent(request::setOffset);
        AdminResponse response = cluster.connection()
                .ask(
                        cluster.reachableNode(),
                        AdminRequest.newBuilder().setInspect(request).build(),
                        ClusterOptions.TIMEOUT_MS);
        if (response.hasError()) {
            throw new CommandException(response.getError());
        }
        return PartitionReport.of(topic, response.getInspect(), changes);
    }

    static OfflineReplica open(Path directory) throws IOException {
        if (!OfflineReplica.isOne(directory)) {
            throw notAPartition(directory);
        }
        return new OfflineReplica(directory);
    }

    static CommandException notAPartition(Path path) throws IOException {
        if (!Files.isDirectory(path.toRealPath())) {
            return new CommandException(path + " is a file; name the partition's directory");
        }
        return new CommandException(path + " holds no segment"
                + OfflineReplica.within(path).stream()
                        .reduce((earlier, later) -> later)
                        .map(inside -> "; name one partition, such as " + inside)
                        .orElse(", so it is not a partition's directory"));
    }

    /** As in "node 2 (leader)". */
    static String label(@Nullable Integer node, boolean leader) {
        return (node == null ? "this replica" : "node " + node) + (leader ? " (leader)" : "");
    }
}
