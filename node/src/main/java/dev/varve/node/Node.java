package dev.varve.node;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.varve.node.cluster.ClusterContact;
import dev.varve.node.cluster.LostDirectoryCleaner;
import dev.varve.node.config.ConfigException;
import dev.varve.node.config.InitialUser;
import dev.varve.node.config.Listener;
import dev.varve.node.config.ProcessLimits;
import dev.varve.node.config.ProcessRoles;
import dev.varve.node.config.ServerConfig;
import dev.varve.node.config.StartException;
import dev.varve.node.controller.ControllerServices;
import dev.varve.node.disk.DataDirectories;
import dev.varve.node.disk.LastKnownNodes;
import dev.varve.node.fault.FaultInjector;
import dev.varve.node.http.DeferredHttpServer;
import dev.varve.node.kafka.NodePorts;
import dev.varve.node.kafka.net.Connections;
import dev.varve.node.limit.MemoryAccount;
import dev.varve.node.limit.MemoryLimits;
import dev.varve.node.metadata.Assignments;
import dev.varve.node.metadata.DedicatedControllers;
import dev.varve.node.metrics.Meters;
import dev.varve.node.security.Credentials;
import dev.varve.node.util.Text;
import dev.varve.proto.common.BootstrapRecord;
import dev.varve.proto.common.Endpoint;
import dev.varve.replication.Failures;
import dev.varve.replication.PartitionId;
import dev.varve.replication.actor.Assignment;
import dev.varve.replication.actor.LocalReplicas;
import dev.varve.replication.actor.Partitions;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.journal.Journal;
import dev.varve.replication.net.Acceptor;
import dev.varve.replication.net.EventLoops;
import io.netty.util.internal.PlatformDependent;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The life cycle of one server, like Kafka's {@code BrokerServer}. It listens for peers at once, joins or bootstraps a
 * cluster, and serves clients when it has caught up with the metadata. {@link NodeComponents} builds its parts.
 */
public final class Node implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Node.class);

    private static final long TRANSFER_LEADERSHIP_MS = 3000;
    private static final long CLOSE_FILES_MS = 60_000;
    private static final long EXPLAIN_WAIT_AFTER_MS = 10_000;
    private static final long EXPLAIN_WAIT_AGAIN_MS = 60_000;

    private final ServerConfig config;
    private final NodeComponents.Base base;
    private final NodeFailures failures;
    private final NodeComponents parts;
    private final DeferredHttpServer http = new DeferredHttpServer();
    private final CompletableFuture<Void> serving = new CompletableFuture<>();
    private final CompletableFuture<Void> httpOpen = new CompletableFuture<>();
    private volatile boolean closing;

    private Node(NodeComponents.Base base) {
        this.base = base;
        config = base.config();
        failures = new NodeFailures(base.directories());
        parts = new NodeComponents(base, failures);
    }

    /** Throws {@link StartException} or {@link ConfigException}, and has then changed nothing. */
    public static Node start(ServerConfig config) {
        return start(config, new Credentials(config), directories -> {});
    }

    /**
     * Closes this node and starts it again, after {@link #identityLost}. The new one belongs to the same cluster even if
     * every directory is empty now, so it never founds another.
     */
    public Node restart() {
        Optional<BootstrapRecord> cluster = base.directories().bootstrap();
        Map<Integer, Endpoint> addresses = new LastKnownNodes(base.directories()).addresses();
        List<Integer> voters = parts.quorum.voterNodes();
        close();
        return start(config, base.credentials(), directories -> {
            if (cluster.isPresent() && directories.bootstrap().isEmpty()) {
                directories.join(cluster.get()).join();
                new LastKnownNodes(directories).store(addresses, voters);
            }
        });
    }

    private static Node start(ServerConfig config, Credentials credentials, Consumer<DataDirectories> onOpened) {
        EventLoops loops = new EventLoops(EventLoops.defaultCount());
        LocalReplicas replicas = new LocalReplicas();
        FaultInjector injector = new FaultInjector(config, replicas);
        Meters meters = new Meters();
        DataDirectories directories = new DataDirectories(config, meters::syncTimer, injector.wallClock());
        try {
            NodePorts ports = new NodePorts(config, loops);
            ports.requireOthersFree();
            Acceptor peerPort = ports.forPeers();
            directories.open(injector::diskFor, maxOpenFiles());
            injector.recordIn(directories.metadataHome().history());
            onOpened.accept(directories);
            config.warnings().forEach(warning -> LOG.warn("{}", warning));
            Node node = new Node(new NodeComponents.Base(
                    config, credentials, loops, replicas, injector, meters, directories, peerPort.port()));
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
        return failures.halted;
    }

    /** Completes if the node has lost a directory or its metadata while running, and is to be restarted. */
    public CompletableFuture<String> identityLost() {
        return failures.identityLost;
    }

    /** Takes clients' connections. A test hands it channels that are not sockets. */
    public Connections connections() {
        return parts.connections;
    }

    /** Half of the process's limit, which leaves the rest to sockets. */
    private static int maxOpenFiles() {
        return (int) Math.min(ProcessLimits.fileLimit() / 2, 16_384);
    }

    private void serve(NodePorts ports, Acceptor peerPort) {
        if (base.injector().isEnabled()) {
            LOG.warn("faults.enable is set, so clients can make this node fail");
            parts.peers.injectFaults(base.injector()::towards);
        }
        parts.peers.useAddresses(new LastKnownNodes(base.directories()).addresses());
        parts.peers.start(peerPort);
        parts.maintenance.start();
        parts.credentialWatcher.start();
        LOG.info("node {} has started, with its data in {}", config.nodeId(), config.dataDirectories());
        logMemoryLimits();
        var unused = parts.bootstrap
                .joined()
                .thenAcceptAsync(this::followMetadata, parts.journalThread)
                .thenCompose(following ->
                        ports.openForClients(parts.connections, parts.metadata.ready(), parts.quorum.isSoleVoter()))
                .thenCompose(open -> parts.metadata.ready())
                .thenRun(this::onMetadataReady)
                .exceptionally(cause -> failures.halt("cannot join the cluster", cause));
        var unusedHttp = http.openAfter(serving, parts.httpServices)
                .thenRun(() -> httpOpen.complete(null))
                .exceptionally(cause -> failures.halt("cannot listen on http.port", cause));
        CompletableFuture.delayedExecutor(EXPLAIN_WAIT_AFTER_MS, MILLISECONDS).execute(this::explainWait);
    }

    private void logMemoryLimits() {
        MemoryAccount account = parts.memoryAccount();
        LOG.info(
                "node {}: {}",
                config.nodeId(),
                account.describe(MemoryAccount.Area.HEAP, MemoryLimits.OF_THIS_PROCESS.heapBytes()));
        LOG.info(
                "node {}: {}",
                config.nodeId(),
                account.describe(MemoryAccount.Area.DIRECT, PlatformDependent.maxDirectMemory()));
    }

    /** Opens this node's replica of the metadata, replays it, and stands by to run the controller. */
    private void followMetadata(BootstrapRecord bootstrap) {
        Assignment assignment = Assignments.ofMetadata(
                bootstrap, parts.self, base.directories().metadataHome().id());
        ReplicaHandle replica = base.replicas().handleFor(assignment);
        Journal journal = new Journal(replica, parts.journalThread, parts.metadata);
        journal.start();
        parts.actors.assign(new Partitions.Assign(List.of(assignment), id -> false));
        parts.controller.useLocalHost(parts.actors.hostController(
                new ControllerServices(bootstrap, replica, journal, this::liveNodes, config.initialUser())));
    }

    private void onMetadataReady() {
        config.requireReachableBy(parts.metadata.image().nodes().values());
        DedicatedControllers.objectionTo(parts.self, parts.metadata.image()).ifPresent(objection -> {
            throw new ConfigException(objection);
        });
        config.initialUser()
                .filter(user -> !parts.metadata.image().access().users().containsKey(user.name()))
                .ifPresent(user -> LOG.warn(
                        "there is no SCRAM user {}, because {} counts only when a cluster is founded",
                        Text.quote(user.name()),
                        InitialUser.NAME));
        ClusterContact.warningAboutList(config.quorum(), Set.copyOf(parts.quorum.voterNodes()))
                .ifPresent(warning -> LOG.warn("{}", warning));
        LOG.info(
                "node {} of the cluster {} {}",
                config.nodeId(),
                parts.clusterState.clusterId(),
                config.roles() == ProcessRoles.CONTROLLER
                        ? "is a dedicated controller, on "
                                + config.peerListener().advertised()
                        : "serves clients on "
                                + config.clientListeners().stream()
                                        .map(Listener::advertised)
                                        .toList());
        parts.maintenance.runNow();
        parts.membership.start();
        parts.lostDirectoryCleaners.forEach(LostDirectoryCleaner::start);
        serving.complete(null);
    }

    private void explainWait() {
        if (!parts.metadata.ready().isDone() && !closing) {
            Set<Integer> absent = new TreeSet<>(parts.quorum.voterNodes());
            absent.removeAll(liveNodes());
            LOG.warn(
                    "node {} serves no clients yet: {}",
                    config.nodeId(),
                    parts.bootstrap.joined().isDone()
                            ? ClusterContact.whyWaiting(absent)
                            : parts.bootstrap.whyWaiting());
            CompletableFuture.delayedExecutor(EXPLAIN_WAIT_AGAIN_MS, MILLISECONDS)
                    .execute(this::explainWait);
        }
    }

    private Set<Integer> liveNodes() {
        Set<Integer> live = new HashSet<>(parts.leaders.livePeers());
        live.add(config.nodeId());
        return live;
    }

    /** Transfers leadership, syncs and closes every log, and releases the ports and directories. */
    @Override
    public synchronized void close() {
        if (closing) {
            return;
        }
        closing = true;
        parts.mirrors.close();
        parts.maintenance.close();
        parts.credentialWatcher.close();
        parts.lostDirectoryCleaners.forEach(LostDirectoryCleaner::close);
        http.close();
        boolean metadataLost = Optional.ofNullable(base.replicas().find(PartitionId.METADATA))
                .filter(ReplicaHandle::isLost)
                .isPresent();
        boolean synced = stopReplicas();
        parts.membership.close();
        parts.actors.close();
        base.loops().close();
        parts.threads.close();
        closeDirectories(metadataLost);
        LOG.info(
                synced ? "node {} has stopped" : "node {} has stopped without waiting any longer for its disk",
                config.nodeId());
    }

    /** Returns whether all of them synced and closed their files in time. */
    private boolean stopReplicas() {
        CompletableFuture<Void> transferred = parts.leaders.whenLeadershipIsTransferred();
        base.replicas().beginShutdown();
        transferred
                .completeOnTimeout(null, TRANSFER_LEADERSHIP_MS, MILLISECONDS)
                .join();
        return parts.actors
                .stopReplicas()
                .thenApply(done -> true)
                .completeOnTimeout(false, CLOSE_FILES_MS, MILLISECONDS)
                .join();
    }

    private void closeDirectories(boolean metadataLost) {
        try {
            if (metadataLost && base.directories().canBeRebuilt()) {
                base.directories().abandonMetadata();
            }
        } catch (IOException e) {
            LOG.error("cannot set the lost metadata aside: {}", Failures.describe(e));
        }
        base.directories().close();
    }
}
