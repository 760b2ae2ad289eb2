package dev.varve.storage.log;

import static dev.varve.storage.testing.Generators.uniform;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.producer.AppendInfo;
import dev.varve.storage.recovery.RecoveryHints;
import dev.varve.storage.recovery.TornTailException;
import dev.varve.storage.segment.Arrival;
import dev.varve.storage.segment.EpochLookup;
import dev.varve.storage.segment.Hole;
import dev.varve.storage.segment.Scrub;
import dev.varve.storage.segment.SegmentCorruption;
import dev.varve.storage.segment.SegmentFile;
import dev.varve.storage.segment.SegmentMetadata;
import dev.varve.storage.simulator.SimulatedDisk;
import dev.varve.storage.testing.Batches;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.SplittableRandom;
import java.util.TreeMap;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.Record;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Corruption is found, kept apart from the intact batches, and repaired from a copy. */
class HolesTest extends LogFixture {
    private static final int BATCH_BYTES = 112;

    private NavigableMap<Long, ByteBuffer> copy = new TreeMap<>();

    @ParameterizedTest
    @ValueSource(ints = {0, 7, 8, 10, 11, 15, 16, 18, 24, 70, 111})
    void recoveryKeepsTheBatchesBehindADamagedOneAndChangesNoByte(int position) throws Exception {
        fillAndCopy(20);
        Path segment = file(SegmentFile.LOG, 0);
        flipBit(segment, 3 * BATCH_BYTES + position);
        ByteBuffer before = disk.readAll(segment);
        reopen();

        assertThat(log.corruption().holesAbove(0)).containsExactly(new Hole(3, 4, 3 * BATCH_BYTES, 4 * BATCH_BYTES));
        assertThat(disk.readAll(segment)).isEqualTo(before);
        assertThat(log.read(0, 20, 1 << 20).run().endOffset()).isEqualTo(3);
        assertThatThrownBy(log.read(3, 20, 1 << 20)::run).hasMessageEndingWith("it lacks offsets 3 to 3");
        assertThat(Batches.values(log.read(4, 20, 1 << 20).run().copy())).hasSize(16);
        assertRepairs();
    }

    /** Zeros in an intact batch must not be mistaken for a sector that never reached the disk. */
    @ParameterizedTest
    @CsvSource({"508, 0", "511, 0", "505, 0", "200, 1100", "508, 1100"})
    void aFlippedBitBesideZerosIsAHoleAndNoTornTail(int start, int zeros) throws Exception {
        for (int position : new int[] {7, 15, 16, 18, 30, 64}) {
            fillAroundZeros(start, zeros);
            flipBit(file(SegmentFile.LOG, 0), start + position);
            reopen();

            assertThat(log.endOffset()).as("byte %d", position).isEqualTo(22);
            assertThat(log.corruption().holesAbove(0))
                    .extracting(Hole::toString)
                    .containsExactly("offsets 1 to 1");
        }
    }

    private void fillAroundZeros(int start, int zeros) throws Exception {
        config = LogConfig.DEFAULTS;
        createLog();
        log.useEpochs(hints().epochs());
        produce(Batches.of("x".repeat(start - 70)));
        assertThat(log.segments().get(0).sizeInBytes()).isEqualTo(start);
        produce(Batches.of("a" + "\0".repeat(zeros)));
        fill(20);
    }

    @Test
    void everyDamagedByteOfASealedSegmentFailsTheReadAndTheScrub() throws Exception {
        for (int position = 0; position < 3 * BATCH_BYTES; position++) {
            createLog();
            fillAndCopy(40);
            log.checkpoint().runHere();
            flipBit(file(SegmentFile.LOG, 0), position < BATCH_BYTES ? position : 33 * BATCH_BYTES + position);

            assertThatThrownBy(this::values).isInstanceOf(DamageException.class);
            assertThatThrownBy(() -> log.corruption().scrubs().get(0).verify(bytes -> {}))
                    .isInstanceOf(DamageException.class);
            log.corruption().examine(0, corruption -> {}).runHere();
            assertThat(log.corruption().holesAbove(0))
                    .singleElement()
                    .matches(hole -> hole.toOffset() == hole.fromOffset() + 1);
            assertRepairs();
        }
    }

    @Test
    void aLogThatIsShorterThanWhatWasSyncedKeepsItsEndButOnlyOnceItsOwnerKnows() throws Exception {
        fillAndCopy(20);
        log.checkpoint().runHere();
        cut(file(SegmentFile.LOG, 0), BATCH_BYTES);
        assertThatThrownBy(() -> Log.open(
                        directory(), config, new RecoveryHints(0, 0, EpochLookup.UNKNOWN, RecoveryHints.Tail.WHOLE), 0))
                .isInstanceOf(TornTailException.class);
        reopen();
        assertThat(log.endOffset()).isEqualTo(20);
        assertThat(log.corruption().holesAbove(0)).extracting(Hole::toString).containsExactly("offsets 19 to 19");
        assertRepairs();
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2})
    void aMissingSegmentIsAHoleThroughEveryRestart(int segment) throws Exception {
        fillAndCopy(100);
        log.checkpoint().runHere();
        SegmentMetadata lost = log.segments().get(segment);
        disk.delete(file(SegmentFile.LOG, segment));
        for (int restart = 0; restart < 2; restart++) {
            reopen();
            examineAll();
            assertThat(log.corruption().holesAbove(0))
                    .containsExactly(new Hole(lost.baseOffset(), lost.endOffset(), 0, 0));
        }
        assertRepairs();
    }

    @ParameterizedTest
    @EnumSource(names = {"OFFSET_INDEX", "TIME_INDEX"})
    void aDamagedIndexChangesNoAnswerAndIsRebuilt(SegmentFile kind) throws Exception {
        for (int position = 0; position < 48; position++) {
            createLog();
            fillAndCopy(40);
            log.checkpoint().runHere();
            ByteBuffer index = disk.readAll(file(kind, 0));
            flipBit(file(kind, 0), position);
            for (long offset = 0; offset < 40; offset++) {
                assertThat(log.read(offset, 40, 1).run().copy()).isEqualTo(copy.get(offset));
                assertThat(log.searchByTime(0, 40)
                                .firstAtOrAfter(10 * offset)
                                .orElseThrow()
                                .offset())
                        .isEqualTo(offset);
            }
            List<SegmentCorruption> found = new ArrayList<>();
            log.corruption().examine(0, found::add).runHere();
            assertThat(found)
                    .singleElement()
                    .matches(corruption ->
                            corruption.holes().isEmpty() && corruption.problem().contains(kind.suffix()));
            assertRepairs();
            assertThat(disk.readAll(file(kind, 0))).isEqualTo(index);
        }
    }

    @Test
    void aBatchInsideARecordIsNotTakenForTheNext() throws Exception {
        fill(3);
        ByteBuffer inner = Batches.of("forged");
        Batch.first(inner).place(4, 0);
        produce(MemoryRecords.withRecords(Compression.NONE, new SimpleRecord(0, null, inner, Record.EMPTY_HEADERS))
                .buffer());
        fill(3);
        flipBit(file(SegmentFile.LOG, 0), 3 * BATCH_BYTES + 16);
        reopen();
        assertThat(Batches.values(log.read(4, 7, 1 << 20).run().copy()))
                .hasSize(3)
                .doesNotContainValue("forged");
    }

    @Test
    void aRepairedLogKnowsTheProducersOfItsHole() throws Exception {
        AppendInfo first = produce(Batches.idempotent(7, 0, 0, "once"));
        fillAndCopy(3);
        flipBit(file(SegmentFile.LOG, 0), 65);
        reopen();
        assertThat(log.corruption().hasUnreadAbove(0)).isTrue();
        assertRepairs();
        assertThat(produce(Batches.idempotent(7, 0, 0, "once"))).isEqualTo(first);
    }

    @Test
    void aSkippedHoleLeavesAGapAndKeepsAllAroundIt() throws Exception {
        fillAndCopy(10);
        flipBit(file(SegmentFile.LOG, 0), 3 * BATCH_BYTES + 70);
        flipBit(file(SegmentFile.LOG, 0), 4 * BATCH_BYTES + 70);
        reopen();
        copy = new TreeMap<>();
        repairFrom(copy);
        reopen();
        assertThat(values().keySet()).containsExactly(0L, 1L, 2L, 5L, 6L, 7L, 8L, 9L);
    }

    @Test
    void aGapAtTheEndIsBelievedOnlyWhereOneWasCopied() throws Exception {
        fill(3);
        log.gaps().allowBelow(6).runHere();
        Batch copied = Batch.first(Batches.of("after a gap"));
        copied.place(5, 0);
        log.append(copied, Arrival.at(0), 0);
        reopen();
        assertThat(log.endOffset()).isEqualTo(6);

        flipBit(file(SegmentFile.LOG, 0), 3 * BATCH_BYTES + 7);
        reopen();
        assertThat(log.endOffset()).isEqualTo(3);
    }

    @Test
    void recordsFromALessCompactedLogAreCompactedAgain() throws Exception {
        fillAndCopy(40);
        log.checkpoint().runHere();
        log.gaps().markCompacted(36).runHere();
        flipBit(file(SegmentFile.LOG, 0), 3 * BATCH_BYTES + 70);
        examineAll();
        assertRepairs();
        assertThat(log.gaps().compactedOffset()).isEqualTo(3);
    }

    @Test
    void aTruncationMayEndInsideAHole() throws Exception {
        fillAndCopy(10);
        flipBit(file(SegmentFile.LOG, 0), 3 * BATCH_BYTES + 16);
        flipBit(file(SegmentFile.LOG, 0), 4 * BATCH_BYTES + 16);
        log.truncateTo(4, 0);
        assertThat(log.endOffset()).isEqualTo(4);
        copy.tailMap(4L).clear();
        assertRepairs();
    }

    record InterruptedRepair(int segment, int corruptPosition, int crashAfter) {}

    @Provide
    Arbitrary<InterruptedRepair> repairs() {
        return Combinators.combine(uniform(0, 2), uniform(0, 1500), uniform(0, 80))
                .as(InterruptedRepair::new);
    }

    @Property(tries = 300)
    void aCrashAtAnyPointOfARepairLosesNothingMore(
            @ForAll("seeds") long seed, @ForAll("repairs") InterruptedRepair repair) throws Exception {
        createLog(seed);
        fillAndCopy(50);
        log.checkpoint().runHere();
        disk.rot(file(SegmentFile.LOG, repair.segment()), repair.corruptPosition(), 4);
        disk.crashAfter(repair.crashAfter());
        try {
            examineAll();
            repairFrom(copy);
        } catch (SimulatedDisk.Crash expected) {
            disk.killProcess();
        }

        recoverThroughCrashes(new SplittableRandom(seed));
        examineAll();

        assertThat(log.corruption().holesAbove(0)).allMatch(hole -> hole.toOffset() == hole.fromOffset() + 1);
        assertRepairs();
    }

    @Test
    void whatAFailedFsyncLeftInThePageCacheIsWrittenAgainThoughNobodyNotedTheFailure() throws Exception {
        fill(10);
        disk.failSyncs(true);
        assertThatThrownBy(log.sync()::runHere).isInstanceOf(IOException.class);
        disk.failSyncs(false);
        Log.open(directory(), config, new RecoveryHints(0, 0, EpochLookup.UNKNOWN, RecoveryHints.Tail.WHOLE), 0);
        disk.cutPower();
        reopen();
        assertThat(values()).hasSize(10);
    }

    @Test
    void writingTheTailAgainDoesNotMakeItYounger() throws Exception {
        nowMs = 1000;
        fill(3);
        for (nowMs = 5000; nowMs < 8000; nowMs += 1000) {
            reopen();
            assertThat(log.segments().get(0).lastArrivalMs()).isEqualTo(1000);
        }
    }

    @Override
    RecoveryHints hints() {
        return new RecoveryHints(logStart, 0, (offset, epoch) -> epoch == 0, RecoveryHints.Tail.MAY_BE_TORN);
    }

    private void fillAndCopy(int batches) throws Exception {
        log.useEpochs(hints().epochs());
        fill(batches);
        copy = batches();
    }

    private void assertRepairs() throws Exception {
        repairFrom(copy);
        reopen();
        assertThat(Batch.split(Batches.readAll(log))).extracting(Batch::bytes).containsExactlyElementsOf(copy.values());
        for (Scrub scrub : log.corruption().scrubs()) {
            scrub.verify(bytes -> {});
        }
    }
}
