package dev.varve.storage.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.disk.CachedFile;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.inspect.StoredLog;
import dev.varve.storage.inspect.Verification;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.retention.SizeCut;
import dev.varve.storage.segment.Arrival;
import dev.varve.storage.segment.FileSlice;
import dev.varve.storage.segment.RollReason;
import dev.varve.storage.segment.SegmentFile;
import dev.varve.storage.segment.SegmentMetadata;
import dev.varve.storage.simulator.SimulatedDisk;
import dev.varve.storage.testing.Batches;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.NavigableMap;
import java.util.SplittableRandom;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** One closed segment of 30 batches, each of one record, and two more in the active segment. */
class SplitTest extends LogFixture {
    private static final int PIECE_BYTES = 700;

    private NavigableMap<Long, String> written;
    private int batchBytes;

    @BeforeEach
    void writeAWideSegment() throws Exception {
        writeAWideSegment(1);
    }

    private void writeAWideSegment(long seed) throws Exception {
        config = new LogConfig(1 << 30, 1 << 20, 200, 60_000, RetentionPolicy.KEEP_ALL);
        createLog(seed);
        nowMs = 1000;
        fill(1);
        nowMs = 2000;
        fill(29);
        log.roll(RollReason.SIZE);
        fill(2);
        log.checkpoint().runHere();
        written = values();
        batchBytes = log.oldestSegment().sizeInBytes() / 30;
    }

    @Test
    void thePiecesHoldTheSameBatchesFromTheLogStartOnAndTheSameArrivals() throws Exception {
        ByteBuffer before = Batches.readAll(log);
        nowMs = 9000;

        splitAt(12);

        assertThat(Batches.readAll(log)).isEqualTo(before.position(12 * batchBytes));
        assertThat(log.segments()).extracting(SegmentMetadata::baseOffset).containsExactly(12L, 18L, 24L, 30L);
        assertThat(log.sealedSegments())
                .allSatisfy(piece -> assertThat(piece)
                        .extracting(SegmentMetadata::firstArrivalMs, SegmentMetadata::lastArrivalMs)
                        .containsExactly(1000L, 2000L));
        assertThat(log.searchByTime(12, 32).firstAtOrAfter(195).orElseThrow().offset())
                .isEqualTo(20);
        assertWhole();
    }

    @Property(tries = 12)
    void aCrashAtAnyStepLeavesTheOldSegmentOrAllOfItsPieces(@ForAll("seeds") long seed) throws Exception {
        boolean finished = false;
        for (int step = 0; !finished; step++) {
            writeAWideSegment(seed + step);
            disk.crashAfter(step);
            try {
                splitAt(12);
                finished = true;
            } catch (SimulatedDisk.Crash expected) {
                // Recovery must cope wherever it struck.
            }
            disk.killProcess();

            recoverThroughCrashes(new SplittableRandom(seed + step));

            assertThat(log.segments().stream().map(SegmentMetadata::baseOffset).toList())
                    .as("step %d", step)
                    .isIn(List.of(0L, 30L), List.of(12L, 18L, 24L, 30L));
            assertThat(values()).as("step %d", step).isEqualTo(written.tailMap(log.firstOffset()));
            assertThat(log.recoveryNotes()).as("step %d", step).isEmpty();
            assertWhole();
        }
    }

    @Test
    void aLogStartInsideTheFirstBatchLeavesTheSegmentAsItIs() throws Exception {
        createLog(1);
        for (int i = 0; i < 30; i++) {
            produce(Batches.of("a", "b", "c"));
        }
        log.roll(RollReason.SIZE);
        log.checkpoint().runHere();
        NavigableMap<Long, String> before = values();

        splitAt(2);

        assertThat(log.segments()).extracting(SegmentMetadata::baseOffset).containsExactly(0L, 90L);
        assertThat(values()).isEqualTo(before);
        assertWhole();
    }

    @Test
    void aReaderKeepsTheOldFile() throws Exception {
        FileSlice slice = log.read(3, 30, 1 << 20).run();
        try (CachedFile.Lease unused = slice.file().lease()) {
            splitAt(12);

            assertThat(Batches.values(slice.copy())).isEqualTo(written.subMap(3L, 30L));
        }
    }

    @Test
    void itTakesAtMostHalfOfTheFreeRoom() throws Exception {
        disk.leaveRoom(2L * 18 * batchBytes - 2);
        assertThatThrownBy(() -> splitAt(12)).hasMessage("the disk needs %d free bytes for that", 2 * 18 * batchBytes);
        assertThat(values()).isEqualTo(written);

        splitAt(13);
        assertThat(values()).isEqualTo(written.tailMap(13L));
    }

    @Test
    void damageIsNotCopied() throws Exception {
        flipBit(file(SegmentFile.LOG, 0), 25L * batchBytes + 70);

        assertThatThrownBy(() -> splitAt(12)).isInstanceOf(DamageException.class);

        assertThat(log.firstOffset()).isZero();
        assertThat(disk.list(PATH)).noneMatch(name -> name.contains(".cleaned"));
    }

    @Test
    void aSegmentThatRetentionHasTakenMeanwhileDoesNotComeBack() throws Exception {
        Split split = new Split(log, 12, PIECE_BYTES);
        split.copy();
        removeBelow(30);

        split.install().runHere();

        assertThat(values()).isEqualTo(written.tailMap(30L));
        assertWhole();
    }

    @Test
    void aCutIsAtTheEndOfTheLastBatchThatFitsInItEvenBeforeAGap() throws Exception {
        assertThat(List.of(0, batchBytes - 1, batchBytes, 7 * batchBytes + 5, 30 * batchBytes - 1))
                .map(this::offsetOfCut)
                .containsExactly(0L, 0L, 1L, 7L, 29L);

        createLog(1);
        log.gaps().allowBelow(100).runHere();
        for (long offset : List.of(0L, 10L, 20L)) {
            Batch batch = Batch.first(Batches.of("a", "b", "c"));
            batch.place(offset, 0);
            log.append(batch, Arrival.at(0), 0);
        }
        log.roll(RollReason.SIZE);
        log.checkpoint().runHere();
        assertThat(offsetOfCut(log.oldestSegment().sizeInBytes() / 2)).isEqualTo(3);

        splitAt(3);
        reopen();
        assertThat(values()).containsOnlyKeys(10L, 11L, 12L, 20L, 21L, 22L);
        assertWhole();
    }

    @Test
    void aLogStartThatCreepsThroughALargeSegmentCopiesEachByteOnlyAFewTimes() throws Exception {
        createLog(1);
        for (int i = 0; i < 256; i++) {
            produce(Batches.of("x".repeat(60_000)));
        }
        log.roll(RollReason.SIZE);
        log.checkpoint().runHere();
        long total = log.oldestSegment().sizeInBytes();

        long copied = 0;
        for (long start = 2; start < 256; start += 2) {
            removeBelow(start);
            if (log.firstOffset() < start) {
                copied += (log.oldestSegment().endOffset() - start) * total / 256;
                Split split = new Split(log, start, Long.MAX_VALUE);
                split.copy();
                split.install().runHere();
            }
        }

        // With one piece each time it would be 64 times the total.
        assertThat(copied).isBetween(total, 3 * total);
    }

    private long offsetOfCut(int bytes) throws IOException {
        return Split.offsetOf(new SizeCut(log.oldestSegment(), bytes), log).run();
    }

    private void splitAt(long offset) throws IOException {
        logStart = offset;
        Split split = new Split(log, offset, PIECE_BYTES);
        split.copy();
        split.install().runHere();
    }

    private void assertWhole() throws IOException {
        try (StoredLog stored = new StoredLog(disk, PATH)) {
            assertThat(Verification.of(stored, new Verification.Context(logStart, false, List::of), bytes -> {})
                            .findings())
                    .isEmpty();
        }
        assertThat(disk.list(PATH))
                .filteredOn(name -> !name.startsWith("varve."))
                .allMatch(name -> name.matches("[0-9]{20}\\.(log|index|timeindex|facts)")
                        && Long.parseLong(name.substring(0, 20)) >= log.firstOffset());
    }
}
