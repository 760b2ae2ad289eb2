package dev.varve.cli.mirror;

import dev.varve.cli.client.ClusterOptions;
import dev.varve.cli.client.CommandException;
import dev.varve.cli.client.MirrorConnection;
import dev.varve.cli.output.Output;
import dev.varve.node.report.mirror.MirrorReport;
import dev.varve.node.util.HumanFormat;
import dev.varve.node.util.Text;
import dev.varve.proto.mirror.MirrorRequest;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code varve mirror stop}. It deletes no records. */
@Command(
        name = "stop",
        description = {
            "Gives up a mirror, and forgets its source's credentials.",
            "Its topics stay, read-only unless they were promoted."
        },
        footer = "%nExample: varve mirror stop")
final class MirrorStopCommand implements Runnable {

    @Mixin
    private final ClusterOptions cluster = new ClusterOptions();

    @Parameters(
            arity = "0..1",
            paramLabel = "CLUSTER",
            description = "The source's cluster id, if there are several mirrors.")
    private @Nullable String clusterId;

    @Mixin
    private final Output output = new Output();

    @Override
    public void run() {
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
