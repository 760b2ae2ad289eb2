package dev.varve.node.metadata;

import dev.varve.proto.metadata.ReplicaAssignment;
import dev.varve.replication.Protos;
import dev.varve.replication.replica.DirectoryBinding;
import dev.varve.replication.replica.ReplicaSpec;
import java.util.Optional;
import java.util.UUID;

/** How the metadata stores a {@link DirectoryBinding}. */
public final class DirectoryBindings {
    private DirectoryBindings() {}

    public static DirectoryBinding of(ReplicaAssignment replica) {
        UUID source = Protos.fromProto(replica.getDirectoryId());
        return new DirectoryBinding(
                source,
                replica.hasMove() ? Protos.fromProto(replica.getMove().getFutureDirectoryId()) : source,
                replica.hasMove() ? Protos.fromProto(replica.getMove().getWantedDirectoryId()) : source,
                replica.getDirectoryVersion());
    }

    /** Empty if the image does not assign that replica. */
    public static Optional<DirectoryBinding> find(MetadataImage image, ReplicaSpec spec) {
        return image.partition(spec.partition()).stream()
                .flatMap(partition -> TopicImage.running(partition).stream())
                .filter(replica -> replica.getReplica().getId() == spec.self().id())
                .map(DirectoryBindings::of)
                .findFirst();
    }

    public static ReplicaAssignment rebind(ReplicaAssignment replica, DirectoryBinding binding) {
        ReplicaAssignment.Builder next = replica.toBuilder()
                .setDirectoryId(Protos.toProto(binding.source()))
                .setDirectoryVersion(binding.version())
                .clearMove();
        if (binding.isMoving()) {
            next.getMoveBuilder()
                    .setFutureDirectoryId(Protos.toProto(binding.future()))
                    .setWantedDirectoryId(Protos.toProto(binding.wanted()));
        }
        return next.build();
    }
}
