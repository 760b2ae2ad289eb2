package dev.varve.cli.backup;

import dev.varve.cli.client.ClusterOptions;
import dev.varve.cli.client.CommandException;
import dev.varve.cli.client.MirrorConnection;
import dev.varve.cli.output.Output;
import dev.varve.cli.output.ProgressBar;
import dev.varve.cli.output.Table;
import dev.varve.node.config.NodeDefaults;
import dev.varve.node.config.TopicSettings;
import dev.varve.node.config.Units;
import dev.varve.node.mirror.source.SourceAdmin;
import dev.varve.node.mirror.source.SourceClient;
import dev.varve.node.mirror.source.SourceTopic;
import dev.varve.node.util.HumanFormat;
import dev.varve.node.util.Text;
import dev.varve.proto.common.PartitionRef;
import dev.varve.proto.mirror.GroupOffsetsImport;
import dev.varve.proto.mirror.ImportResult;
import dev.varve.proto.mirror.MirrorPlan;
import dev.varve.proto.mirror.MirrorRequest;
import dev.varve.proto.mirror.Promotion;
import dev.varve.replication.Failures;
import dev.varve.replication.Protos;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.copy.SourceRead;
import dev.varve.storage.retention.RetentionPolicy;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletionService;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.LongAccumulator;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code varve restore}: loads a backup or Kafka's files into a running cluster, by the path of a mirror. */
@Command(
        name = "restore",
        description = {
            "Loads a backup, or the data directories of stopped Kafka brokers, with offsets, settings and groups' offsets.",
            "It checks all files first, and never overwrites a topic. Run it again after an interruption."
        },
        footer = "%nExample: varve restore /backups/nightly --topic orders --as orders-yesterday")
public final class RestoreCommand implements Callable<Integer> {

    private static final int PARTITIONS_AT_ONCE = 4;
    private static final int OFFSETS_PER_REQUEST = 5000;
    private static final int IMPORT_ATTEMPTS = 100;
    private static final long RETRY_MS = 300;

    @Mixin
    private final ClusterOptions cluster = new ClusterOptions();

    @Mixin
    private final Output output = new Output();

    @Parameters(
            paramLabel = "DIR",
            arity = "1..*",
            description = "One backup, or the log.dirs of all of Kafka's brokers.")
    private List<Path> directories = new ArrayList<>();

    @Option(names = "--topic", paramLabel = "TOPIC", description = "Only this topic. May be repeated.")
    private List<String> only = new ArrayList<>();

    @Option(names = "--as", paramLabel = "TOPIC", description = "A new name, if there is one topic.")
    private @Nullable String newName;

    @Option(
            names = "--config",
            paramLabel = "NAME=VALUE",
            description = "A topic setting, in place of the stored one. May be repeated.")
    private Map<String, String> overrides = new HashMap<>();

    @Option(
            names = "--with-deleted",
            description = "Also load what earlier runs of the backup found, and the topic has deleted since.")
    private boolean withDeleted;

    @Option(names = "--dry-run", description = "Only check the files, and show what would be created.")
    private boolean dryRun;

    /** {@code expired} counts the records that retention deletes as soon as they are restored. */
    private record Restored(
            String topic,
            int partitions,
            int replicationFactor,
            Map<String, String> settings,
            long records,
            long expired,
            long groups,
            boolean resumed) {}

    private record Report(boolean restored, List<Restored> topics, List<String> notes) {}

    private final List<String> notes = new ArrayList<>();

    @Override
    public Integer call() throws IOException, InterruptedException {
        List<StoredTopic> topics = find();
        MirrorConnection connection = new MirrorConnection(cluster);
        List<MirrorPlan.Topic> plans =
                topics.stream().map(topic -> begin(connection, topic, true)).toList();
        long bytes = 0;
        for (StoredPartition partition :
                topics.stream().flatMap(topic -> topic.partitions().stream()).toList()) {
            bytes += partition.sizeInBytes();
        }
        List<Restored> restored = new ArrayList<>();
        try (ProgressBar bar = new ProgressBar(bytes, ProgressBar.onTerminal())) {
            for (int at = 0; at < topics.size(); at++) {
                restored.add(check(topics.get(at), plans.get(at), bar));
            }
        }
        if (!dryRun) {
            restored.stream()
                    .filter(topic -> topic.expired() > 0)
                    .forEach(topic -> output.progress()
                            .println("%s: retention.ms will delete %,d records as they are loaded."
                                    .formatted(topic.topic(), topic.expired())));
            load(topics, connection, bytes);
        }
        Report report = new Report(!dryRun, restored, notes);
        output.print(report, () -> print(report));
        return 0;
    }

    private List<StoredTopic> find() throws IOException {
        Predicate<String> wanted = name -> only.isEmpty() || only.contains(name);
        boolean isBackup = directories.size() == 1 && BackupManifest.existsIn(directories.get(0));
        if (withDeleted && !isBackup) {
            throw new CommandException("--with-deleted is for a directory that 'varve backup' wrote");
        }
        List<StoredTopic> topics = isBackup
                ? StoredTopic.inBackup(directories.get(0), wanted, withDeleted)
                : new KafkaDirectories(directories, notes).topics(wanted);
        only.stream()
                .filter(name ->
                        topics.stream().noneMatch(topic -> topic.source().name().equals(name)))
                .findFirst()
                .ifPresent(name -> {
                    throw new CommandException("the files hold no topic " + Text.quote(name));
                });
        if (topics.isEmpty()) {
            throw new CommandException(isBackup ? "no run of this backup has finished" : "the files hold no topic");
        }
        if (newName != null && topics.size() > 1) {
            throw new CommandException(
                    "--as is for one topic, and the files hold %d; choose one with --topic".formatted(topics.size()));
        }
        return topics;
    }

    private MirrorPlan.Topic begin(MirrorConnection connection, StoredTopic topic, boolean onlyCheck) {
        SourceTopic source = topic.source();
        var request = MirrorRequest.BeginRestore.newBuilder()
                .setTopic(Objects.requireNonNullElse(newName, source.name()))
                .setSourceTopicId(Protos.toProto(source.id()))
                .setPartitions(source.partitions())
                .setReplicationFactor(source.replicationFactor())
                .putAllSourceSettings(source.settings())
                .addAllOwnSettings(source.ownSettings())
                .putAllOverrides(Units.expand(overrides));
        return connection
                .ask(MirrorRequest.newBuilder().setBeginRestore(request).setDryRun(onlyCheck))
                .getPlan()
                .getTopics(0);
    }

    private Restored check(StoredTopic topic, MirrorPlan.Topic plan, ProgressBar bar) throws IOException {
        RetentionPolicy policy = new TopicSettings(plan.getEffectiveSettingsMap(), NodeDefaults.NONE).retention();
        long expiredBeforeMs = policy.limitsTime() && !policy.hold().isSet()
                ? System.currentTimeMillis() - policy.timeMs()
                : Long.MIN_VALUE;
        LongAdder records = new LongAdder();
        LongAdder expired = new LongAdder();
        for (StoredPartition partition : topic.partitions()) {
            LongAccumulator newestMs = new LongAccumulator(Math::max, Long.MIN_VALUE);
            partition.read(0, read -> {
                bar.advance(read.sizeInBytes());
                for (Batch batch : read.batches()) {
                    long count = batch.isControl()
                            ? 0
                            : Math.min(batch.recordCount(), batch.endOffset() - partition.logStart());
                    if (count > 0) {
                        newestMs.accumulate(read.arrival()
                                .map(SourceRead.ArrivalRange::lastMs)
                                .orElse(batch.maxTimestamp() < 0 ? Long.MAX_VALUE : batch.maxTimestamp()));
                        records.add(count);
                        expired.add(newestMs.get() < expiredBeforeMs ? count : 0);
                    }
                }
            });
        }
        plan.getDifferencesList().forEach(sentence -> notes.add(plan.getName() + ": " + sentence));
        if (policy.consent().isGiven()) {
            notes.add(
                    "%s: records keep their age, so a disk budget deletes them first; --config retention.min.ms=-1 keeps them"
                            .formatted(plan.getName()));
        }
        if (expired.sum() > 0) {
            notes.add(
                    "%s: records keep their age, so retention.ms deletes %,d of them at once; --config retention.ms=-1 keeps them"
                            .formatted(plan.getName(), expired.sum()));
        }
        return new Restored(
                plan.getName(),
                plan.getPartitions(),
                plan.getReplicationFactor(),
                plan.getSettingsMap(),
                records.sum(),
                expired.sum(),
                topic.groupOffsets().stream()
                        .map(SourceAdmin.GroupOffset::group)
                        .distinct()
                        .count(),
                plan.getResumed());
    }

    /** The topics become writable together and last, so that an interrupted run leaves none that the next must refuse. */
    private void load(List<StoredTopic> topics, MirrorConnection connection, long bytes)
            throws IOException, InterruptedException {
        List<PartitionRestore> partitions = new ArrayList<>();
        List<GroupOffsetsImport.Offset> offsets = new ArrayList<>();
        List<String> names = new ArrayList<>();
        try (ProgressBar bar = new ProgressBar(bytes, ProgressBar.onTerminal())) {
            for (StoredTopic topic : topics) {
                MirrorPlan.Topic created = begin(connection, topic, false);
                names.add(created.getName());
                IntStream.range(0, topic.partitions().size())
                        .forEach(index -> partitions.add(new PartitionRestore(
                                topic.partitions().get(index), created, index, connection, bar::advance)));
                topic.groupOffsets().stream()
                        .filter(each -> each.partition() < topic.partitions().size())
                        .forEach(each -> offsets.add(GroupOffsetsImport.Offset.newBuilder()
                                .setGroup(each.group())
                                .setMetadata(each.metadata())
                                .setPartition(PartitionRef.newBuilder()
                                        .setTopicId(created.getTopicId())
                                        .setIndex(each.partition()))
                                .setOffset(Math.min(
                                        each.offset(),
                                        topic.partitions().get(each.partition()).endOffset()))
                                .build()));
            }
            runAll(partitions);
        }
        for (int from = 0; from < offsets.size(); from += OFFSETS_PER_REQUEST) {
            importOffsets(connection, offsets.subList(from, Math.min(offsets.size(), from + OFFSETS_PER_REQUEST)));
        }
        connection.status().sources().stream()
                .flatMap(source -> source.topics().stream())
                .filter(topic -> names.contains(topic.name()))
                .forEach(topic -> topic.partitions().stream()
                        .filter(each -> !Objects.equals(each.stableOffset(), each.endOffset()))
                        .forEach(each -> notes.add("%s-%d: the transactions that were open from offset %s are aborted"
                                .formatted(topic.name(), each.partition(), each.stableOffset()))));
        connection.promote(Promotion.newBuilder().addAllTopics(names).setForce(true));
    }

    private void runAll(List<PartitionRestore> partitions) throws IOException, InterruptedException {
        ExecutorService threads = Executors.newFixedThreadPool(PARTITIONS_AT_ONCE);
        try (SourceClient metadata = new SourceClient(cluster.clientSettings())) {
            CompletionService<Boolean> done = new ExecutorCompletionService<>(threads);
            for (PartitionRestore partition : partitions) {
                var unused = done.submit(() -> {
                    partition.run(metadata);
                    return true;
                });
            }
            for (int left = partitions.size(); left > 0; left--) {
                done.take().get();
            }
        } catch (ExecutionException e) {
            throw new IOException(Failures.describe(e), e);
        } finally {
            threads.shutdownNow();
        }
    }

    private void importOffsets(MirrorConnection connection, List<GroupOffsetsImport.Offset> offsets)
            throws InterruptedException {
        for (int attempt = 1; ; attempt++, Thread.sleep(RETRY_MS)) {
            ImportResult result = connection
                    .ask(MirrorRequest.newBuilder()
                            .setImportOffsets(GroupOffsetsImport.newBuilder().addAllOffsets(offsets)))
                    .getImported();
            if (result.getProblem().isEmpty()) {
                result.getKeptList().stream()
                        .distinct()
                        .forEach(group -> notes.add("the group %s has members here, so its offsets are not restored"
                                .formatted(Text.quote(group))));
                return;
            }
            if (attempt == IMPORT_ATTEMPTS) {
                throw new CommandException(result.getProblem() + "; run the command again to go on");
            }
        }
    }

    private static void print(Report report) {
        Table table = new Table("TOPIC", "PARTITIONS", "REPLICAS", "RECORDS", "GROUPS");
        report.topics()
                .forEach(topic -> table.add(
                        topic.topic(),
                        topic.partitions(),
                        topic.replicationFactor(),
                        "%,d".formatted(topic.records()),
                        topic.groups()));
        table.print();
        report.notes().forEach(note -> System.out.println("Note: " + Text.oneLine(note) + "."));
        System.out.println(
                report.restored()
                        ? "Restored %s."
                                .formatted(HumanFormat.count(report.topics().size(), "topic"))
                        : "The files are whole. This was a dry run, and nothing was changed.");
    }
}
