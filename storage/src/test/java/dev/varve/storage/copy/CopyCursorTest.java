package dev.varve.storage.copy;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.BatchRewriter;
import dev.varve.storage.batch.FetchedBatches;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.batch.Records;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.testing.Batches;
import dev.varve.storage.transaction.OpenTransactions;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.junit.jupiter.api.Test;

class CopyCursorTest {

    private static final long NOW_MS = 1_000_000_000;

    static Batch at(long offset, ByteBuffer bytes) {
        Batch batch = Batch.first(bytes);
        batch.place(offset, 7);
        return batch;
    }

    private static SourceRead read(long logStart, long endOffset, Batch... batches) {
        return new SourceRead(List.of(batches), logStart, endOffset, Optional.empty());
    }

    private static List<Batch> copy(CopyCursor cursor, SourceRead read) throws IOException, InvalidBatchException {
        List<Batch> all = new ArrayList<>();
        for (CopyChunk chunk : cursor.advance(read, RetentionPolicy.KEEP_ALL, NOW_MS)) {
            assertThat(CopyChunk.parse(chunk.batches(), chunk.firstArrivalMs(), chunk.lastArrivalMs()))
                    .isEqualTo(chunk);
            all.addAll(chunk.split());
        }
        return all;
    }

    private static List<String> shapes(List<Batch> batches) {
        return batches.stream()
                .map(batch -> "%d-%d:%d".formatted(batch.baseOffset(), batch.lastOffset(), batch.recordCount()))
                .toList();
    }

    @Test
    void emptyBatchesTakeUpTheOffsetsThatTheSourceLacks() throws Exception {
        Batch first = at(100, Batches.of("a", "b"));
        List<Batch> copied = copy(new CopyCursor(0, null), read(101, 111, first, at(110, Batches.of("c"))));

        assertThat(shapes(copied)).containsExactly("0-99:0", "100-101:2", "102-109:0", "110-110:1");
        assertThat(copied.get(1).bytes()).isEqualTo(first.bytes());
        assertThat(copied).noneMatch(Batch::isPlaceholderForLostRecords);
    }

    @Test
    void anEmptySourceGivesItsOffsetEvenIfNoBatchCanSpanIt() throws Exception {
        CopyCursor cursor = new CopyCursor(0, null);
        assertThat(copy(cursor, read(100_000_000_000L, 100_000_000_000L))).hasSize(47);
        assertThat(cursor.position()).isEqualTo(100_000_000_000L);

        assertThatThrownBy(() -> copy(cursor, read(1L << 50, 1L << 50)))
                .hasMessageContaining("highest that can be copied");
    }

    @Test
    void recordsThatTheSourceDeletedUnreadEndTheOpenTransactions() throws Exception {
        CopyCursor cursor = new CopyCursor(0, null);
        List<Batch> copied = copy(cursor, read(0, 1, at(0, Batches.transactional(5, 0, 0, "open"))));
        cursor.onSourceStart(50);
        assertThat(cursor.nextRead()).isEqualTo(50);
        copied.addAll(copy(cursor, read(50, 51, at(50, Batches.of("later")))));

        assertThat(OpenTransactions.NONE.after(copied.get(0)).isEmpty()).isFalse();
        assertThat(OpenTransactions.NONE
                        .after(copied.get(0))
                        .after(copied.get(1))
                        .isEmpty())
                .isTrue();
    }

    @Test
    void afterAnInterruptionItChecksTheLastBatchAgain() throws Exception {
        Batch last = at(0, Batches.at(5, "a", "b"));
        CopyCursor cursor = new CopyCursor(0, null);
        copy(cursor, read(0, 2, last));
        assertThat(cursor.nextRead()).isEqualTo(2);

        cursor.onInterrupted();
        assertThat(cursor.nextRead()).isEqualTo(1);
        assertThat(shapes(copy(cursor, read(0, 3, last, at(2, Batches.of("c"))))))
                .containsExactly("2-2:1");

        for (Batch other : List.of(
                at(0, Batches.at(5, "a", "X")), at(1, Batches.at(5, "b")), at(0, Batches.at(5, "a", "b", "c")))) {
            assertThatThrownBy(() -> copy(new CopyCursor(2, last), read(0, 9, other)))
                    .isInstanceOf(SourceDivergedException.class);
        }
    }

    @Test
    void aLastBatchThatEitherSideHasCompactedIsNoDivergence() throws Exception {
        Batch whole = at(0, Batches.at(5, "a", "b"));
        BitSet second = BitSet.valueOf(new long[] {0b10});
        Batch compacted = BatchRewriter.keeping(new Records(whole), second, BatchRewriter.NO_HORIZON);
        Batch next = at(2, Batches.of("c"));

        assertThat(copy(new CopyCursor(2, whole), read(0, 3, compacted, next))).hasSize(1);
        assertThat(copy(new CopyCursor(2, compacted), read(0, 3, whole, next))).hasSize(1);
        assertThat(copy(new CopyCursor(2, whole), read(0, 3, next))).hasSize(1);
    }

    @Test
    void aBatchIsAsOldAsItsTimestampButNoOlderThanTheOneBeforeItOrThanTheLastTimeThatTheCopyHadAll() throws Exception {
        RetentionPolicy policy = RetentionPolicy.of(100_000, -1, 0.1);
        CopyCursor cursor = new CopyCursor(0, null);
        List<CopyChunk> chunks = cursor.advance(
                read(
                        10,
                        14,
                        at(10, Batches.at(1000, "a")),
                        at(11, Batches.at(50_000, "b")),
                        at(12, Batches.at(2000, "c")),
                        at(13, Batches.at(2 * NOW_MS, "d"))),
                policy,
                NOW_MS);

        assertThat(chunks)
                .extracting(CopyChunk::fromOffset, CopyChunk::firstArrivalMs, CopyChunk::lastArrivalMs)
                .containsExactly(tuple(0L, 1000L, 1000L), tuple(11L, 50_000L, 50_000L), tuple(13L, NOW_MS, NOW_MS));
        assertThat(cursor.advance(read(10, 15, at(14, Batches.at(3000, "replayed"))), policy, NOW_MS + 9))
                .extracting(CopyChunk::lastArrivalMs)
                .containsExactly(NOW_MS);
    }

    @Test
    void theSourcesOwnArrivalTimesOverruleTimestamps() throws Exception {
        var read = new SourceRead(
                List.of(at(0, Batches.at(1000, "a"))),
                0,
                9,
                Optional.of(new SourceRead.ArrivalRange(700_000, 800_000)));

        assertThat(new CopyCursor(0, null).advance(read, RetentionPolicy.KEEP_ALL, NOW_MS))
                .extracting(CopyChunk::firstArrivalMs, CopyChunk::lastArrivalMs)
                .containsExactly(tuple(700_000L, 800_000L));
    }

    @Test
    void fetchedBatchesOfOldFormatsAreConvertedAndOneThatIsCutOffIsLeftOut() throws Exception {
        SimpleRecord[] records = {
            new SimpleRecord(5, "k".getBytes(UTF_8), "a".getBytes(UTF_8)),
            new SimpleRecord(6, null, "b".getBytes(UTF_8))
        };
        ByteBuffer fetched = ByteBuffer.allocate(1000)
                .put(MemoryRecords.withRecords((byte) 0, 10, Compression.NONE, TimestampType.CREATE_TIME, records)
                        .buffer())
                .put(MemoryRecords.withRecords(
                                (byte) 1, 12, Compression.gzip().build(), TimestampType.CREATE_TIME, records)
                        .buffer())
                .put(at(14, Batches.of("c")).bytes())
                .put(at(15, Batches.of("cut off")).bytes().limit(30))
                .flip();

        List<Batch> batches = FetchedBatches.of(fetched);

        assertThat(shapes(batches)).containsExactly("10-10:1", "11-11:1", "12-13:2", "14-14:1");
        assertThat(Batches.records(batches.get(2).bytes())).isEqualTo(Map.of(12L, records[0], 13L, records[1]));
        fetched.put(20, (byte) ~fetched.get(20));
        assertThatThrownBy(() -> FetchedBatches.of(fetched)).isInstanceOf(InvalidBatchException.class);
    }
}
