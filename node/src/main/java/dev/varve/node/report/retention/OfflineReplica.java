package dev.varve.node.report.retention;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.varve.node.config.TopicSetting;
import dev.varve.node.util.Text;
import dev.varve.replication.raft.DurableState;
import dev.varve.replication.raft.LogStart;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.replica.ReplicaDescription;
import dev.varve.replication.replica.StableOffset;
import dev.varve.replication.state.StateLog;
import dev.varve.replication.state.StoredReplica;
import dev.varve.storage.directory.CleanerCheckpoint;
import dev.varve.storage.directory.CommitPointFile;
import dev.varve.storage.directory.LogDirectory;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.LocalDisk;
import dev.varve.storage.inspect.OffsetStatus;
import dev.varve.storage.inspect.StoredLog;
import dev.varve.storage.inspect.Verification;
import dev.varve.storage.retention.DeletionReason;
import dev.varve.storage.retention.RetentionHistory;
import dev.varve.storage.segment.SegmentFile;
import dev.varve.storage.segment.SegmentMetadata;
import dev.varve.storage.transaction.OpenTransactions;
import dev.varve.storage.wal.UnreplayedWrites;
import dev.varve.storage.wal.WalLimits;
import dev.varve.storage.wal.WriteAheadLog;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Reads a partition directory of Varve's or Kafka's, and the checkpoint files in its parent, with no running node. It
 * never writes.
 */
public final class OfflineReplica implements Closeable {
    private static final Pattern NAME = Pattern.compile("(.+)-([0-9]{1,9})");
    private static final String KAFKAS_LOG_STARTS = "log-start-offset-checkpoint";
    private static final String KAFKAS_CLEANER = "cleaner-offset-checkpoint";

    private static final String KAFKAS_HIGH_WATERMARKS = "replication-offset-checkpoint";
    private static final int SWAP_WAITS = 100;
    private static final long SWAP_WAIT_NANOS = 20_000_000;

    private final Disk disk;
    private final StoredLog log;
    private final Path parent;
    private final String name;

    public OfflineReplica(Path directory) throws IOException {
        this(directory, new HashMap<>());
    }

    /** For reading many partitions. {@code unreplayed} caches what each data directory's write-ahead log holds. */
    public OfflineReplica(Path directory, Map<Path, UnreplayedWrites> unreplayed) throws IOException {
        Path real = directory.toRealPath();
        parent = Objects.requireNonNullElse(real.getParent(), real);
        name = String.valueOf(real.getFileName());
        if (!unreplayed.containsKey(parent)) {
            unreplayed.put(parent, unreplayedIn(parent));
        }
        disk = unreplayed.get(parent).over(LocalDisk.forReading(), name);
        log = listBetweenSwaps(directory);
    }

    /** What a power cut has left only in the write-ahead log of a data directory. */
    private static UnreplayedWrites unreplayedIn(Path data) throws IOException {
        Disk disk = LocalDisk.forReading();
        if (!disk.exists(data.resolve(WriteAheadLog.FILE_NAME))) {
            return UnreplayedWrites.NONE;
        }
        long logId;
        try {
            logId = StateLog.readIdentity(disk, data).getWriteAheadLogId();
        } catch (DamageException | NoSuchFileException e) {
            return UnreplayedWrites.NONE; // A node would not replay it either.
        }
        return UnreplayedWrites.read(disk, data, logId, WalLimits.DEFAULTS);
    }

    /** Waits out a swap of segments by compaction or a split, which a running node finishes within a few fsyncs. */
    private StoredLog listBetweenSwaps(Path directory) throws IOException {
        for (int waits = 0; waits < SWAP_WAITS; waits++) {
            StoredLog listed = new StoredLog(disk, directory);
            if (!listed.isSwapping()) {
                return listed;
            }
            LockSupport.parkNanos(SWAP_WAIT_NANOS);
        }
        throw new IOException(directory + " was left in the middle of a compaction; start its node to finish that");
    }

    /** Whether this is a directory with a segment in it. */
    public static boolean isOne(Path path) throws IOException {
        return Files.isDirectory(path)
                && !SegmentFile.LOG
                        .baseOffsetsAmong(LocalDisk.forReading().list(path))
                        .isEmpty();
    }

    /** The partition directories in a data directory. One that has lost all its segments counts too. */
    public static List<Path> within(Path data) throws IOException {
        List<Path> found = new ArrayList<>();
        for (String entry : LocalDisk.forReading().list(data)) {
            Path child = data.resolve(entry);
            if (NAME.matcher(entry).matches()
                    && Files.isDirectory(child)
                    && (isOne(child) || Files.exists(child.resolve("partition.metadata")))) {
                found.add(child);
            }
        }
        return found;
    }

    public StoredLog log() {
        return log;
    }

    public LogStart logStart() throws IOException {
        Optional<DurableState> state = state();
        if (state.isPresent()) {
            return state.get().logStart();
        }
        long stored = log.isKafkas()
                ? kafkasCheckpoint(KAFKAS_LOG_STARTS).orElse(0L)
                : retentionHistory().logStart();
        return LogStart.at(Math.max(stored, log.baseOffsets().first()), DeletionReason.UNKNOWN);
    }

    /** A note for the user if the log start had to be guessed. */
    public Optional<String> logStartCaveat() throws IOException {
        if (log.isKafkas()) {
            return disk.exists(parent.resolve(KAFKAS_LOG_STARTS))
                    ? Optional.empty()
                    : Optional.of("There is no " + KAFKAS_LOG_STARTS
                            + " beside the directory, so the log is taken to start at its first segment.");
        }
        return state().isPresent()
                ? Optional.empty()
                : Optional.of("No " + StateLog.FILE_NAME
                        + " beside the directory knows of it, so the log start is the one that it last noted itself.");
    }

    /** The high watermark that the files record. Empty if they record none, as for a standalone log. */
    public Optional<Long> commitPoint() throws IOException {
        if (log.isKafkas()) {
            return kafkasCheckpoint(KAFKAS_HIGH_WATERMARKS);
        }
        Optional<Long> stored = CommitPointFile.read(disk, log.path());
        StoredReplica replica = stored().orElse(null);
        if (replica == null) {
            return stored;
        }
        // A sole voter's log is never truncated by another leader, so all of it counts as committed.
        boolean soleVoter = replica.state().epochHistory().last().voters().stream()
                .map(ReplicaId::id)
                .toList()
                .equals(List.of(replica.replicaId()));
        return Optional.of(soleVoter ? Long.MAX_VALUE : stored.orElse(0L));
    }

    /**
     * Evaluates retention by the settings that Varve stored in the directory, or by Kafka's rules, with these changes.
     */
    public PartitionReport report(Map<String, String> changes, OptionalLong offset, long nowMs) throws IOException {
        List<SegmentMetadata> segments = log.segments();
        RetentionHistory history = retentionHistory();
        List<String> caveats = new ArrayList<>(logStartCaveat().stream().toList());
        Map<String, String> settings = history.settings();
        if (log.isKafkas()) {
            // The files do not say when Kafka's periodic check runs, so it is taken to run at once.
            settings = Map.of(
                    TopicSetting.RETENTION_SLACK_RATIO.key(),
                    "-1",
                    TopicSetting.LOG_RETENTION_CHECK_INTERVAL_MS.key(),
                    "1");
            caveats.add(
                    "Kafka keeps no settings in the directory, so these are its defaults and what --set gives. It deletes at its next check after the times shown.");
        } else {
            caveats.add("This is one replica's own verdict. Records go when a majority of the replicas agrees.");
        }
        long compacted = log.isKafkas()
                ? kafkasCheckpoint(KAFKAS_CLEANER).orElse(0L)
                : CleanerCheckpoint.read(disk, log.path())
                        .map(CleanerCheckpoint::compactedOffset)
                        .orElse(0L);
        ReplicaDescription description = new ReplicaDescription(
                nowMs,
                false,
                logStart(),
                segments.get(segments.size() - 1).endOffset(),
                settings,
                segments,
                log.pendingDeletionBytes(),
                history.deletions(),
                compacted,
                0,
                -1,
                "",
                0,
                Map.of(),
                0,
                false,
                false);
        return new PartitionReport(
                Text.oneLine(name),
                log.isKafkas() ? ReportSource.KAFKA_DIRECTORY : ReportSource.VARVE_DIRECTORY,
                List.of(ReplicaRetention.of(
                        null,
                        description,
                        offset.isPresent() || compacted > 0
                                ? offsetStatus(
                                        segments,
                                        offset.orElse(description.logStart().offset()))
                                : null,
                        commitPoint()
                                .filter(stored -> stored > 0)
                                .map(stored -> Math.min(stored, description.commitOffset()))
                                .orElse(null),
                        state().map(state -> state.epochHistory().all()).orElse(List.of()),
                        changes)),
                new TreeMap<>(),
                caveats,
                stableOffset(description));
    }

    /** As far as this directory's batches go. Null if damage hides some of them. */
    private @Nullable StableOffsetReport stableOffset(ReplicaDescription description) throws IOException {
        try {
            OpenTransactions open = log.openTransactions();
            long offset = Math.min(
                    description.commitOffset(), Math.max(description.logStart().offset(), open.firstOffset()));
            return StableOffsetReport.of(
                    new StableOffset(offset, open.oldestFirst().stream().findFirst(), -1),
                    Map.of(),
                    description.nowMs());
        } catch (DamageException | NoSuchFileException e) {
            return null;
        }
    }

    public Verification.Context context() throws IOException {
        Optional<Long> start = log.isKafkas()
                ? kafkasCheckpoint(KAFKAS_LOG_STARTS)
                : state().map(state -> state.logStart().base());
        return new Verification.Context(
                start.orElse(-1L),
                log.isKafkas() && kafkasCheckpoint(KAFKAS_CLEANER).isPresent(),
                this::epochs);
    }

    private @Nullable OffsetStatus offsetStatus(List<SegmentMetadata> segments, long offset) throws IOException {
        Optional<SegmentMetadata> holder = segments.stream()
                .filter(segment -> segment.sizeInBytes() > 0 && segment.endOffset() > offset)
                .findFirst();
        return holder.isEmpty()
                ? null
                : OffsetStatus.in(
                        log.reader(holder.get()).read(offset, Long.MAX_VALUE, OffsetStatus.READ_BYTES), offset);
    }

    private List<LogDirectory.EpochStart> epochs() throws IOException {
        Optional<DurableState> state = state();
        return state.isEmpty()
                ? log.epochs()
                : state.get().epochHistory().all().stream()
                        .map(leaderChange ->
                                new LogDirectory.EpochStart(leaderChange.epoch(), leaderChange.startOffset()))
                        .toList();
    }

    private RetentionHistory retentionHistory() throws IOException {
        return RetentionHistory.read(disk, log.path())
                .orElseThrow(() -> new DamageException(
                        log.path().resolve(RetentionHistory.FILE_NAME), "it does not match its checksum"));
    }

    private Optional<DurableState> state() throws IOException {
        return stored().map(StoredReplica::state);
    }

    private Optional<StoredReplica> stored() throws IOException {
        if (log.isKafkas() || !disk.exists(parent.resolve(StateLog.FILE_NAME))) {
            return Optional.empty();
        }
        return StateLog.readReplicas(disk, parent).stream()
                .filter(replica ->
                        name.equals(replica.topic() + "-" + replica.partition().index()))
                .findFirst();
    }

    /**
     * This partition's entry in a Kafka offset checkpoint file: a version, a count, and lines of topic, partition and
     * offset.
     */
    private Optional<Long> kafkasCheckpoint(String fileName) throws IOException {
        Path file = parent.resolve(fileName);
        if (!disk.exists(file)) {
            return Optional.empty();
        }
        List<String> lines = UTF_8.decode(disk.readAll(file))
                .toString()
                .replaceFirst("^\uFEFF", "")
                .lines()
                .map(String::strip)
                .filter(line -> !line.isEmpty())
                .toList();
        List<String> entries = lines.stream().skip(2).toList();
        if (lines.size() < 2
                || !lines.get(0).equals("0")
                || !lines.get(1).equals(Integer.toString(entries.size()))
                || !entries.stream().allMatch(line -> line.matches("\\S+\\s+[0-9]+\\s+[0-9]{1,18}"))) {
            throw new DamageException(
                    file, "it should hold a 0, a count, and that many lines of topic, partition and offset");
        }
        return entries.stream()
                .map(line -> line.split("\\s+", -1))
                .filter(parts -> name.equals(parts[0] + "-" + parts[1]))
                .map(parts -> Long.valueOf(parts[2]))
                .findFirst();
    }

    @Override
    public void close() throws IOException {
        log.close();
    }
}
