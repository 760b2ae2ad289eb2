package dev.varve.cli.backup;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;

import dev.varve.cli.client.ClusterOptions;
import dev.varve.cli.client.CommandException;
import dev.varve.cli.client.TopicOption;
import dev.varve.cli.client.TopicsArgument;
import dev.varve.cli.output.Output;
import dev.varve.cli.output.ProgressBar;
import dev.varve.cli.output.Table;
import dev.varve.node.config.TopicSetting;
import dev.varve.node.config.TopicSettings;
import dev.varve.node.controller.TopicNames;
import dev.varve.node.mirror.CopiedTopic;
import dev.varve.node.mirror.source.SourceAdmin;
import dev.varve.node.mirror.source.SourceReader;
import dev.varve.node.mirror.source.SourceTopic;
import dev.varve.node.util.HumanFormat;
import dev.varve.node.util.Text;
import dev.varve.storage.directory.Ids;
import dev.varve.storage.directory.LogDirectory;
import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.FileCache;
import dev.varve.storage.disk.LocalDisk;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.Callable;
import org.apache.kafka.common.TopicPartition;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code varve backup}: copies topics from a running cluster into Kafka-format segments. */
@Command(
        name = "backup",
        description = {
            "Copies topics into a directory, with their offsets, settings and groups' offsets.",
            "Run again, it adds only what is new. It works on Kafka too. 'varve restore' loads the result."
        },
        customSynopsis = "varve backup [OPTIONS] TOPIC...|--all DIR",
        footer = "%nExample: varve backup --all /backups/nightly")
public final class BackupCommand implements Callable<Integer> {

    private static final int MAX_OPEN_FILES = 64;

    @Mixin
    private final ClusterOptions cluster = new ClusterOptions();

    @Mixin
    private final Output output = new Output();

    @Parameters(
            paramLabel = "TOPIC... DIR",
            arity = "1..*",
            hideParamSyntax = true,
            description = "The topics, and then a new directory or an earlier backup.")
    private List<String> words = new ArrayList<>();

    @Option(names = "--all", description = "All topics but the internal ones.")
    private boolean all;

    private record Saved(String topic, int partitions, long addedBytes, long groups) {}

    private record Report(String directory, List<Saved> topics, List<String> warnings) {}

    private final Disk disk = new LocalDisk();
    private final List<String> warnings = new ArrayList<>();

    @Override
    public Integer call() throws IOException {
        List<String> names = TopicsArgument.of(words.subList(0, words.size() - 1), all);
        Path directory = Path.of(words.get(words.size() - 1));
        Map<String, Object> settings = cluster.clientSettings();
        try (SourceAdmin admin = new SourceAdmin(settings)) {
            String clusterId = admin.clusterId();
            List<SourceTopic> topics =
                    admin.topics(name -> all || names.contains(name)).require();
            names.stream()
                    .filter(name ->
                            topics.stream().noneMatch(topic -> topic.name().equals(name)))
                    .findFirst()
                    .ifPresent(name -> {
                        throw TopicNames.isReserved(name)
                                ? new CommandException(
                                        name + " is internal; groups' offsets are backed up with their topics")
                                : TopicOption.unknown(name);
                    });
            requireUsable(directory);
            Files.createDirectories(directory);
            try (Closeable unused = LocalDisk.lock(directory.resolve(".lock"));
                    SourceReader reader = new SourceReader(settings, clusterId, ClusterOptions.TIMEOUT_MS)) {
                Report report = new Report(
                        directory.toString(),
                        save(topics, open(directory, clusterId, topics), directory, admin, reader),
                        warnings);
                output.print(report, () -> print(report));
            }
        }
        return 0;
    }

    private static void requireUsable(Path directory) throws IOException {
        if (Files.exists(directory)
                && !BackupManifest.existsIn(directory)
                && LocalDisk.forReading().list(directory).stream()
                        .anyMatch(name -> !name.matches("\\..*|lost\\+found|backup\\.json.*"))) {
            throw new CommandException(directory + " has files in it and is no backup; name a new or empty directory");
        }
    }

    private BackupManifest open(Path directory, String clusterId, List<SourceTopic> topics) throws IOException {
        if (!BackupManifest.existsIn(directory)) {
            new BackupManifest(clusterId, List.of()).write(disk, directory);
        }
        BackupManifest earlier = BackupManifest.read(directory);
        if (!earlier.clusterId().equals(clusterId)) {
            throw new CommandException("%s is a backup of the cluster %s, and this is %s; back up into a new directory"
                    .formatted(directory, earlier.clusterId(), clusterId));
        }
        for (SourceTopic topic : topics) {
            Optional<UUID> stored = earlier.topic(topic.name()).map(found -> Ids.parse(found.id()));
            if (!(stored.isPresent() ? stored : directoryOf(directory, topic, 0).readTopicId())
                    .orElse(topic.id())
                    .equals(topic.id())) {
                throw new CommandException(
                        "%s holds an earlier topic named %s, which is never overwritten; back up into a new directory"
                                .formatted(directory, topic.name()));
            }
        }
        return earlier;
    }

    private LogDirectory directoryOf(Path backup, SourceTopic topic, int partition) {
        return new LogDirectory(new FileCache(disk, MAX_OPEN_FILES), backup.resolve(topic.name() + "-" + partition));
    }

    /** The groups' offsets are read before the ends, so that a restored group skips nothing. */
    private List<Saved> save(
            List<SourceTopic> topics, BackupManifest earlier, Path directory, SourceAdmin admin, SourceReader reader)
            throws IOException {
        Map<String, List<SourceAdmin.GroupOffset>> groups =
                admin.groupOffsets(admin.groups(), topic -> true, false).require().stream()
                        .collect(groupingBy(SourceAdmin.GroupOffset::topic));
        Map<TopicPartition, SourceAdmin.Offsets> cut = admin.offsets(topics.stream()
                .flatMap(topic -> topic.topicPartitions().stream())
                .toList());
        long nowMs = System.currentTimeMillis();
        List<BackupManifest.Topic> taken = new ArrayList<>();
        List<Saved> saved = new ArrayList<>();
        try (ProgressBar bar = ProgressBar.ofRecords(cut.entrySet().stream()
                .mapToLong(each -> each.getValue().endOffset()
                        - Math.max(
                                each.getValue().logStart(),
                                rangeOf(earlier, each.getKey())
                                        .map(BackupManifest.Range::endOffset)
                                        .orElse(0L)))
                .sum())) {
            for (SourceTopic topic : topics) {
                TopicSettings settings = CopiedTopic.settingsOf(topic);
                List<BackupManifest.Range> ranges = new ArrayList<>();
                long addedBytes = 0;
                for (TopicPartition partition : topic.topicPartitions()) {
                    SourceAdmin.Offsets offsets = requireNonNull(cut.get(partition));
                    Optional<BackupManifest.Range> before = rangeOf(earlier, partition);
                    if (before.filter(range -> range.endOffset() > offsets.endOffset())
                            .isPresent()) {
                        throw new CommandException(
                                "%s ends at offset %d, before the backup of it does; back up into a new directory"
                                        .formatted(partition, offsets.endOffset()));
                    }
                    PartitionBackup.Result result = new PartitionBackup(
                                    directoryOf(directory, topic, partition.partition()),
                                    topic.partition(partition.partition()),
                                    settings,
                                    before.isPresent())
                            .run(reader, offsets.endOffset(), bar::advance);
                    long start =
                            Math.max(offsets.logStart(), result.firstOffset()); // Retention may have gone on meanwhile.
                    ranges.add(new BackupManifest.Range(
                            before.map(BackupManifest.Range::firstLogStart).orElse(start), start, result.endOffset()));
                    addedBytes += result.addedBytes();
                    warnOf(partition, result);
                }
                List<SourceAdmin.GroupOffset> own = groups.getOrDefault(topic.name(), List.of());
                earlier.topic(topic.name())
                        .filter(last -> settings.compacts()
                                && nowMs - last.takenAtMs() > settings.number(TopicSetting.DELETE_RETENTION_MS))
                        .ifPresent(last -> warnings.add(
                                "the last run was longer ago than %s keeps tombstones, so a restore may bring deleted keys back; back up into a new directory to be sure"
                                        .formatted(topic.name())));
                taken.add(new BackupManifest.Topic(
                        topic.name(),
                        Ids.format(topic.id()),
                        nowMs,
                        topic.replicationFactor(),
                        topic.settings(),
                        topic.ownSettings().stream().sorted().toList(),
                        ranges,
                        own));
                saved.add(new Saved(
                        topic.name(),
                        topic.partitions(),
                        addedBytes,
                        own.stream()
                                .map(SourceAdmin.GroupOffset::group)
                                .distinct()
                                .count()));
            }
        }
        earlier.with(taken).write(disk, directory);
        return saved;
    }

    private static Optional<BackupManifest.Range> rangeOf(BackupManifest manifest, TopicPartition partition) {
        return manifest.topic(partition.topic())
                .filter(topic -> partition.partition() < topic.partitions().size())
                .map(topic -> topic.partitions().get(partition.partition()));
    }

    private void warnOf(TopicPartition partition, PartitionBackup.Result result) {
        if (result.missed() > 0) {
            warnings.add("%s deleted %s before a run had copied them"
                    .formatted(partition, HumanFormat.count(result.missed(), "record")));
        }
        if (result.hasOpenTransaction()) {
            warnings.add(
                    "%s had a transaction open, which a restore aborts even if it has committed in other partitions"
                            .formatted(partition));
        }
    }

    private static void print(Report report) {
        Table table = new Table("TOPIC", "PARTITIONS", "ADDED", "GROUPS");
        report.topics()
                .forEach(topic -> table.add(
                        topic.topic(), topic.partitions(), HumanFormat.size(topic.addedBytes()), topic.groups()));
        table.print();
        report.warnings().forEach(warning -> System.out.println("Warning: " + warning + "."));
        System.out.println(Text.oneLine("Backed up %s into %s."
                .formatted(HumanFormat.count(report.topics().size(), "topic"), report.directory())));
    }
}
