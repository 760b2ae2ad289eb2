package dev.varve.cli.chaos;

import static dev.varve.cli.chaos.Violation.Kind.DELETED_EARLY;
import static dev.varve.cli.chaos.Violation.Kind.DIVERGED;
import static dev.varve.cli.chaos.Violation.Kind.DUPLICATED;
import static dev.varve.cli.chaos.Violation.Kind.KEPT_TOO_LONG;
import static dev.varve.cli.chaos.Violation.Kind.KEY_CAME_BACK;
import static dev.varve.cli.chaos.Violation.Kind.LOST;
import static dev.varve.cli.chaos.Violation.Kind.REORDERED;
import static dev.varve.cli.chaos.Violation.Kind.STUCK;
import static dev.varve.cli.chaos.Violation.Kind.UNWRITTEN;
import static dev.varve.cli.chaos.Violation.Kind.WENT_BACK;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

/** A valid history passes, and each way of corrupting it is reported as the right kind of violation. */
class HistoryCheckerTest {
    private final List<PartitionHistory.Write> writes = new ArrayList<>();
    private final List<PartitionHistory.Read> reads = new ArrayList<>();
    private final List<PartitionHistory.Ownership> ownerships =
            new ArrayList<>(List.of(new PartitionHistory.Ownership(0, reads)));
    private final List<PartitionHistory.LogStart> logStarts = new ArrayList<>();
    private final Map<Integer, NavigableMap<Long, PartitionHistory.Entry>> replicas =
            Map.of(1, new TreeMap<>(), 2, new TreeMap<>());
    private PartitionHistory.Guarantee guarantee = new PartitionHistory.Guarantee.KeepAll();

    /** Ten records a second apart. The last one deletes the key of the first. */
    HistoryCheckerTest() {
        for (long offset = 0; offset < 10; offset++) {
            PartitionHistory.Entry entry = offset == 9
                    ? new PartitionHistory.Entry("key-0", null)
                    : new PartitionHistory.Entry("key-" + offset, "value-" + offset);
            writes.add(new PartitionHistory.Write(entry, 1000 * offset, 1000 * offset + 5, offset));
            reads.add(new PartitionHistory.Read(offset, entry));
            for (NavigableMap<Long, PartitionHistory.Entry> records : replicas.values()) {
                records.put(offset, entry);
            }
        }
    }

    @Test
    void aValidHistoryPassesEvenIfRecordsAreReadAgainAfterARebalance() {
        ownerships.add(new PartitionHistory.Ownership(4, reads.subList(4, 10)));
        assertThat(kinds()).isEmpty();
    }

    @Test
    void aRecordThatNoReplicaHasIsLost() {
        replicas.values().forEach(records -> records.remove(4L));
        assertThat(kinds()).containsExactly(LOST);
    }

    @Test
    void onlyRecordsBelowARequestedDeletionMayBeGone() {
        guarantee = new PartitionHistory.Guarantee.KeepFromOffset(4);
        replicas.get(1).headMap(4L).clear();
        assertThat(kinds()).isEmpty();

        replicas.values().forEach(records -> records.remove(4L));
        assertThat(kinds()).containsExactly(LOST);
    }

    @Test
    void aRecordThatTheGroupSkippedIsLost() {
        reads.remove(4);
        assertThat(kinds()).containsExactly(LOST);
    }

    @Test
    void anOffsetThatWasAcknowledgedTwiceHasLostARecord() {
        writes.add(0, new PartitionHistory.Write(new PartitionHistory.Entry("key", "overwritten"), 0, 1, 0));
        assertThat(kinds()).containsExactly(LOST);
    }

    @Test
    void aSecondCopyIsADuplicate() {
        replicas.values().forEach(records -> records.put(10L, records.get(3L)));
        assertThat(kinds()).containsExactly(DUPLICATED);
    }

    @Test
    void writesThatOvertookEachOtherAreReordered() {
        Collections.swap(writes, 3, 4);
        assertThat(kinds()).containsExactly(REORDERED);
    }

    @Test
    void recordsThatAreReadInEachOthersPlaceAreReordered() {
        reads.set(3, new PartitionHistory.Read(3, writes.get(4).entry()));
        assertThat(kinds()).containsExactly(REORDERED);
    }

    @Test
    void aChangedValueWasNeverWritten() {
        reads.set(3, new PartitionHistory.Read(3, new PartitionHistory.Entry("key-3", "valve-3")));
        assertThat(kinds()).containsExactly(UNWRITTEN);
    }

    @Test
    void aConsumerMayNotGoBack() {
        reads.add(reads.get(8));
        assertThat(kinds()).containsExactly(WENT_BACK);
    }

    @Test
    void aGroupMayNotForgetACommit() {
        ownerships.add(new PartitionHistory.Ownership(5, reads.subList(4, 10)));
        assertThat(kinds()).containsExactly(WENT_BACK);
    }

    @Test
    void aReplicaThatLacksARecordHasDiverged() {
        replicas.get(2).remove(9L);
        assertThat(kinds()).containsExactly(DIVERGED);
    }

    @Test
    void aWriteWithNoAnswerMeansThatTheClusterIsStuck() {
        writes.add(new PartitionHistory.Write(
                new PartitionHistory.Entry("key", "late"), 10_000, -1, PartitionHistory.Write.UNACKNOWLEDGED));
        assertThat(kinds()).containsExactly(STUCK);
    }

    @Test
    void aWriteWithNoAnswerThatCompactionKeptIsNeitherALossNorAKeyThatCameBack() {
        guarantee = new PartitionHistory.Guarantee.KeepLatestPerKey();
        for (int key = 0; key < 2; key++) {
            PartitionHistory.Entry entry = new PartitionHistory.Entry("key-" + key, "late");
            writes.add(new PartitionHistory.Write(entry, 10_000, -1, PartitionHistory.Write.UNACKNOWLEDGED));
            for (NavigableMap<Long, PartitionHistory.Entry> records : replicas.values()) {
                records.remove((long) key);
                records.put(10L + key, entry);
            }
        }
        assertThat(kinds()).containsExactly(STUCK);
    }

    @Test
    void retentionMayBeNeitherEarlyNorLate() {
        guarantee = new PartitionHistory.Guarantee.KeepForTime(5000);
        assertThat(kinds()).containsExactly(KEPT_TOO_LONG);
        replicas.values().forEach(Map::clear);
        logStarts.add(new PartitionHistory.LogStart(8000, 4));
        assertThat(kinds()).isEmpty();
        logStarts.add(new PartitionHistory.LogStart(8999, 5));
        assertThat(kinds()).containsExactly(DELETED_EARLY);
    }

    @Test
    void compactionMayDropATombstoneOnlyWithItsValueAndNeverALatestValue() {
        guarantee = new PartitionHistory.Guarantee.KeepLatestPerKey();
        replicas.get(1).keySet().removeAll(Set.of(0L, 9L));
        assertThat(kinds()).isEmpty();
        replicas.get(2).remove(9L);
        assertThat(kinds()).containsExactly(KEY_CAME_BACK);
        replicas.values().forEach(records -> records.keySet().removeAll(Set.of(0L, 5L)));
        assertThat(kinds()).containsExactly(LOST);
    }

    @Test
    void theTimelineShowsTextAsText() {
        String html = new TimelinePage(
                        "t",
                        "<b>",
                        List.of(new Violation(LOST, "p", "<b>")),
                        List.of(new TimelinePage.FaultRound("cut", "<b>", 1, 0, 5000)),
                        List.of(),
                        List.of(history()),
                        3,
                        10_000)
                .html();
        assertThat(html).contains("&lt;b&gt;").doesNotContain("<b>");
    }

    private PartitionHistory history() {
        return new PartitionHistory("p-0", guarantee, writes, ownerships, logStarts, replicas);
    }

    private List<Violation.Kind> kinds() {
        return HistoryChecker.check(history()).stream().map(Violation::kind).toList();
    }
}
