package dev.varve.node.metadata;

import dev.varve.proto.admin.ImageProgress;
import dev.varve.replication.Protos;
import dev.varve.replication.raft.ForcedElectionEpochs;
import dev.varve.replication.raft.LeaderChangeEntry;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.replica.ReplicaStatus;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Decides from the voters' answers which image has every change that was committed before they were asked. It is the
 * pure part of {@link MetadataReadBarrier}.
 *
 * <p>The asking node's idea of the voters may be any number of changes old. But voters change one at a time, so a
 * majority of an old set includes a replica that holds the next leader-change entry. That replica's answer does not
 * count, and so an old set never makes a majority.
 */
public final class ReadQuorum {
    private ReadQuorum() {}

    /**
     * What a node says about its own replica of the metadata.
     *
     * @param appliedOffset its image has all events below this offset. Read it after the status
     */
    public static ImageProgress.Replica describe(
            ReplicaId self, LeaderChangeEntry lastEntry, ReplicaStatus status, long appliedOffset) {
        return ImageProgress.Replica.newBuilder()
                .setId(self.id())
                .setLastLeaderChange(Protos.toProto(lastEntry))
                // An event at the end of its log may have committed without its knowledge.
                .setFullyApplied(!status.equals(ReplicaStatus.OFFLINE)
                        && !status.inDoubt()
                        && appliedOffset >= status.endOffset())
                .build();
    }

    /**
     * Empty unless the answers of a majority count.
     *
     * @param own the asking node's last leader-change entry
     * @param answers by the replica that runs on the answering node, as its link says
     */
    public static Optional<ImageVersion> imageToReach(LeaderChangeEntry own, Map<ReplicaId, ImageProgress> answers) {
        List<ImageVersion> counted = own.voters().stream()
                .filter(voter -> answers.containsKey(voter) && counts(own, voter, answers.get(voter)))
                .map(answers::get)
                .map(answer -> new ImageVersion(
                        answer.hasEra() ? answer.getEra() : ForcedElectionEpochs.of(own.epoch()),
                        answer.getSequenceNr()))
                .toList();
        return counted.size() > own.voters().size() / 2
                ? counted.stream()
                        .max(Comparator.comparingInt(ImageVersion::era).thenComparingLong(ImageVersion::sequenceNr))
                : Optional.empty();
    }

    private static boolean counts(LeaderChangeEntry own, ReplicaId voter, ImageProgress answer) {
        if (!answer.hasReplica()) {
            // The first release says no more. It runs only at feature level 1, where the same nodes always vote.
            return answer.getSequenceNr() > 0;
        }
        LeaderChangeEntry theirs = Protos.fromProto(answer.getReplica().getLastLeaderChange());
        boolean votersHaveChanged = theirs.epoch() > own.epoch() && !haveSameVoters(own, theirs);
        return answer.getReplica().getId() == voter.id() && answer.getReplica().getFullyApplied() && !votersHaveChanged;
    }

    private static boolean haveSameVoters(LeaderChangeEntry one, LeaderChangeEntry other) {
        return one.voters().size() == other.voters().size() && one.voters().containsAll(other.voters());
    }
}
