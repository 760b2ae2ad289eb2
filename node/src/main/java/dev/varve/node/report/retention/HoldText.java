package dev.varve.node.report.retention;

import dev.varve.node.util.Text;
import dev.varve.storage.retention.GroupHold;
import dev.varve.storage.retention.RetentionPolicy;

/** Says which group holds a record, as {@code explain} and the console put it. */
final class HoldText {
    private HoldText() {}

    /** Continues "is ...". */
    static String heldBy(GroupHold hold, ReportSource source) {
        String group = hold.slowest();
        Long offset = hold.offsets().get(group);
        return "held by group " + Text.oneLine(group)
                + (offset == null
                        ? source == ReportSource.CLUSTER
                                ? ", whose coordinator does not answer"
                                : ", whose offset only the cluster knows"
                        : offset < 0 ? ", which has committed no offset here" : ", at offset " + offset);
    }

    static String limit(RetentionPolicy policy) {
        String groups = Text.oneLine(String.join(", ", policy.hold().groups()));
        return "retention.groups is %s: %s"
                .formatted(
                        groups,
                        policy.limitsTime()
                                ? "retention.ms deletes nothing that %s not committed."
                                        .formatted(policy.hold().groups().size() == 1 ? "it has" : "one of them has")
                                : "it has no effect while retention.ms is -1.");
    }
}
