package dev.varve.replication.raft;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class MinInSyncTest extends RaftFixture {
    @Test
    void aMinimumAboveTheReplicasWaitsForAllOfThem() {
        config = new RaftConfig(true, 5, 30_000, 100);
        serveEpoch1();
        raft.setTargetVoters(new TargetVoters(VOTERS, 0));
        assertThat(raft.hasEnoughInSync()).isTrue();

        raft.onProduced(RECORDS, 12);
        raft.onSynced(12);
        ack(B, at(1, 12), at(1, 12));
        assertThat(raft.acknowledgedOffset()).isEqualTo(10);
        ack(C, at(1, 12), at(1, 12));
        assertThat(raft.acknowledgedOffset()).isEqualTo(12);
    }

    /** As after a forced election, which leaves one voter while the other replicas are rebuilt. */
    @Test
    void theCapIsTheAssignedReplicasAndNotTheVotersOfTheMoment() {
        config = new RaftConfig(true, 2, 30_000, 100);
        stored = DurableState.initial(List.of(A));
        start(Map.of());
        raft.setTargetVoters(new TargetVoters(List.of(A), 0));
        assertThat(raft.hasEnoughInSync()).isTrue();

        raft.setTargetVoters(new TargetVoters(VOTERS, 1));
        assertThat(raft.hasEnoughInSync()).isFalse();
    }
}
