package dev.varve.cli.mirror;

import dev.varve.cli.client.CommandException;
import dev.varve.cli.client.MirrorConnection;
import dev.varve.node.report.mirror.MirrorReport;
import dev.varve.node.util.Text;
import dev.varve.proto.mirror.MirrorRequest;
import dev.varve.proto.mirror.SourceOffsets;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** Picks mirrored topics out of the status. */
final class Selection {

    private Selection() {}

    /** With no names, all that are not promoted, and every running mirror. */
    static Map<MirrorReport.Source, List<MirrorReport.Topic>> of(MirrorReport report, List<String> names) {
        Map<MirrorReport.Source, List<MirrorReport.Topic>> selected = new LinkedHashMap<>();
        Set<String> wanted = Set.copyOf(names);
        Set<String> missing = new TreeSet<>(names);
        for (MirrorReport.Source source : report.sources()) {
            List<MirrorReport.Topic> topics = source.topics().stream()
                    .filter(topic -> names.isEmpty()
                            ? !topic.is(MirrorReport.State.PROMOTED)
                                    && !source.clusterId().isEmpty()
                            : wanted.contains(topic.name()))
                    .toList();
            topics.forEach(topic -> missing.remove(topic.name()));
            if (!topics.isEmpty() || (names.isEmpty() && source.servers() != null)) {
                selected.put(source, topics);
            }
        }
        if (!missing.isEmpty() || selected.isEmpty()) {
            throw new CommandException((missing.isEmpty()
                            ? "no topic is"
                            : "the topic " + Text.quote(missing.iterator().next()) + " is not")
                    + " being mirrored; see 'varve mirror status'");
        }
        return selected;
    }

    static List<String> namesOf(List<MirrorReport.Topic> topics) {
        return topics.stream().map(MirrorReport.Topic::name).toList();
    }

    static List<SourceOffsets.Partition> sourceOffsets(MirrorConnection connection, List<String> topics) {
        return connection
                .ask(MirrorRequest.newBuilder()
                        .setSourceOffsets(MirrorRequest.Topics.newBuilder().addAllNames(topics)))
                .getSourceOffsets()
                .getPartitionsList();
    }
}
