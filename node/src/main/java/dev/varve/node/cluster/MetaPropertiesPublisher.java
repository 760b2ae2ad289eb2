package dev.varve.node.cluster;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.varve.node.disk.MetaProperties;
import dev.varve.node.metadata.FeatureLevel;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.MetadataQuorum;
import dev.varve.replication.Failures;
import dev.varve.replication.state.DataDirectory;
import java.io.IOException;
import java.util.Collection;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gives each log directory its {@link MetaProperties}, once the feature level allows that, if Kafka's tool could make
 * the node a voter. Others get none, because it would hide the real reason why the first release refuses to start.
 */
public final class MetaPropertiesPublisher {
    private static final Logger LOG = LoggerFactory.getLogger(MetaPropertiesPublisher.class);

    private final MetadataQuorum quorum;
    private final Collection<DataDirectory> directories;
    private boolean written;

    public MetaPropertiesPublisher(MetadataQuorum quorum, Collection<DataDirectory> directories) {
        this.quorum = quorum;
        this.directories = directories;
    }

    /** For one thread at a time. It waits for the files, so that a serving node has them, but not for a hung disk. */
    public void publish(MetadataImage image) {
        if (!written
                && image.supports(FeatureLevel.CLUSTER_CHANGES)
                && !quorum.wantedNodes(image).contains(quorum.self().nodeId())) {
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
            MetaProperties.write(directory.files().disk(), directory.path(), quorum.self());
        } catch (IOException e) {
            LOG.warn(
                    "cannot write meta.properties, which only kafka-metadata-quorum.sh needs: {}",
                    Failures.describe(e));
        }
    }
}
