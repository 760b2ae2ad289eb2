package dev.varve.node;

import dev.varve.node.disk.DataDirectories;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.QuorumImage;
import dev.varve.proto.common.NodeInfo;
import dev.varve.replication.Failures;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The two ways in which a running node reports that it cannot go on. Thread-safe. */
final class NodeFailures {
    final CompletableFuture<String> halted = new CompletableFuture<>();
    final CompletableFuture<String> identityLost = new CompletableFuture<>();
    private final DataDirectories directories;

    NodeFailures(DataDirectories directories) {
        this.directories = directories;
    }

    /** Returns null, to fit {@link CompletableFuture#exceptionally}. */
    @Nullable
    Void halt(String what, Throwable cause) {
        halted.complete(what + ": " + Failures.describe(cause));
        return null;
    }

    /** Halts the node, and returns false, if the cluster has removed it. */
    boolean requireMember(NodeInfo self, MetadataImage image) {
        boolean removed = image.quorum().isRemoved(self);
        if (removed) {
            halted.complete(QuorumImage.explainRemoval(self.getNodeId()));
        }
        return !removed;
    }

    /** A node that cannot be rebuilt from others halts instead. */
    void onIdentityLost(String reason) {
        (directories.canBeRebuilt() ? identityLost : halted).complete(reason);
    }
}
