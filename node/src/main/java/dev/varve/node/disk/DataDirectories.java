package dev.varve.node.disk;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.Objects.requireNonNull;

import dev.varve.node.config.ServerConfig;
import dev.varve.node.config.StartException;
import dev.varve.node.fault.BootId;
import dev.varve.node.metadata.ReplicaIdRanges;
import dev.varve.node.util.Text;
import dev.varve.proto.common.BootstrapRecord;
import dev.varve.proto.state.DirectoryIdentity;
import dev.varve.replication.Failures;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.state.DataDirectory;
import dev.varve.replication.state.DiskBudget;
import dev.varve.replication.state.DiskSpaceGuard;
import dev.varve.replication.state.HistoryLog;
import dev.varve.replication.state.StateLog;
import dev.varve.replication.state.StoredReplica;
import dev.varve.storage.directory.Checkpoint;
import dev.varve.storage.directory.LogDirectory;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.FileCache;
import dev.varve.storage.disk.MeteredDisk;
import dev.varve.storage.wal.WriteAheadLog;
import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.function.LongConsumer;
import java.util.function.LongSupplier;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A node's {@code log.dirs}: locked, checked to be its own, and given an identity if they are new. */
public final class DataDirectories implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(DataDirectories.class);
    private static final String LOCK_FILE = ".lock";
    private static final int BLOCK_BYTES = 4096;
    private static final int CLOSE_WAL_SECONDS = 5;
    private static final Pattern PARTITION_DIRECTORY = Pattern.compile(".+-[0-9]+");

    private static final Pattern SET_ASIDE_REPLICA = Pattern.compile(".+-[0-9]+\\.[^.]+\\.lost");

    private final ServerConfig config;
    private final int nodeId;
    private final Function<String, LongConsumer> syncTimers;
    private final LongSupplier wallClock;
    private final List<Closeable> held = new ArrayList<>();
    private final List<DataDirectory> directories = new ArrayList<>();
    private final List<LogDirMonitor> watches = new ArrayList<>();
    private final List<UnreadableDirectory> unreadable = new ArrayList<>();

    /** A path with its own open files and threads. */
    private record Mount(Path path, int maxOpenFiles, DiskThreads threads, DiskSpaceGuard space, MeteredDisk disk) {
        Executor stateWriter() {
            return space.withRoomForState(threads.stateWriter);
        }
    }

    public DataDirectories(ServerConfig config, Function<String, LongConsumer> syncTimers, LongSupplier wallClock) {
        this.wallClock = wallClock;
        this.syncTimers = syncTimers;
        this.config = config;
        this.nodeId = config.nodeId();
    }

    /** Goes on without a directory that cannot be read. Changes no data if one is another node's, or in use. */
    public void open(Function<Path, Disk> disks, int maxOpenFiles) {
        try {
            Map<Mount, DamageException> damaged = new LinkedHashMap<>();
            List<Mount> stateless = new ArrayList<>();
            for (Path path : config.dataDirectories()) {
                MeteredDisk disk = new MeteredDisk(disks.apply(path), BLOCK_BYTES);
                Mount mount = new Mount(
                        path,
                        Math.max(1, maxOpenFiles / config.dataDirectories().size()),
                        new DiskThreads(syncTimers),
                        new DiskSpaceGuard(disk, path, config.maintenance().diskReserveBytes()),
                        disk);
                held.add(mount.threads()::close);
                try {
                    if (isVarves(mount)) {
                        lock(path);
                        mount.space().measure();
                        add(mount, StateLog.open(disk, path, mount.stateWriter()));
                    } else {
                        stateless.add(mount);
                    }
                } catch (DamageException e) {
                    damaged.put(mount, e);
                } catch (IOException e) {
                    skip(mount, e);
                }
            }
            Map<Mount, String> fresh = toBeginAnew(damaged, stateless);
            requireKnownCluster();
            requireOneOwner();
            for (Map.Entry<Mount, String> each : fresh.entrySet()) {
                try {
                    create(each.getKey(), damaged.containsKey(each.getKey()), each.getValue());
                } catch (IOException e) {
                    skip(each.getKey(), e);
                    requireKnownCluster();
                }
            }
            MetadataHomes.keepOne(directories);
            placeMetadata();
            unreadable.forEach(directory -> LOG.error(
                    "{} cannot be read, and the node starts without it: {}", directory.path(), directory.reason()));
        } catch (IOException | CompletionException e) {
            throw new StartException("cannot use the data directory", e);
        }
    }

    /**
     * Decides about the directories with no usable state, once the others can say whether the node can be rebuilt.
     * Returns those to create, each with the reason to set its contents aside, or an empty one.
     */
    private Map<Mount, String> toBeginAnew(Map<Mount, DamageException> damaged, List<Mount> stateless) {
        Map<Mount, String> fresh = new LinkedHashMap<>();
        damaged.forEach((mount, damage) -> {
            if (canBeRebuilt()) {
                fresh.put(mount, Failures.describe(damage));
            } else {
                skip(mount, damage);
            }
        });
        for (Mount mount : stateless) {
            try {
                fresh.put(mount, requireUnused(mount));
            } catch (IOException e) {
                skip(mount, e);
            }
        }
        return fresh;
    }

    private void skip(Mount mount, IOException cause) {
        unreadable.add(new UnreadableDirectory(mount.path(), Failures.describe(cause)));
    }

    /**
     * False for the only voter of the metadata, which has no peer to copy from. If its Raft state is gone, its other
     * directories know who voted. If they are gone too, only the settings can tell.
     */
    public boolean canBeRebuilt() {
        return storedMetadataReplica()
                .map(replica -> replica.state().epochHistory().last().voters())
                .map(voters -> !voters.equals(List.of(new ReplicaId(nodeId, metadataReplicaId()))))
                .or(() -> lastKnownVoters().map(voters -> !voters.equals(List.of(nodeId))))
                .orElse(!config.quorum().namesOnly(nodeId));
    }

    /** The Raft state of this node's replica of the metadata. */
    public Optional<StoredReplica> storedMetadataReplica() {
        return directories.isEmpty()
                ? Optional.empty()
                : metadataHome().stateLog().replica(metadataReplicaId());
    }

    private Optional<List<Integer>> lastKnownVoters() {
        return directories.stream()
                .map(directory -> directory.stateLog().identity().getLastKnownVotersList())
                .filter(voters -> !voters.isEmpty())
                .findFirst();
    }

    /** A node that took itself for new while its data is on an unreadable disk could found a second cluster. */
    private void requireKnownCluster() {
        if (!unreadable.isEmpty() && bootstrap().isEmpty()) {
            throw unreadable
                    .get(0)
                    .refusal(
                            config.dataDirectories().size() > unreadable.size()
                                    ? ", and no other one belongs to a cluster yet; mend it, or take it out of log.dirs"
                                    : "");
        }
    }

    public List<UnreadableDirectory> unreadable() {
        return List.copyOf(unreadable);
    }

    private boolean isVarves(Mount mount) throws IOException {
        Path path = mount.path();
        if (MetaProperties.isKafkas(path)) {
            throw new StartException(path
                    + " belongs to Apache Kafka (it holds meta.properties); give log.dirs a directory of Varve's own, and then load this one with 'varve restore "
                    + path + "'");
        }
        return Files.isDirectory(path) && mount.disk().exists(path.resolve(StateLog.FILE_NAME));
    }

    /** Returns why what it holds must be set aside, or nothing. */
    private String requireUnused(Mount mount) throws IOException {
        Path path = mount.path();
        FileCache files = new FileCache(mount.disk(), 1);
        String problem = "";
        Path existing = path;
        while (!Files.exists(existing, LinkOption.NOFOLLOW_LINKS)) {
            existing = requireNonNull(existing.getParent());
        }
        if (!Files.isDirectory(existing) || !Files.isWritable(existing)) {
            throw new IOException(existing + " is not a writable directory");
        }
        for (String name : existing.equals(path) ? files.disk().list(path) : List.<String>of()) {
            Path entry = path.resolve(name);
            if (PARTITION_DIRECTORY.matcher(name).matches()
                    && Files.isDirectory(entry)
                    && new LogDirectory(files, entry).holdsRecords()) {
                problem = StateLog.FILE_NAME + " is missing";
                if (canBeRebuilt() && Files.exists(entry.resolve(Checkpoint.FILE_NAME))) {
                    continue;
                }
                throw new StartException(
                        "%s holds records (%s) but no %s, so its replicas' votes and epochs are lost; move it away to start this node empty"
                                .formatted(path, Text.oneLine(name), StateLog.FILE_NAME));
            }
        }
        return problem;
    }

    private void lock(Path path) throws IOException {
        FileChannel file = FileChannel.open(path.resolve(LOCK_FILE), CREATE, WRITE);
        held.add(file);
        try {
            if (file.tryLock() == null) {
                throw new StartException(path + " is locked by another running node");
            }
        } catch (OverlappingFileLockException e) {
            throw new StartException(path + " is locked by this process already; does log.dirs name it twice?");
        }
    }

    private void add(Mount mount, StateLog stateLog) throws IOException {
        held.add(stateLog);
        DiskBudget budget = new DiskBudget(mount.disk(), mount.space());
        WriteAheadLog wal = DirectoryWal.open(
                mount.disk(), mount.path(), stateLog, mount.space(), budget, mount.threads(), wallClock);
        held.add(0, () -> mount.threads().finish(() -> DirectoryWal.close(wal, mount.path()), CLOSE_WAL_SECONDS));
        HistoryLog history = new HistoryLog(
                mount.disk(),
                mount.path(),
                stateLog,
                mount.space(),
                mount.threads().historyWriter,
                System::currentTimeMillis);
        held.add(0, () -> mount.threads().finish(history::flush, 1)); // Before its threads end.
        DataDirectory directory = new DataDirectory(
                mount.path(),
                stateLog,
                new FileCache(wal.guardedDisk(), mount.maxOpenFiles()),
                wal,
                mount.space(),
                budget,
                history,
                mount.threads().workers,
                BootId.of(mount.path()));
        directories.add(directory);
        watches.add(new LogDirMonitor(directory, mount.threads()));
    }

    public List<LogDirMonitor> watches() {
        return List.copyOf(watches);
    }

    private void requireOneOwner() {
        for (DataDirectory directory : directories) {
            DirectoryIdentity identity = directory.stateLog().identity();
            if (identity.getNodeId() != nodeId) {
                throw new StartException("%s belongs to node %d, and node.id is %d"
                        .formatted(directory.path(), identity.getNodeId(), nodeId));
            }
            for (DataDirectory other : directories.subList(0, directories.indexOf(directory))) {
                DirectoryIdentity earlier = other.stateLog().identity();
                if (other.id().equals(directory.id())) {
                    throw new StartException("%s is a copy of %s".formatted(directory.path(), other.path()));
                }
                if (identity.hasBootstrap()
                        && earlier.hasBootstrap()
                        && !identity.getBootstrap().equals(earlier.getBootstrap())) {
                    throw new StartException(
                            "%s and %s belong to different clusters".formatted(directory.path(), other.path()));
                }
            }
        }
    }

    private void create(Mount mount, boolean locked, String problem) throws IOException {
        Path path = mount.path();
        Files.createDirectories(path);
        for (Path parent = path.getParent(); parent != null && Files.isWritable(parent); parent = parent.getParent()) {
            mount.disk().syncDirectory(parent);
        }
        if (!locked) {
            lock(path);
        }
        if (!problem.isEmpty()) {
            setAside(mount, problem);
        }
        DirectoryIdentity.Builder identity = DirectoryIdentity.newBuilder()
                .setDirectoryId(Protos.toProto(Protos.randomId()))
                .setNodeId(nodeId);
        add(mount, StateLog.create(mount.disk(), path, identity.build(), mount.stateWriter()));
    }

    /** Replicas without their votes and epochs cannot be used, but nothing is deleted that an operator might want. */
    private static void setAside(Mount mount, String problem) throws IOException {
        Path aside =
                Files.createDirectory(mount.path().resolve(System.currentTimeMillis() + LogDirectory.ASIDE_SUFFIX));
        LOG.error(
                "{} begins anew, and will be rebuilt from the other nodes: {}. What it held is in {}",
                mount.path(),
                problem,
                aside);
        for (String name : mount.disk().list(mount.path())) {
            if (PARTITION_DIRECTORY.matcher(name).matches()
                    || name.equals(StateLog.FILE_NAME)
                    || name.equals(WriteAheadLog.FILE_NAME)
                    || SET_ASIDE_REPLICA.matcher(name).matches()) {
                Files.move(mount.path().resolve(name), aside.resolve(name));
            }
        }
        mount.disk().syncDirectory(aside);
    }

    /** Makes the next start give this node a new replica of the metadata. */
    public void abandonMetadata() throws IOException {
        LogDirectory directory = metadataHome().partitionDirectory(PartitionId.METADATA_TOPIC, 0);
        if (directory.exists()) {
            LOG.warn(
                    "what is left of the lost replica of the metadata is in {}",
                    directory.setAside(Long.toString(System.currentTimeMillis())));
        }
    }

    /**
     * A metadata replica that is gone comes back under a new id, which is in no voter set, so it starts as a learner.
     */
    private void placeMetadata() throws IOException {
        Optional<BootstrapRecord> bootstrap = bootstrap();
        if (bootstrap.isPresent()) {
            join(bootstrap.get()).join();
        }
        DataDirectory home = metadataHome();
        long replicaId = metadataReplicaId();
        boolean lost = home.stateLog().replica(replicaId).isPresent()
                && !home.partitionDirectory(PartitionId.METADATA_TOPIC, 0).exists();
        if (bootstrap.isPresent() && (lost || replicaId == 0)) {
            if (!canBeRebuilt()) {
                String missing = "the cluster's only copy of " + PartitionId.METADATA_TOPIC + "-0 is missing from ";
                throw unreadable.isEmpty()
                        ? new StartException(missing + "log.dirs")
                        : unreadable.get(0).refusal(", and " + missing + "the others");
            }
            LOG.warn("this node's replica of the metadata is lost, and will be rebuilt");
        }
        if (lost || replicaId == 0) {
            // Negative, so that it is none of the ids that the controller issues.
            long newId = new SecureRandom().nextLong() | Long.MIN_VALUE;
            home.stateLog()
                    .updateIdentity(identity -> identity.setMetadataReplicaId(newId))
                    .join();
            home.stateLog().remove(replicaId).join();
        }
    }

    /** Logs the stored replicas whose creation a forced election of the metadata has lost. They are never deleted. */
    public void nameForgottenReplicas(ReplicaIdRanges issued) {
        for (DataDirectory directory : directories) {
            directory.stateLog().replicas().stream()
                    .filter(replica -> replica.replicaId() > 0 && !issued.contains(replica.replicaId()))
                    .forEach(replica -> LOG.warn(
                            "the metadata has forgotten the replica {}-{} in {}, which is left alone",
                            replica.topic(),
                            replica.partition().index(),
                            directory.path()));
        }
    }

    public Optional<BootstrapRecord> bootstrap() {
        return directories.stream()
                .map(directory -> directory.stateLog().identity())
                .filter(DirectoryIdentity::hasBootstrap)
                .map(DirectoryIdentity::getBootstrap)
                .findFirst();
    }

    /** Durably marks every directory as that cluster's. */
    public CompletableFuture<Void> join(BootstrapRecord bootstrap) {
        return CompletableFuture.allOf(directories.stream()
                .map(DataDirectory::stateLog)
                .filter(stateLog -> !stateLog.identity().hasBootstrap())
                .map(stateLog -> stateLog.updateIdentity(identity -> identity.setBootstrap(bootstrap)))
                .toArray(CompletableFuture<?>[]::new));
    }

    public DataDirectory metadataHome() {
        return directories.stream()
                .filter(directory -> directory.stateLog().identity().getMetadataReplicaId() != 0)
                .findFirst()
                .orElse(directories.get(0));
    }

    public long metadataReplicaId() {
        return metadataHome().stateLog().identity().getMetadataReplicaId();
    }

    public SortedMap<UUID, DataDirectory> byId() {
        SortedMap<UUID, DataDirectory> all = new TreeMap<>();
        directories.forEach(directory -> all.put(directory.id(), directory));
        return all;
    }

    @Override
    public void close() {
        for (Closeable file : held) {
            try {
                file.close();
            } catch (IOException e) {
                LOG.warn("cannot close a data directory: {}", Failures.describe(e));
            }
        }
    }
}
