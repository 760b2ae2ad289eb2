package dev.varve.node.cluster;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.varve.node.disk.MetaProperties;
import dev.varve.node.metadata.FeatureLevel;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.replication.Failures;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.state.DataDirectory;
import java.io.IOException;
import java.util.Collection;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Gives each log directory its {@link MetaProperties}, once the feature level allows that. */
public final class MetaPropertiesPublisher {
    private static final Logger LOG = LoggerFactory.getLogger(MetaPropertiesPublisher.class);

    private final ReplicaId self;
    private final Collection<DataDirectory> directories;
    private boolean written;

    public MetaPropertiesPublisher(ReplicaId self, Collection<DataDirectory> directories) {
        this.self = self;
        this.directories = directories;
    }

    /** For one thread at a time. It waits for the files, so that a serving node has them, but not for a hung disk. */
    public void publish(MetadataImage image) {
        if (!written && image.supports(FeatureLevel.CLUSTER_CHANGES)) {
            written = true;
            CompletableFuture.allOf(directories.stream()
                            .map(directory -> CompletableFuture.runAsync(
                                    () -> write(directory), directory.workers().backgroundPool()))
                            .toArray(CompletableFuture<?>[]::new))
                    .completeOnTimeout(null, 1, SECONDS)
                    .join();
        }
    }

    private void write(DataDirectory directory) {
        try {
            MetaProperties.write(directory.files().disk(), directory.path(), self);
        } catch (IOException e) {
            LOG.warn(
                    "cannot write meta.properties, which only kafka-metadata-quorum.sh needs: {}",
                    Failures.describe(e));
        }
    }
}
