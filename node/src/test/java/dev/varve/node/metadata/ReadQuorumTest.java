package dev.varve.node.metadata;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.proto.admin.ImageProgress;
import dev.varve.replication.Protos;
import dev.varve.replication.raft.LeaderChangeEntry;
import dev.varve.replication.raft.ReplicaId;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Node 1 asks. Its last entry names A, B and C, and its image has reached sequence number 5. */
class ReadQuorumTest {
    private static final ReplicaId A = new ReplicaId(1, -1);
    private static final ReplicaId B = new ReplicaId(2, -2);
    private static final ReplicaId C = new ReplicaId(3, -3);
    private static final LeaderChangeEntry OWN = new LeaderChangeEntry(4, 0, List.of(A, B, C));

    private static ImageProgress.Builder answer(ReplicaId from, LeaderChangeEntry last, long sequenceNr) {
        return ImageProgress.newBuilder()
                .setEra(0)
                .setSequenceNr(sequenceNr)
                .setReplica(ImageProgress.Replica.newBuilder()
                        .setId(from.id())
                        .setLastLeaderChange(Protos.toProto(last))
                        .setFullyApplied(true));
    }

    /** Returns the sequence number to reach, or -1 if B's answer does not count. */
    private static long withAnswerOfB(ImageProgress.Builder answer) {
        return ReadQuorum.imageToReach(OWN, Map.of(A, answer(A, OWN, 5).build(), B, answer.build()))
                .map(ImageVersion::sequenceNr)
                .orElse(-1L);
    }

    @Test
    void aLaterEntryCountsOnlyWithTheSameVoters() {
        assertThat(withAnswerOfB(answer(B, new LeaderChangeEntry(5, 0, List.of(C, B, A)), 9)))
                .isEqualTo(9);
        assertThat(withAnswerOfB(answer(B, new LeaderChangeEntry(3, 0, List.of(A, B)), 2)))
                .isEqualTo(5);
        assertThat(withAnswerOfB(answer(B, new LeaderChangeEntry(5, 0, List.of(B, C)), 9)))
                .isEqualTo(-1);
    }

    @Test
    void theReplicaOfAWipedNodeDoesNotAnswerForTheOneThatItLost() {
        assertThat(withAnswerOfB(answer(new ReplicaId(2, -20), OWN, 5))).isEqualTo(-1);
    }

    @Test
    void aNodeOfTheFirstReleaseCountsOnceItHasAnImage() {
        assertThat(withAnswerOfB(ImageProgress.newBuilder().setSequenceNr(9))).isEqualTo(9);
        assertThat(withAnswerOfB(ImageProgress.newBuilder())).isEqualTo(-1);
    }
}
