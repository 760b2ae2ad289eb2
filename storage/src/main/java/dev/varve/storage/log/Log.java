package dev.varve.storage.log;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.directory.Checkpoint;
import dev.varve.storage.directory.LogDirectory;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.disk.IoTask;
import dev.varve.storage.producer.AppendInfo;
import dev.varve.storage.producer.FirstBatchGuard;
import dev.varve.storage.producer.ProducerStateTable;
import dev.varve.storage.recovery.Recovery;
import dev.varve.storage.recovery.RecoveryHints;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.retention.SaturatingTime;
import dev.varve.storage.segment.Arrival;
import dev.varve.storage.segment.BatchExpectations;
import dev.varve.storage.segment.EpochLookup;
import dev.varve.storage.segment.FileSlice;
import dev.varve.storage.segment.Removal;
import dev.varve.storage.segment.RollReason;
import dev.varve.storage.segment.Segment;
import dev.varve.storage.segment.SegmentMetadata;
import dev.varve.storage.segment.SegmentReader;
import dev.varve.storage.transaction.OpenTransactions;
import dev.varve.storage.transaction.UncommittedMarkers;
import dev.varve.storage.wal.WriteAheadLog;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * One replica's records: a directory of segments, of which the last takes the appends. It is Kafka's UnifiedLog,
 * without the high watermark and the log start offset, which replication keeps.
 *
 * <p>A log belongs to one thread at a time. Appending waits for nothing but the page cache. What may wait for the disk
 * is handed out as a {@link LogJob} or an {@link IoTask} to run elsewhere, except for {@link #create}, {@link #open}
 * and {@link #truncateTo}, which block.
 */
public final class Log implements Closeable {
    private final LogDirectory directory;
    private final RecentBatches recent = new RecentBatches();
    private final RollTimer rollTimer = new RollTimer();
    private final FirstBatchGuard firstBatch = new FirstBatchGuard();
    private final CorruptionTracker corruption = new CorruptionTracker(this);
    private final LogTransactions transactions = new LogTransactions(this);
    private final CompactionGaps gaps;
    private final List<String> recoveryNotes;
    private LogConfig config;
    private EpochLookup epochs = EpochLookup.UNKNOWN;
    private NavigableMap<Long, Segment> segments;
    private Segment active;
    private ProducerStateTable producers;
    private SegmentMetadata checkpointed;
    private long syncedOffset;
    private long syncedSegmentBase;
    /** How much of that segment is below {@link #syncedOffset}. */
    private int syncedBytes;

    private long segmentsVersion;

    private Log(LogDirectory directory, LogConfig config, Recovery.Result recovered) {
        this.directory = directory;
        this.config = config;
        this.gaps = new CompactionGaps(directory);
        this.recoveryNotes = recovered.notes();
        adopt(recovered);
    }

    /** Creates an empty log that starts at offset 0, replacing any log in the directory. */
    public static Log create(LogDirectory directory, LogConfig config) throws IOException {
        return createAt(directory, config, 0, new ProducerStateTable().encodeBelow(0));
    }

    /**
     * Creates an empty log that starts at an offset, replacing any log in the directory; Kafka's
     * truncateFullyAndStartAt.
     *
     * @param state the leader's {@link #stateBelow} that offset
     */
    public static Log createAt(LogDirectory directory, LogConfig config, long offset, ByteBuffer state)
            throws IOException {
        LogSnapshot snapshot = LogSnapshot.decode(state);
        ProducerStateTable producers = ProducerStateTable.decode(snapshot.producers());
        producers.pin(snapshot.open());
        Segment first = directory.beginAt(offset, snapshot.open(), snapshot.producers());
        var segments = new TreeMap<>(Map.of(offset, first));
        return new Log(
                directory,
                config,
                new Recovery.Result(
                        segments, producers, new UncommittedMarkers(), first.metadata(), Optional.empty(), List.of()));
    }

    /**
     * Opens a log that Varve or Kafka wrote, cutting a torn tail and noting holes. All that remains is synced.
     *
     * @throws DamageException if the files cannot be read as one log; no record is changed then
     */
    public static Log open(LogDirectory directory, LogConfig config, RecoveryHints hints, long nowMs)
            throws IOException {
        Log log = new Log(directory, config, Recovery.run(directory, config.indexIntervalBytes(), hints, true, nowMs));
        log.epochs = hints.epochs();
        return log;
    }

    private void adopt(Recovery.Result recovered) {
        segments = recovered.segments();
        active = segments.lastEntry().getValue();
        producers = recovered.producers();
        forgetCopiedProducers();
        checkpointed = recovered.checkpointed();
        transactions.onOpened(recovered.markers());
        gaps.onOpened(recovered.cleanerCheckpoint());
        segmentsVersion++;
        syncedOffset = active.endOffset();
        syncedSegmentBase = active.baseOffset();
        syncedBytes = active.sizeInBytes();
        recent.clear();
        corruption.onOpened(segments.values());
    }

    /** What {@link #open} had to cut or rebuild, in sentences for an operator. */
    public List<String> recoveryNotes() {
        return recoveryNotes;
    }

    public CorruptionTracker corruption() {
        return corruption;
    }

    public LogTransactions transactions() {
        return transactions;
    }

    /** Sets the epoch history against which reads and scrubs check each batch's leader epoch. */
    public void useEpochs(EpochLookup known) {
        epochs = known;
    }

    public void configure(LogConfig newConfig) {
        boolean promoted = newConfig.copiedBelow() != config.copiedBelow();
        config = newConfig;
        if (promoted) {
            forgetCopiedProducers();
        }
    }

    /** Recovery, and a replica whose metadata is behind, add copied batches to the table like any others. */
    private void forgetCopiedProducers() {
        if (config.copiedBelow() > 0) {
            producers.forgetBelow(config.copiedBelow());
        }
    }

    /** A number that changes whenever a segment is begun, closed, sealed, replaced or removed. */
    public long segmentsVersion() {
        return segmentsVersion;
    }

    /** The base offset of the oldest segment. */
    public long firstOffset() {
        return segments.firstKey();
    }

    /** The base offset of the active segment. */
    public long activeBase() {
        return active.baseOffset();
    }

    public boolean beginsSegment(long offset) {
        return segments.containsKey(offset);
    }

    /** The offset that the next record will get. */
    public long endOffset() {
        return active.endOffset();
    }

    /** When the active segment's last record arrived. */
    public long lastArrivalMs() {
        return active.lastArrivalMs();
    }

    /** Everything below this offset survives a power cut, in its segment or in the write-ahead log. */
    public long syncedOffset() {
        return syncedOffset;
    }

    public SegmentMetadata oldestSegment() {
        return segments.firstEntry().getValue().metadata();
    }

    public int segmentCount() {
        return segments.size();
    }

    public List<SegmentMetadata> segments() {
        return segments.values().stream().map(Segment::metadata).toList();
    }

    /**
     * Assigns the next offsets to a producer's batch, in place, and appends it; Kafka's appendAsLeader. A retry of one
     * of the producer's last batches is not appended again, and gets the offsets of the first attempt.
     */
    public AppendInfo appendProduced(Batch batch, int leaderEpoch, long nowMs)
            throws InvalidBatchException, IOException {
        producers.forgetSilentSince(nowMs - config.producerExpiryMs());
        if (endOffset() == 0) {
            firstBatch.check(batch, leaderEpoch, nowMs);
        }
        Optional<AppendInfo> earlier = producers.check(batch);
        if (earlier.isPresent()) {
            return earlier.get();
        }
        return appendUnchecked(batch, leaderEpoch, nowMs);
    }

    /** Like {@link #appendProduced}, for a marker or a coordinator's records, which have no sequence numbers. */
    public AppendInfo appendUnchecked(Batch batch, int leaderEpoch, long nowMs) throws IOException {
        batch.place(endOffset(), leaderEpoch);
        append(batch, Arrival.at(nowMs), nowMs);
        return AppendInfo.of(batch);
    }

    /** Appends a batch that has its offsets already, byte for byte; Kafka's appendAsFollower. */
    public void append(Batch batch, Arrival arrival, long nowMs) throws IOException {
        if (batch.baseOffset() < endOffset()
                || (batch.baseOffset() > endOffset() && batch.endOffset() > gaps.allowedBelow())) {
            throw new IllegalArgumentException("%s ends at offset %d, and cannot take a batch at %d"
                    .formatted(directory.path(), endOffset(), batch.baseOffset()));
        }
        RollReason reason = active.reasonToRollFor(batch, config.segmentBytes(), config.segmentIndexBytes());
        if (reason == null) {
            reason = rollTimer.reasonToRollFor(batch, arrival, active.metadata(), config.retention());
        }
        if (reason != null) {
            roll(reason);
        }
        boolean first = active.sizeInBytes() == 0;
        segmentsVersion += first ? 1 : 0;
        rollTimer.onAppend(arrival, first, config.retention(), nowMs);
        recent.add(endOffset(), active.sizeInBytes(), nowMs);
        OpenTransactions openBefore = active.openTransactions();
        active.append(batch, config.indexIntervalBytes(), arrival);
        transactions.onAppended(batch, openBefore);
        if (batch.isPlaceholderForLostRecords()) {
            recent.clear(); // Only the segment's reader ends a slice there.
        }
        producers.forgetSilentSince(nowMs - config.producerExpiryMs());
        // A replica that catches up after a promotion must not learn the other cluster's producers.
        if (batch.baseOffset() >= config.copiedBelow()) {
            producers.add(batch, nowMs);
        }
    }

    /** Closes the active segment and starts another, unless it is empty. */
    public void roll(RollReason reason) throws IOException {
        if (active.sizeInBytes() > 0) {
            active.finish(reason);
            active = Segment.create(directory.files(), directory.path(), endOffset(), active.openTransactions());
            segments.put(active.baseOffset(), active);
            recent.clear();
            segmentsVersion++;
        }
    }

    /** Rolls if the active segment's time has come, and returns when to call this again. */
    public long rollIfDue(long nowMs) throws IOException {
        RetentionPolicy.Roll roll = rollTimer.next(active.metadata(), config.retention(), nowMs);
        if (roll.atMs() > nowMs) {
            return roll.atMs();
        }
        roll(roll.reason());
        return SaturatingTime.NEVER;
    }

    /**
     * Like {@link #read}, for a reader close behind the writer, and with no wait for the disk.
     *
     * @return null unless the range is small, intact, and so new that it should still be in the page cache
     */
    public @Nullable FileSlice readRecent(long fromOffset, long limitOffset, int maxBytes, long nowMs) {
        return recent.slice(active, expectations(), fromOffset, limitOffset, maxBytes, nowMs);
    }

    /**
     * Finds whole batches of one segment and verifies them: from the one that holds {@code fromOffset},
     * or the next after a gap, up to {@code maxBytes} but at least one.
     *
     * @param limitOffset a batch boundary above {@code fromOffset}, at which to stop
     */
    public IoTask<FileSlice> read(long fromOffset, long limitOffset, int maxBytes) {
        if (fromOffset < firstOffset() || fromOffset >= limitOffset || limitOffset > endOffset()) {
            throw new IllegalArgumentException("%s holds offsets %d to %d, and not %d to %d"
                    .formatted(directory.path(), firstOffset(), endOffset(), fromOffset, limitOffset));
        }
        SegmentReader reader = readerAt(fromOffset);
        return () -> reader.read(fromOffset, limitOffset, maxBytes);
    }

    /** The most that one {@link #read} from this offset can find. */
    public int readableBytesAt(long offset) {
        return segmentAt(offset).sizeInBytes();
    }

    /** Finds where the batch that holds an offset of this log begins, or the next after a gap. */
    public IoTask<Long> baseOfBatchAt(long offset) {
        SegmentReader reader = readerAt(offset);
        return () -> reader.baseOfBatchAt(offset);
    }

    private SegmentReader readerAt(long offset) {
        return readerOf(segmentAt(offset));
    }

    /** The segment that a read from this offset is served from. */
    Segment segmentAt(long offset) {
        return from(offset).stream()
                .filter(segment -> segment.endOffset() > offset)
                .findFirst()
                .orElseThrow();
    }

    /** A reader for each segment, as it is now. */
    public List<SegmentReader> readers() {
        return segments.values().stream().map(this::readerOf).toList();
    }

    /** A search by timestamp among the records from one offset up to another. */
    public TimeSearch searchByTime(long fromOffset, long limitOffset) {
        return new TimeSearch(from(fromOffset).stream().map(this::readerOf).toList(), fromOffset, limitOffset);
    }

    /** The producers and open transactions below an offset, encoded for {@link #createAt} on a follower. */
    public ByteBuffer stateBelow(long offset) {
        return new LogSnapshot(transactions.unstableAt(offset), producers.encodeBelow(offset)).encode();
    }

    /** Raises {@link #syncedOffset} to the present end. */
    public LogJob sync() {
        long end = endOffset();
        long activeBase = active.baseOffset();
        int activeBytes = active.sizeInBytes();
        boolean rolled = activeBase > syncedSegmentBase;
        List<Segment> unsynced =
                end > syncedOffset || active.wasOffered() ? List.copyOf(from(syncedOffset)) : List.of();
        return new LogJob(
                () -> {
                    for (Segment segment : unsynced) {
                        segment.syncRecords();
                    }
                    if (rolled) {
                        directory.sync();
                    }
                },
                () -> {
                    if (end >= syncedOffset && activeBase >= syncedSegmentBase) {
                        syncedOffset = end;
                        syncedSegmentBase = activeBase;
                        syncedBytes = activeBytes;
                    }
                });
    }

    /**
     * Offers the write-ahead log the work of a {@link #sync} that was made just now; see {@link WriteAheadLog#offer}. After a
     * roll there is a directory to sync too, which only that job does.
     */
    public boolean offerTo(WriteAheadLog wal, WriteAheadLog.Caller caller) {
        return active.baseOffset() == syncedSegmentBase
                && !wal.limits().outlasts(config.retention())
                && active.offerFrom(syncedBytes, range -> wal.offer(range, caller));
    }

    /** Writes the index entries that are still in memory, for other programs to see. */
    public void writeIndexes() throws IOException {
        active.writeIndexes();
    }

    /** The bytes that recovery would have to read. */
    public long bytesSinceCheckpoint() {
        long bytes = rolledSinceCheckpoint()
                ? from(checkpointed.baseOffset()).stream()
                        .mapToLong(Segment::sizeInBytes)
                        .sum()
                : active.sizeInBytes();
        return bytes - checkpointed.sizeInBytes();
    }

    public boolean rolledSinceCheckpoint() {
        return active.baseOffset() > checkpointed.baseOffset();
    }

    /** Syncs the log and makes recovery begin at its present end. */
    public LogJob checkpoint() throws IOException {
        return sync().followedBy(checkpointOnceSynced());
    }

    /**
     * Makes recovery begin at the present end. The job may be run once {@link #syncedOffset} has reached that, beside
     * later syncs, or not at all, but not after a truncation. Truncating below a checkpoint costs a scan of the whole
     * log, so a replica also holds the job until that end has committed.
     */
    public LogJob checkpointOnceSynced() throws IOException {
        writeIndexes();
        List<Segment> touched = List.copyOf(from(checkpointed.baseOffset()));
        Checkpoint checkpoint = new Checkpoint(active.metadata(), producers.encodeBelow(endOffset()));
        return new LogJob(() -> directory.writeCheckpoint(touched, checkpoint), () -> {
            segmentsVersion += checkpointed.baseOffset() == checkpoint.active().baseOffset() ? 0 : 1;
            checkpointed = checkpoint.active();
        });
    }

    /** Whether {@link #removeBelow} would find anything to remove. */
    public boolean canRemoveBelow(long offset) {
        Long second = segments.higherKey(firstOffset());
        return second != null && second <= Math.min(offset, checkpointed.baseOffset());
    }

    /**
     * Drops the closed segments that lie wholly below both an offset and the checkpoint, and returns the work of
     * deleting their files. The caller must have stored the offset, and pass it to {@link #open} as the log start. The
     * removal may overlap any job but a truncation.
     */
    public Removal removeBelow(long offset) {
        List<Segment> pendingDeletion = new ArrayList<>();
        while (canRemoveBelow(offset)) {
            Segment oldest = segments.pollFirstEntry().getValue();
            corruption.onRemoved(oldest);
            pendingDeletion.add(oldest);
            segmentsVersion++;
        }
        return new Removal(directory.disk(), directory.path(), pendingDeletion);
    }

    /** The segments that a checkpoint has passed. They are closed, committed and synced, and so can be compacted. */
    public List<SegmentMetadata> sealedSegments() {
        return segments.headMap(checkpointed.baseOffset()).values().stream()
                .map(Segment::metadata)
                .toList();
    }

    public List<SegmentMetadata> closedSegmentsFrom(long baseOffset) {
        return segments.tailMap(baseOffset).values().stream()
                .filter(segment -> segment.baseOffset() < activeBase())
                .map(Segment::metadata)
                .toList();
    }

    public CompactionGaps gaps() {
        return gaps;
    }

    /** Durably removes the batch that holds an offset and all after it. No job may be running. */
    public void truncateTo(long offset, long nowMs) throws IOException {
        if (offset < firstOffset()) {
            throw new IllegalArgumentException("%s begins at offset %d, and cannot be cut to %d"
                    .formatted(directory.path(), firstOffset(), offset));
        }
        if (offset >= endOffset()) {
            return;
        }
        SegmentMetadata kept = segments.floorEntry(offset).getValue().metadata();
        reopen(Truncation.cut(this, offset), kept, nowMs);
    }

    /**
     * Rebuilds the indexes and the producer table by running recovery. That cannot tell when the last segment's records
     * arrived, so those times are copied from {@code last}.
     */
    void reopen(long end, SegmentMetadata last, long nowMs) throws IOException {
        close();
        adopt(Recovery.run(
                directory,
                config.indexIntervalBytes(),
                new RecoveryHints(firstOffset(), end, epochs, RecoveryHints.Tail.MAY_BE_TORN),
                false,
                nowMs));
        active.assumeArrival(last.firstArrivalMs(), last.lastArrivalMs());
    }

    /** Closes the files and syncs nothing. A {@link #checkpoint} before it makes the next start quick. */
    @Override
    public void close() throws IOException {
        for (Segment segment : segments.values()) {
            segment.close();
        }
    }

    LogConfig config() {
        return config;
    }

    LogDirectory directory() {
        return directory;
    }

    public ProducerStateTable producers() {
        return producers;
    }

    BatchExpectations expectations() {
        return new BatchExpectations(gaps.mayExist(), gaps.allowedBelow(), epochs);
    }

    SegmentReader readerOf(Segment segment) {
        return segment.reader(expectations());
    }

    SegmentMetadata checkpointed() {
        return checkpointed;
    }

    Segment active() {
        return active;
    }

    /** Replaces the segments from a base offset up to the end of {@code rewritten} with those cleaned or split ones. */
    void replace(long fromBase, List<Segment> rewritten) {
        segments.subMap(fromBase, rewritten.get(rewritten.size() - 1).metadata().nextBaseOffset())
                .clear();
        rewritten.forEach(segment -> segments.put(segment.baseOffset(), segment));
        segmentsVersion++;
    }

    /** The transactions that are open where a segment begins, as far as they have records in this log. */
    OpenTransactions openBefore(long baseOffset) {
        Map.Entry<Long, Segment> previous = segments.lowerEntry(baseOffset);
        return previous == null ? OpenTransactions.NONE : previous.getValue().openTransactions();
    }

    Collection<Segment> from(long offset) {
        Long base = segments.floorKey(offset);
        return segments.tailMap(base == null ? firstOffset() : base).values();
    }
}
