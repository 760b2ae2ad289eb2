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
import static java.util.stream.Collectors.toSet;

import java.util.EnumMap;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;

/** Checks a {@link PartitionHistory} against Varve's guarantees. It reports the first violation of each kind. */
public final class HistoryChecker {
    private final PartitionHistory history;
    private final NavigableMap<Long, PartitionHistory.Write> acknowledged = new TreeMap<>();
    private final Map<PartitionHistory.Entry, Long> offsetOfValue = new HashMap<>();
    private final Set<PartitionHistory.Entry> unanswered = new HashSet<>();
    private final Map<Violation.Kind, Violation> found = new EnumMap<>(Violation.Kind.class);

    private HistoryChecker(PartitionHistory history) {
        this.history = history;
    }

    public static List<Violation> check(PartitionHistory history) {
        HistoryChecker checker = new HistoryChecker(history);
        checker.checkWrites();
        history.ownerships().forEach(checker::checkOwnership);
        history.replicas()
                .forEach((node, records) ->
                        records.forEach((offset, entry) -> checker.checkSeen("node " + node, offset, entry)));
        if (history.guarantee() instanceof PartitionHistory.Guarantee.KeepForTime retention) {
            checker.checkRetention(retention.retentionMs());
        } else if (history.guarantee() instanceof PartitionHistory.Guarantee.KeepLatestPerKey) {
            checker.checkCompaction();
        } else if (history.guarantee() instanceof PartitionHistory.Guarantee.KeepFromOffset kept) {
            checker.checkAllIsKept(kept.offset());
        } else {
            checker.checkAllIsKept(0);
        }
        return List.copyOf(checker.found.values());
    }

    private void checkWrites() {
        long previous = -1;
        for (PartitionHistory.Write write : history.writes()) {
            if (write.offset() == PartitionHistory.Write.UNACKNOWLEDGED) {
                unanswered.add(write.entry());
                report(STUCK, "the write sent at %d ms was never acknowledged", write.sentAtMs());
                continue;
            }
            if (acknowledged.put(write.offset(), write) != null) {
                report(LOST, "offset %d was acknowledged for two records", write.offset());
            } else if (write.offset() < previous) {
                report(REORDERED, "a write got offset %d, after an earlier one got %d", write.offset(), previous);
            }
            previous = write.offset();
            offsetOfValue.put(write.entry(), write.offset());
        }
    }

    private void checkOwnership(PartitionHistory.Ownership ownership) {
        long next = ownership.committed();
        for (PartitionHistory.Read read : ownership.reads()) {
            if (read.offset() < next) {
                report(WENT_BACK, "a consumer read offset %d when the group had reached %d", read.offset(), next);
            }
            next = read.offset() + 1;
            checkSeen("a consumer", read.offset(), read.entry());
        }
    }

    private void checkSeen(String who, long offset, PartitionHistory.Entry entry) {
        PartitionHistory.Write write = acknowledged.get(offset);
        if (write == null ? unanswered.contains(entry) : write.entry().equals(entry)) {
            return;
        }
        Long proper = offsetOfValue.get(entry);
        if (proper == null) {
            report(UNWRITTEN, "%s had a record at offset %d that nobody sent", who, offset);
        } else {
            report(
                    write == null ? DUPLICATED : REORDERED,
                    "%s had the record of offset %d at offset %d",
                    who,
                    proper,
                    offset);
        }
    }

    private void checkAllIsKept(long from) {
        Set<Long> read = history.ownerships().stream()
                .flatMap(ownership -> ownership.reads().stream())
                .map(PartitionHistory.Read::offset)
                .collect(toSet());
        for (long offset : acknowledged.keySet()) {
            if (offset >= from) {
                requireEverywhere(offset);
            }
            if (!read.contains(offset)) {
                report(LOST, "the group never read offset %d", offset);
            }
        }
        if (history.replicas().values().stream()
                        .map(records -> records.tailMap(from))
                        .distinct()
                        .count()
                > 1) {
            report(
                    DIVERGED,
                    "the nodes %s do not all hold the same records",
                    history.replicas().keySet());
        }
    }

    private void requireEverywhere(long offset) {
        List<Integer> lacking = history.replicas().entrySet().stream()
                .filter(replica -> !replica.getValue().containsKey(offset))
                .map(Map.Entry::getKey)
                .toList();
        if (lacking.size() == history.replicas().size()) {
            report(LOST, "no replica has offset %d", offset);
        } else if (!lacking.isEmpty()) {
            report(DIVERGED, "the nodes %s lack offset %d", lacking, offset);
        }
    }

    private void checkRetention(long retentionMs) {
        for (PartitionHistory.LogStart start : history.logStarts()) {
            Map.Entry<Long, PartitionHistory.Write> newest = acknowledged.lowerEntry(start.offset());
            if (newest != null && start.atMs() - newest.getValue().sentAtMs() < retentionMs) {
                report(
                        DELETED_EARLY,
                        "offset %d was gone at an age of %d ms",
                        newest.getKey(),
                        start.atMs() - newest.getValue().sentAtMs());
            }
        }
        history.replicas().forEach((node, records) -> {
            if (!records.isEmpty()) {
                report(KEPT_TOO_LONG, "node %d still has offset %d", node, records.firstKey());
            }
        });
    }

    /**
     * Replicas compact at different times, so each is checked by the key-value state that a consumer of it would end up
     * with.
     */
    private void checkCompaction() {
        Map<String, PartitionHistory.Write> latest = new HashMap<>();
        acknowledged.values().forEach(write -> latest.put(write.entry().key(), write));
        // A write with no answer may or may not have replaced its key's value, and is reported already.
        unanswered.forEach(entry -> latest.remove(entry.key()));
        latest.values().stream()
                .filter(write -> write.entry().value() != null)
                .forEach(write -> requireEverywhere(write.offset()));
        history.replicas().forEach((node, records) -> {
            Map<String, PartitionHistory.Entry> state = new HashMap<>();
            records.values().forEach(entry -> state.put(entry.key(), entry));
            state.forEach((key, entry) -> {
                if (entry.value() != null
                        && latest.containsKey(key)
                        && latest.get(key).entry().value() == null) {
                    report(
                            KEY_CAME_BACK,
                            "node %d has a value for %s, which offset %d deleted",
                            node,
                            key,
                            latest.get(key).offset());
                }
            });
        });
    }

    @SuppressWarnings("AnnotateFormatMethod") // That annotation is not on the class path.
    private void report(Violation.Kind kind, String format, Object... arguments) {
        found.computeIfAbsent(kind, first -> new Violation(kind, history.partition(), format.formatted(arguments)));
    }
}
