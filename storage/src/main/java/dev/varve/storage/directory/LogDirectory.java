package dev.varve.storage.directory;

import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.FileCache;
import dev.varve.storage.segment.Segment;
import dev.varve.storage.segment.SegmentFile;
import dev.varve.storage.transaction.OpenTransactions;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A partition directory, and the files in it that belong to no segment.
 *
 * <pre>
 * partition.metadata        the topic id, in Kafka's text format
 * leader-epoch-checkpoint   where each leader epoch starts, in Kafka's text format
 * varve.unsynced            empty; says that a write or an fsync has failed
 * </pre>
 *
 * <p>None of these is synced. The first two are derived from the state log and written again if a crash loses them. The
 * third matters only while the page cache lasts.
 */
public record LogDirectory(FileCache files, Path path) {
    private static final String TOPIC_ID_FILE = "partition.metadata";
    public static final String ASIDE_SUFFIX = ".lost";
    private static final int MAX_KEPT_NAME_LENGTH = 200;
    private static final String FAILURE_FILE = "varve.unsynced";
    public static final String EPOCHS_FILE = "leader-epoch-checkpoint";
    private static final Pattern TOPIC_ID = Pattern.compile("version: 0\\s+topic_id: ([\\w-]{22})\\s*");

    private static final Pattern EPOCH_LINE = Pattern.compile("(?m)^([0-9]{1,10}) [0-9]+$");

    /** A line of {@code leader-epoch-checkpoint}. */
    public record EpochStart(int epoch, long offset) {}

    public boolean exists() throws IOException {
        return disk().exists(path);
    }

    /** Whether any segment here has content. */
    public boolean holdsRecords() throws IOException {
        for (String name : exists() ? disk().list(path) : List.<String>of()) {
            if (name.endsWith(SegmentFile.LOG.suffix()) && disk().size(path.resolve(name)) > 0) {
                return true;
            }
        }
        return false;
    }

    /** The topic that {@code partition.metadata} names, if that file is there and whole. */
    public Optional<UUID> readTopicId() throws IOException {
        Path file = path.resolve(TOPIC_ID_FILE);
        if (!disk().exists(file)) {
            return Optional.empty();
        }
        Matcher text = TOPIC_ID.matcher(StandardCharsets.UTF_8.decode(disk().readAll(file)));
        return text.matches() ? Optional.of(Ids.parse(text.group(1))) : Optional.empty();
    }

    /** Not synced: the owner keeps the id elsewhere, and writes this again if it is lost. */
    public void writeTopicId(UUID topicId) throws IOException {
        writeText(TOPIC_ID_FILE, "version: 0\ntopic_id: " + Ids.format(topicId));
    }

    /** The last leader epoch that {@link #writeEpochs} was given, as far as that file has survived. */
    public Optional<Integer> readLastEpoch() throws IOException {
        Path file = path.resolve(EPOCHS_FILE);
        return !disk().exists(file)
                ? Optional.empty()
                : EPOCH_LINE
                        .matcher(StandardCharsets.UTF_8.decode(disk().readAll(file)))
                        .results()
                        .map(line -> Long.parseLong(line.group(1)))
                        .filter(epoch -> epoch <= Integer.MAX_VALUE)
                        .reduce((earlier, later) -> later)
                        .map(Long::intValue);
    }

    /** For Kafka's tools. No replica depends on it, so it is not synced. */
    public void writeEpochs(List<EpochStart> epochs) throws IOException {
        StringBuilder text = new StringBuilder("0\n").append(epochs.size()).append('\n');
        epochs.forEach(start ->
                text.append(start.epoch()).append(' ').append(start.offset()).append('\n'));
        writeText(EPOCHS_FILE, text.toString());
    }

    /** Durably deletes the directory with all that is in it. */
    public void delete() throws IOException {
        if (exists()) {
            deleteFiles();
            disk().delete(path);
        }
        syncParent();
    }

    /** Durably renames the directory to {@code *.lost}, which no replica uses, and returns the new path. */
    public Path setAside(String label) throws IOException {
        Path aside = asidePath(label);
        disk().rename(path, aside);
        syncParent();
        return aside;
    }

    /** Where records of this directory are set aside. A label has no dot. */
    public Path asidePath(String label) {
        String name = String.valueOf(path.getFileName());
        return path.resolveSibling(
                name.substring(Math.max(0, name.length() - MAX_KEPT_NAME_LENGTH)) + "." + label + ASIDE_SUFFIX);
    }

    /**
     * Records that a write or an fsync has failed. The note need not be synced: it warns that the page cache cannot be
     * trusted, and lasts as long as that cache does.
     */
    public void noteFailure(Exception failure) {
        try {
            disk().create(path.resolve(FAILURE_FILE)).close();
        } catch (IOException e) {
            failure.addSuppressed(e);
        }
    }

    public boolean hasFailureNoted() throws IOException {
        return disk().exists(path.resolve(FAILURE_FILE));
    }

    public void clearFailure() throws IOException {
        disk().delete(path.resolve(FAILURE_FILE));
    }

    public Disk disk() {
        return files.disk();
    }

    public Path checkpointFile() {
        return path.resolve(Checkpoint.FILE_NAME);
    }

    /** Durably leaves nothing but an empty segment, and a checkpoint with these transactions and this producer table. */
    public Segment beginAt(long offset, OpenTransactions open, ByteBuffer producers) throws IOException {
        disk().createDirectory(path);
        deleteFiles();
        Segment first = Segment.create(files, path, offset, open);
        ByteBuffer checkpoint = new Checkpoint(first.metadata(), producers).encode();
        if (offset == 0) {
            // Reading the log gives the same, so thousands of new partitions can do without this fsync.
            disk().write(checkpointFile(), checkpoint);
        } else {
            disk().replace(checkpointFile(), checkpoint);
        }
        sync();
        syncParent();
        return first;
    }

    public void sync() throws IOException {
        disk().syncDirectory(path);
    }

    public void syncParent() throws IOException {
        disk().syncDirectory(Objects.requireNonNull(path.toAbsolutePath().getParent()));
    }

    /** Writes a checkpoint, given the segments written since the last, whose records are synced. */
    public void writeCheckpoint(Collection<Segment> touched, Checkpoint checkpoint) throws IOException {
        if (touched.size() > 1) {
            sync(); // If the new segment is empty, no flush has synced its directory entry.
        }
        for (Segment segment : touched) {
            // So that a checkpoint and a .facts file are true without the write-ahead log.
            segment.syncOfferedRecords();
            segment.syncIndexes();
            if (segment.baseOffset() < checkpoint.active().baseOffset()) {
                segment.seal();
            }
        }
        disk().replace(checkpointFile(), checkpoint.encode());
        sync();
    }

    /** Syncs after each, so that a crash never leaves a gap between segments. */
    public void deleteInOrder(Collection<Segment> segments) throws IOException {
        for (Segment segment : segments) {
            segment.delete();
            sync();
        }
    }

    private void deleteFiles() throws IOException {
        for (String name : disk().list(path)) {
            disk().delete(path.resolve(name));
        }
    }

    private void writeText(String name, String text) throws IOException {
        disk().write(path.resolve(name), StandardCharsets.UTF_8.encode(text));
    }
}
