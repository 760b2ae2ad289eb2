package dev.varve.storage.log;

import static dev.varve.storage.testing.Generators.uniform;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.inspect.StoredLog;
import dev.varve.storage.inspect.Verification;
import dev.varve.storage.retention.CompactionPolicy;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.retention.SaturatingTime;
import dev.varve.storage.segment.RollReason;
import dev.varve.storage.segment.SegmentFile;
import dev.varve.storage.simulator.SimulatedDisk;
import dev.varve.storage.testing.Batches;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The cleaner's passes over a log, with crashes and with retention running beside them. */
class CompactionTest extends LogFixture {
    private final List<Integer> paced = new ArrayList<>();
    private static final CompactionPolicy EAGER = new CompactionPolicy(1000, 0, 0, SaturatingTime.NEVER, 1 << 20);

    private final NavigableMap<Long, SimpleRecord> written = new TreeMap<>();
    private CompactionPolicy policy = EAGER;
    private long allowed = Long.MAX_VALUE;
    private long tombstoneSafeOffset;
    private int epoch;

    @ParameterizedTest
    @ValueSource(strings = {"none", "gzip", "snappy", "lz4", "zstd"})
    void keepsEachKeysLatestRecordExactlyAsItWas(String codec) throws Exception {
        RandomGenerator random = new SplittableRandom(1);
        for (int i = 0; i < 300; i++) {
            write(
                    codec,
                    Stream.generate(() -> new SimpleRecord(
                                    random.nextLong(-1, 5000),
                                    bytes("k" + random.nextInt(80)),
                                    random.nextInt(5) == 0 ? null : bytes("v" + random.nextLong()),
                                    new Header[] {new RecordHeader("h", random.nextBoolean() ? null : bytes("größe"))}))
                            .limit(random.nextInt(1, 6))
                            .toArray(SimpleRecord[]::new));
        }
        int segmentsBefore = log.segments().size();

        compact();
        put("one more", "so that a second pass merges what the first has shrunk");
        compact();
        reopen();

        assertThat(stored()).isEqualTo(latest(written));
        assertThat(log.segments().size()).isLessThan(segmentsBefore / 2);
        assertThat(log.recoveryNotes()).isEmpty();
        assertThat(log.gaps().compactedOffset()).isEqualTo(log.endOffset());
        assertThat(Verification.of(new StoredLog(disk, PATH), new Verification.Context(0, false, List::of), done -> {})
                        .findings())
                .isEmpty();
    }

    @Test
    void aTombstoneGoesOnlyAfterItsTimeAndBelowTheTombstoneSafeOffset() throws Exception {
        put("a", "1");
        put("a", null);
        put("b", "2");
        compact();

        nowMs = 5000;
        tombstoneSafeOffset = 1;
        compact();
        assertThat(stored()).containsOnlyKeys(1L, 2L);

        nowMs = 999;
        tombstoneSafeOffset = 2;
        compact();
        assertThat(stored()).containsOnlyKeys(1L, 2L);
        assertThat(plan().deadlineMs()).isEqualTo(1000);

        nowMs = 1000;
        compact();
        assertThat(stored()).containsOnlyKeys(2L);
        assertThat(plan().deadlineMs()).isEqualTo(SaturatingTime.NEVER);
    }

    @Test
    void aPassStopsWhereTheMajorityDoesEvenInsideASegment() throws Exception {
        IntStream.range(0, 6).forEach(i -> put("a", "v" + i));

        allowed = 4;
        assertThat(compact()).isOne();

        assertThat(stored()).containsOnlyKeys(3L, 4L, 5L);
    }

    @Test
    void equalLagsCauseNoStormOfSegments() {
        put("a", "v");
        use(RetentionPolicy.KEEP_ALL.with(new CompactionPolicy(0, 0, 3_600_000, 3_600_000, 1024)));

        assertThat(config.retention().rollOf(log.segments().get(0)).atMs()).isEqualTo(360_000);
    }

    @Test
    void aKeyMapForThreeKeysOnlyTakesMorePasses() throws Exception {
        policy = new CompactionPolicy(1000, 0, 0, SaturatingTime.NEVER, 100);
        for (int round = 0; round < 3; round++) {
            write(
                    "none",
                    IntStream.range(0, 20)
                            .mapToObj(key -> new SimpleRecord(1, bytes("k" + key), bytes("v")))
                            .toArray(SimpleRecord[]::new));
        }

        assertThat(compact()).isEqualTo(20);
        assertThat(stored()).isEqualTo(written.tailMap(40L));
    }

    @Test
    void theDirtyRatioAndBothLagsDecideWhenAPassStarts() throws Exception {
        policy = new CompactionPolicy(0, 0.5, 0, SaturatingTime.NEVER, 1 << 20);
        IntStream.range(0, 10).forEach(key -> put("k" + key, "v"));
        compact();
        nowMs = 100;
        put("k0", "w");
        assertThat(compact()).isZero();

        policy = new CompactionPolicy(0, 0.5, 0, 700, 1 << 20);
        assertThat(plan())
                .extracting(CompactionPolicy.Plan::due, CompactionPolicy.Plan::deadlineMs)
                .containsExactly(false, 800L);
        policy = new CompactionPolicy(0, 0, 300, 700, 1 << 20);
        assertThat(plan())
                .extracting(CompactionPolicy.Plan::due, CompactionPolicy.Plan::deadlineMs)
                .containsExactly(false, 400L);
        nowMs = 400;
        assertThat(compact()).isOne();
    }

    @Test
    void keepsTheEndOfEachEpochAProducersLastBatchesAndRecordsWithNoKey() throws Exception {
        put("a", "0");
        produce(MemoryRecords.withIdempotentRecords(
                        Compression.NONE, 7, (short) 0, 0, new SimpleRecord(1, bytes("a"), bytes("1")))
                .buffer());
        put("a", "2");
        put("a", "3");
        produce(Batches.of("no key"));
        epoch = 1;
        put("a", "5");
        compact();

        assertThat(Batch.split(Batches.readAll(log)))
                .extracting(Batch::baseOffset, Batch::recordCount)
                .containsExactly(tuple(1L, 0), tuple(4L, 1), tuple(5L, 1));

        put("a", "6");
        epoch = 2;
        put("a", "7");
        compact();
        assertThat(Batch.split(Batches.readAll(log)))
                .extracting(Batch::baseOffset, Batch::recordCount)
                .containsExactly(tuple(1L, 0), tuple(4L, 1), tuple(6L, 0), tuple(7L, 1));
    }

    @Test
    void neverMergesSegmentsPastTheRollSpan() throws Exception {
        use(RetentionPolicy.of(10_000, -1, 0.1));
        for (; nowMs < 3000; nowMs += 100) {
            put("k" + nowMs, "v");
            log.roll(RollReason.SIZE);
        }
        compact();

        assertThat(log.sealedSegments())
                .hasSize(4)
                .allMatch(segment -> segment.lastArrivalMs() - segment.firstArrivalMs() <= 800);
    }

    @Test
    void aPassCanBePausedAtEveryBatchThatItReads() throws Exception {
        IntStream.range(0, 10).forEach(i -> put("a", "v" + i));
        int batchBytes =
                log.oldestSegment().sizeInBytes() / (int) log.oldestSegment().endOffset();

        compact();

        assertThat(paced)
                .filteredOn(bytes -> bytes == batchBytes)
                .as("once for the map, and once to copy")
                .hasSize(20);
    }

    @Test
    void damageStopsThePassAndChangesNothing() throws Exception {
        IntStream.range(0, 10).forEach(i -> put("a", "v" + i));
        flipBit(file(SegmentFile.LOG, 0), 140);
        ByteBuffer before = disk.readAll(file(SegmentFile.LOG, 0));

        assertThatThrownBy(this::compact)
                .isInstanceOf(DamageException.class)
                .hasMessageContaining("at byte 71: the batch does not match its checksum");
        assertThat(disk.readAll(file(SegmentFile.LOG, 0))).isEqualTo(before);
    }

    @Test
    void aSourceThatRetentionTakesMeanwhileDoesNotComeBack() throws Exception {
        for (int i = 0; i < 4; i++) {
            put(i == 0 ? "expired" : "a", "v");
            log.roll(RollReason.SIZE);
        }
        log.checkpoint().runHere();
        CleanerJobs pass = new CleanerJobs(log, policy, 0, log.endOffset(), 0, 0, paced::add);
        while (!pass.swapsNext()) {
            pass.next().runHere();
        }

        removeBelow(1);
        while (!pass.isDone()) {
            pass.next().runHere();
        }

        assertThat(stored()).containsOnlyKeys(3L);
        assertThat(disk.list(PATH)).noneMatch(name -> name.startsWith("00000000000000000000"));
    }

    record Put(int key, int valueBytes) {}

    /** Writes, and then a compaction that crashes after this many changes to the disk. */
    record Round(List<Put> puts, int crashAfter) {}

    @Provide
    Arbitrary<List<Round>> rounds() {
        Arbitrary<Put> puts =
                Combinators.combine(uniform(0, 12), uniform(0, 100)).as(Put::new);
        return Combinators.combine(puts.list().ofSize(25), uniform(0, 110))
                .as(Round::new)
                .list()
                .ofSize(3);
    }

    @Property(tries = 600)
    void aPowerCutAtAnyPointLosesNoLatestRecordAndInventsNone(
            @ForAll("seeds") long seed, @ForAll("rounds") List<Round> rounds) throws Exception {
        config = new LogConfig(1024, 1024, 100, 60_000, RetentionPolicy.KEEP_ALL);
        createLog(seed);
        written.clear();
        RandomGenerator powerCuts = new SplittableRandom(seed);
        for (Round round : rounds) {
            round.puts().forEach(put -> put("k" + put.key(), "x".repeat(put.valueBytes())));
            log.roll(RollReason.SIZE);
            log.checkpoint().runHere();
            disk.crashAfter(round.crashAfter());
            try {
                compact();
            } catch (SimulatedDisk.Crash expected) {
                // Recovery must cope wherever it struck.
            }

            recoverThroughCrashes(powerCuts);

            assertThat(written).containsAllEntriesOf(stored());
            assertThat(latest(stored())).isEqualTo(latest(written));
            assertThat(disk.list(PATH)).noneMatch(name -> name.endsWith(".cleaned") || name.endsWith(".swap"));
        }
    }

    /** Closes the active segment, runs passes while they are due, and counts them. */
    private int compact() throws IOException {
        log.roll(RollReason.SIZE);
        log.checkpoint().runHere();
        int passes = 0;
        for (; plan().due(); passes++) {
            for (CleanerJobs pass = new CleanerJobs(
                            log,
                            policy,
                            log.gaps().compactedOffset(),
                            plan().cleanBelow(),
                            tombstoneSafeOffset,
                            nowMs,
                            paced::add);
                    !pass.isDone(); ) {
                pass.next().runHere();
            }
            assertThat(passes).isLessThan(100);
        }
        return passes;
    }

    private CompactionPolicy.Plan plan() {
        return policy.plan(log.sealedSegments(), log.gaps().compactedOffset(), allowed, tombstoneSafeOffset, nowMs);
    }

    private void put(String key, @Nullable String value) {
        write("none", new SimpleRecord(nowMs, bytes(key), value == null ? null : bytes(value)));
    }

    private void write(String codec, SimpleRecord... records) {
        try {
            long base = log.appendProduced(
                            Batch.first(MemoryRecords.withRecords(
                                            Compression.of(codec).build(), records)
                                    .buffer()),
                            epoch,
                            nowMs)
                    .baseOffset();
            IntStream.range(0, records.length).forEach(i -> written.put(base + i, records[i]));
        } catch (IOException | InvalidBatchException e) {
            throw new AssertionError(e);
        }
    }

    private NavigableMap<Long, SimpleRecord> stored() throws IOException {
        return Batches.records(Batches.readAll(log));
    }

    private static Map<Long, SimpleRecord> latest(NavigableMap<Long, SimpleRecord> records) {
        Set<ByteBuffer> seen = new HashSet<>();
        return records.descendingMap().entrySet().stream()
                .filter(record -> seen.add(record.getValue().key()))
                .collect(toMap(Map.Entry::getKey, Map.Entry::getValue));
    }

    private static byte[] bytes(String text) {
        return text.getBytes(UTF_8);
    }
}
