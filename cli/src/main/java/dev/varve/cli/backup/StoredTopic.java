package dev.varve.cli.backup;

import dev.varve.node.mirror.source.SourceAdmin;
import dev.varve.node.mirror.source.SourceTopic;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/**
 * A topic that a restore has found in files.
 *
 * @param partitions in the order of their indexes
 */
record StoredTopic(SourceTopic source, List<StoredPartition> partitions, List<SourceAdmin.GroupOffset> groupOffsets) {

    static List<StoredTopic> inBackup(Path directory, Predicate<String> wanted, boolean withDeleted)
            throws IOException {
        List<StoredTopic> topics = new ArrayList<>();
        for (BackupManifest.Topic topic : BackupManifest.read(directory).topics()) {
            if (wanted.test(topic.name())) {
                List<StoredPartition> partitions = new ArrayList<>();
                for (BackupManifest.Range range : topic.partitions()) {
                    Path path = directory.resolve(topic.name() + "-" + partitions.size());
                    long start = withDeleted ? range.firstLogStart() : range.logStart();
                    partitions.add(new StoredPartition(path, start, range.endOffset()));
                }
                topics.add(new StoredTopic(topic.toSource(), partitions, topic.groupOffsets()));
            }
        }
        return topics;
    }
}
