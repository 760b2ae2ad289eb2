package dev.varve.replication.peer;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.varve.proto.common.Endpoint;
import dev.varve.proto.peer.Heartbeat;
import dev.varve.proto.peer.Hello;
import dev.varve.proto.peer.LeaderAnnouncements;
import dev.varve.proto.peer.PeerMessage;
import dev.varve.proto.peer.Rejection;
import dev.varve.replication.Protos;
import dev.varve.replication.RateLimitedLogger;
import dev.varve.replication.net.Channels;
import dev.varve.replication.net.EventLoops;
import dev.varve.replication.net.NetworkFault;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.EventLoop;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Opens the links to other nodes, sends their heartbeats and drops those that fail. It runs on the control loop. */
final class PeerLinkManager {
    private static final Logger LOG = LoggerFactory.getLogger(PeerLinkManager.class);

    private static final long HEARTBEAT_MS = 250;

    /** Counted in heartbeats and not by the clock, so that a pause of this process does not make its peers look dead. */
    private static final int MAX_MISSED_HEARTBEATS = 4;

    /** A data loop that blocks on a hung disk cannot even give up its leaderships, so the node then drops all its links. */
    private static final int STUCK_LOOP_HEARTBEATS = 40;

    private static final int CONNECT_TIMEOUT_HEARTBEATS = 24;
    private static final int MAX_LINKS = 1024;

    private final EventLoops loops;
    private final PeerTls tls;
    /** Connections that have not said hello, the oldest first. */
    private final Set<Channel> unidentified = new LinkedHashSet<>();

    private final ClusterBootstrap cluster;
    private final Handshake handshake;
    private final LeaderRegistry leaders;
    private final PeerRpc rpc;
    private final ReplicaInbox inbox;
    private final PeerLimits limits;
    private final Map<Integer, PeerLink> links = new ConcurrentHashMap<>();
    private final Map<Integer, RateLimitedLogger> warningsByNode = new HashMap<>();
    private final RateLimitedLogger otherWarnings = new RateLimitedLogger(LOG, RateLimitedLogger.Policy.RETRIES);
    private final AtomicInteger loopsNotResponding = new AtomicInteger();
    private Map<Integer, Endpoint> addresses = Map.of();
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
        this.handshake = new Handshake(cluster);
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

    void start() {
        var unused = loops.control().scheduleWithFixedDelay(this::heartbeat, HEARTBEAT_MS, HEARTBEAT_MS, MILLISECONDS);
        var unusedJoin = cluster.joined()
                .thenAcceptAsync(bootstrap -> links.values().forEach(this::sendBootstrap), this::execute);
        cluster.onPeersLinked(Map.of());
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
        var unused = new PeerConnection(this, inbox, rpc, channel);
    }

    void useAddresses(Map<Integer, Endpoint> known) {
        addresses = known;
        dialMissing();
    }

    private void heartbeat() {
        if (isLoopStuck()) {
            List.copyOf(links.values()).forEach(link -> drop(link, "one of this node's own event loops is stuck"));
            return;
        }
        for (PeerLink link : List.copyOf(links.values())) {
            if (++link.missedHeartbeats > (link.alive ? MAX_MISSED_HEARTBEATS : CONNECT_TIMEOUT_HEARTBEATS)) {
                drop(link, "it has not answered for " + MAX_MISSED_HEARTBEATS * HEARTBEAT_MS + " ms");
            } else if (link.alive) {
                link.send(PeerMessage.newBuilder().setHeartbeat(Heartbeat.getDefaultInstance()));
            }
        }
        dialMissing();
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

    private void dialMissing() {
        addresses.keySet().stream()
                .filter(node -> !links.containsKey(node) && dials(node))
                .forEach(node -> {
                    PeerLink link =
                            new PeerLink(node, ThreadLocalRandom.current().nextLong(), loops.count(), true);
                    links.put(node, link);
                    dial(link, PeerLink.CONTROL);
                });
    }

    /** Exactly one node of a pair dials: the one that is no voter, since voters may not know it yet, or else the higher id. */
    private boolean dials(int other) {
        int self = cluster.self().getNodeId();
        boolean otherVotes = cluster.voters().contains(other);
        return cluster.voters().contains(self) == otherVotes ? self > other : otherVotes;
    }

    private EventLoop loopOf(PeerLink link, int index) {
        return index == PeerLink.CONTROL ? loops.control() : link.isData(index) ? loops.data(index - 1) : loops.rpc();
    }

    private void dial(PeerLink link, int index) {
        Endpoint address = requireNonNull(addresses.get(link.nodeId));
        PeerMessage.Builder hello = handshake.hello(link.nodeId, link.id, index, link.dataConnections);
        // A slow name server must not hold up the heartbeats.
        var unused = CompletableFuture.supplyAsync(() -> new InetSocketAddress(address.getHost(), address.getPort()))
                .thenAcceptAsync(resolved -> connect(link, index, resolved, hello), this::execute);
    }

    private void connect(PeerLink link, int index, InetSocketAddress address, PeerMessage.Builder hello) {
        if (!isCurrent(link) || address.isUnresolved()) {
            drop(link, "its address is unknown");
            return;
        }
        ChannelFuture connecting = loops.dialOn(loopOf(link, index))
                .handler(Channels.initializer(channel -> {
                    tls.secure(
                            channel,
                            Endpoint.newBuilder()
                                    .setHost(address.getHostString())
                                    .setPort(address.getPort())
                                    .build());
                    new PeerConnection(this, inbox, rpc, channel).join(link, index);
                }))
                .connect(address);
        link.own(connecting.channel());
        connecting.addListener(done -> {
            if (done.isSuccess()) {
                PeerFrames.send(connecting.channel(), hello);
            } else {
                execute(() -> drop(link, "it cannot be reached"));
            }
        });
    }

    /** The first message of a connection. */
    void onHello(PeerConnection connection, PeerMessage message) {
        PeerLink dialled = connection.link();
        Hello hello = message.getHello();
        Optional<String> refusal = switch (message.getKindCase()) {
            case HELLO -> handshake.admit(hello).or(() -> dialled == null ? reasonToReject(hello) : Optional.empty());
            case REJECTION -> Optional.of(message.getRejection().getReason());
            default -> Optional.of("a connection did not begin with a hello");
        };
        if (refusal.isPresent()) {
            warn(dialled != null ? dialled.nodeId : hello.getNode().getNodeId(), "no link to a peer: " + refusal.get());
            PeerMessage answer = PeerMessage.newBuilder()
                    .setRejection(Rejection.newBuilder().setReason(refusal.get()))
                    .build();
            Channels.sendThen(
                    connection.channel(), PeerFrames.encode(answer, 0, 0), () -> Channels.close(connection.channel()));
        } else if (dialled != null) {
            onOutboundHello(dialled, connection, hello);
        } else {
            unidentified.remove(connection.channel());
            onInboundHello(connection, hello);
        }
    }

    private Optional<String> reasonToReject(Hello hello) {
        PeerLink existing = links.get(hello.getNode().getNodeId());
        if (existing == null) {
            return links.size() < MAX_LINKS
                    ? Optional.empty()
                    : Optional.of("a node takes at most " + MAX_LINKS + " peers");
        }
        boolean duplicate = existing.alive
                && existing.peer != null
                && existing.peer.getMetadataReplicaId() != hello.getNode().getMetadataReplicaId();
        return duplicate ? Optional.of("another running node has node.id " + existing.nodeId) : Optional.empty();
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
            sendAnnouncements(link);
        }
    }

    private void onInboundHello(PeerConnection connection, Hello hello) {
        int nodeId = hello.getNode().getNodeId();
        if (hello.getConnection() == PeerLink.CONTROL) {
            Optional.ofNullable(links.get(nodeId)).ifPresent(old -> drop(old, "it has connected anew"));
            PeerLink fresh = new PeerLink(nodeId, hello.getLinkId(), hello.getDataConnections(), false);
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
            case HEARTBEAT -> {
                if (message.getHeartbeat().getEcho()) {
                    link.missedHeartbeats = 0;
                } else {
                    link.send(PeerMessage.newBuilder()
                            .setHeartbeat(Heartbeat.newBuilder().setEcho(true)));
                }
            }
            case ANNOUNCEMENTS -> onAnnouncements(link, message.getAnnouncements());
            case BOOTSTRAPPED ->
                cluster.onPeerBootstrap(link.nodeId, message.getBootstrapped()).ifPresent(reason -> drop(link, reason));
            default -> drop(link, "it sent a message of the kind " + message.getKindCase() + " out of place");
        }
    }

    private void onAnnouncements(PeerLink link, LeaderAnnouncements announcements) {
        if (link.alive) {
            leaders.onAnnouncements(link.nodeId, announcements);
            return;
        }
        if (!link.dialled) {
            sendAnnouncements(link);
        }
        link.alive = true;
        link.missedHeartbeats = 0;
        warningsByNode.remove(link.nodeId);
        LOG.info("node {} is connected", link.nodeId);
        leaders.onLinkUp(Protos.metadataReplicaOf(requireNonNull(link.peer)), announcements);
        cluster.onPeersLinked(links.values().stream()
                .filter(each -> each.alive)
                .collect(Collectors.toMap(each -> each.nodeId, each -> requireNonNull(each.peer))));
    }

    private void sendBootstrap(PeerLink link) {
        cluster.stored()
                .ifPresent(bootstrap -> link.send(PeerMessage.newBuilder().setBootstrapped(bootstrap)));
    }

    private void sendAnnouncements(PeerLink link) {
        link.announcementsSent = true;
        link.send(PeerMessage.newBuilder().setAnnouncements(leaders.allOwnAnnouncements()));
    }

    void sendChangedAnnouncements() {
        PeerMessage.Builder changes = PeerMessage.newBuilder().setAnnouncements(leaders.takeChanges());
        links.values().stream().filter(link -> link.announcementsSent).forEach(link -> link.send(changes));
    }

    void drop(PeerLink link, String reason) {
        if (links.remove(link.nodeId, link)) {
            link.close();
            if (link.alive) {
                if (!loops.control().isShuttingDown()) {
                    LOG.warn("node {} is gone: {}", link.nodeId, reason);
                }
                link.alive = false;
                leaders.onLinkDown(link.nodeId);
                rpc.onLinkDown(link);
            }
        }
    }

    /** A refused peer dials again four times a second. Unknown nodes share a logger, so they cannot drown out known ones. */
    void warn(int nodeId, String warning) {
        RateLimitedLogger warnings = addresses.containsKey(nodeId)
                ? warningsByNode.computeIfAbsent(
                        nodeId, id -> new RateLimitedLogger(LOG, RateLimitedLogger.Policy.RETRIES))
                : otherWarnings;
        warnings.warn(warning);
    }

    private boolean isCurrent(PeerLink link) {
        return link.equals(links.get(link.nodeId));
    }
}
