package dev.varve.replication.peer;

import static dev.varve.replication.peer.ControlProtocol.HEARTBEAT_MS;
import static dev.varve.replication.peer.ControlProtocol.MAX_MISSED_HEARTBEATS;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.varve.proto.common.Endpoint;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.peer.Hello;
import dev.varve.proto.peer.LeaderAnnouncements;
import dev.varve.proto.peer.PeerMessage;
import dev.varve.proto.peer.Rejection;
import dev.varve.replication.Protos;
import dev.varve.replication.net.Channels;
import dev.varve.replication.net.EventLoops;
import dev.varve.replication.net.NetworkFault;
import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Opens the links to other nodes, sends their heartbeats and drops those that fail. It runs on the control loop. */
final class PeerLinkManager {
    private static final Logger LOG = LoggerFactory.getLogger(PeerLinkManager.class);

    /** A data loop that blocks on a hung disk cannot even give up its leaderships, so the node then drops all its links. */
    private static final int STUCK_LOOP_HEARTBEATS = 40;

    private static final int MAX_LINKS = 1024;

    private final EventLoops loops;
    private final PeerTls tls;
    /** Connections that have not said hello, the oldest first. */
    private final Set<Channel> unidentified = new LinkedHashSet<>();

    private final ClusterBootstrap cluster;
    private final Handshake handshake;
    private final PeerDialler dialler;
    private final PeerDiscovery discovery;
    private final LeaderRegistry leaders;
    private final PeerRpc rpc;
    private final ReplicaInbox inbox;
    private final PeerLimits limits;
    private final Map<Integer, PeerLink> links = new ConcurrentHashMap<>();
    private final RefusalLog refusals;
    private final AtomicInteger loopsNotResponding = new AtomicInteger();
    private int heartbeatsSinceLoopProbe;

    /** Set before the first connection, if faults can be injected. */
    volatile @Nullable IntFunction<NetworkFault> networkFaults;

    PeerLinkManager(
            EventLoops loops,
            PeerTls tls,
            ClusterBootstrap cluster,
            LeaderRegistry leaders,
            PeerRpc rpc,
            Consumer<Envelope> replicas,
            PeerLimits limits) {
        this.loops = loops;
        this.tls = tls;
        this.cluster = cluster;
        this.handshake = new Handshake(cluster, ThreadLocalRandom.current().nextLong());
        this.dialler = new PeerDialler(loops, tls, this::execute);
        this.discovery = new PeerDiscovery(this, handshake, dialler, unidentified);
        this.refusals = new RefusalLog(LOG, discovery.addresses::isExpected);
        this.leaders = leaders;
        this.rpc = rpc;
        this.inbox = new ReplicaInbox(replicas, limits);
        this.limits = limits;
    }

    /** For any thread. */
    @Nullable
    PeerLink to(int nodeId) {
        return links.get(nodeId);
    }

    /** For any thread. */
    void execute(Runnable task) {
        try {
            loops.control().execute(task);
        } catch (RejectedExecutionException e) {
            LOG.debug("the node is stopping", e);
        }
    }

    List<PeerLink> alive() {
        return links.values().stream().filter(link -> link.control.isAlive()).toList();
    }

    void start(long portOpenMs) {
        discovery.start(portOpenMs);
        var unused = loops.control().scheduleWithFixedDelay(this::heartbeat, HEARTBEAT_MS, HEARTBEAT_MS, MILLISECONDS);
        var unusedJoin = cluster.known()
                .thenAcceptAsync(bootstrap -> links.values().forEach(this::sendBootstrap), this::execute);
    }

    void accept(Channel channel) {
        if (unidentified.size() >= PeerLimits.MAX_UNIDENTIFIED) {
            Channel oldest = unidentified.iterator().next();
            unidentified.remove(oldest);
            Channels.close(oldest);
            limits.connections()
                    .accept(PeerLimits.MAX_UNIDENTIFIED
                            + " connections to the peer port have not said hello, so the oldest is closed");
        }
        unidentified.add(channel);
        channel.closeFuture().addListener(closed -> execute(() -> unidentified.remove(channel)));
        tls.secure(channel, null);
        var unused = newConnection(channel, this::onHello);
    }

    PeerConnection newConnection(Channel channel, BiConsumer<PeerConnection, PeerMessage> onHello) {
        return new PeerConnection(this, inbox, rpc, channel, onHello);
    }

    void useAddresses(Map<Integer, Endpoint> known) {
        discovery.addresses.useRegistered(known);
        dialMissing();
    }

    private void heartbeat() {
        if (isLoopStuck()) {
            List.copyOf(links.values()).forEach(link -> drop(link, "one of this node's own event loops is stuck"));
            return;
        }
        for (PeerLink link : List.copyOf(links.values())) {
            if (!link.control.onTimer()) {
                drop(link, "it has not answered for " + MAX_MISSED_HEARTBEATS * HEARTBEAT_MS + " ms");
            }
        }
        dialMissing();
        discovery.tick();
        refusals.onHeartbeat();
    }

    private boolean isLoopStuck() {
        if (++heartbeatsSinceLoopProbe > MAX_MISSED_HEARTBEATS && loopsNotResponding.get() == 0) {
            heartbeatsSinceLoopProbe = 0;
            loopsNotResponding.set(loops.count());
            IntStream.range(0, loops.count())
                    .forEach(index -> loops.data(index).execute(loopsNotResponding::decrementAndGet));
        }
        return heartbeatsSinceLoopProbe > STUCK_LOOP_HEARTBEATS;
    }

    void dialMissing() {
        discovery.addresses.byNode().forEach((node, contacts) -> {
            if (!links.containsKey(node) && links.size() < MAX_LINKS && handshake.dials(node)) {
                PeerLink link = new PeerLink(
                        node, ThreadLocalRandom.current().nextLong(), loops.count(), contacts.get(0), leaders);
                links.put(node, link);
                dial(link, PeerLink.CONTROL);
            }
        });
    }

    private EventLoop loopOf(PeerLink link, int index) {
        return index == PeerLink.CONTROL ? loops.control() : link.isData(index) ? loops.data(index - 1) : loops.rpc();
    }

    private void dial(PeerLink link, int index) {
        dialler.dial(
                requireNonNull(link.dialledAt),
                loopOf(link, index),
                channel -> newConnection(channel, this::onHello).join(link, index),
                connected -> {
                    if (connected.isPresent() && isCurrent(link)) {
                        link.own(connected.get());
                        PeerFrames.send(
                                connected.get(), handshake.hello(link.nodeId, link.id, index, link.dataConnections));
                    } else {
                        connected.ifPresent(Channels::close);
                        drop(link, "it cannot be reached");
                    }
                });
    }

    /** The first message of a connection, other than the answer to an introduction. */
    private void onHello(PeerConnection connection, PeerMessage message) {
        PeerLink dialled = connection.link();
        Hello hello = message.getHello();
        Optional<String> refusal = reasonToRefuse(message);
        if (refusal.isPresent()) {
            warn(dialled != null ? dialled.nodeId : hello.getNode().getNodeId(), "no link to a peer: " + refusal.get());
            PeerFrames.sendAndClose(
                    connection.channel(),
                    PeerMessage.newBuilder().setRejection(Rejection.newBuilder().setReason(refusal.get())));
        } else if (dialled != null) {
            onOutboundHello(dialled, connection, hello);
        } else if (hello.getDiscovery().getIntroduction()) {
            discovery.onIntroduction(connection, hello);
        } else {
            unidentified.remove(connection.channel());
            onInboundHello(connection, hello);
        }
    }

    /** Checks the first message of a connection. A node with no cluster joins the one that a good hello names. */
    Optional<String> reasonToRefuse(PeerMessage first) {
        return switch (first.getKindCase()) {
            case HELLO ->
                handshake
                        .admit(first.getHello())
                        .or(() -> conflictWithLinks(first.getHello().getNode()));
            case REJECTION -> Optional.of(first.getRejection().getReason());
            default -> Optional.of("a connection did not begin with a hello");
        };
    }

    private Optional<String> conflictWithLinks(NodeInfo peer) {
        PeerLink existing = links.get(peer.getNodeId());
        if (existing == null) {
            return links.size() < MAX_LINKS
                    ? Optional.empty()
                    : Optional.of("a node takes at most " + MAX_LINKS + " peers");
        }
        return existing.control.isAlive() && existing.peer().getMetadataReplicaId() != peer.getMetadataReplicaId()
                ? Optional.of(Handshake.duplicateId(existing.nodeId))
                : Optional.empty();
    }

    private void onOutboundHello(PeerLink link, PeerConnection connection, Hello hello) {
        if (!isCurrent(link)) {
            return;
        }
        link.ready(connection.index(), connection.channel());
        if (connection.index() == PeerLink.CONTROL) {
            link.onControlHello(hello);
            sendBootstrap(link);
            IntStream.range(1, link.connectionCount()).forEach(index -> dial(link, index));
        } else if (link.isComplete()) {
            link.control.onConnected();
        }
    }

    private void onInboundHello(PeerConnection connection, Hello hello) {
        int nodeId = hello.getNode().getNodeId();
        if (hello.getConnection() == PeerLink.CONTROL) {
            Optional.ofNullable(links.get(nodeId)).ifPresent(old -> drop(old, "it has connected anew"));
            PeerLink fresh = new PeerLink(nodeId, hello.getLinkId(), hello.getDataConnections(), null, leaders);
            fresh.onControlHello(hello);
            links.put(nodeId, fresh);
        }
        PeerLink link = links.get(nodeId);
        Channel channel = connection.channel();
        if (link == null
                || link.id != hello.getLinkId()
                || link.dataConnections != hello.getDataConnections()
                || hello.getConnection() >= link.connectionCount()) {
            Channels.close(channel);
            return;
        }
        int index = hello.getConnection();
        connection.join(link, index);
        PeerMessage.Builder answer = handshake.hello(nodeId, link.id, index, link.dataConnections);
        Runnable acceptHello = () -> {
            link.own(channel);
            PeerFrames.send(channel, answer);
            link.ready(index, channel);
            if (!isCurrent(link)) {
                link.close();
            }
        };
        if (index == PeerLink.CONTROL) {
            acceptHello.run();
        } else {
            // The dialler waits for the answer, so nothing is read while the channel changes loops.
            channel.deregister()
                    .addListener(
                            left -> loopOf(link, index).register(channel).addListener(moved -> execute(acceptHello)));
        }
    }

    void onControlMessage(PeerLink link, PeerMessage message) {
        if (!isCurrent(link)) {
            return;
        }
        switch (message.getKindCase()) {
            case HEARTBEAT -> link.control.onHeartbeat(message.getHeartbeat());
            case ANNOUNCEMENTS -> onAnnouncements(link, message.getAnnouncements());
            case ADDRESSES -> discovery.onAddresses(message.getAddresses());
            case BOOTSTRAPPED ->
                cluster.onPeerBootstrap(link.nodeId, message.getBootstrapped()).ifPresent(reason -> drop(link, reason));
            default -> drop(link, "it sent a message of the kind " + message.getKindCase() + " out of place");
        }
    }

    private void onAnnouncements(PeerLink link, LeaderAnnouncements announcements) {
        boolean isNew = !link.control.isAlive();
        if (isNew) {
            refusals.onLinked(link.nodeId);
            LOG.info("node {} is connected", link.nodeId);
        }
        link.control.onAnnouncements(Protos.metadataReplicaOf(link.peer()), announcements);
        if (isNew) {
            discovery.shareAddresses(List.of(link));
        }
    }

    private void sendBootstrap(PeerLink link) {
        Optional.ofNullable(cluster.known().getNow(null))
                .ifPresent(bootstrap -> link.send(PeerMessage.newBuilder().setBootstrapped(bootstrap)));
    }

    void sendChangedAnnouncements() {
        LeaderAnnouncements changes = leaders.takeChanges();
        links.values().forEach(link -> link.control.onOwnChanges(changes));
    }

    void drop(PeerLink link, String reason) {
        if (links.remove(link.nodeId, link)) {
            link.close();
            if (link.control.isAlive()) {
                if (!loops.control().isShuttingDown()) {
                    LOG.warn("node {} is gone: {}", link.nodeId, reason);
                }
                link.control.onClosed();
                rpc.onLinkDown(link);
            }
        }
    }

    void warn(int nodeId, String warning) {
        refusals.warn(nodeId, warning);
    }

    private boolean isCurrent(PeerLink link) {
        return link.equals(links.get(link.nodeId));
    }
}
