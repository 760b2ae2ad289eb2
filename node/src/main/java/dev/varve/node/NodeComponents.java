package dev.varve.node;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.varve.node.admin.HistoryReader;
import dev.varve.node.admin.PeerRpcHandlers;
import dev.varve.node.admin.ReplicaQueryHandler;
import dev.varve.node.cluster.ClusterAdmin;
import dev.varve.node.cluster.ClusterContact;
import dev.varve.node.cluster.LocalNode;
import dev.varve.node.cluster.LostDirectoryCleaner;
import dev.varve.node.cluster.MetaPropertiesPublisher;
import dev.varve.node.cluster.MetadataPublisher;
import dev.varve.node.cluster.NodeActors;
import dev.varve.node.cluster.NodeMaintenance;
import dev.varve.node.config.ProcessRoles;
import dev.varve.node.config.ServerConfig;
import dev.varve.node.controller.ControllerClient;
import dev.varve.node.coordinator.CoordinatorClient;
import dev.varve.node.coordinator.CoordinatorMemory;
import dev.varve.node.coordinator.group.GroupCoordinatorShard;
import dev.varve.node.coordinator.group.GroupListings;
import dev.varve.node.coordinator.group.GroupShardBuilder;
import dev.varve.node.coordinator.transaction.TransactionCoordinatorShard;
import dev.varve.node.coordinator.transaction.TransactionShardBuilder;
import dev.varve.node.disk.BackgroundPaces;
import dev.varve.node.disk.DataDirectories;
import dev.varve.node.disk.LastKnownNodes;
import dev.varve.node.disk.RateLimit;
import dev.varve.node.disk.Scrubber;
import dev.varve.node.fault.FaultInjector;
import dev.varve.node.http.HttpServices;
import dev.varve.node.kafka.KafkaApi;
import dev.varve.node.kafka.NodePorts;
import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.net.Connections;
import dev.varve.node.kafka.records.ProduceValidator;
import dev.varve.node.limit.LimitMonitor;
import dev.varve.node.limit.MemoryAccount;
import dev.varve.node.limit.MemoryLimits;
import dev.varve.node.management.Membership;
import dev.varve.node.management.ReplicaQueryClient;
import dev.varve.node.management.ReplicaReportCollector;
import dev.varve.node.metadata.MetadataCatchUp;
import dev.varve.node.metadata.MetadataQuorum;
import dev.varve.node.metadata.MetadataReadBarrier;
import dev.varve.node.metadata.MetadataView;
import dev.varve.node.metrics.LagMeasurer;
import dev.varve.node.metrics.Meters;
import dev.varve.node.metrics.ReplicaStatsCollector;
import dev.varve.node.mirror.MirrorAdmin;
import dev.varve.node.mirror.MirrorServices;
import dev.varve.node.mirror.Mirrors;
import dev.varve.node.quota.ClientAccounts;
import dev.varve.node.retention.GroupOffsetsClient;
import dev.varve.node.retention.RetentionInputs;
import dev.varve.node.rpc.RpcClient;
import dev.varve.node.rpc.RpcMethods;
import dev.varve.node.rpc.RpcServer;
import dev.varve.node.security.CredentialWatcher;
import dev.varve.node.security.Credentials;
import dev.varve.node.security.Security;
import dev.varve.node.transaction.Enrolments;
import dev.varve.node.transaction.MarkerClient;
import dev.varve.node.transaction.MarkerWriter;
import dev.varve.node.transaction.PartitionAborter;
import dev.varve.node.transaction.TransactionNames;
import dev.varve.node.transaction.TransactionRpcHandlers;
import dev.varve.node.transaction.Transactions;
import dev.varve.node.util.ThreadPools;
import dev.varve.proto.admin.NodeCall;
import dev.varve.proto.common.NodeInfo;
import dev.varve.replication.PartitionId;
import dev.varve.replication.actor.LocalReplicas;
import dev.varve.replication.actor.ReplicaServices;
import dev.varve.replication.net.EventLoops;
import dev.varve.replication.peer.ClusterBootstrap;
import dev.varve.replication.peer.IndirectLeaderView;
import dev.varve.replication.peer.LeaderRegistry;
import dev.varve.replication.peer.PeerNetwork;
import dev.varve.replication.peer.PeerTls;
import dev.varve.replication.replica.GroupOffsetCache;
import dev.varve.replication.replica.ReplicaMover;
import dev.varve.replication.replica.budget.CleanerPermit;
import dev.varve.replication.replica.budget.HeapBudgets;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Executor;

/**
 * Builds a node's parts, each from those before it, and starts none of them: {@link Node} does that. The few that must
 * call later parts get their listeners and handlers in the last lines of the constructor.
 */
final class NodeComponents {
    /** What has to exist before the data directories are opened, or may make the start fail. */
    record Base(
            ServerConfig config,
            Credentials credentials,
            EventLoops loops,
            LocalReplicas replicas,
            FaultInjector injector,
            Meters meters,
            DataDirectories directories,
            int peerPort) {}

    private static final MemoryLimits MEMORY = MemoryLimits.OF_THIS_PROCESS;
    private static final long MOVE_STEP_BYTES = 4 << 20;

    final ThreadPools threads = new ThreadPools();
    final Executor journalThread = threads.create("varve-metadata", 1);
    final LeaderRegistry leaders = new LeaderRegistry();
    final NodeInfo self;
    final MetadataView metadata;
    final ClusterBootstrap bootstrap;
    final MetadataQuorum quorum;
    final PeerNetwork peers;
    final ControllerClient controller;
    final NodeActors actors;
    final Membership membership;
    final NodeMaintenance maintenance;
    final List<LostDirectoryCleaner> lostDirectoryCleaners;
    final ClusterState clusterState;
    final Connections connections;
    final HttpServices httpServices;
    final Mirrors mirrors;
    final CredentialWatcher credentialWatcher;

    private final Base base;
    private final RateLimit catchUpRate = new RateLimit();
    private final RateLimit directoryMoveRate = new RateLimit();
    private final HeapBudgets heapBudgets = HeapBudgets.of(MEMORY.producerBytes(), MEMORY.segmentBytes());
    private final GroupOffsetCache groupOffsetCache =
            new GroupOffsetCache(() -> NANOSECONDS.toMillis(System.nanoTime()));
    private final GroupOffsetsClient groupOffsets;
    private final RpcClient rpc;
    private final Security security;
    private final CoordinatorClient<GroupCoordinatorShard> groups;
    private final Transactions transactions;
    private final ClusterAdmin clusterAdmin;
    private final ReplicaQueryClient replicaQueries;
    private final MirrorAdmin mirrorAdmin;

    NodeComponents(Base base, NodeFailures failures) {
        this.base = base;
        ServerConfig config = base.config();
        int nodeId = config.nodeId();
        LocalReplicas replicas = base.replicas();
        DataDirectories directories = base.directories();
        Meters meters = base.meters();
        self = ClusterContact.describe(config, directories, base.peerPort());

        // The metadata, and the ways to other nodes.
        metadata = new MetadataView(cause -> failures.halt("cannot read the metadata", cause));
        security = Security.of(
                config,
                base.credentials(),
                metadata,
                name -> threads.create(name, base.loops().count()));
        credentialWatcher = new CredentialWatcher(base.credentials());
        bootstrap = new ClusterBootstrap(
                self, ClusterContact.firstContacts(config), directories.bootstrap(), directories::join);
        quorum = new MetadataQuorum(self, directories::storedMetadataReplica, bootstrap.joined());
        metadata.showOnlyIf(image -> failures.requireMember(self, image));
        metadata.trustWhile(quorum::isSoleVoter);
        RpcServer rpcServer = new RpcServer();
        peers = newPeerNetwork(rpcServer);
        rpc = new RpcClient(nodeId, rpcServer, peers::call);
        controller = new ControllerClient(nodeId, leaders, rpc, metadata);
        IndirectLeaderView indirectLeaders = newIndirectLeaderView();

        // Replicas and coordinators.
        actors = new NodeActors(newReplicaServices(), replicas);
        Executor loaders = threads.create("varve-read", 4);
        groups = newGroupCoordinator(loaders);
        transactions = newTransactionCoordinator(loaders, rpcServer);

        // Maintenance and administration.
        LocalNode node = new LocalNode(
                self,
                replicas,
                leaders,
                metadata,
                quorum,
                controller,
                directories.watches(),
                directories.unreadable(),
                meters.limits());
        MetadataCatchUp catchUp = new MetadataCatchUp(nodeId, metadata, leaders, rpc);
        groupOffsets = new GroupOffsetsClient(metadata, leaders, rpc, groups);
        RetentionInputs retention =
                new RetentionInputs(directories.byId().values(), replicas, groupOffsetCache, groupOffsets);
        maintenance = new NodeMaintenance(
                config.maintenance(),
                node,
                new Scrubber(
                        replicas, config.maintenance(), meters.backgroundPaces().scrub()),
                indirectLeaders,
                catchUp,
                heapBudgets,
                retention,
                failures::onIdentityLost);
        clusterAdmin = new ClusterAdmin(node, bootstrap.joined(), rpc);
        lostDirectoryCleaners = node.disks().stream()
                .map(disk -> new LostDirectoryCleaner(config, clusterAdmin, disk))
                .toList();
        ReplicaQueryHandler queryHandler = new ReplicaQueryHandler(
                new ReplicaReportCollector(nodeId, replicas),
                base.injector(),
                new HistoryReader(nodeId, directories.byId().values()),
                threads.create("varve-peek", 1));
        membership =
                new Membership(config, metadata::image, leaders, rpc, queryHandler, security.peers(), meters.limits());
        replicaQueries = new ReplicaQueryClient(rpc, metadata::image, queryHandler, membership, leaders);
        ReplicaStatsCollector stats =
                new ReplicaStatsCollector(nodeId, replicas, directories.byId(), groupOffsetCache, meters);

        // What clients talk to.
        clusterState = new ClusterState(self, bootstrap.joined(), metadata, leaders, indirectLeaders, replicas);
        var mirrorServices = new MirrorServices(config, metadata, leaders, replicas, controller, rpc, groups);
        Executor mirrorWorkers = threads.create("varve-mirror", 4);
        mirrors = new Mirrors(mirrorServices, mirrorWorkers);
        mirrorAdmin = new MirrorAdmin(mirrorServices, mirrors, clusterState::clusterId, mirrorWorkers);
        ClientAccounts clients = new ClientAccounts(() -> metadata.image().quotas(), meters.limits(), System::nanoTime);
        connections = new Connections(
                config,
                newKafkaApi(),
                base.injector(),
                meters.limits(),
                security,
                clients,
                base.loops().control());
        httpServices = new HttpServices(
                config,
                metadata,
                leaders,
                replicas,
                controller,
                clusterAdmin,
                replicaQueries,
                transactions.names(),
                groupOffsets,
                rpc,
                stats,
                mirrors,
                meters,
                clients,
                security);

        new PeerRpcHandlers(
                        node,
                        membership,
                        queryHandler,
                        clusterAdmin,
                        stats,
                        new GroupListings(groups),
                        new LagMeasurer(metadata, replicas, loaders),
                        clients,
                        base.credentials())
                .registerWith(rpcServer);
        mirrors.registerWith(rpcServer);
        groupOffsets.registerWith(rpcServer);
        leaders.addListener(replicas);
        if (config.roles() != ProcessRoles.BROKER) {
            metadata.addListener(
                    new MetaPropertiesPublisher(quorum, directories.byId().values())::publish);
        }
        metadata.addListener(new MetadataPublisher(
                config, bootstrap.joined(), actors, replicas, directories, peers, catchUpRate)::publish);
        metadata.addListener(mirrors::onImage);
        metadata.addListener(
                image -> retention.setBudget(image.defaultsFor(config).diskBudget()));
        metadata.addListener(
                image -> directoryMoveRate.setRate(image.defaultsFor(config).directoryMoveRate()));
        metadata.addListener(image ->
                meters.retain(topic -> image.topics().containsKey(topic) || topic.equals(PartitionId.METADATA_TOPIC)));
    }

    /** Counts the peers that are known at the start. */
    MemoryAccount memoryAccount() {
        ServerConfig config = base.config();
        Set<Integer> known =
                new HashSet<>(new LastKnownNodes(base.directories()).addresses().keySet());
        known.addAll(config.quorum().voters().keySet());
        known.remove(config.nodeId());
        int peers = Math.max(known.size(), config.quorum().bootstrapServers().size());
        return MemoryAccount.of(
                MEMORY,
                new MemoryAccount.NodeShape(
                        config.limits().maxRequestBytes(),
                        config.limits().maxFetchBytes(),
                        config.connections().maxConnections(),
                        config.dataDirectories().size(),
                        peers,
                        base.loops().count()));
    }

    private PeerNetwork newPeerNetwork(RpcServer rpcServer) {
        return new PeerNetwork(
                base.loops(),
                security.peers().<PeerTls>map(tls -> tls).orElse(PeerTls.NONE),
                bootstrap,
                leaders,
                base.replicas()::deliver,
                rpcServer::answer,
                NodePorts.peerLimits(base.replicas(), base.meters().limits()));
    }

    private IndirectLeaderView newIndirectLeaderView() {
        return new IndirectLeaderView(
                leaders,
                (peer, about) -> rpc.call(
                        peer,
                        RpcMethods.LEADERS_OF,
                        NodeCall.Nodes.newBuilder().addAllIds(about).build()));
    }

    private ReplicaServices newReplicaServices() {
        BackgroundPaces paces = base.meters().backgroundPaces();
        return new ReplicaServices(
                base.loops(),
                leaders,
                peers,
                base.directories().byId(),
                base.injector().wallClock(),
                new CleanerPermit(paces.compaction()::spendAndPause),
                new MetadataReadBarrier(metadata, quorum, leaders, rpc),
                groupOffsetCache,
                paces.copying().unless(catchUpRate),
                new ReplicaMover.Resources(
                        threads.create("varve-move", 2), paces.copying().unless(directoryMoveRate), MOVE_STEP_BYTES),
                heapBudgets,
                base.meters()::of);
    }

    private CoordinatorClient<GroupCoordinatorShard> newGroupCoordinator(Executor loaders) {
        CoordinatorMemory memory =
                CoordinatorMemory.forGroups(MEMORY.groupBytes(), base.meters().limits());
        var spec = GroupShardBuilder.spec(
                base.config().groups(), metadata::image, memory, loaders, threads.create("varve-assign", 2));
        return new CoordinatorClient<>(spec.topic(), actors.hostCoordinator(spec), metadata);
    }

    private Transactions newTransactionCoordinator(Executor loaders, RpcServer rpcServer) {
        LimitMonitor limits = base.meters().limits();
        var spec = TransactionShardBuilder.spec(
                new TransactionCoordinatorShard.Services(
                        base.config().transactions(),
                        CoordinatorMemory.forTransactions(MEMORY.transactionBytes(), limits),
                        new MarkerClient(metadata, leaders, rpc),
                        base.meters().transactions(),
                        limits.named("transaction_partitions")),
                loaders);
        var coordinator = new CoordinatorClient<>(spec.topic(), actors.hostCoordinator(spec), metadata);
        MarkerWriter markers = new MarkerWriter(base.replicas(), groups);
        new TransactionRpcHandlers(coordinator, markers).registerWith(rpcServer);
        return new Transactions(
                coordinator,
                new Enrolments(metadata, leaders, rpc),
                new PartitionAborter(metadata, leaders, rpc, markers),
                new TransactionNames(metadata, rpc));
    }

    private KafkaApi newKafkaApi() {
        ProduceValidator validator = new ProduceValidator(
                base.injector().wallClock(),
                threads.create("varve-check", base.loops().count()),
                threads.create("varve-check-large", 1));
        return new KafkaApi(
                base.config(),
                clusterState,
                new KafkaApi.Services(
                        controller,
                        replicaQueries,
                        groupOffsets,
                        groups,
                        transactions,
                        rpc,
                        base.directories().byId(),
                        clusterAdmin,
                        mirrorAdmin,
                        base.injector(),
                        base.meters(),
                        validator));
    }
}
