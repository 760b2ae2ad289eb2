package dev.varve.replication.peer;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.protobuf.ByteString;
import dev.varve.proto.common.BootstrapRecord;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.peer.Frame;
import dev.varve.proto.peer.Hello;
import dev.varve.proto.peer.PeerMessage;
import dev.varve.replication.PartitionId;
import dev.varve.replication.net.Acceptor;
import dev.varve.replication.net.EventLoops;
import dev.varve.replication.net.PooledPayload;
import dev.varve.replication.raft.CleanupBounds;
import dev.varve.replication.raft.LogStart;
import dev.varve.replication.raft.Message;
import dev.varve.replication.raft.OffsetAndEpoch;
import dev.varve.replication.raft.Payload;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.replica.ReplicaSpec;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.StableOffset;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Real links on loopback. */
class PeerNetworkTest {
    private static final PartitionId PARTITION = new PartitionId(new UUID(1, 1), 5);

    private static final UUID DISK = new UUID(2, 2);

    private final List<Peer> peers = new ArrayList<>();

    private final Map<Integer, Integer> ports = new HashMap<>();

    private final class Peer {
        final EventLoops loops;
        final LeaderRegistry leaders = new LeaderRegistry();
        final BlockingQueue<Envelope> received = new LinkedBlockingQueue<>();
        final BlockingQueue<String> reached = new LinkedBlockingQueue<>();
        final ClusterBootstrap cluster;
        final PeerNetwork network;
        final Acceptor port;

        Peer(int id, int loopCount, List<Integer> voters, Optional<BootstrapRecord> stored) throws IOException {
            loops = new EventLoops(loopCount);
            port = loops.listenForPeers(new InetSocketAddress(InetAddress.getLoopbackAddress(), portOf(id)));
            cluster = new ClusterBootstrap(
                    NodeInfo.newBuilder()
                            .setNodeId(id)
                            .setMetadataReplicaId(-id)
                            .build(),
                    new FirstContacts(
                            voters.stream()
                                    .map(voter -> new Contact(voter, "127.0.0.1", portOf(voter)))
                                    .toList(),
                            true,
                            0),
                    stored,
                    bootstrap -> completedFuture(null));
            network = new PeerNetwork(
                    loops,
                    PeerTls.NONE,
                    cluster,
                    leaders,
                    received::add,
                    request -> completedFuture(request.concat(request)),
                    new PeerLimits(partition -> Optional.of(DISK), reached::add, reached::add, reached::add));
            network.start(port);
            peers.add(this);
        }

        void awaitPeers(Integer... ids) {
            await().atMost(Duration.ofSeconds(30))
                    .until(() -> leaders.livePeers().equals(Set.of(ids)));
        }
    }

    private int portOf(int nodeId) {
        return ports.computeIfAbsent(nodeId, id -> TestPeers.freePort());
    }

    @AfterEach
    void stop() {
        peers.forEach(peer -> peer.loops.close());
    }

    @Test
    void aClusterIsBootstrappedOnlyWhenAllVotersHaveMet() throws Exception {
        Peer one = blank(1, 1, 2, 3);
        Peer two = blank(2, 1, 2, 3);
        one.awaitPeers(2);
        two.network
                .call(1, ByteString.EMPTY, 5000)
                .handle((reply, failure) -> reply)
                .join();
        assertThat(one.cluster.joined()).isNotDone();

        Peer three = blank(3, 1, 2, 3);

        BootstrapRecord bootstrap = one.cluster.joined().get(30, SECONDS);
        assertThat(bootstrap.getVotersList()).extracting(NodeInfo::getNodeId).containsExactly(1, 2, 3);
        assertThat(two.cluster.joined().get(30, SECONDS)).isEqualTo(bootstrap);
        assertThat(three.cluster.joined().get(30, SECONDS)).isEqualTo(bootstrap);
    }

    @Test
    void aWipedLowestVoterJoinsAndDoesNotBootstrapAgain() throws Exception {
        Peer wiped = blank(1, 1, 2);
        var unused = new Peer(2, 1, List.of(1, 2), Optional.of(bootstrap(7)));

        assertThat(wiped.cluster.joined().get(30, SECONDS)).isEqualTo(bootstrap(7));
    }

    @Test
    void batchesCallsAndAnnouncementsCrossBetweenNodesWithDifferentNumbersOfLoops() throws Exception {
        Peer one = new Peer(1, 2, List.of(1, 2), Optional.empty());
        Peer two = new Peer(2, 3, List.of(1, 2), Optional.empty());
        one.awaitPeers(2);
        two.awaitPeers(1);

        for (int size : List.of(10, 5 << 20)) {
            byte[] bytes = new byte[size];
            new SplittableRandom(size).nextBytes(bytes);
            CountDownLatch released = new CountDownLatch(1);
            Payload batches =
                    new PooledPayload(ByteBuffer.allocateDirect(size).put(bytes).flip(), released::countDown);
            one.network.send(2, append(PARTITION, batches));
            batches.release();

            Payload arrived = two.received.poll(30, SECONDS).message().payload().orElseThrow();
            assertThat(arrived.bytes()).isEqualTo(ByteBuffer.wrap(bytes));
            assertThat(released.await(30, SECONDS)).isTrue();
            arrived.release();
        }
        assertThat(two.network
                        .call(1, ByteString.copyFromUtf8("ab"), 30_000)
                        .get(30, SECONDS)
                        .toStringUtf8())
                .isEqualTo("abab");

        ReplicaSpec spec = new ReplicaSpec("orders", PARTITION, new ReplicaId(1, 11), List.of());
        one.leaders.update(
                spec,
                new ReplicaStatus(
                        4,
                        true,
                        true,
                        true,
                        0,
                        0,
                        StableOffset.at(0),
                        0,
                        ReplicaStatus.OFFLINE.epochHistory(),
                        List.of(1, 2),
                        false,
                        List.of()));
        await().until(() -> two.leaders
                .leaderOf(PARTITION)
                .equals(Optional.of(new LeaderAnnouncement(PARTITION, spec.self(), 4, true, List.of(1, 2)))));
        one.loops.close();
        two.awaitPeers();
        assertThat(two.leaders.leaderOf(PARTITION)).isEmpty();
    }

    @Test
    void aReplicaThatWritesNothingHoldsUpNoOtherPartitionOnItsConnection() throws Exception {
        Peer leader = blank(1, 1, 2);
        Peer follower = blank(2, 1, 2);
        leader.awaitPeers(2);
        Payload batches = Payload.of(ByteBuffer.allocateDirect(4 << 20));
        for (int count = 0; count < 30; count++) {
            await().pollInterval(Duration.ofMillis(1))
                    .atMost(Duration.ofSeconds(30))
                    .until(() -> leader.network.hasRoom(2, PARTITION));
            leader.network.send(2, append(PARTITION, batches));
        }
        PartitionId healthy = new PartitionId(PARTITION.topicId(), 6);

        leader.network.send(2, append(healthy, batches));

        await().atMost(Duration.ofSeconds(30))
                .until(() -> follower.received.stream()
                        .anyMatch(each -> each.partition().equals(healthy)));
        assertThat(follower.received)
                .as("half of the disk's 64 MiB, and the healthy one")
                .hasSize(8 + 1);
        assertThat(follower.reached.peek()).contains("node 1 has to send records again");
        follower.received.forEach(each -> each.message().payload().orElseThrow().release());
    }

    @Test
    void catchingUpLeavesRoomOnTheConnectionForNewWrites() throws Exception {
        Peer leader = blank(1, 1, 2);
        Peer follower = blank(2, 1, 2);
        leader.awaitPeers(2);
        CompletableFuture<Void> wake = new CompletableFuture<>();
        // Until this ends the data connection sends nothing, as towards a slow follower.
        leader.loops.data(0).execute(wake::join);
        Payload batches = Payload.of(ByteBuffer.allocateDirect(1 << 20));
        while (leader.network.hasRoom(2, PARTITION)) {
            leader.network.send(2, append(PARTITION, batches));
        }
        PartitionId live = new PartitionId(PARTITION.topicId(), 6);

        leader.network.send(2, append(live, batches));
        wake.complete(null);

        Envelope next;
        do {
            next = follower.received.poll(30, SECONDS);
            assertThat(next).as("the new write was not dropped").isNotNull();
            next.message().payload().orElseThrow().release();
        } while (!next.partition().equals(live));
    }

    private static Envelope append(PartitionId partition, Payload batches) {
        Message append = new Message.Append(
                1,
                new OffsetAndEpoch(1, 0),
                9,
                null,
                batches,
                null,
                OffsetAndEpoch.NONE,
                LogStart.ZERO,
                CleanupBounds.NONE,
                true,
                0,
                OffsetAndEpoch.NONE);
        return new Envelope(partition, new ReplicaId(1, 11), 12, append);
    }

    @Test
    void aNodeThatFallsSilentIsDroppedAndLinkedAgainWhenItWakes() throws Exception {
        Peer one = blank(1, 1, 2);
        Peer two = blank(2, 1, 2);
        two.awaitPeers(1);
        CompletableFuture<Void> wake = new CompletableFuture<>();

        one.loops.control().execute(wake::join);
        two.awaitPeers();
        wake.complete(null);

        two.awaitPeers(1);
        assertThat(two.leaders.view(PARTITION).links()).containsEntry(1, 2L);
    }

    static Stream<Arguments> badHellos() {
        return Stream.of(
                badHello("belongs to the cluster", hello -> hello.setBootstrap(bootstrap(8))),
                badHello(
                        "speaks versions 2 to 3",
                        hello -> hello.setMinVersion(2).setMaxVersion(3)),
                badHello("looks for node 3", hello -> hello.setToNodeId(3)),
                badHello("looks for node -1", hello -> hello.setToNodeId(Contact.ANY_NODE)),
                badHello("connection 0 of 1000", hello -> hello.setDataConnections(1000)));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("badHellos")
    void refusesAHelloAndSaysWhy(String reason, Hello hello) throws Exception {
        Peer one = new Peer(1, 1, List.of(1, 2), Optional.of(bootstrap(7)));
        byte[] frame = Frame.newBuilder()
                .setMessage(PeerMessage.newBuilder().setHello(hello))
                .build()
                .toByteArray();

        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), one.port.port())) {
            socket.setSoTimeout(30_000);
            socket.getOutputStream()
                    .write(ByteBuffer.allocate(4 + frame.length)
                            .putInt(frame.length)
                            .put(frame)
                            .array());
            socket.getInputStream().skipNBytes(4);

            assertThat(Frame.parseFrom(socket.getInputStream().readAllBytes())
                            .getMessage()
                            .getRejection()
                            .getReason())
                    .contains(reason);
        }
    }

    private static Arguments badHello(String reason, UnaryOperator<Hello.Builder> change) {
        Hello.Builder hello = Hello.newBuilder()
                .setMinVersion(1)
                .setMaxVersion(1)
                .setToNodeId(1)
                .setDataConnections(1)
                .addAllConfiguredVoters(List.of(1, 2));
        return Arguments.of(
                reason,
                change.apply(hello.setNode(NodeInfo.newBuilder().setNodeId(2))).build());
    }

    private Peer blank(int id, Integer... voters) throws IOException {
        return new Peer(id, 1, List.of(voters), Optional.empty());
    }

    private static BootstrapRecord bootstrap(long clusterId) {
        return TestPeers.cluster(clusterId, 1, 2);
    }
}
