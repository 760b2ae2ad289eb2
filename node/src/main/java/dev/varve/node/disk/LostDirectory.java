package dev.varve.node.disk;

import dev.varve.replication.raft.ForcedElectionEpochs;
import dev.varve.replication.replica.ReplicaLoader;
import dev.varve.storage.directory.LogDirectory;
import dev.varve.storage.disk.CachedFile;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.FileCache;
import dev.varve.storage.retention.RetentionHistory;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.segment.SegmentFile;
import dev.varve.storage.segment.SegmentMetadata;
import dev.varve.storage.segment.SegmentScanner;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Records of one partition that were set aside: {@code orders-0.LABEL.lost} for a lost replica or a cut tail, or {@code
 * TIME.lost/orders-0} where a whole data directory was started afresh. For one thread.
 */
public final class LostDirectory {
    private static final Pattern OF_A_REPLICA = Pattern.compile("(.+)-([0-9]{1,9})\\.([^.]+)\\.lost");
    private static final Pattern OF_A_DATA_DIRECTORY = Pattern.compile("[0-9]+\\.lost");
    private static final Pattern PARTITION = Pattern.compile("(.+)-([0-9]{1,9})");
    private static final Pattern REPLICA_ID = Pattern.compile("([0-9]{1,18})(" + ReplicaLoader.CUT_LABEL + "[0-9]+)?");
    private static final long UNKNOWN = -1;

    private record Segment(long baseOffset, long bytes, long modifiedMs) {}

    public final String topic;
    public final int partition;
    public final Optional<UUID> topicId;

    /** The id of the replica whose records these were, or 0 if the name does not say. */
    public final long replicaId;

    public final boolean isCutTail;

    /** The era of its last leader epoch. It is 0 if unknown, so that any forced election counts as later. */
    public final int era;

    /** Its retention settings, unless their file is damaged. */
    public final Optional<Map<String, String>> settings;

    private final LogDirectory directory;
    private final ArrayDeque<Segment> segments = new ArrayDeque<>();
    private long endOffset = UNKNOWN;

    private LostDirectory(LogDirectory directory, Matcher name, long replicaId) throws IOException {
        this.directory = directory;
        Disk disk = directory.disk();
        topic = name.group(1);
        partition = Integer.parseInt(name.group(2));
        topicId = directory.readTopicId();
        this.replicaId = replicaId;
        isCutTail = name.groupCount() > 2 && name.group(3).contains(ReplicaLoader.CUT_LABEL);
        era = ForcedElectionEpochs.of(directory.readLastEpoch().orElse(0));
        settings = RetentionHistory.read(disk, path()).map(RetentionHistory::settings);
        for (long base : SegmentFile.LOG.baseOffsetsAmong(disk.list(path()))) {
            Path file = SegmentFile.LOG.in(path(), base);
            segments.add(new Segment(base, disk.size(file), disk.modifiedMs(file)));
        }
    }

    /** All that one entry of a data directory holds. A name that Varve would not have given holds none. */
    public static List<LostDirectory> in(FileCache files, Path entry) throws IOException {
        String name = String.valueOf(entry.getFileName());
        List<LostDirectory> found = new ArrayList<>();
        Matcher replica = OF_A_REPLICA.matcher(name);
        if (replica.matches()) {
            Matcher id = REPLICA_ID.matcher(replica.group(3));
            found.add(new LostDirectory(
                    new LogDirectory(files, entry), replica, id.matches() ? Long.parseLong(id.group(1)) : 0));
        }
        for (String inner : isOfADataDirectory(entry) ? files.disk().list(entry) : List.<String>of()) {
            // A replica id in here may be of another cluster, so it proves nothing.
            Matcher earlier = OF_A_REPLICA.matcher(inner);
            Matcher partition = earlier.matches() ? earlier : PARTITION.matcher(inner);
            if (partition.matches()) {
                found.add(new LostDirectory(new LogDirectory(files, entry.resolve(inner)), partition, 0));
            }
        }
        return found;
    }

    public static boolean isOfADataDirectory(Path entry) {
        return OF_A_DATA_DIRECTORY.matcher(String.valueOf(entry.getFileName())).matches();
    }

    public Path path() {
        return directory.path();
    }

    public long bytes() {
        return segments.stream().mapToLong(Segment::bytes).sum();
    }

    /** Deletes the segments that retention would have taken by now, and returns whether any record is left. */
    public boolean applyRetention(RetentionPolicy policy, long logStart, long nowMs) throws IOException {
        while (!segments.isEmpty()) {
            Segment oldest = segments.getFirst();
            // A file's modification time is never before the arrival of its last record. Only the log start shows what
            // the groups of retention.groups have read.
            boolean expired =
                    policy.limitsTime() && !policy.hold().isSet() && nowMs - oldest.modifiedMs() >= policy.timeMs();
            if (!expired && (logStart <= oldest.baseOffset() || logStart < endOfOldest())) {
                break;
            }
            for (SegmentFile file : SegmentFile.values()) {
                directory.disk().delete(file.in(path(), oldest.baseOffset()));
            }
            segments.removeFirst();
        }
        return bytes() > 0;
    }

    private long endOfOldest() throws IOException {
        if (segments.size() > 1) {
            return segments.stream().skip(1).findFirst().orElseThrow().baseOffset();
        }
        Segment last = segments.getFirst();
        if (endOffset == UNKNOWN) {
            try (CachedFile log = directory.files().file(SegmentFile.LOG.in(path(), last.baseOffset()))) {
                endOffset = SegmentScanner.extend(
                                log, directory.disk(), SegmentMetadata.empty(last.baseOffset()), UNKNOWN)
                        .endOffset();
            } catch (DamageException e) {
                endOffset = last.baseOffset() + last.bytes(); // A record takes a byte at the least.
            }
            endOffset = Math.max(endOffset, last.baseOffset() + 1);
        }
        return endOffset;
    }

    public void delete() throws IOException {
        directory.delete();
    }
}
