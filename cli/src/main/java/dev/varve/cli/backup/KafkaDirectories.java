package dev.varve.cli.backup;

import static java.util.Comparator.comparingInt;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;

import dev.varve.cli.client.CommandException;
import dev.varve.node.controller.TopicNames;
import dev.varve.node.coordinator.group.OffsetsTopic;
import dev.varve.node.mirror.source.KafkaRecords;
import dev.varve.node.mirror.source.SourceAdmin;
import dev.varve.node.mirror.source.SourcePartition;
import dev.varve.node.mirror.source.SourceTopic;
import dev.varve.node.report.retention.OfflineReplica;
import dev.varve.replication.PartitionId;
import dev.varve.replication.state.StateLog;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.batch.Records;
import dev.varve.storage.directory.LogDirectory;
import dev.varve.storage.disk.CachedFile;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.disk.FileCache;
import dev.varve.storage.disk.LocalDisk;
import dev.varve.storage.inspect.StoredLog;
import dev.varve.storage.segment.BatchScanner;
import dev.varve.storage.transaction.AbortedRanges;
import dev.varve.storage.transaction.OpenTransactions;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Finds topics, their settings and groups' offsets in the data directories of stopped Kafka brokers. It never writes. */
final class KafkaDirectories {

    private static final Pattern NAME = Pattern.compile("(.+)-([0-9]{1,9})");
    private static final Pattern SNAPSHOT = Pattern.compile("([0-9]{20})-[0-9]{10}\\.checkpoint");

    /** Of two replicas, the one with the later last batch has all that was acknowledged. */
    private record Replica(StoredPartition stored, UUID topicId, int lastEpoch) {
        static final Comparator<Replica> BY_LOG_END = comparingInt(Replica::lastEpoch)
                .thenComparingLong(replica -> replica.stored().endOffset());
    }

    private final Map<String, SortedMap<Integer, List<Path>>> found = new TreeMap<>();
    private final KafkaRecords records = new KafkaRecords();
    private final List<String> notes;

    /** Each path is a data directory or one partition's. What the operator should know is added to {@code notes}. */
    KafkaDirectories(List<Path> paths, List<String> notes) throws IOException {
        this.notes = notes;
        for (Path path : paths) {
            Path real = path.toRealPath();
            if (!Files.isDirectory(real)) {
                throw new CommandException(path + " is a file; name a backup's directory or Kafka's log.dirs");
            }
            boolean single = OfflineReplica.isOne(real);
            requireStoppedKafka(single ? requireNonNull(real.getParent()) : real);
            List<Path> partitions = single ? List.of(real) : OfflineReplica.within(real);
            if (partitions.isEmpty()) {
                throw new CommandException(path + " is no backup, and holds no partition directory of Kafka's");
            }
            for (Path partition : partitions) {
                Matcher name = NAME.matcher(String.valueOf(partition.getFileName()));
                if (!name.matches()) {
                    throw new CommandException(partition + " is not named TOPIC-PARTITION");
                }
                found.computeIfAbsent(name.group(1), none -> new TreeMap<>())
                        .computeIfAbsent(Integer.parseInt(name.group(2)), none -> new ArrayList<>())
                        .add(partition);
            }
        }
    }

    private static void requireStoppedKafka(Path data) throws IOException {
        if (Files.exists(data.resolve(StateLog.FILE_NAME))) {
            throw new CommandException(
                    data + " is a Varve node's; start that node, and use 'varve backup' or 'varve mirror'");
        }
        if (BackupManifest.existsIn(data)) {
            throw new CommandException("%s is a backup; name it alone, and choose topics with --topic".formatted(data));
        }
        Path lock = data.resolve(".lock");
        if (Files.exists(lock)) {
            try (FileChannel channel = FileChannel.open(lock, StandardOpenOption.READ)) {
                if (channel.tryLock(0, Long.MAX_VALUE, true) == null) {
                    throw new OverlappingFileLockException();
                }
            } catch (OverlappingFileLockException e) {
                throw new CommandException("a broker is running on %s; stop it, or use 'varve mirror'".formatted(data));
            }
        }
    }

    List<StoredTopic> topics(Predicate<String> wanted) throws IOException {
        List<Path> metadata =
                found.getOrDefault(PartitionId.METADATA_TOPIC, new TreeMap<>()).getOrDefault(0, List.of());
        if (metadata.isEmpty()) {
            notes.add(
                    "these directories have no __cluster_metadata-0, so the topics' settings are not known, nor whether a last partition is missing; --config gives settings");
        } else {
            replayMetadata(newest(metadata, SourcePartition.NO_ID).stored());
        }
        Map<String, SourceTopic> known = records.topics();
        replayOffsets(known.get(OffsetsTopic.NAME));
        Map<String, List<SourceAdmin.GroupOffset>> offsets =
                records.groupOffsets().stream().collect(groupingBy(SourceAdmin.GroupOffset::topic));
        List<StoredTopic> topics = new ArrayList<>();
        for (String name : metadata.isEmpty() ? found.keySet() : known.keySet()) {
            if (wanted.test(name) && !TopicNames.isReserved(name) && !name.equals("__share_group_state")) {
                topics.add(topicOf(name, known.get(name), offsets.getOrDefault(name, List.of())));
            }
        }
        return topics;
    }

    private StoredTopic topicOf(String name, @Nullable SourceTopic known, List<SourceAdmin.GroupOffset> offsets)
            throws IOException {
        SortedMap<Integer, List<Path>> directories = found.getOrDefault(name, new TreeMap<>());
        int count = known != null ? known.partitions() : directories.lastKey() + 1;
        UUID id = known != null ? known.id() : SourcePartition.NO_ID;
        List<StoredPartition> partitions = new ArrayList<>();
        for (int index = 0; index < count; index++) {
            if (!directories.containsKey(index)) {
                throw new CommandException(
                        "%s-%d is in none of these directories; name those of all brokers, or choose other topics with --topic"
                                .formatted(name, index));
            }
            Replica replica = newest(directories.get(index), id);
            id = replica.topicId();
            partitions.add(replica.stored());
        }
        int replicas = directories.values().stream().mapToInt(List::size).min().orElse(0);
        if (known != null && replicas < known.replicationFactor()) {
            notes.add(
                    "these directories do not have all %d replicas of %s, and one that is missing may have later records"
                            .formatted(known.replicationFactor(), name));
        }
        return new StoredTopic(
                known != null ? known : new SourceTopic(name, id, count, 0, Map.of(), Set.of()), partitions, offsets);
    }

    /** Among the replicas of one partition, and of that topic if its id is given. */
    private static Replica newest(List<Path> directories, UUID topicId) throws IOException {
        List<Replica> replicas = new ArrayList<>();
        for (Path directory : directories) {
            if (!OfflineReplica.isOne(directory)) {
                throw new DamageException(directory, "it holds no segment");
            }
            try (OfflineReplica replica = new OfflineReplica(directory)) {
                StoredLog log = replica.log();
                UUID id = new LogDirectory(new FileCache(log.disk(), 1), directory)
                        .readTopicId()
                        .orElse(topicId);
                if (!id.equals(topicId) && !topicId.equals(SourcePartition.NO_ID)) {
                    throw new CommandException(
                            "%s belongs to an earlier topic of its name; move it away".formatted(directory));
                }
                long end = log.baseOffsets().last();
                for (BatchScanner scanner = log.scan(end); scanner.hasBatch(); scanner.advance()) {
                    end = scanner.header().endOffset();
                }
                long lastOffset = end - 1;
                int epoch = log.epochs().stream()
                        .filter(start -> start.offset() <= lastOffset)
                        .mapToInt(LogDirectory.EpochStart::epoch)
                        .max()
                        .orElse(-1);
                replicas.add(new Replica(
                        new StoredPartition(
                                directory, Math.min(end, replica.logStart().offset()), end),
                        id,
                        epoch));
            } catch (DamageException e) {
                throw new IOException(
                        e.getMessage()
                                + "; if the broker crashed, start it and stop it cleanly, or leave its directory out",
                        e);
            }
        }
        return Collections.max(replicas, Replica.BY_LOG_END);
    }

    /** The latest snapshot, and then the log from its end. */
    private void replayMetadata(StoredPartition log) throws IOException {
        Optional<Matcher> snapshot = LocalDisk.forReading().list(log.directory()).stream()
                .sorted(Comparator.reverseOrder())
                .map(SNAPSHOT::matcher)
                .filter(Matcher::matches)
                .findFirst();
        long from = snapshot.map(name -> Long.parseLong(name.group(1))).orElse(0L);
        if (from > 0) {
            Path file = log.directory().resolve(snapshot.orElseThrow().group());
            try (CachedFile cached = new FileCache(LocalDisk.forReading(), 1).file(file)) {
                for (BatchScanner scanner = BatchScanner.bulk(cached, 0, Math.toIntExact(Files.size(file)));
                        scanner.hasBatch();
                        scanner.advance()) {
                    replay(scanner.whole(), file, record -> records.replayMetadata(requireNonNull(record.value())));
                }
            }
        }
        log.read(from, read -> {
            for (Batch batch : read.batches()) {
                replay(batch, log.directory(), record -> records.replayMetadata(requireNonNull(record.value())));
            }
        });
    }

    /** Offsets of a transaction count only if it has committed. */
    private void replayOffsets(@Nullable SourceTopic known) throws IOException {
        SortedMap<Integer, List<Path>> directories = found.getOrDefault(OffsetsTopic.NAME, new TreeMap<>());
        if (known != null && directories.size() < known.partitions()) {
            notes.add("these directories have %d of the %d partitions of %s, so some groups' offsets are missing"
                    .formatted(directories.size(), known.partitions(), OffsetsTopic.NAME));
        }
        for (List<Path> replicas : directories.values()) {
            StoredPartition partition = newest(replicas, SourcePartition.NO_ID).stored();
            try (OfflineReplica replica = new OfflineReplica(partition.directory())) {
                AbortedRanges aborted =
                        replica.log().outcomesBelow(Long.MAX_VALUE).aborted();
                OpenTransactions open = replica.log().openTransactions();
                partition.read(0, read -> {
                    for (Batch batch : read.batches()) {
                        if (!aborted.contains(batch)
                                && open.of(batch.producerId())
                                        .filter(begun -> begun.firstOffset() <= batch.baseOffset())
                                        .isEmpty()) {
                            replay(
                                    batch,
                                    partition.directory(),
                                    record -> records.replayOffset(requireNonNull(record.key()), record.value()));
                        }
                    }
                });
            }
        }
    }

    private static void replay(Batch batch, Path place, Consumer<Records> each) throws DamageException {
        try {
            for (Records record = new Records(batch); !batch.isControl() && record.next(); ) {
                each.accept(record);
            }
        } catch (InvalidBatchException | RuntimeException e) {
            throw new DamageException(
                    place,
                    "the batch at offset %d has a record that this release cannot decode"
                            .formatted(batch.baseOffset()));
        }
    }
}
