package dev.varve.replication.peer;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.varve.proto.peer.LeaderAnnouncements;
import dev.varve.replication.PartitionId;
import dev.varve.replication.raft.ReplicaId;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** This is node 1. It is linked only to node 3, which is also linked to node 2. */
class IndirectLeaderViewTest {
    private static final PartitionId PARTITION = PartitionId.METADATA;
    private static final ReplicaId FAR = new ReplicaId(2, 2);
    private static final ReplicaId REPORTER = new ReplicaId(3, 3);
    private static final LeaderAnnouncement FAR_ANNOUNCEMENT =
            new LeaderAnnouncement(PARTITION, FAR, 5, true, List.of(2, 3));

    private final LeaderRegistry here = new LeaderRegistry();
    private final LeaderRegistry atWitness = new LeaderRegistry();
    private volatile boolean failing;
    private final IndirectLeaderView indirectLeaders = new IndirectLeaderView(
            here,
            (reporter, about) ->
                    failing ? failedFuture(new IOException("gone")) : completedFuture(atWitness.leaderReportOf(about)));

    @BeforeEach
    void learnOfTheFarNode() {
        here.onLinkUp(REPORTER, LeaderAnnouncements.getDefaultInstance());
        atWitness.onLinkUp(FAR, encoded(FAR_ANNOUNCEMENT));
        refreshUntilHeardIs(true);
    }

    @Test
    void clientsAreSentToALeaderThatOnlyAPeerReachesButElectionsKnowNothingOfIt() {
        assertThat(indirectLeaders.leaderOf(PARTITION)).contains(FAR_ANNOUNCEMENT);
        assertThat(here.view(PARTITION).announcements()).isEmpty();
    }

    @Test
    void aHigherEpochWins() {
        LeaderAnnouncement newer = new LeaderAnnouncement(PARTITION, REPORTER, 6, true, List.of(1, 3));
        here.onAnnouncements(3, encoded(newer));

        assertThat(indirectLeaders.leaderOf(PARTITION)).contains(newer);
    }

    @Test
    void aDirectLinkOverridesTheReport() {
        here.onLinkUp(FAR, LeaderAnnouncements.getDefaultInstance());

        assertThat(indirectLeaders.leaderOf(PARTITION)).isEmpty();
    }

    @Test
    void theReportEndsWhenTheReporterLosesTheNode() {
        atWitness.onLinkDown(2);
        refreshUntilHeardIs(false);

        assertThat(indirectLeaders.leaderOf(PARTITION)).isEmpty();
    }

    @Test
    void theReportEndsWhenTheReporterCannotBeAsked() {
        failing = true;
        refreshUntilHeardIs(false);

        assertThat(indirectLeaders.leaderOf(PARTITION)).isEmpty();
    }

    private void refreshUntilHeardIs(boolean expected) {
        await().pollInSameThread().until(() -> {
            indirectLeaders.refresh(Set.of(2, 3));
            return indirectLeaders.isHeard(2) == expected;
        });
    }

    private static LeaderAnnouncements encoded(LeaderAnnouncement announcement) {
        return LeaderAnnouncements.newBuilder().addLed(announcement.toProto()).build();
    }
}
