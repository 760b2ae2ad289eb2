package dev.varve.replication.peer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.proto.peer.LeaderAnnouncements;
import dev.varve.replication.PartitionId;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.replica.ReplicaSpec;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.StableOffset;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What a stopping node waits for. */
class LeaderRegistryTest {
    private static final PartitionId PARTITION = new PartitionId(new UUID(1, 2), 0);
    private static final ReplicaId SUCCESSOR = new ReplicaId(2, 12);

    private final LeaderRegistry leaders = new LeaderRegistry();

    @BeforeEach
    void leadEpochThree() {
        leaders.onLinkUp(SUCCESSOR, LeaderAnnouncements.getDefaultInstance());
        publish(3, true);
    }

    @Test
    void aLeaderThatStepsDownForASuccessorWaitsUntilThatServes() {
        CompletableFuture<Void> transferred = leaders.whenLeadershipIsTransferred();

        publish(4, false);
        announceSuccessor(false);
        assertThat(transferred).isNotDone();

        announceSuccessor(true);
        assertThat(transferred).isDone();
    }

    @Test
    void aLeaderWithNoSuccessorWaitsOnlyUntilItHasSteppedDown() {
        CompletableFuture<Void> transferred = leaders.whenLeadershipIsTransferred();
        assertThat(transferred).isNotDone();

        publish(3, false);
        assertThat(transferred).isDone();
    }

    private void publish(int epoch, boolean leading) {
        leaders.update(
                new ReplicaSpec("orders", PARTITION, new ReplicaId(1, 11), List.of()),
                new ReplicaStatus(
                        epoch,
                        leading,
                        leading,
                        true,
                        0,
                        0,
                        StableOffset.at(0),
                        0,
                        ReplicaStatus.OFFLINE.epochHistory(),
                        List.of(1, 2),
                        false,
                        List.of()));
    }

    private void announceSuccessor(boolean serving) {
        LeaderAnnouncement announcement = new LeaderAnnouncement(PARTITION, SUCCESSOR, 4, serving, List.of(1, 2));
        leaders.onAnnouncements(
                SUCCESSOR.nodeId(),
                LeaderAnnouncements.newBuilder().addLed(announcement.toProto()).build());
    }
}
