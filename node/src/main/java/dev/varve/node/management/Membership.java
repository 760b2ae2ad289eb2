package dev.varve.node.management;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.google.protobuf.Empty;
import dev.varve.node.config.Address;
import dev.varve.node.config.PortProbe;
import dev.varve.node.config.ServerConfig;
import dev.varve.node.limit.Limit;
import dev.varve.node.limit.LimitMonitor;
import dev.varve.node.metadata.FeatureLevel;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.rpc.RpcClient;
import dev.varve.node.rpc.RpcMethods;
import dev.varve.node.security.PeerAuthenticator;
import dev.varve.proto.admin.MemberList;
import dev.varve.proto.common.NodeInfo;
import dev.varve.replication.Failures;
import dev.varve.replication.PartitionId;
import dev.varve.replication.RateLimitedLogger;
import dev.varve.replication.peer.LeaderRegistry;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Supplier;
import org.apache.pekko.cluster.Member;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps this node in the same Pekko Cluster as the metadata leader. Pekko's own seed nodes and downing can lose the
 * cluster while a Raft majority is alive, so Raft decides instead. The leader forms a cluster if it is in none, and
 * downs members that stay unreachable. The other nodes join it, and one that is left out restarts its actor system.
 * The actor system runs only while the cluster {@linkplain #isNeededBy needs it}.
 */
public final class Membership implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Membership.class);
    private static final long TICK_MS = 500;
    private static final long CLOSE_MS = 3000;
    private static final long NO_CLUSTER = 0;
    private static final int SPARE_CONNECTIONS = 64;
    /** Pekko's control stream and its ordinary one. */
    private static final int CONNECTIONS_OF_A_PEER = 2;

    // Counted in ticks and not by the clock, so that a pause of this process does not make others look dead.
    private static final int TICKS_UNLISTED = 20;
    private static final int TICKS_UNREACHABLE = 6;

    private final ServerConfig config;
    private final LeaderRegistry leaders;
    private final Supplier<MetadataImage> image;
    private final RpcClient peers;
    private final ReplicaQueryService queryService;
    private final Optional<PeerAuthenticator> trust;
    private final Limit connections;
    private final ScheduledExecutorService thread =
            Executors.newSingleThreadScheduledExecutor(new DefaultThreadFactory("varve-membership", true));
    private volatile @Nullable ClusterSystem system;
    private volatile MemberList memberList = MemberList.getDefaultInstance();
    private volatile @Nullable ClusterPort port;
    private Map<Long, Integer> ticksUnreachable = Map.of();
    private long membershipId = NO_CLUSTER;
    private int ticksUnlisted;
    private boolean listed;
    private final RateLimitedLogger problems = new RateLimitedLogger(LOG, RateLimitedLogger.Policy.RETRIES);

    public Membership(
            ServerConfig config,
            Supplier<MetadataImage> image,
            LeaderRegistry leaders,
            RpcClient peers,
            ReplicaQueryService queryService,
            Optional<PeerAuthenticator> trust,
            LimitMonitor limits) {
        connections = limits.named("cluster_port_connections");
        this.trust = trust;
        this.config = config;
        this.image = image;
        this.leaders = leaders;
        this.peers = peers;
        this.queryService = queryService;
    }

    /**
     * The first release answers queries only here, and an injected cut has to be healed past the peer link. Otherwise
     * Pekko Cluster would slow a node's start and be half of its idle work, for nothing.
     */
    static boolean isNeededBy(MetadataImage image) {
        return !image.supports(FeatureLevel.QUERIES_OVER_PEER_LINK)
                || image.nodes().values().stream().anyMatch(NodeInfo::getFaultsEnabled);
    }

    public void start() {
        var unused = thread.scheduleWithFixedDelay(this::tickSafely, 0, TICK_MS, MILLISECONDS);
    }

    /** The reply to a node that believes this one to be the metadata leader. For any thread. */
    public MemberList memberList() {
        return memberList;
    }

    /** Empty while the actor system starts. For any thread. */
    Optional<ClusterSystem> system() {
        return Optional.ofNullable(system);
    }

    private void tickSafely() {
        try {
            tick();
        } catch (RuntimeException e) {
            if (!thread.isShutdown()) {
                problems.warn("the management plane cannot start, and will try again: " + Failures.describe(e));
            }
        }
    }

    private void tick() {
        ClusterSystem current = system;
        if (!isNeededBy(image.get())) {
            if (current != null) {
                LOG.info("node {} leaves the management plane, which the cluster no longer needs", config.nodeId());
                terminate(current);
            }
            Optional.ofNullable(port).ifPresent(ClusterPort::close);
            port = null;
            return;
        }
        if (current == null) {
            if (port == null) {
                port = listen();
            }
            current = new ClusterSystem(config, port, queryService, trust);
            system = current;
        }
        Optional<Integer> leader = leaders.leaderOf(PartitionId.METADATA)
                .map(announcement -> announcement.leader().nodeId());
        if (current.isExcluded()) {
            leave(current, "the others have given it up");
        } else if (leader.equals(Optional.of(config.nodeId()))) {
            lead(current);
        } else {
            memberList = MemberList.getDefaultInstance();
            Optional<MemberList> theirs = leader.flatMap(this::requestMemberList);
            if (theirs.isPresent()) {
                follow(current, theirs.get());
            }
        }
    }

    private ClusterPort listen() {
        String host = config.peerListener().bound().host();
        Address address = new Address(
                host,
                config.clusterPort().orElseGet(() -> PortProbe.usualOrAny(host, ServerConfig.USUAL_CLUSTER_PORT)));
        return new ClusterPort(
                address,
                () -> SPARE_CONNECTIONS
                        + CONNECTIONS_OF_A_PEER * leaders.livePeers().size(),
                connections,
                trust);
    }

    private void lead(ClusterSystem current) {
        if (membershipId == NO_CLUSTER) {
            membershipId = ThreadLocalRandom.current().nextLong() | 1;
            current.join(current.address());
        }
        Map<Long, Integer> counted = new HashMap<>();
        for (Member member : current.unreachable()) {
            long uid = member.uniqueAddress().longUid();
            counted.put(uid, ticksUnreachable.getOrDefault(uid, 0) + 1);
            if (counted.get(uid) >= TICKS_UNREACHABLE && uid != current.uid()) {
                current.down(member);
            }
        }
        ticksUnreachable = counted;
        memberList = MemberList.newBuilder()
                .setMembershipId(membershipId)
                .setLeaderAddress(current.address())
                .addAllMemberUids(current.members())
                .build();
        requireListed(current, memberList);
    }

    private void follow(ClusterSystem current, MemberList theirs) {
        if (membershipId == NO_CLUSTER) {
            membershipId = theirs.getMembershipId();
            current.join(theirs.getLeaderAddress());
        } else if (membershipId != theirs.getMembershipId()) {
            leave(current, "the leader is in another");
        } else {
            requireListed(current, theirs);
        }
    }

    private void requireListed(ClusterSystem current, MemberList leaders) {
        ticksUnlisted = leaders.getMemberUidsList().contains(current.uid()) ? 0 : ticksUnlisted + 1;
        if (ticksUnlisted == 0 && !listed) {
            listed = true;
            LOG.info("node {} has joined the management plane at {}", config.nodeId(), current.address());
        } else if (ticksUnlisted >= TICKS_UNLISTED) {
            leave(current, "the leader does not list it");
        }
    }

    private Optional<MemberList> requestMemberList(int leader) {
        return peers.call(leader, RpcMethods.MEMBER_LIST, Empty.getDefaultInstance())
                .thenApply(theirs -> Optional.of(theirs).filter(list -> list.getMembershipId() != NO_CLUSTER))
                .exceptionally(leaderIsChanging -> Optional.empty())
                .join();
    }

    private void leave(ClusterSystem current, String reason) {
        LOG.info("node {} joins the management plane anew: {}", config.nodeId(), reason);
        terminate(current);
    }

    private void terminate(ClusterSystem current) {
        system = null;
        memberList = MemberList.getDefaultInstance();
        membershipId = NO_CLUSTER;
        ticksUnlisted = 0;
        listed = false;
        current.terminate().join();
    }

    @Override
    public void close() {
        // On that thread, so that it also ends a system that is just starting.
        CompletableFuture<Void> ended = CompletableFuture.runAsync(
                () -> {
                    Optional.ofNullable(port).ifPresent(ClusterPort::close);
                    system().ifPresent(current -> current.terminate().join());
                },
                thread);
        thread.shutdown();
        ended.completeOnTimeout(null, CLOSE_MS, MILLISECONDS).join();
        // The system may still be starting, and the next start of this node needs the port.
        Optional.ofNullable(port).ifPresent(ClusterPort::close);
    }
}
