package dev.varve.replication.peer;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.proto.common.BootstrapRecord;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.peer.Hello;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class HandshakeTest {
    private static final Optional<BootstrapRecord> FOUNDED_BY_2_AND_3 = Optional.of(TestPeers.cluster(7, 2, 3));

    private long runs;

    @Test
    void exactlyOneMemberOfEachPairDialsWhateverTheirListsSay() {
        List<Handshake> members = IntStream.rangeClosed(1, 4)
                .mapToObj(id -> node(id, FOUNDED_BY_2_AND_3, id, 9))
                .toList();

        for (int low = 1; low <= 4; low++) {
            for (int high = low + 1; high <= 4; high++) {
                assertThat(members.get(low - 1).dials(high))
                        .isNotEqualTo(members.get(high - 1).dials(low));
            }
        }
        assertThat(members.get(0).dials(2)).as("as in the first release").isTrue();
        assertThat(members.get(1).admit(helloOf(members.get(0), 2))).isEmpty();
    }

    @Test
    void aMemberNamesTheFoundersWhichTheFirstReleaseCompares() {
        assertThat(helloOf(node(1, FOUNDED_BY_2_AND_3, 1, 9), 2).getConfiguredVotersList())
                .containsExactly(2, 3);
    }

    @Test
    void nodesWithNoClusterLinkOnlyIfTheirListsAgree() {
        Handshake one = node(1, Optional.empty(), 1, 2);

        assertThat(one.admit(helloOf(node(2, Optional.empty(), 1, 2), 1))).isEmpty();
        assertThat(one.admit(helloOf(node(2, Optional.empty(), 1, 2, 3), 1)).orElseThrow())
                .contains("names the nodes [1, 2, 3] on node 2, but [1, 2] on node 1");
    }

    @Test
    void aNodeTellsItselfFromAnotherWithItsId() {
        Handshake one = node(1, Optional.empty());

        assertThat(one.admit(one.introduction(Contact.ANY_NODE).getHello())).isEmpty();
        assertThat(one.admit(
                        node(1, Optional.empty()).introduction(Contact.ANY_NODE).getHello()))
                .contains("another running node has node.id 1");
    }

    private static Hello helloOf(Handshake from, int to) {
        return from.hello(to, 1, PeerLink.CONTROL, 1).getHello();
    }

    private Handshake node(int id, Optional<BootstrapRecord> stored, int... listed) {
        List<Contact> contacts = IntStream.of(listed)
                .mapToObj(other -> new Contact(other, "host", other))
                .toList();
        return new Handshake(
                new ClusterBootstrap(
                        NodeInfo.newBuilder().setNodeId(id).build(),
                        new FirstContacts(contacts, true, 0),
                        stored,
                        record -> completedFuture(null)),
                ++runs);
    }
}
