package dev.varve.replication.peer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.proto.peer.Heartbeat;
import dev.varve.proto.peer.LeaderAnnouncements;
import dev.varve.proto.peer.PeerMessage;
import dev.varve.replication.raft.ReplicaId;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ControlProtocolTest {
    private static final ReplicaId PEER = new ReplicaId(2, 12);
    private static final LeaderAnnouncements NONE = LeaderAnnouncements.getDefaultInstance();

    private final LeaderRegistry leaders = new LeaderRegistry();
    private final List<PeerMessage> sent = new ArrayList<>();
    private final ControlProtocol link = new ControlProtocol(2, leaders, message -> sent.add(message.build()));

    @Test
    void theDiallerAnnouncesFirstAndOnlyOnce() {
        link.onConnected();
        assertThat(leaders.livePeers()).isEmpty();

        link.onAnnouncements(PEER, NONE);
        assertThat(sent).singleElement().matches(PeerMessage::hasAnnouncements);
        assertThat(leaders.livePeers()).containsExactly(2);
    }

    @Test
    void theOtherEndSendsNoChangesBeforeItHasAnsweredWithAllItsAnnouncements() {
        link.onOwnChanges(NONE);
        assertThat(sent).isEmpty();

        link.onAnnouncements(PEER, NONE);
        link.onOwnChanges(NONE);
        assertThat(sent).hasSize(2).allMatch(PeerMessage::hasAnnouncements);
    }

    @Test
    void onlyAnEchoKeepsALinkAlive() {
        link.onAnnouncements(PEER, NONE);
        for (int beat = 0; beat < 20; beat++) {
            assertThat(link.onTimer()).isTrue();
            link.onHeartbeat(Heartbeat.newBuilder().setEcho(true).build());
        }
        for (int beat = 0; beat < 4; beat++) {
            assertThat(link.onTimer()).isTrue();
            link.onHeartbeat(Heartbeat.getDefaultInstance());
            assertThat(sent.get(sent.size() - 1).getHeartbeat().getEcho()).isTrue();
        }
        assertThat(link.onTimer()).isFalse();

        link.onClosed();
        assertThat(leaders.livePeers()).isEmpty();
    }

    @Test
    void aLinkHasSixSecondsToComeUpAndSendsNoHeartbeatMeanwhile() {
        assertThat(IntStream.range(0, 100).takeWhile(beat -> link.onTimer())).hasSize(24);
        assertThat(sent).isEmpty();
    }
}
