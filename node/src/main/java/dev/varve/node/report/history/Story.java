package dev.varve.node.report.history;

import com.fasterxml.jackson.annotation.JsonValue;
import dev.varve.node.util.HumanFormat;
import dev.varve.node.util.Text;
import dev.varve.proto.history.HistoryEvent;
import dev.varve.proto.history.NodeHistory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiPredicate;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The accounts of a topic's replicas as one story, oldest first: the output of {@code varve history}.
 *
 * @param notes say whose account is missing or incomplete
 */
public record Story(String topic, List<Entry> entries, List<Integer> silentNodes, List<String> notes) {
    /** Replicas that do the same within this time share an entry. */
    static final long SAME_MS = 3000;

    public enum Kind {
        ELECTION,
        VOTE,
        LEADER,
        VOTERS,
        TRUNCATION,
        DOUBT,
        REPAIR,
        REBUILD,
        ROLL,
        DELETION,
        COMPACTION,
        RESTART,
        FAULT;

        @JsonValue
        public String id() {
            return HumanFormat.id(this);
        }

        public boolean isRoutine() {
            return this == ROLL || this == DELETION || this == COMPACTION;
        }
    }

    /**
     * One thing that happened on one or more nodes.
     *
     * @param atMs on the clock of the node that was asked
     * @param partition null for a fault that is not aimed at one
     * @param text a sentence. Except for a fault, the nodes are its subject
     * @param toOffset the offset after the last that it is about
     */
    public record Entry(
            long atMs,
            @Nullable Integer partition,
            List<Integer> nodes,
            Kind kind,
            String text,
            @Nullable Integer epoch,
            @Nullable Long fromOffset,
            @Nullable Long toOffset) {
        private Entry alsoOn(List<Integer> more) {
            return new Entry(
                    atMs,
                    partition,
                    Stream.concat(nodes.stream(), more.stream()).sorted().toList(),
                    kind,
                    text,
                    epoch,
                    fromOffset,
                    toOffset);
        }
    }

    public static Story of(String topic, List<NodeHistory> nodes) {
        return of(topic, nodes, (node, event) -> true);
    }

    /** It tells only the events that pass, in the light of all. */
    public static Story of(String topic, List<NodeHistory> nodes, BiPredicate<Integer, HistoryEvent> wanted) {
        List<Entry> all = new ArrayList<>();
        List<String> notes = new ArrayList<>();
        for (NodeHistory node : nodes) {
            Narrator narrator = new Narrator(topic, node, nodes);
            for (HistoryEvent event : node.getEventsList()) {
                List<Entry> told = narrator.tell(event);
                if (wanted.test(node.getNodeId(), event)) {
                    all.addAll(told);
                }
            }
            if (!node.getProblem().isEmpty()) {
                notes.add("Node %d %s, so its part is missing."
                        .formatted(node.getNodeId(), Text.oneLine(node.getProblem())));
            } else if (node.getCutShort()) {
                notes.add("Node %d has more to tell than fits in one answer; ask about one partition."
                        .formatted(node.getNodeId()));
            }
        }
        all.sort(Comparator.comparingLong(Entry::atMs));
        return new Story(
                topic,
                merge(all),
                nodes.stream()
                        .filter(node -> !node.getProblem().isEmpty())
                        .map(NodeHistory::getNodeId)
                        .toList(),
                notes);
    }

    private static List<Entry> merge(List<Entry> all) {
        List<Entry> merged = new ArrayList<>();
        Map<List<?>, Integer> lastAlike = new HashMap<>();
        for (Entry entry : all) {
            List<?> key = Arrays.asList(entry.partition(), entry.text());
            Integer at = lastAlike.get(key);
            if (at != null
                    && entry.atMs() - merged.get(at).atMs() <= SAME_MS
                    && Collections.disjoint(merged.get(at).nodes(), entry.nodes())) {
                merged.set(at, merged.get(at).alsoOn(entry.nodes()));
            } else if (at == null || !repeatsElection(entry, merged.get(at)) || at != merged.size() - 1) {
                lastAlike.put(key, merged.size());
                merged.add(entry);
            }
        }
        return merged;
    }

    private static boolean repeatsElection(Entry entry, Entry earlier) {
        return entry.kind() == Kind.ELECTION && entry.atMs() - earlier.atMs() <= SAME_MS;
    }

    public Story keeping(Predicate<Entry> wanted) {
        return new Story(topic, entries.stream().filter(wanted).toList(), silentNodes, notes);
    }
}
