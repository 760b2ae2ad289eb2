package dev.varve.cli.backup;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import dev.varve.node.controller.TopicNames;
import dev.varve.node.mirror.source.SourceAdmin;
import dev.varve.node.mirror.source.SourceTopic;
import dev.varve.node.util.Json;
import dev.varve.storage.directory.Ids;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.FileFormat;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * The file {@code backup.json}, which says what a backup holds. It is replaced last, so whatever an interrupted run has added to
 * the segments does not count.
 *
 */
record BackupManifest(String clusterId, List<Topic> topics) {

    static final String FILE_NAME = "backup.json";
    private static final int VERSION = 1;

    /** See {@link SourceTopic}. */
    record Topic(
            String name,
            String id,
            long takenAtMs,
            int replicationFactor,
            Map<String, String> settings,
            List<String> ownSettings,
            List<Range> partitions,
            List<SourceAdmin.GroupOffset> groupOffsets) {

        SourceTopic toSource() {
            return new SourceTopic(
                    name, Ids.parse(id), partitions.size(), replicationFactor, settings, Set.copyOf(ownSettings));
        }
    }

    /** A partition's log start at the first run and at the last, and its end at the last. The files hold all of that. */
    record Range(long firstLogStart, long logStart, long endOffset) {}

    /** The checksum is of the backup as Varve prints it, so an editor's line ends and indents do not matter. */
    private record Envelope(int version, long checksum, BackupManifest backup) {}

    @JsonIgnoreProperties(ignoreUnknown = true)
    private record Version(int version) {}

    static boolean existsIn(Path directory) {
        return Files.exists(directory.resolve(FILE_NAME));
    }

    static BackupManifest read(Path directory) throws IOException {
        Path file = directory.resolve(FILE_NAME);
        byte[] json = Files.readAllBytes(file);
        try {
            int version = Json.parse(json, Version.class).version();
            if (version > VERSION) {
                throw new IOException(
                        "%s has version %d, which only a later release of Varve reads".formatted(file, version));
            }
            Envelope envelope = Json.parse(json, Envelope.class);
            if (envelope.checksum() != checksumOf(envelope.backup())) {
                throw new DamageException(
                        file, "it does not match its checksum; 'varve restore --config' changes a setting");
            }
            envelope.backup().topics().forEach(topic -> TopicNames.requireLegal(topic.name()));
            return envelope.backup();
        } catch (IllegalArgumentException e) {
            throw new DamageException(file, "it is not the JSON that 'varve backup' wrote");
        }
    }

    void write(Disk disk, Path directory) throws IOException {
        disk.replace(
                directory.resolve(FILE_NAME),
                ByteBuffer.wrap(Json.line(new Envelope(VERSION, checksumOf(this), this))));
        disk.syncDirectory(directory);
    }

    private static long checksumOf(BackupManifest backup) {
        return Integer.toUnsignedLong(FileFormat.crc(ByteBuffer.wrap(Json.line(backup))));
    }

    Optional<Topic> topic(String name) {
        return topics.stream().filter(topic -> topic.name().equals(name)).findFirst();
    }

    /** Topics that this run has left out stay. */
    BackupManifest with(List<Topic> taken) {
        Map<String, Topic> all = new TreeMap<>();
        Stream.concat(topics.stream(), taken.stream()).forEach(topic -> all.put(topic.name(), topic));
        return new BackupManifest(clusterId, List.copyOf(all.values()));
    }
}
