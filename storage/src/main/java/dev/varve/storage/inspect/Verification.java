package dev.varve.storage.inspect;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.directory.Checkpoint;
import dev.varve.storage.directory.LogDirectory;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.disk.FileFormat;
import dev.varve.storage.disk.IoTask;
import dev.varve.storage.retention.RetentionHistory;
import dev.varve.storage.segment.SegmentFile;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.LongConsumer;

/**
 * Checks a whole partition directory, for {@code varve verify}. A batch's checksum covers neither its offset nor its
 * leader epoch, so those are compared with its neighbours and with the epoch history.
 */
public final class Verification {
    private static final int MAX_FINDINGS = 1000;

    /** Lists the first {@value #MAX_FINDINGS} findings at most. */
    public record Result(int segments, long batches, long records, long bytes, List<VerifyProblem> findings) {}

    /**
     * What is known of a log from outside its directory.
     *
     * @param logStart below this, segments may be missing; -1 if it is not known
     * @param compacted whether Kafka's cleaner has been through it
     * @param epochs the epoch history. It is read again before a mismatch is reported, because a running node may have
     *     begun a new epoch
     */
    public record Context(long logStart, boolean compacted, IoTask<List<LogDirectory.EpochStart>> epochs) {}

    private final StoredLog log;
    private final Context context;
    private final LongConsumer progress;
    private final List<VerifyProblem> findings = new ArrayList<>();
    private final OffsetContinuityCheck continuity;
    private final TransactionCheck transactions;
    private List<LogDirectory.EpochStart> epochs;
    private int lastEpoch = -1;
    private long batches;
    private long records;
    private long bytes;

    private Verification(StoredLog log, Context context, LongConsumer progress) throws IOException {
        this.log = log;
        this.context = context;
        this.progress = progress;
        this.continuity = new OffsetContinuityCheck(log, context);
        this.transactions = new TransactionCheck(log);
        this.epochs = context.epochs().run();
    }

    /** {@code progress} gets the size of each range of bytes once it is checked. */
    public static Result of(StoredLog log, Context context, LongConsumer progress) throws IOException {
        return new Verification(log, context, progress).run();
    }

    private Result run() throws IOException {
        checkOwnFiles();
        for (long base : log.baseOffsets()) {
            Path file = SegmentFile.LOG.in(log.path(), base);
            try {
                continuity.onSegment(base).ifPresent(this::add);
                if (!new SegmentCheck(log, base, new Batches()).run()) {
                    continuity.loseTrack();
                }
            } catch (NoSuchFileException e) {
                continuity.loseTrack(); // A running node has removed it.
                transactions.loseTrack();
            } catch (DamageException e) {
                add(new VerifyProblem(file, -1, String.valueOf(e.getMessage())));
                transactions.loseTrack();
            }
            checkTransactions(base);
        }
        continuity.holes().forEach(this::add);
        return new Result(log.baseOffsets().size(), batches, records, bytes, List.copyOf(findings));
    }

    /** A running node may have compacted or removed the segment, and its index, since the batches were read. */
    private void checkTransactions(long base) throws IOException {
        try {
            Optional<VerifyProblem> problem = transactions.endSegment(base);
            if (problem.isPresent() && !log.wasReplaced(base)) {
                add(problem.get());
            }
        } catch (NoSuchFileException e) {
            continuity.loseTrack();
        }
    }

    private void checkOwnFiles() throws IOException {
        if (log.baseOffsets().isEmpty()) {
            add(new VerifyProblem(log.path(), -1, "it holds no segment"));
        }
        Path checkpointFile = log.path().resolve(Checkpoint.FILE_NAME);
        if (log.disk().exists(checkpointFile)
                && log.disk().size(checkpointFile) > FileFormat.OVERHEAD_BYTES
                && log.checkpoint().isEmpty()) {
            add(new VerifyProblem(checkpointFile, -1, "it does not match its checksum"));
        }
        Optional<Long> active = log.checkpoint().map(point -> point.active().baseOffset());
        if (active.isPresent() && !log.disk().exists(SegmentFile.LOG.in(log.path(), active.get()))) {
            add(new VerifyProblem(SegmentFile.LOG.in(log.path(), active.get()), -1, "it is missing"));
        }
        if (RetentionHistory.read(log.disk(), log.path()).isEmpty()) {
            add(new VerifyProblem(
                    log.path().resolve(RetentionHistory.FILE_NAME), -1, "it does not match its checksum"));
        }
    }

    private boolean hasEpoch(Batch batch) {
        return epochs.stream()
                .filter(start -> start.offset() <= batch.baseOffset())
                .reduce((earlier, later) -> later)
                .map(start -> start.epoch() == batch.leaderEpoch())
                .orElse(batch.leaderEpoch() >= lastEpoch);
    }

    private void add(VerifyProblem finding) {
        if (findings.size() < MAX_FINDINGS) {
            findings.add(finding);
        }
    }

    private final class Batches implements SegmentCheck.Listener {

        @Override
        public void onBatch(Path file, int position, Batch batch) throws IOException {
            batches++;
            records += batch.recordCount();
            continuity.onBatch(file, position, batch).ifPresent(Verification.this::add);
            if (!hasEpoch(batch)) {
                epochs = findings.size() < MAX_FINDINGS ? context.epochs().run() : epochs;
                if (!hasEpoch(batch)) {
                    add(new VerifyProblem(
                            file,
                            position,
                            "the batch has the leader epoch " + batch.leaderEpoch()
                                    + ", which is not the epoch of that offset"));
                }
            }
            lastEpoch = batch.leaderEpoch();
        }

        @Override
        public void onIntactBatch(Batch batch) {
            transactions.onBatch(batch);
        }

        @Override
        public void onUnreadable() {
            transactions.loseTrack();
        }

        @Override
        public void onFinding(VerifyProblem finding) {
            add(finding);
        }

        @Override
        public void onBytes(long done) {
            bytes += done;
            progress.accept(done);
        }
    }
}
