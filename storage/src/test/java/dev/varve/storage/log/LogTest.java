package dev.varve.storage.log;

import static dev.varve.storage.testing.Generators.uniform;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.disk.CachedFile;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.segment.Arrival;
import dev.varve.storage.segment.FileSlice;
import dev.varve.storage.segment.RollReason;
import dev.varve.storage.segment.SegmentFile;
import dev.varve.storage.segment.SegmentMetadata;
import dev.varve.storage.segment.TimedOffset;
import dev.varve.storage.testing.Batches;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.LongStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class LogTest extends LogFixture {
    @Test
    void rollsBeforeASegmentWouldPassItsSize() throws Exception {
        fill(100);

        List<SegmentMetadata> closed = log.segments().subList(0, log.segments().size() - 1);
        assertThat(closed).hasSize(2).allSatisfy(segment -> {
            assertThat(segment.rollReason()).isEqualTo(RollReason.SIZE);
            assertThat(segment.sizeInBytes()).isBetween(4096 - 120, 4096);
        });
        assertThat(disk.list(PATH))
                .contains("00000000000000000036.log", "00000000000000000036.index", "00000000000000000036.timeindex");
    }

    @ParameterizedTest
    @ValueSource(ints = {24, 35, 36, 100})
    void rollsOnAFullIndexAndKeepsBothWithinTheLimit(int indexBytes) throws Exception {
        log.configure(new LogConfig(1 << 20, indexBytes, 0, 1, RetentionPolicy.KEEP_ALL));
        fill(50);

        assertThat(log.segments().get(0).rollReason()).isEqualTo(RollReason.INDEX_FULL);
        for (int i = 0; i < log.segments().size(); i++) {
            assertThat(disk.size(file(SegmentFile.OFFSET_INDEX, i))).isLessThanOrEqualTo(indexBytes);
            assertThat(disk.size(file(SegmentFile.TIME_INDEX, i))).isLessThanOrEqualTo(indexBytes);
        }
        assertThat(values()).hasSize(50);
    }

    @Test
    void refusesAnIndexTooSmallToWork() {
        assertThatThrownBy(() -> new LogConfig(4096, 23, 0, 1, RetentionPolicy.KEEP_ALL))
                .hasMessage("segment.index.bytes must be at least 24, but is 23");
    }

    @Test
    void rollsBeforeAnOffsetIsTooFarFromTheBaseToIndex() throws Exception {
        log.configure(new LogConfig(4096, 1024, 0, 1, RetentionPolicy.KEEP_ALL));
        fill(1);
        Batch wide = Batch.first(Batches.withNewChecksum(Batches.of("a").putInt(23, Integer.MAX_VALUE)));
        wide.place(1, 0);
        log.append(wide, Arrival.at(0), 0);

        assertThat(log.segments().get(0).rollReason()).isEqualTo(RollReason.OFFSET_RANGE);
    }

    record Write(String codec, int timestampPercent, List<Integer> valueBytes) {}

    /** A read and a search that end with one of the batches, and begin up to so many offsets before that. */
    record Query(int lastBatch, int span, int maxBytes, int timestamp) {}

    @Provide
    Arbitrary<LogConfig> configs() {
        return Combinators.combine(uniform(1024, 30_000), uniform(0, 400))
                .as((segmentBytes, indexInterval) ->
                        new LogConfig(segmentBytes, 1024, indexInterval, 1, RetentionPolicy.KEEP_ALL));
    }

    @Provide
    Arbitrary<List<Write>> writes() {
        return Combinators.combine(
                        Arbitraries.of("none", "gzip"),
                        uniform(0, 100),
                        uniform(0, 150).list().ofMinSize(1).ofMaxSize(4))
                .as(Write::new)
                .list()
                .ofSize(150);
    }

    @Provide
    Arbitrary<List<Query>> queries() {
        // A third are a tailing reader's, which take another path.
        return Arbitraries.of(true, false, false)
                .flatMap(tailing -> Combinators.combine(
                                uniform(tailing ? 130 : 0, 150),
                                uniform(0, tailing ? 40 : 600),
                                uniform(0, 3000),
                                uniform(0, 3200))
                        .as(Query::new))
                .list()
                .ofSize(150);
    }

    @Property(tries = 40)
    void readsAndSearchesAgreeWithAScanOfEverything(
            @ForAll("seeds") long seed,
            @ForAll("configs") LogConfig chosen,
            @ForAll("writes") List<Write> writes,
            @ForAll("queries") List<Query> queries)
            throws Exception {
        config = chosen;
        createLog(seed);
        List<Long> timestamps = new ArrayList<>();
        for (int i = 0; i < writes.size(); i++) {
            Write write = writes.get(i);
            long first = (20L * i + 100) * write.timestampPercent() / 100; // They tend to rise, but often go back.
            String[] values = write.valueBytes().stream().map("v"::repeat).toArray(String[]::new);
            produce(Batches.compressed(write.codec(), first, values));
            LongStream.range(first, first + values.length).forEach(timestamps::add);
        }
        List<Batch> batches = Batch.split(Batches.readAll(log));

        for (Query query : queries) {
            long limit = batches.get(query.lastBatch()).endOffset();
            long from = limit - 1 - query.span() % limit;
            checkRead(batches, from, limit, query.maxBytes());
            checkSearch(timestamps, from, limit, query.timestamp());
        }
    }

    private void checkRead(List<Batch> batches, long from, long limit, int maxBytes) throws IOException {
        long segmentEnd = log.segments().stream()
                .mapToLong(SegmentMetadata::endOffset)
                .filter(end -> end > from)
                .min()
                .orElseThrow();
        ByteBuffer expected = ByteBuffer.allocate(10_000);
        long end = -1;
        for (Batch batch : batches) {
            if (batch.endOffset() > from) {
                if (end >= 0
                        && (batch.endOffset() > Math.min(limit, segmentEnd)
                                || expected.position() + batch.sizeInBytes() > maxBytes)) {
                    break;
                }
                expected.put(batch.bytes());
                end = batch.endOffset();
            }
        }
        FileSlice slice = log.read(from, limit, maxBytes).run();
        assertThat(slice.copy()).isEqualTo(expected.flip());
        assertThat(slice.endOffset()).isEqualTo(end);
        assertThat(log.readRecent(from, limit, maxBytes, 0)).isIn(null, slice);
    }

    private void checkSearch(List<Long> timestamps, long from, long limit, long target) throws IOException {
        List<TimedOffset> range = LongStream.range(from, limit)
                .mapToObj(offset -> new TimedOffset(offset, timestamps.get((int) offset), 0))
                .toList();
        TimeSearch search = log.searchByTime(from, limit);
        assertThat(search.firstAtOrAfter(target))
                .isEqualTo(range.stream()
                        .filter(record -> record.timestamp() >= target)
                        .findFirst());
        assertThat(search.latest()).isEqualTo(range.stream().max(Comparator.comparingLong(TimedOffset::timestamp)));
    }

    @Test
    void aLookUpReadsAFewPagesOfALargeSegment() throws Exception {
        log.configure(LogConfig.DEFAULTS);
        fill(20_000);
        long before = disk.bytesRead();

        assertThat(log.read(12_345, 12_346, 1).run().endOffset()).isEqualTo(12_346);
        assertThat(log.searchByTime(0, 20_000).firstAtOrAfter(77_771)).contains(new TimedOffset(7778, 77_780, 0));
        assertThat(disk.bytesRead() - before).isLessThan(32 << 10);
    }

    @Test
    void aTailingReaderIsServedWithNoSearchUntilTheDataHasCooled() throws Exception {
        fill(10);
        long before = disk.bytesRead();

        FileSlice slice = log.readRecent(8, 10, 1000, 5);
        assertThat(slice.endOffset()).isEqualTo(10);
        assertThat(disk.bytesRead() - before).isEqualTo(slice.sizeInBytes());

        nowMs = 60_000;
        fill(1);
        assertThat(log.readRecent(8, 11, 1000, nowMs)).isNull();
        assertThat(log.readRecent(10, 11, 1000, nowMs).endOffset()).isEqualTo(11);
    }

    @Test
    void aTailingReaderIsNeverGivenADamagedBatch() throws Exception {
        produce(Batches.of("pay 100"));
        int size = log.segments().get(0).sizeInBytes();
        flipBit(file(SegmentFile.LOG, 0), size - 4);
        produce(Batches.of("another"));

        assertThat(log.readRecent(0, 2, 1000, nowMs)).isNull();
        assertThatThrownBy(log.read(0, 2, 1000)::run).isInstanceOf(DamageException.class);
    }

    @ParameterizedTest
    @EnumSource(names = {"OFFSET_INDEX", "TIME_INDEX"})
    void aDamagedIndexChangesNoAnswer(SegmentFile index) throws Exception {
        fill(40);
        for (int position = 0; position < disk.size(file(index, 0)); position++) {
            flipBit(file(index, 0), position);
            for (long offset = 0; offset < 40; offset++) {
                assertThat(Batches.values(
                                log.read(offset, offset + 1, 9999).run().copy()))
                        .containsOnlyKeys(offset);
                assertThat(log.searchByTime(0, 40)
                                .firstAtOrAfter(10 * offset)
                                .orElseThrow()
                                .offset())
                        .isEqualTo(offset);
            }
            flipBit(file(index, 0), position);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 35, 36, 37, 70, 90, 99})
    void truncatesOnEitherSideOfTheCheckpoint(int offset) throws Exception {
        fill(80);
        log.checkpoint().runHere();
        fill(20);
        var kept = values().headMap((long) offset);

        log.truncateTo(offset, 0);
        disk.cutPower();
        reopen();

        assertThat(values()).isEqualTo(kept);
        assertThat(produce(Batches.of("next")).baseOffset()).isEqualTo(offset);
        assertThat(log.searchByTime(0, offset).firstAtOrAfter(10L * offset)).isEmpty();
    }

    @Test
    void deletesOnlyWholeSegmentsThatACheckpointHasPassed() throws Exception {
        fill(100);
        assertThat(log.canRemoveBelow(100)).isFalse();
        log.checkpoint().runHere();

        removeBelow(71);
        reopen();

        assertThat(log.firstOffset()).isEqualTo(36);
        assertThat(disk.list(PATH)).noneMatch(name -> name.startsWith("00000000000000000000"));
    }

    @Test
    void openFilesAndMappingsStayBoundedOverThousandsOfSegments() throws Exception {
        log.configure(new LogConfig(1024, 1024, 0, 1, RetentionPolicy.KEEP_ALL));
        fill(18_000);
        log.checkpoint().runHere();
        reopen();

        assertThat(log.segments()).hasSize(2000);
        assertThat(values()).hasSize(18_000);
        assertThat(disk.openFiles()).isBetween(1, 6);
        assertThat(disk.mappings()).isBetween(1, 6);
        log.close();
        assertThat(disk.openFiles() + disk.mappings()).isZero();
    }

    @Test
    void aReaderKeepsItsFileThroughEvictionAndDeletion() throws Exception {
        fill(400);
        log.checkpoint().runHere();
        FileSlice slice = log.read(0, 1, 1).run();
        ByteBuffer bytes = ByteBuffer.allocate(slice.sizeInBytes());

        try (CachedFile.Lease lease = slice.file().lease()) {
            values();
            removeBelow(400);
            lease.file().read(bytes, slice.position());
        }

        assertThat(Batches.values(bytes.flip())).containsOnlyKeys(0L);
        assertThatThrownBy(slice::copy).isInstanceOf(NoSuchFileException.class);
    }
}
