package dev.varve.cli.chaos;

import dev.varve.cli.chaos.TransactionHistory.Outcome;
import dev.varve.cli.chaos.TransactionHistory.Read;
import dev.varve.cli.chaos.TransactionHistory.StableOffset;
import dev.varve.cli.chaos.TransactionHistory.Transaction;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Checks a {@link TransactionHistory}, and reports the first violation of each kind. It does not compare the order of
 * transactions between partitions, since Kafka's transactions promise none.
 */
public final class TransactionChecker {
    private static final String ALL = "the transactions";

    private final Map<String, Transaction> transactions = new LinkedHashMap<>();
    private final Map<Violation.Kind, Violation> found = new EnumMap<>(Violation.Kind.class);

    private TransactionChecker(TransactionHistory history) {
        history.transactions().forEach(each -> transactions.put(each.name(), each));
    }

    public static List<Violation> check(TransactionHistory history) {
        TransactionChecker checker = new TransactionChecker(history);
        Map<String, Set<Integer>> live = checker.checkReads(history.live());
        Map<String, Set<Integer>> afterwards = checker.checkReads(history.afterwards());
        checker.transactions
                .values()
                .forEach(each -> checker.checkWhole(
                        each,
                        live.getOrDefault(each.name(), Set.of()),
                        afterwards.getOrDefault(each.name(), Set.of())));
        checker.checkStableOffsets(history.stableOffsets());
        return List.copyOf(checker.found.values());
    }

    /** Returns the records of each transaction that one consumer has read. */
    private Map<String, Set<Integer>> checkReads(List<Read> reads) {
        Map<String, Set<Integer>> seen = new HashMap<>();
        for (Read read : reads) {
            Transaction transaction = transactions.get(read.transaction());
            String what = "offset %d has record %d of %s".formatted(read.offset(), read.record(), read.transaction());
            if (transaction == null || read.record() >= transaction.records()) {
                report(Violation.Kind.UNWRITTEN, read.partition(), what + ", which nobody sent");
            } else if (transaction.outcome() == Outcome.ABORTED) {
                report(Violation.Kind.ABORTED_READ, read.partition(), what + ", which was aborted");
            }
            if (!seen.computeIfAbsent(read.transaction(), name -> new HashSet<>())
                    .add(read.record())) {
                report(Violation.Kind.REPEATED_TRANSACTION, read.partition(), what + ", which had been read before");
            }
        }
        return seen;
    }

    /** Both consumers have read to the end, so each must have all of a transaction, or both none of it. */
    private void checkWhole(Transaction transaction, Set<Integer> live, Set<Integer> afterwards) {
        int most = Math.max(live.size(), afterwards.size());
        int fewest = Math.min(live.size(), afterwards.size());
        String what = "of the %d records of %s, a consumer read %d during the run, and another %d afterwards"
                .formatted(transaction.records(), transaction.name(), live.size(), afterwards.size());
        if (transaction.outcome() == Outcome.ABORTED || fewest >= transaction.records()) {
            return;
        }
        if (fewest > 0 || (most > 0 && most < transaction.records())) {
            report(Violation.Kind.TORN_TRANSACTION, ALL, what);
        } else if (most > 0 || transaction.outcome() == Outcome.COMMITTED) {
            report(Violation.Kind.LOST_TRANSACTION, ALL, what);
        }
    }

    /** A deposed leader may answer for a moment. It is told by its high watermark, and passed over. */
    private void checkStableOffsets(List<StableOffset> samples) {
        Map<String, StableOffset> latest = new HashMap<>();
        for (StableOffset sample : samples) {
            StableOffset before = latest.getOrDefault(sample.partition(), sample);
            if (sample.highWatermark() >= Math.max(before.highWatermark(), before.offset())) {
                latest.put(sample.partition(), sample);
                if (sample.offset() < before.offset()) {
                    report(
                            Violation.Kind.STABLE_OFFSET_WENT_BACK,
                            sample.partition(),
                            "it was %d, and then %d".formatted(before.offset(), sample.offset()));
                }
            }
        }
    }

    private void report(Violation.Kind kind, String where, String detail) {
        found.putIfAbsent(kind, new Violation(kind, where, detail));
    }
}
