package dev.varve.node.coordinator.transaction;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Comparator.comparingLong;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.storage.testing.ReadCommitted;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.jspecify.annotations.Nullable;

/** What producers were told and what readers saw in a simulation, and the checks that compare the two. */
final class TransactionHistory {
    enum Told {
        /** The producer never asked to commit it. */
        ABORTED,
        UNKNOWN,
        COMMITTED
    }

    /** A record that was acknowledged. {@code value} is null for a tombstone. */
    record Write(
            int partition,
            long offset,
            String key,
            @Nullable String value) {}

    static final class Transaction {
        final int number;
        final String transactionalId;
        final List<Write> writes = new ArrayList<>();
        Told told = Told.ABORTED;
        boolean wroteOffset;

        private Transaction(int number, String transactionalId) {
            this.number = number;
            this.transactionalId = transactionalId;
        }
    }

    /** Values begin with their transaction's number and a slash. */
    private final List<Transaction> transactions = new ArrayList<>();

    private final Set<Integer> shown = new TreeSet<>();
    private final Set<Integer> dropped = new TreeSet<>();
    private final Map<Integer, NavigableMap<Integer, Long>> stableByEpoch = new HashMap<>();

    Transaction begin(String transactionalId) {
        transactions.add(new Transaction(transactions.size(), transactionalId));
        return transactions.get(transactions.size() - 1);
    }

    /** A deposed leader may lag behind its successor. No leader may show less than itself or an earlier one has. */
    void onStableOffset(int partition, int epoch, long offset) {
        NavigableMap<Integer, Long> shownIn = stableByEpoch.computeIfAbsent(partition, absent -> new TreeMap<>());
        Map.Entry<Integer, Long> before = shownIn.floorEntry(epoch);
        if (before != null && before.getValue() > offset) {
            throw new AssertionError("the stable offset of partition %d went back from %d to %d in epoch %d"
                    .formatted(partition, before.getValue(), offset, epoch));
        }
        shownIn.put(epoch, offset);
    }

    void onRead(ReadCommitted read) {
        numbersOf(read.shown().values()).forEach(shown::add);
        numbersOf(read.dropped().values()).forEach(dropped::add);
    }

    private static Stream<Integer> numbersOf(Collection<SimpleRecord> records) {
        return records.stream()
                .map(record -> textOf(record.value()))
                .filter(Objects::nonNull)
                .map(value -> Integer.valueOf(value.substring(0, value.indexOf('/'))));
    }

    private static @Nullable String textOf(@Nullable ByteBuffer bytes) {
        return bytes == null ? null : UTF_8.decode(bytes.duplicate()).toString();
    }

    /** Takes the outcomes from the ledger, and checks them against all that producers and readers were told. */
    List<Transaction> committed(NavigableMap<Long, SimpleRecord> ledger) {
        Set<Integer> inLedger = numbersOf(ledger.values()).collect(toSet());
        for (Transaction each : transactions) {
            boolean committed = inLedger.contains(each.number);
            assertThat(each.told)
                    .as("transaction %d, which is %s", each.number, committed ? "shown" : "not shown")
                    .isNotEqualTo(committed ? Told.ABORTED : Told.COMMITTED);
        }
        assertThat(shown).as("transactions that a reader was shown").isSubsetOf(inLedger);
        assertThat(dropped).as("transactions that a reader was told to drop").noneMatch(inLedger::contains);
        return transactions.stream()
                .filter(each -> inLedger.contains(each.number))
                .toList();
    }

    int size() {
        return transactions.size();
    }

    /** A replica shows exactly the committed records from its log start on. Compaction may have taken superseded ones. */
    static void assertShows(
            String replica,
            List<Transaction> committed,
            int partition,
            long logStart,
            boolean compacted,
            NavigableMap<Long, SimpleRecord> log) {
        List<Write> all = committed.stream()
                .flatMap(each -> each.writes.stream())
                .filter(write -> write.partition() == partition && write.offset() >= logStart)
                .sorted(comparingLong(Write::offset))
                .toList();
        List<Write> found = log.tailMap(logStart).entrySet().stream()
                .map(entry -> new Write(
                        partition,
                        entry.getKey(),
                        textOf(entry.getValue().key()),
                        textOf(entry.getValue().value())))
                .toList();
        if (compacted) {
            assertThat(found).as(replica).isSubsetOf(all);
            assertThat(latestOf(found)).as(replica).isEqualTo(latestOf(all));
        } else {
            assertThat(found).as(replica).isEqualTo(all);
        }
    }

    private static Map<String, String> latestOf(List<Write> writes) {
        Map<String, String> latest = new TreeMap<>();
        writes.forEach(write -> latest.compute(write.key(), (key, old) -> write.value()));
        return latest;
    }
}
