package dev.varve.node;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.google.protobuf.ByteString;
import dev.varve.node.admin.AdminQueryHandler;
import dev.varve.node.admin.PeerRpcHandler;
import dev.varve.node.cluster.ClusterAdmin;
import dev.varve.node.cluster.ClusterContact;
import dev.varve.node.cluster.LostDirectoryCleaner;
import dev.varve.node.cluster.NodeActors;
import dev.varve.node.cluster.NodeMaintenance;
import dev.varve.node.config.ConfigException;
import dev.varve.node.config.Listener;
import dev.varve.node.config.ProcessLimits;
import dev.varve.node.config.ServerConfig;
import dev.varve.node.config.StartException;
import dev.varve.node.controller.ControllerClient;
import dev.varve.node.controller.ControllerServices;
import dev.varve.node.coordinator.group.GroupClient;
import dev.varve.node.coordinator.group.GroupCoordinatorService;
import dev.varve.node.coordinator.group.GroupListings;
import dev.varve.node.coordinator.group.GroupMemory;
import dev.varve.node.coordinator.group.OffsetsTopic;
import dev.varve.node.disk.DataDirectories;
import dev.varve.node.disk.DiskThreads;
import dev.varve.node.disk.RateLimit;
import dev.varve.node.fault.FaultInjector;
import dev.varve.node.http.DeferredHttpServer;
import dev.varve.node.http.HttpServices;
import dev.varve.node.kafka.KafkaApi;
import dev.varve.node.kafka.NodePorts;
import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.net.Connections;
import dev.varve.node.kafka.records.ProduceValidator;
import dev.varve.node.limit.MemoryAccount;
import dev.varve.node.limit.MemoryLimits;
import dev.varve.node.management.AdminQueryClient;
import dev.varve.node.management.Membership;
import dev.varve.node.management.ReplicaReportCollector;
import dev.varve.node.metadata.Assignments;
import dev.varve.node.metadata.MetadataCatchUp;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.MetadataReadBarrier;
import dev.varve.node.metadata.MetadataView;
import dev.varve.node.metrics.Meters;
import dev.varve.node.metrics.ReplicaStatsCollector;
import dev.varve.node.security.Security;
import dev.varve.node.security.TlsContexts;
import dev.varve.proto.admin.ImageProgress;
import dev.varve.proto.admin.NodeCall;
import dev.varve.proto.common.BootstrapRecord;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.peer.PeerLeaderReport;
import dev.varve.replication.Failures;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import dev.varve.replication.actor.Assignment;
import dev.varve.replication.actor.LocalReplicas;
import dev.varve.replication.actor.Partitions;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.actor.ReplicaServices;
import dev.varve.replication.net.Acceptor;
import dev.varve.replication.net.EventLoops;
import dev.varve.replication.peer.ClusterBootstrap;
import dev.varve.replication.peer.IndirectLeaderView;
import dev.varve.replication.peer.LeaderRegistry;
import dev.varve.replication.peer.PeerNetwork;
import dev.varve.replication.peer.PeerTls;
import dev.varve.replication.persistence.Journal;
import dev.varve.replication.replica.CleanerPermit;
import dev.varve.replication.replica.HeapBudgets;
import io.netty.util.internal.PlatformDependent;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import org.apache.pekko.actor.typed.ActorRef;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One server. It listens for peers as soon as it has started, and serves clients once it has caught up with the metadata. */
public final class Node implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Node.class);

    private static final long HANDOVER_MS = 3000;
    private static final long CLOSE_FILES_MS = 60_000;

    private static final long EXPLAIN_WAIT_AFTER_MS = 10_000;

    private final ServerConfig config;
    private final EventLoops loops;
    private final DiskThreads threads = new DiskThreads(of -> nanos -> {});
    private final Executor journalThread = threads.pool("varve-metadata", 1);
    private final FaultInjector injector;
    private final DataDirectories directories;
    private final NodeInfo self;
    private final LeaderRegistry leaders = new LeaderRegistry();
    private final IndirectLeaderView indirectLeaders = new IndirectLeaderView(leaders, this::requestLeaderReport);
    private final LocalReplicas replicas;
    private final RateLimit catchUp = new RateLimit();
    private final CompletableFuture<String> identityLost = new CompletableFuture<>();
    private final CompletableFuture<String> halted = new CompletableFuture<>();
    private final MetadataView metadata =
            new MetadataView(this::onImage, cause -> halt("cannot read the metadata", cause));
    private final ClusterBootstrap cluster;
    private final PeerNetwork peers;
    private final ControllerClient controller;
    private final NodeActors actors;
    private final ActorRef<GroupCoordinatorService.Command> groups;
    private final PeerRpcHandler calls;
    private final Meters meters;
    private final Security security;
    private final HeapBudgets heapBudgets =
            HeapBudgets.of(MemoryLimits.OF_THIS_PROCESS.producerBytes(), MemoryLimits.OF_THIS_PROCESS.segmentBytes());
    private final HttpServices backend;
    private final DeferredHttpServer http = new DeferredHttpServer();
    private final CompletableFuture<Void> serving = new CompletableFuture<>();
    private final CompletableFuture<Void> httpOpen = new CompletableFuture<>();
    private final Membership membership;
    private final NodeMaintenance maintenance;
    private final List<LostDirectoryCleaner> lostDirectoryCleaners;

    private MetadataImage assigned = MetadataImage.EMPTY;
    private volatile boolean closing;

    private Node(
            ServerConfig config,
            EventLoops loops,
            DataDirectories directories,
            LocalReplicas replicas,
            FaultInjector injector,
            Meters meters,
            TlsContexts keys) {
        this.meters = meters;
        security = Security.of(config, keys, metadata, name -> threads.pool(name, loops.count()));
        this.config = config;
        this.loops = loops;
        this.replicas = replicas;
        this.injector = injector;
        this.directories = directories;
        self = ClusterContact.describe(config, directories);
        cluster = new ClusterBootstrap(self, config.voters().keySet(), directories.bootstrap(), directories::join);
        controller = new ControllerClient(config.nodeId(), leaders, this::callPeer, metadata);
        peers = new PeerNetwork(
                loops,
                security.peers().<PeerTls>map(trust -> trust).orElse(PeerTls.NONE),
                cluster,
                leaders,
                replicas::deliver,
                this::onCall,
                NodePorts.peerLimits(replicas, meters.limits()));
        AdminQueryHandler queryHandler = new AdminQueryHandler(
                new ReplicaReportCollector(config.nodeId(), replicas), injector, threads.pool("varve-peek", 1));
        membership = new Membership(config, leaders, this::callPeer, queryHandler, security.peers(), meters.limits());
        NodeMaintenance.Services kept = new NodeMaintenance.Services(
                self, replicas, leaders, metadata, controller, directories.watches(), heapBudgets, meters.limits());
        maintenance = new NodeMaintenance(
                config.maintenance(),
                kept,
                indirectLeaders,
                new MetadataCatchUp(config.nodeId(), config.voters().keySet(), metadata, leaders, this::callPeer),
                this::onIdentityLost);
        leaders.addListener(replicas);
        actors = new NodeActors(
                new ReplicaServices(
                        loops,
                        leaders,
                        peers,
                        directories.byId(),
                        injector.wallClock(),
                        new CleanerPermit(),
                        new MetadataReadBarrier(metadata, config.voters().keySet(), this::askProgress),
                        catchUp,
                        heapBudgets,
                        meters::of),
                replicas);
        groups = actors.hostGroups(new GroupCoordinatorService.Services(
                config.groups(),
                metadata,
                threads.workers.readers(),
                new GroupMemory(MemoryLimits.OF_THIS_PROCESS.groupBytes(), meters.limits())));
        ClusterAdmin clusterAdmin = new ClusterAdmin(kept, config.voters().keySet(), cluster.joined(), this::callPeer);
        lostDirectoryCleaners = kept.disks().stream()
                .map(disk -> new LostDirectoryCleaner(config, clusterAdmin, disk))
                .toList();
        ReplicaStatsCollector nodeStats =
                new ReplicaStatsCollector(config.nodeId(), replicas, directories.byId(), meters);
        calls = new PeerRpcHandler(
                kept, membership, clusterAdmin, nodeStats, new GroupListings(new GroupClient(groups, metadata)));
        backend = new HttpServices(
                config,
                kept,
                clusterAdmin,
                new AdminQueryClient(config.nodeId(), queryHandler, membership, leaders),
                this::callAnyNode,
                nodeStats,
                meters,
                security);
        replicas.onChange(changed -> {
            if (changed.topic().equals(OffsetsTopic.NAME)) {
                groups.tell(new GroupCoordinatorService.Host(replicas.all().stream()
                        .filter(each -> each.spec().topic().equals(OffsetsTopic.NAME))
                        .toList()));
            }
        });
    }

    /** Throws {@link StartException} or {@link ConfigException}, and has then changed nothing. */
    public static Node start(ServerConfig config) {
        TlsContexts keys = TlsContexts.load(config);
        EventLoops loops = new EventLoops(EventLoops.defaultCount());
        LocalReplicas replicas = new LocalReplicas();
        FaultInjector injector = new FaultInjector(config, replicas);
        Meters meters = new Meters();
        DataDirectories directories = new DataDirectories(config, meters::syncTimer);
        try {
            NodePorts ports = new NodePorts(config, loops);
            ports.requireOthersFree();
            Acceptor peerPort = ports.forPeers();
            directories.open(injector::diskFor, maxOpenFiles());
            config.warnings().forEach(warning -> LOG.warn("{}", warning));
            Node node = new Node(config, loops, directories, replicas, injector, meters, keys);
            node.serve(ports, peerPort);
            return node;
        } catch (RuntimeException e) {
            loops.close();
            directories.close();
            throw e;
        }
    }

    /** Completes when the node serves clients and its console. */
    public CompletableFuture<Void> fullyOpen() {
        return CompletableFuture.allOf(serving, httpOpen);
    }

    /** Completes, with one line that says why, if the node cannot go on and must be closed. */
    public CompletableFuture<String> halted() {
        return halted;
    }

    /** Completes if the node has lost a directory or its metadata under its feet, and is to be closed and started again. */
    public CompletableFuture<String> identityLost() {
        return identityLost;
    }

    private void onIdentityLost(String reason) {
        (directories.canBeRebuilt() ? identityLost : halted).complete(reason);
    }

    /** Half of the process's limit, which leaves the rest to sockets. */
    private static int maxOpenFiles() {
        return (int) Math.min(ProcessLimits.fileLimit() / 2, 16_384);
    }

    private void serve(NodePorts ports, Acceptor peerPort) {
        ClusterState state = new ClusterState(self, cluster.joined(), metadata, leaders, indirectLeaders, replicas);
        KafkaApi api = new KafkaApi(
                config,
                state,
                new KafkaApi.Services(
                        controller,
                        backend.adminQueries(),
                        new GroupClient(groups, metadata),
                        this::callPeer,
                        directories.byId(),
                        backend.clusterAdmin(),
                        injector,
                        meters,
                        new ProduceValidator(
                                injector.wallClock(),
                                threads.pool("varve-check", loops.count()),
                                threads.pool("varve-check-large", 1))));
        Connections connections = new Connections(config, api, injector, meters.limits(), security, loops.control());
        if (injector.isEnabled()) {
            LOG.warn("faults.enable is set, so clients can make this node fail");
            peers.injectFaults(injector::towards);
        }
        peers.start(peerPort);
        maintenance.start();
        peers.useAddresses(ClusterContact.peerAddresses(config, MetadataImage.EMPTY));
        LOG.info("node {} has started, with its data in {}", config.nodeId(), config.dataDirectories());
        logMemoryLimits();
        var unused = cluster.joined()
                .thenAcceptAsync(this::followMetadata, journalThread)
                .thenCompose(following -> ports.openForClients(connections, metadata.ready()))
                .thenCompose(open -> metadata.ready())
                .thenRun(() -> {
                    config.requireReachableBy(metadata.image().nodes().values());
                    LOG.info(
                            "node {} of the cluster {} serves clients on {}",
                            config.nodeId(),
                            state.clusterId(),
                            config.clientListeners().stream()
                                    .map(Listener::advertised)
                                    .toList());
                    maintenance.runNow();
                    membership.start();
                    lostDirectoryCleaners.forEach(LostDirectoryCleaner::start);
                    serving.complete(null);
                })
                .exceptionally(cause -> halt("cannot join the cluster", cause));
        var unusedHttp = http.openAfter(serving, backend)
                .thenRun(() -> httpOpen.complete(null))
                .exceptionally(cause -> halt("cannot listen on http.port", cause));
        CompletableFuture.delayedExecutor(EXPLAIN_WAIT_AFTER_MS, MILLISECONDS).execute(this::explainWait);
    }

    private void logMemoryLimits() {
        MemoryLimits limits = MemoryLimits.OF_THIS_PROCESS;
        int otherVoters = config.voters().size() - (config.voters().containsKey(config.nodeId()) ? 1 : 0);
        MemoryAccount account = MemoryAccount.of(
                limits,
                new MemoryAccount.NodeShape(
                        config.limits().maxRequestBytes(),
                        config.limits().maxFetchBytes(),
                        config.connections().maxConnections(),
                        config.dataDirectories().size(),
                        otherVoters,
                        loops.count()));
        LOG.info("node {}: {}", config.nodeId(), account.describe(MemoryAccount.Area.HEAP, limits.heapBytes()));
        LOG.info(
                "node {}: {}",
                config.nodeId(),
                account.describe(MemoryAccount.Area.DIRECT, PlatformDependent.maxDirectMemory()));
    }

    private void explainWait() {
        if (!metadata.ready().isDone() && !closing) {
            Set<Integer> absent = new TreeSet<>(config.voters().keySet());
            absent.removeAll(liveNodes());
            LOG.warn(
                    "node {} serves no clients yet: {}",
                    config.nodeId(),
                    ClusterContact.whyWaiting(cluster.joined().isDone(), absent));
        }
    }

    private void followMetadata(BootstrapRecord bootstrap) {
        Assignment assignment = Assignments.ofMetadata(
                bootstrap, self, directories.metadataHome().id());
        ReplicaHandle replica = replicas.handleFor(assignment);
        Journal journal = new Journal(replica, journalThread, metadata);
        journal.start();
        actors.assign(new Partitions.Assign(List.of(assignment), id -> false));
        controller.useLocalHost(
                actors.hostController(new ControllerServices(bootstrap, replica, journal, this::liveNodes)));
    }

    private void onImage(MetadataImage image) {
        if (!image.topics().equals(assigned.topics())
                || !image.issued().equals(assigned.issued())
                || !image.defaults().equals(assigned.defaults())) {
            actors.assign(Assignments.of(image, config));
        }
        if (image.issued().era() != assigned.issued().era()) {
            directories.nameForgottenReplicas(image.issued());
        }
        assigned = image;
        meters.retain(topic -> image.topics().containsKey(topic) || topic.equals(PartitionId.METADATA_TOPIC));
        catchUp.setRate(image.defaultsFor(config).catchUpRate());
        Optional.ofNullable(replicas.find(PartitionId.METADATA))
                .ifPresent(replica -> replica.setTargetVoters(
                        Assignments.metadataTarget(cluster.joined().join(), image)));

        peers.useAddresses(ClusterContact.peerAddresses(config, image));
    }

    private CompletableFuture<ByteString> callPeer(int nodeId, ByteString request) {
        return peers.call(nodeId, request);
    }

    private CompletableFuture<ByteString> callAnyNode(int nodeId, ByteString request) {
        return nodeId == config.nodeId() ? onCall(request).toCompletableFuture() : callPeer(nodeId, request);
    }

    private CompletableFuture<Long> askProgress(int voter) {
        return callAnyNode(
                        voter,
                        NodeCall.newBuilder().setImageProgress(true).build().toByteString())
                .thenApply(
                        answer -> Protos.parse(ImageProgress.parser(), answer).getSequenceNr());
    }

    private CompletableFuture<PeerLeaderReport> requestLeaderReport(int reporter, Set<Integer> about) {
        NodeCall call = NodeCall.newBuilder()
                .setLeadersOf(NodeCall.Nodes.newBuilder().addAllIds(about))
                .build();
        return callPeer(reporter, call.toByteString())
                .thenApply(answer -> Protos.parse(PeerLeaderReport.parser(), answer));
    }

    private Set<Integer> liveNodes() {
        Set<Integer> live = new HashSet<>(leaders.livePeers());
        live.add(config.nodeId());
        return live;
    }

    private @Nullable Void halt(String what, Throwable cause) {
        halted.complete(what + ": " + Failures.describe(cause));
        return null;
    }

    /** Hands over leadership, syncs and closes every log, and releases the ports and directories. */
    @Override
    public synchronized void close() {
        if (closing) {
            return;
        }
        closing = true;
        maintenance.close();
        lostDirectoryCleaners.forEach(LostDirectoryCleaner::close);
        http.close();
        boolean metadataLost = Optional.ofNullable(replicas.find(PartitionId.METADATA))
                .filter(ReplicaHandle::isLost)
                .isPresent();
        replicas.beginShutdown();
        leaders.whenLeadingNothing()
                .completeOnTimeout(null, HANDOVER_MS, MILLISECONDS)
                .join();
        boolean synced = actors.stopReplicas()
                .thenApply(done -> true)
                .completeOnTimeout(false, CLOSE_FILES_MS, MILLISECONDS)
                .join();
        membership.close();
        actors.close();
        loops.close();
        threads.close();
        try {
            if (metadataLost && directories.canBeRebuilt()) {
                directories.abandonMetadata();
            }
        } catch (IOException e) {
            LOG.error("cannot set the lost metadata aside: {}", Failures.describe(e));
        }
        directories.close();
        LOG.info(
                synced ? "node {} has stopped" : "node {} has stopped without waiting any longer for its disk",
                config.nodeId());
    }

    private CompletionStage<ByteString> onCall(ByteString request) {
        return calls.answer(request);
    }
}
