package dev.varve.cli.mirror;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import dev.varve.cli.client.ClusterOptions;
import dev.varve.cli.client.CommandException;
import dev.varve.cli.client.MirrorConnection;
import dev.varve.cli.output.ExitStatus;
import dev.varve.cli.output.Output;
import dev.varve.cli.output.ProgressBar;
import dev.varve.cli.output.Table;
import dev.varve.node.config.NodeDefaults;
import dev.varve.node.config.TopicSettings;
import dev.varve.node.mirror.source.SourceAdmin;
import dev.varve.node.mirror.source.SourceReader;
import dev.varve.node.mirror.source.SourceTopic;
import dev.varve.proto.mirror.MirrorReply;
import dev.varve.proto.mirror.MirrorRequest;
import dev.varve.proto.mirror.SourceOffsets;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.copy.LogComparison;
import dev.varve.storage.copy.SourceRead;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code varve mirror verify}: reads both sides. A node reads the source for it, so it needs no credentials there. */
@Command(
        name = "verify",
        description = {
            "Compares every batch that both sides have, by offset and checksum.",
            "Exits with 0 only if they agree, and with 3 if they do not."
        },
        footer = "%nExample: varve mirror verify orders")
final class MirrorVerifyCommand implements Callable<Integer> {

    @Mixin
    private final ClusterOptions cluster = new ClusterOptions();

    @Mixin
    private final Output output = new Output();

    @Parameters(paramLabel = "TOPIC", arity = "0..*", description = "Default: all that are not promoted.")
    private List<String> topics = new ArrayList<>();

    /** See {@link LogComparison.Result}. {@code expired} are the source's offsets that retention has deleted here. */
    private record Compared(
            String topic,
            int partition,
            long fromOffset,
            long endOffset,
            long records,
            long compacted,
            long unchecked,
            long expired,
            long lag,
            @Nullable String difference) {}

    private record Report(boolean ok, List<Compared> partitions) {}

    @Override
    public Integer call() throws IOException {
        MirrorConnection connection = new MirrorConnection(cluster);
        List<SourceOffsets.Partition> partitions = Selection.of(connection.status(), topics).values().stream()
                .filter(some -> !some.isEmpty())
                .flatMap(some -> Selection.sourceOffsets(connection, Selection.namesOf(some)).stream())
                .toList();
        if (partitions.isEmpty()) {
            throw new CommandException("no topic is being mirrored; see 'varve mirror status'");
        }
        List<Compared> compared = new ArrayList<>();
        Map<String, Object> settings = cluster.clientSettings();
        try (SourceAdmin admin = new SourceAdmin(settings);
                SourceReader here = new SourceReader(settings, admin.clusterId(), ClusterOptions.TIMEOUT_MS);
                ProgressBar bar = ProgressBar.ofRecords(partitions.stream()
                        .mapToLong(each -> each.getEndOffset() - each.getLogStart())
                        .sum())) {
            Map<String, SourceTopic> copies = admin
                    .topics(partitions.stream()
                            .map(SourceOffsets.Partition::getTopic)
                            .collect(toSet())::contains)
                    .require()
                    .stream()
                    .collect(toMap(SourceTopic::name, topic -> topic));
            for (SourceOffsets.Partition partition : partitions) {
                SourceTopic copy = Optional.ofNullable(copies.get(partition.getTopic()))
                        .orElseThrow(() ->
                                new CommandException("the user may not read %s here".formatted(partition.getTopic())));
                compared.add(compare(partition, copy, connection, here, bar));
            }
        }
        Report report = new Report(compared.stream().allMatch(each -> each.difference() == null), compared);
        output.print(report, () -> print(report));
        return report.ok() ? 0 : ExitStatus.FOUND_PROBLEM;
    }

    private static Compared compare(
            SourceOffsets.Partition source,
            SourceTopic copy,
            MirrorConnection connection,
            SourceReader here,
            ProgressBar bar)
            throws IOException {
        var read = MirrorRequest.ReadSource.newBuilder()
                .setTopic(source.getTopic())
                .setPartition(source.getIndex());
        LogComparison.Side theirs = offset -> {
            MirrorReply.Fetched fetched = connection
                    .ask(MirrorRequest.newBuilder().setReadSource(read.setOffset(offset)))
                    .getFetched();
            List<Batch> batches =
                    Batch.split(ByteBuffer.wrap(fetched.getBatches().toByteArray()));
            bar.advance(batches.isEmpty() ? 0 : batches.get(batches.size() - 1).endOffset() - offset);
            return new SourceRead(batches, fetched.getLogStart(), fetched.getEndOffset(), Optional.empty());
        };
        LogComparison.Side own = offset -> here.read(copy.partition(source.getIndex()), offset);
        boolean compacted = new TopicSettings(copy.settings(), NodeDefaults.NONE).compacts();
        try {
            SourceRead bounds = own.read(0);
            long end = Math.min(source.getEndOffset(), bounds.endOffset());
            long from = Math.min(end, Math.max(source.getLogStart(), bounds.logStart()));
            LogComparison.Result result = LogComparison.of(theirs, own, from, end, compacted);
            return new Compared(
                    source.getTopic(),
                    source.getIndex(),
                    from,
                    end,
                    result.records(),
                    result.compacted(),
                    result.unchecked(),
                    Math.max(0, from - source.getLogStart()),
                    source.getEndOffset() - Math.max(end, source.getLogStart()),
                    result.difference().orElse(null));
        } catch (InvalidBatchException e) {
            throw new IOException(
                    "%s-%d cannot be read: %s".formatted(source.getTopic(), source.getIndex(), e.getMessage()), e);
        }
    }

    private static void print(Report report) {
        Table table = new Table("TOPIC", "EQUAL RECORDS", "COMPACTED ON ONE SIDE", "EXPIRED HERE", "NOT COPIED YET");
        report.partitions().stream()
                .collect(groupingBy(Compared::topic, TreeMap::new, toList()))
                .forEach((topic, all) -> table.add(
                        topic,
                        sum(all, Compared::records),
                        sum(all, Compared::compacted),
                        sum(all, Compared::expired),
                        sum(all, Compared::lag)));
        table.print();
        for (Compared each : report.partitions()) {
            if (each.unchecked() > 0) {
                System.out.println(
                        "Note: %s-%d has too many keys to check %,d of the compacted records for a later one."
                                .formatted(each.topic(), each.partition(), each.unchecked()));
            }
            if (each.difference() != null) {
                System.out.println(
                        "Problem: in %s-%d, %s.".formatted(each.topic(), each.partition(), each.difference()));
            }
        }
        System.out.println(
                report.ok() ? "Both sides agree." : "The sides differ. Delete a topic here to have it copied again.");
    }

    private static String sum(List<Compared> all, ToLongFunction<Compared> figure) {
        return "%,d".formatted(all.stream().mapToLong(figure).sum());
    }
}
