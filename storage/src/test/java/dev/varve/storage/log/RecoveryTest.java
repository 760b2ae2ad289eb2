package dev.varve.storage.log;

import static dev.varve.storage.testing.Generators.uniform;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.varve.storage.disk.FileFormat;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.segment.SegmentFile;
import dev.varve.storage.simulator.SimulatedDisk;
import dev.varve.storage.testing.Batches;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.random.RandomGenerator;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.Tuple;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class RecoveryTest extends LogFixture {
    private static final int BATCH_BYTES = 112;

    @Test
    void readsOnlyWhatCameAfterTheCheckpoint() throws Exception {
        config = LogConfig.DEFAULTS;
        log.configure(config);
        fill(20_000);
        log.checkpoint().runHere();
        fill(10);
        long before = disk.bytesRead();

        reopen();

        // Once to check the tail, and once to write it again.
        assertThat(disk.bytesRead() - before).isLessThan(2 * 10 * BATCH_BYTES + 200);
        assertThat(log.endOffset()).isEqualTo(20_010);
        assertThat(log.searchByTime(0, 20_010).firstAtOrAfter(555).orElseThrow().offset())
                .isEqualTo(56);
    }

    @Test
    void cutsATailTornAtAnyByte() throws Exception {
        for (int lost = 1; lost < BATCH_BYTES; lost++) {
            createLog();
            fill(5);
            cut(file(SegmentFile.LOG, 0), lost);

            reopen();

            assertThat(values()).hasSize(4);
            assertThat(log.recoveryNotes())
                    .singleElement()
                    .asString()
                    .startsWith("cut a torn tail of " + (BATCH_BYTES - lost) + " bytes at offset 4");
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"OFFSET_INDEX", "TIME_INDEX", "METADATA"})
    void rebuildsDerivedFilesAndSaysSo(SegmentFile kind) throws Exception {
        fill(100);
        log.checkpoint().runHere();
        ByteBuffer index = disk.readAll(file(SegmentFile.TIME_INDEX, 1));
        disk.delete(file(kind, 1));

        reopen();

        assertThat(log.recoveryNotes()).containsExactly("rebuilt the indexes of " + file(SegmentFile.LOG, 1));
        assertThat(disk.readAll(file(SegmentFile.TIME_INDEX, 1))).isEqualTo(index);
        assertThat(values()).hasSize(100);
    }

    @Test
    void readsEverythingWhenTheCheckpointIsDamaged() throws Exception {
        fill(100);
        log.checkpoint().runHere();
        flipBit(PATH.resolve("varve.checkpoint"), 20);

        reopen();

        assertThat(values()).hasSize(100);
    }

    @Test
    void refusesACheckpointOfALaterRelease() throws Exception {
        disk.write(PATH.resolve("varve.checkpoint"), new FileFormat(0x56434b50, 3).wrap(ByteBuffer.allocate(3)));

        assertThatThrownBy(this::reopen).hasMessageContaining("varve.checkpoint has format version 3");
    }

    /** Otherwise the log could delete segments that an older checkpoint needs, and get that one back after a power cut. */
    @Test
    void aCheckpointThatAKilledProcessHadNotSyncedIsDurableOnceItIsUsed() throws Exception {
        Path checkpoint = PATH.resolve("varve.checkpoint");
        for (int seed = 0; seed < 8; seed++) {
            boolean finished = false;
            for (int changes = 0; !finished; changes++) {
                createLog(seed);
                fill(50);
                log.checkpoint().runHere();
                fill(50);
                disk.crashAfter(changes);
                try {
                    log.checkpoint().runHere();
                    finished = true;
                } catch (SimulatedDisk.Crash expected) {
                    // Each step in turn.
                }
                disk.crashAfter(Long.MAX_VALUE);
                reopen();
                ByteBuffer used = disk.readAll(checkpoint);

                disk.cutPower();

                assertThat(disk.readAll(checkpoint)).isEqualTo(used);
            }
        }
    }

    enum Action {
        APPEND,
        SYNC,
        CHECKPOINT,
        REMOVE,
        TRUNCATE
    }

    /** {@code percent} scales the size of an append, or places the offset of a removal or a truncation. */
    record Step(Action action, int percent) {}

    /** What a process does, and after how many changes to the disk it crashes. */
    record Run(List<Step> steps, int crashAfter) {}

    @Provide
    Arbitrary<List<Run>> runs() {
        Arbitrary<Action> actions = Arbitraries.frequency(
                        Tuple.of(19, Action.APPEND),
                        Tuple.of(3, Action.SYNC),
                        Tuple.of(1, Action.CHECKPOINT),
                        Tuple.of(1, Action.REMOVE),
                        Tuple.of(1, Action.TRUNCATE))
                .withoutEdgeCases();
        Arbitrary<Step> steps = Combinators.combine(actions, uniform(0, 101)).as(Step::new);
        return Combinators.combine(steps.list().ofSize(80), uniform(0, 150))
                .as(Run::new)
                .list()
                .ofSize(6);
    }

    @Property(tries = 500)
    void keepsAllThatWasSyncedThroughACrashAtAnyPoint(@ForAll("seeds") long seed, @ForAll("runs") List<Run> runs)
            throws Exception {
        config = new LogConfig(2048, 1024, 100, 60_000, RetentionPolicy.KEEP_ALL);
        createLog(seed);
        RandomGenerator random = new SplittableRandom(seed);
        NavigableMap<Long, String> written = new TreeMap<>();
        for (Run run : runs) {
            long promised = workUntilCrash(run, random, written);

            recoverThroughCrashes(random);

            assertThat(log.endOffset()).isGreaterThanOrEqualTo(promised);
            written.tailMap(log.endOffset()).clear();
            assertThat(values()).isEqualTo(written.tailMap(log.firstOffset()));
        }
    }

    /** Returns the offset below which nothing may be lost. */
    private long workUntilCrash(Run run, RandomGenerator random, Map<Long, String> written) throws Exception {
        long promised = log.syncedOffset();
        disk.crashAfter(run.crashAfter());
        try {
            for (Step step : run.steps()) {
                switch (step.action()) {
                    case APPEND -> {
                        // Unlike any value that a truncation has removed from this offset.
                        String value = Long.toString(random.nextLong()).repeat(1 + step.percent() * 2 / 5);
                        written.put(log.endOffset(), value);
                        produce(Batches.at(log.endOffset(), value));
                    }
                    case SYNC -> log.sync().runHere();
                    case CHECKPOINT -> log.checkpoint().runHere();
                    case REMOVE -> removeBelow(log.syncedOffset() * step.percent() / 100);
                    case TRUNCATE -> {
                        long offset = logStart + (log.endOffset() - logStart) * step.percent() / 100;
                        promised = Math.min(promised, offset);
                        log.truncateTo(offset, 0);
                    }
                }
                promised = log.syncedOffset();
            }
        } catch (SimulatedDisk.Crash expected) {
            // Recovery must cope wherever it struck.
        }
        return promised;
    }
}
