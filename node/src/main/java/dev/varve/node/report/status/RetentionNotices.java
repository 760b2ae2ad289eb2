package dev.varve.node.report.status;

import static dev.varve.node.util.HumanFormat.duration;
import static dev.varve.node.util.HumanFormat.size;

import dev.varve.node.util.Text;
import dev.varve.proto.operations.BudgetState;
import dev.varve.proto.operations.ClusterStatus;
import dev.varve.proto.operations.HoldWarning;
import dev.varve.proto.operations.NodeHealth;
import dev.varve.storage.retention.DiskBudgetPlanner;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** The warnings of {@code status} about disk budgets and {@code retention.groups}. */
public final class RetentionNotices {
    public static final Comparator<HoldWarning> WORST_FIRST = Comparator.comparingInt(HoldWarning::getKindValue)
            .thenComparing(Comparator.comparingLong(HoldWarning::getOverdueMs).reversed());

    private static final long SOON_MS = 86_400_000;
    private static final int MAX_HOLDS = 30;

    private RetentionNotices() {}

    static List<Notice> in(ClusterStatus status) {
        List<Notice> notices = new ArrayList<>();
        for (NodeHealth node : status.getNodesList()) {
            node.getDirectoriesList()
                    .forEach(directory ->
                            aboutBudget(node.getNode().getNodeId(), directory).ifPresent(notices::add));
        }
        Set<List<String>> told = new HashSet<>();
        List<HoldWarning> holds = status.getNodesList().stream()
                .flatMap(node -> node.getHoldsList().stream())
                .sorted(WORST_FIRST)
                .filter(hold -> told.add(List.of(hold.getTopic(), hold.getGroup())))
                .toList();
        holds.stream()
                .limit(MAX_HOLDS)
                .forEach(hold -> notices.add(new Notice("hold", toText(hold), false, List.of(hold.getTopic()))));
        if (holds.size() > MAX_HOLDS) {
            notices.add(new Notice(
                    "hold", "at least %d more groups hold records in such ways".formatted(holds.size() - MAX_HOLDS)));
        }
        return notices;
    }

    /** A directory that refuses writes is a problem already. With no budget set and no consent, the budget does nothing. */
    private static Optional<Notice> aboutBudget(int node, NodeHealth.Directory directory) {
        BudgetState state = directory.getBudget();
        BudgetState.Outlook outlook = state.getOutlook();
        long fixedBytes = state.getUsedBytes() - outlook.getReleasableBytes();
        boolean soon = outlook.hasExhaustedInMs() && outlook.getExhaustedInMs() < SOON_MS;
        if (!state.hasOutlook()
                || !directory.getProblem().isEmpty()
                || !(state.getIsSet() || state.getHasConsent())
                || !(soon || fixedBytes > DiskBudgetPlanner.LOW * state.getBudgetBytes())) {
            return Optional.empty();
        }
        return Optional.of(new Notice(
                "budget",
                "%s on node %d has a budget of %s, and %s that it may not delete. %s %s. Lower a topic's retention.min.ms or retention.ms, or add space"
                        .formatted(
                                directory.getPath(),
                                node,
                                size(state.getBudgetBytes()),
                                size(fixedBytes),
                                soon && outlook.getExhaustedInMs() > 0
                                        ? "At the present rates that fills the budget in %s, and then"
                                                .formatted(duration(outlook.getExhaustedInMs()))
                                        : "Once that fills the budget,",
                                state.getIsSet() ? "it refuses writes" : "the disk fills up")));
    }

    private static String toText(HoldWarning hold) {
        String subject =
                "the group %s in retention.groups of %s ".formatted(Text.quote(hold.getGroup()), hold.getTopic());
        String overdue = "so records are up to %s past retention.ms".formatted(duration(hold.getOverdueMs()));
        return subject
                + switch (hold.getKind()) {
                    case NO_SUCH_GROUP ->
                        "does not exist, so it holds every record; check its spelling, or start its consumers";
                    case OVERTAKEN -> "has been overtaken, and records went unread; 'varve explain' says why";
                    case NEAR_SIZE_LIMIT ->
                        "is so far behind that retention.bytes will soon delete what it has not read";
                    case NEAR_DISK_BUDGET ->
                        "is so far behind that a disk budget will soon delete what it has not read";
                    case NO_OFFSET -> "has no offset in a partition, " + overdue;
                    case NO_ANSWER -> "has a coordinator that does not answer, " + overdue;
                    case BEHIND, UNRECOGNIZED -> "is behind, " + overdue + "; see 'varve group describe'";
                };
    }
}
