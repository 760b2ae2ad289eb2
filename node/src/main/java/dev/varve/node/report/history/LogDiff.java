package dev.varve.node.report.history;

import com.fasterxml.jackson.annotation.JsonValue;
import dev.varve.node.util.HumanFormat;
import dev.varve.node.util.Text;
import dev.varve.proto.admin.ReplicaReport;
import dev.varve.replication.Protos;
import dev.varve.replication.raft.EpochHistory;
import dev.varve.replication.replica.ReplicaStatus;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Where one partition's replicas differ from the leader's log, and why: the output of {@code varve diff}. It compares epochs
 * and not bytes, since two replicas that have the same epoch at an offset have the same record there.
 *
 * @param reference the node that the others are compared with: the leader, or else the one with the best log
 */
public record LogDiff(
        String partition, @Nullable Integer reference, boolean referenceLeads, List<Difference> differences) {
    public enum Kind {
        UNKNOWN,
        DIVERGED,
        HOLE,
        BEHIND,
        AHEAD,
        LOG_START,
        COMPACTION,
        SEGMENTS;

        @JsonValue
        public String id() {
            return HumanFormat.id(this);
        }

        /** The others are part of a healthy partition's life. */
        public boolean isProblem() {
            return this == UNKNOWN || this == DIVERGED || this == HOLE;
        }
    }

    /** {@code text} continues "node N ...". {@code toOffset} is the offset after the last. */
    public record Difference(
            int node,
            Kind kind,
            @Nullable Long fromOffset,
            @Nullable Long toOffset,
            String text) {}

    /** {@code reports} must all be about one partition. */
    public static LogDiff of(String topic, List<ReplicaReport> reports) {
        Optional<ReplicaReport> best = reports.stream()
                .filter(report -> report.getProblem().isEmpty())
                .max(Comparator.<ReplicaReport>comparingInt(
                                report -> epochsOf(report).last().epoch())
                        .thenComparing(ReplicaReport::getLeading)
                        .thenComparingLong(LogDiff::endOf));
        List<Difference> differences = new ArrayList<>();
        for (ReplicaReport report : reports.stream()
                .sorted(Comparator.comparingInt(ReplicaReport::getNodeId))
                .toList()) {
            int node = report.getNodeId();
            if (!report.getProblem().isEmpty()) {
                differences.add(new Difference(node, Kind.UNKNOWN, null, null, Text.oneLine(report.getProblem())));
                continue;
            }
            report.getHolesList()
                    .forEach(hole -> differences.add(range(
                            node,
                            Kind.HOLE,
                            hole.getFromOffset(),
                            hole.getToOffset(),
                            "cannot read %s, because its copy is damaged")));
            compareEnds(report, best.orElseThrow(), differences);
            compareStarts(report, best.orElseThrow(), differences);
        }
        return new LogDiff(
                topic + "-" + reports.get(0).getPartition(),
                best.map(ReplicaReport::getNodeId).orElse(null),
                best.filter(ReplicaReport::getLeading).isPresent(),
                differences);
    }

    private static void compareEnds(ReplicaReport own, ReplicaReport reference, List<Difference> differences) {
        int node = own.getNodeId();
        EpochHistory ownEpochs = epochsOf(own);
        EpochHistory epochs = epochsOf(reference);
        // An epoch that the reference does not know, or has ended sooner, holds records that it will never have.
        long known =
                Math.max(own.getLogStart().getOffset(), reference.getLogStart().getOffset());
        OptionalLong diverged = Stream.concat(ownEpochs.all().stream(), epochs.all().stream())
                .mapToLong(entry -> Math.max(known, entry.startOffset()))
                .filter(offset -> offset < endOf(own) && ownEpochs.epochAt(offset) != epochs.epochAt(offset))
                .min();
        long shared = diverged.orElse(endOf(own));
        if (diverged.isPresent()) {
            differences.add(range(
                    node,
                    Kind.DIVERGED,
                    shared,
                    endOf(own),
                    "has %s from epoch " + ownEpochs.epochAt(shared) + ", where node " + reference.getNodeId()
                            + " has epoch " + epochs.epochAt(shared)
                            + ". They reached no majority, and it discards them once it hears from the leader"));
        }
        if (shared < endOf(reference)) {
            differences.add(range(
                    node,
                    Kind.BEHIND,
                    shared,
                    endOf(reference),
                    "lacks %s"
                            + (own.getInDoubt()
                                    ? ", and is in doubt until it has them"
                                    : ", which it has yet to copy")));
        } else if (shared > endOf(reference)) {
            differences.add(range(
                    node,
                    Kind.AHEAD,
                    endOf(reference),
                    shared,
                    "has %s too, which were written between the two answers"));
        }
    }

    private static void compareStarts(ReplicaReport own, ReplicaReport reference, List<Difference> differences) {
        int node = own.getNodeId();
        long start = own.getLogStart().getOffset();
        if (start < reference.getLogStart().getOffset()) {
            differences.add(range(
                    node,
                    Kind.LOG_START,
                    start,
                    reference.getLogStart().getOffset(),
                    "has yet to hear that the log start has passed %s"));
        }
        if (own.getCompactedOffset() != reference.getCompactedOffset()) {
            differences.add(new Difference(
                    node,
                    Kind.COMPACTION,
                    Math.min(own.getCompactedOffset(), reference.getCompactedOffset()),
                    Math.max(own.getCompactedOffset(), reference.getCompactedOffset()),
                    "has compacted below offset %d, and node %d below %d. Each replica compacts by itself"
                            .formatted(
                                    own.getCompactedOffset(), reference.getNodeId(), reference.getCompactedOffset())));
        }
        long from = Math.max(start, reference.getLogStart().getOffset());
        long to = Math.min(endOf(own), endOf(reference));
        if (!boundaries(own, from, to).equals(boundaries(reference, from, to))) {
            differences.add(new Difference(
                    node,
                    Kind.SEGMENTS,
                    null,
                    null,
                    "has its segments end at other offsets. Each replica rolls by itself"));
        }
    }

    private static List<Long> boundaries(ReplicaReport report, long from, long to) {
        return report.getSegmentsList().stream()
                .map(ReplicaReport.Segment::getBaseOffset)
                .filter(base -> from < base && base < to)
                .toList();
    }

    private static Difference range(int node, Kind kind, long from, long to, String format) {
        return new Difference(node, kind, from, to, format.formatted(Narrator.offsets(from, to)));
    }

    private static long endOf(ReplicaReport report) {
        return report.getSegments(report.getSegmentsCount() - 1).getEndOffset();
    }

    /** A replica that has stopped since it answered has none. */
    private static EpochHistory epochsOf(ReplicaReport report) {
        return report.getLeaderChangesCount() == 0
                ? ReplicaStatus.OFFLINE.epochHistory()
                : new EpochHistory(report.getLeaderChangesList().stream()
                        .map(Protos::fromProto)
                        .toList());
    }
}
