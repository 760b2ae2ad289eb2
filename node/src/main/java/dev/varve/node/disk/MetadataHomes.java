package dev.varve.node.disk;

import dev.varve.proto.state.DirectoryIdentity;
import dev.varve.replication.PartitionId;
import dev.varve.replication.raft.LeaderChangeEntry;
import dev.varve.replication.state.DataDirectory;
import dev.varve.replication.state.StateLog;
import dev.varve.storage.directory.LogDirectory;
import java.io.IOException;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A node that starts without the directory of its metadata replica gets a new replica in another. When the first
 * directory comes back, the node has two, and this keeps one. Each has its own id and votes, so either is safe, but the
 * cluster may need the one that votes: the old one, if the new one never found a leader.
 */
final class MetadataHomes {
    private static final Logger LOG = LoggerFactory.getLogger(MetadataHomes.class);
    private static final LeaderChangeEntry NO_ENTRY = new LeaderChangeEntry(-1, 0, List.of());

    private MetadataHomes() {}

    /** Sets the other replicas aside. */
    static void keepOne(List<DataDirectory> directories) throws IOException {
        List<DataDirectory> homes =
                directories.stream().filter(directory -> idIn(directory) != 0).toList();
        if (homes.size() < 2) {
            return;
        }
        Comparator<DataDirectory> byEpoch =
                Comparator.comparingInt(home -> lastEntryIn(home).epoch());
        LeaderChangeEntry latest = lastEntryIn(Collections.max(homes, byEpoch));
        DataDirectory kept = Collections.max(
                homes,
                Comparator.<DataDirectory, Boolean>comparing(
                                home -> latest.voters().stream().anyMatch(voter -> voter.id() == idIn(home)))
                        .thenComparing(byEpoch));
        for (DataDirectory home : homes) {
            if (!home.id().equals(kept.id())) {
                LOG.warn("the replica of the metadata in {} gives way to the one in {}", home.path(), kept.path());
                retire(home);
            }
        }
    }

    /** The state goes last, so that a start that is cut short decides the same again. */
    private static void retire(DataDirectory home) throws IOException {
        long replicaId = idIn(home);
        LogDirectory files = home.partitionDirectory(PartitionId.METADATA_TOPIC, 0);
        if (files.exists()) {
            files.setAside(Long.toString(System.currentTimeMillis()));
        }
        StateLog stateLog = home.stateLog();
        stateLog.updateIdentity(DirectoryIdentity.Builder::clearMetadataReplicaId)
                .join();
        stateLog.remove(replicaId).join();
    }

    private static long idIn(DataDirectory directory) {
        return directory.stateLog().identity().getMetadataReplicaId();
    }

    private static LeaderChangeEntry lastEntryIn(DataDirectory home) {
        Optional<LeaderChangeEntry> last = home.stateLog()
                .replica(idIn(home))
                .map(stored -> stored.state().epochHistory().last());
        return last.orElse(NO_ENTRY);
    }
}
