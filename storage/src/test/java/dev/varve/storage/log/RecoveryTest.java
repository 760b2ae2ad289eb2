package dev.varve.storage.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.varve.storage.disk.FileFormat;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.segment.SegmentFile;
import dev.varve.storage.testing.Batches;
import dev.varve.storage.testing.SimulatedDisk;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.NavigableMap;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.random.RandomGenerator;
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
    @EnumSource(names = {"OFFSET_INDEX", "TIME_INDEX", "SIDECAR"})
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
        disk.write(PATH.resolve("varve.checkpoint"), new FileFormat(0x56434b50, 2).wrap(ByteBuffer.allocate(3)));

        assertThatThrownBy(this::reopen).hasMessageContaining("varve.checkpoint has format version 2");
    }

    @Test
    void keepsAllThatWasSyncedThroughACrashAtAnyPoint() throws Exception {
        config = new LogConfig(2048, 1024, 100, 60_000, RetentionPolicy.KEEP_ALL);
        for (int seed = 0; seed < 500; seed++) {
            createLog(seed);
            RandomGenerator random = new SplittableRandom(seed);
            NavigableMap<Long, String> written = new TreeMap<>();
            for (int life = 0; life < 6; life++) {
                long promised = workUntilCrash(random, written);
                recoverThroughCrashes(random, seed);

                assertThat(log.endOffset()).as("seed %d", seed).isGreaterThanOrEqualTo(promised);
                written.tailMap(log.endOffset()).clear();
                assertThat(values()).as("seed %d", seed).isEqualTo(written.tailMap(log.firstOffset()));
            }
        }
    }

    /** Returns the offset below which nothing may be lost. */
    private long workUntilCrash(RandomGenerator random, Map<Long, String> written) throws Exception {
        long promised = log.syncedOffset();
        disk.crashAfter(random.nextInt(150));
        try {
            while (true) {
                switch (random.nextInt(25)) {
                    case 0, 1, 2 -> log.sync().runHere();
                    case 3 -> log.checkpoint().runHere();
                    case 4 -> removeBelow(random.nextLong(log.syncedOffset() + 1));
                    case 5 -> {
                        long offset = random.nextLong(logStart, log.endOffset() + 1);
                        promised = Math.min(promised, offset);
                        log.truncateTo(offset, 0);
                    }
                    default -> {
                        String value = Long.toString(random.nextLong()).repeat(random.nextInt(1, 40));
                        written.put(log.endOffset(), value);
                        produce(Batches.at(log.endOffset(), value));
                    }
                }
                promised = log.syncedOffset();
            }
        } catch (SimulatedDisk.Crash expected) {
            return promised;
        }
    }
}
