package dev.varve.replication.peer;

import static com.google.protobuf.ByteString.copyFromUtf8;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.google.protobuf.ByteString;
import dev.varve.proto.common.Endpoint;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.peer.Call;
import dev.varve.proto.peer.CallReply;
import dev.varve.proto.peer.PeerMessage;
import dev.varve.replication.net.Acceptor;
import dev.varve.replication.net.EventLoops;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Calls between nodes on loopback, and with a peer of the first release. */
@Timeout(60)
class PeerRpcTest {
    private static final int NO_HURRY_MS = 60_000;

    private final List<Peer> peers = new ArrayList<>();
    private final CompletableFuture<Void> blocked = new CompletableFuture<>();
    private final CompletableFuture<Void> unblock = new CompletableFuture<>();

    private final class Peer {
        final EventLoops loops = new EventLoops(1);
        final LeaderRegistry leaders = new LeaderRegistry();
        final PeerNetwork network;
        final Acceptor port;

        Peer(int id) throws IOException {
            NodeInfo self = NodeInfo.newBuilder()
                    .setNodeId(id)
                    .setMetadataReplicaId(-id)
                    .build();
            network = new PeerNetwork(
                    loops,
                    PeerTls.NONE,
                    new ClusterBootstrap(
                            self,
                            new FirstContacts(List.of(), true, 0),
                            Optional.of(TestPeers.cluster(7, 1, 2)),
                            bootstrap -> completedFuture(null)),
                    leaders,
                    envelope -> {},
                    PeerRpcTest.this::answer,
                    PeerLimits.UNREPORTED);
            port = loops.listenForPeers(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
            network.start(port);
            peers.add(this);
        }

        void dial(int portOfNodeOne) {
            network.useAddresses(Map.of(
                    1,
                    Endpoint.newBuilder()
                            .setHost("127.0.0.1")
                            .setPort(portOfNodeOne)
                            .build()));
        }

        void awaitLink() {
            await().pollInterval(Duration.ofMillis(5))
                    .atMost(Duration.ofSeconds(30))
                    .until(() -> !leaders.livePeers().isEmpty());
        }

        CompletableFuture<String> call(int nodeId, String request) {
            return network.call(nodeId, copyFromUtf8(request), NO_HURRY_MS).thenApply(ByteString::toStringUtf8);
        }
    }

    private CompletionStage<ByteString> answer(ByteString request) {
        return switch (request.toStringUtf8()) {
            case "fail" -> failedFuture(new IOException("the disk is full"));
            case "throw" -> throw new IllegalStateException("a bug");
            case "never" -> new CompletableFuture<>();
            case "block" -> {
                blocked.complete(null);
                unblock.join();
                yield completedFuture(request);
            }
            default -> completedFuture(request.concat(request));
        };
    }

    /** Returns node 2, linked to node 1. */
    private Peer linkedPair() throws IOException {
        Peer one = new Peer(1);
        Peer two = new Peer(2);
        two.dial(one.port.port());
        one.awaitLink();
        two.awaitLink();
        return two;
    }

    @AfterEach
    void stop() {
        unblock.complete(null);
        peers.forEach(peer -> peer.loops.close());
    }

    @Test
    void aFailedHandlerTellsTheCallerWhyAndTheLinkStays() throws Exception {
        Peer two = linkedPair();

        assertThatThrownBy(two.call(1, "fail")::join)
                .cause()
                .isInstanceOf(RemoteCallException.class)
                .hasMessage("node 1 could not answer: the disk is full");
        assertThatThrownBy(peers.get(0).call(2, "throw")::join).cause().hasMessage("node 2 could not answer: a bug");
        assertThat(two.call(1, "ab").join()).isEqualTo("abab");
    }

    @Test
    void aCallEndsAtItsDeadlineOrWithItsLink() throws Exception {
        Peer two = linkedPair();
        CompletableFuture<String> patient = two.call(1, "never");

        assertThatThrownBy(two.network.call(1, copyFromUtf8("never"), 20)::join)
                .hasCauseInstanceOf(TimeoutException.class);
        assertThat(two.call(1, "ab").join()).isEqualTo("abab");
        assertThat(patient).isNotDone();

        peers.get(0).loops.close();
        assertThatThrownBy(patient::join).cause().hasMessage("node 1 is gone");
        assertThatThrownBy(two.call(1, "ab")::join).cause().hasMessage("the node cannot be asked now");
    }

    @Test
    void heartbeatsGoOnWhileCallsAreStuckAndFillTheirConnection() throws Exception {
        Peer two = linkedPair();
        CompletableFuture<String> stuck = two.call(1, "block");
        blocked.join();

        ByteString large = ByteString.copyFrom(new byte[8 << 20]);
        List<CompletableFuture<ByteString>> flood = new ArrayList<>();
        for (int count = 0; count < 10; count++) {
            flood.add(two.network.call(1, large, NO_HURRY_MS));
        }
        assertThatThrownBy(flood.get(9)::join).cause().hasMessageContaining("so it is sent no more");

        // A link is dropped after five heartbeats with no echo, which would fail the call.
        await().during(Duration.ofMillis(1750)).atMost(Duration.ofSeconds(30)).until(() -> !stuck.isDone());
        unblock.complete(null);
        assertThat(stuck.join()).isEqualTo("block");
    }

    @Test
    void anOldPeerThatDialsIsAnsweredOnTheControlConnectionAndNeverWithAnError() throws Exception {
        Peer one = new Peer(1);
        try (OldPeer old = new OldPeer()) {
            old.dial(one.port.port());

            old.send(PeerMessage.newBuilder().setCall(Call.newBuilder().setId(1).setRequest(copyFromUtf8("fail"))));
            old.send(PeerMessage.newBuilder().setCall(Call.newBuilder().setId(2).setRequest(copyFromUtf8("ab"))));

            assertThat(old.nextCallOrReply().getCallReply())
                    .as("it would take an error for an empty reply, which can mean success")
                    .isEqualTo(CallReply.newBuilder()
                            .setId(2)
                            .setReply(copyFromUtf8("abab"))
                            .build());
            one.awaitLink();
            assertThatACallReaches(old, one, 2);
        }
    }

    @Test
    void anOldPeerIsDialledWithNoRpcConnection() throws Exception {
        try (ServerSocket port = new ServerSocket(0, 8, InetAddress.getLoopbackAddress());
                OldPeer old = new OldPeer()) {
            Peer two = new Peer(2);
            two.dial(port.getLocalPort());
            old.accept(port);
            two.awaitLink();

            assertThatACallReaches(old, two, 1);
        }
    }

    private static void assertThatACallReaches(OldPeer old, Peer caller, int oldNodeId) throws Exception {
        CompletableFuture<String> reply = caller.call(oldNodeId, "question");
        Call call = old.nextCallOrReply().getCall();
        assertThat(call.getRequest().toStringUtf8()).isEqualTo("question");

        old.send(PeerMessage.newBuilder()
                .setCallReply(CallReply.newBuilder().setId(call.getId()).setReply(copyFromUtf8("answer"))));
        assertThat(reply.join()).isEqualTo("answer");
    }
}
