package dev.varve.node.disk;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.varve.replication.raft.ReplicaId;
import dev.varve.storage.disk.Disk;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.kafka.common.Uuid;

/**
 * The file {@code meta.properties}, from which {@code kafka-metadata-quorum.sh add-controller} reads a node's directory
 * id. Varve takes nothing from it. It names no cluster, so Kafka does not start on the directory.
 */
public final class MetaProperties {
    static final String FILE_NAME = "meta.properties";
    private static final String FIRST_LINE = "# Written by Varve, for kafka-metadata-quorum.sh.\n";

    private MetaProperties() {}

    /** In Kafka a voter is a node id with a directory id, which changes when the disk is lost. So does a replica id. */
    public static Uuid directoryIdOf(ReplicaId metadataReplica) {
        return new Uuid(metadataReplica.nodeId(), metadataReplica.id());
    }

    /** The first release takes any such file for Kafka's, so this needs feature level 2. */
    public static void write(Disk disk, Path directory, ReplicaId metadataReplica) throws IOException {
        String text = FIRST_LINE + "version=0\ndirectory.id=" + directoryIdOf(metadataReplica) + "\n";
        Path file = directory.resolve(FILE_NAME);
        if (!Files.exists(file) || !Files.readString(file, ISO_8859_1).equals(text)) {
            disk.replace(file, ByteBuffer.wrap(text.getBytes(ISO_8859_1)));
        }
    }

    static boolean isKafkas(Path directory) throws IOException {
        Path file = directory.resolve(FILE_NAME);
        return Files.exists(file) && !Files.readString(file, ISO_8859_1).startsWith(FIRST_LINE);
    }
}
