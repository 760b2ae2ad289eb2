package dev.varve.storage.copy;

import static dev.varve.storage.copy.CopyCursorTest.at;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.BatchBuilder;
import dev.varve.storage.testing.Batches;
import dev.varve.storage.transaction.TransactionMarker;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

class LogComparisonTest {

    private static Batch keyed(long offset, String key, @Nullable String value) {
        return at(
                offset,
                BatchBuilder.ofOneRecord(1, key.getBytes(UTF_8), value == null ? null : value.getBytes(UTF_8))
                        .bytes());
    }

    private static LogComparison.Result compare(boolean compacted, long end, List<Batch> source, List<Batch> copy)
            throws Exception {
        return LogComparison.of(side(source), side(copy), 0, end, compacted);
    }

    private static LogComparison.Side side(List<Batch> batches) {
        return offset -> new SourceRead(
                batches.stream()
                        .filter(batch -> batch.endOffset() > offset)
                        .limit(1)
                        .toList(),
                0,
                batches.get(batches.size() - 1).endOffset(),
                Optional.empty());
    }

    private final Batch old = keyed(0, "a", "old");
    private final Batch other = keyed(1, "b", "only");
    private final Batch latest = keyed(2, "a", "new");

    @Test
    void withoutCompactionEveryBatchMustBeThereAndEqual() throws Exception {
        List<Batch> all = List.of(old, other, latest);

        assertThat(compare(false, 3, all, all)).isEqualTo(new LogComparison.Result(3, 0, 0, Optional.empty()));
        assertThat(compare(false, 2, all, List.of(old, other)).difference()).isEmpty();
        assertThat(compare(false, 3, all, List.of(other, latest)).difference())
                .contains("only the source has offset 0");
        assertThat(compare(false, 3, all, List.of(old, keyed(1, "b", "changed"), latest))
                        .difference())
                .contains("the batches at offset 1 have different checksums");
    }

    @Test
    void underCompactionOnlyASupersededRecordMayBeMissing() throws Exception {
        List<Batch> all = List.of(old, other, latest);

        assertThat(compare(true, 3, all, List.of(other, latest)))
                .isEqualTo(new LogComparison.Result(2, 1, 0, Optional.empty()));
        assertThat(compare(true, 2, List.of(other, latest), List.of(old, other)).difference())
                .as("superseded by what is not copied yet")
                .isEmpty();
        assertThat(compare(true, 3, all, List.of(old, latest)).difference()).contains("only the source has offset 1");
        assertThat(compare(true, 3, all, List.of(keyed(1, "b", "changed"), latest))
                        .difference())
                .contains("the records at offset 1 differ");
    }

    @Test
    void aKeyWhoseTombstoneTheCopyHasMissedIsADifference() throws Exception {
        Batch last = keyed(3, "c", "last");

        assertThat(compare(true, 4, List.of(last), List.of(old, keyed(2, "a", null), last))
                        .difference())
                .isEmpty();
        assertThat(compare(true, 4, List.of(last), List.of(old, last)).difference())
                .contains("only the copy has offset 0");
    }

    @Test
    void aTransactionsRecordMayBeMissingOnlyIfItWasAborted() throws Exception {
        Batch written = at(0, Batches.transactional(5, 0, 0, "a=1"));
        for (boolean commit : List.of(true, false)) {
            Batch marker = at(
                    1, new TransactionMarker(5, (short) 0, commit, 0).toBatch(1).bytes());
            assertThat(compare(true, 2, List.of(written, marker), List.of(marker))
                            .difference()
                            .isPresent())
                    .isEqualTo(commit);
        }
    }
}
