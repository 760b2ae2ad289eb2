package dev.varve.node.fault;

import dev.varve.node.util.HumanFormat;
import dev.varve.node.util.Text;
import dev.varve.proto.operations.Fault;
import dev.varve.proto.operations.PartitionName;

/** Describes faults in words, for the command line, the console and the log. */
public final class FaultFormatter {
    private FaultFormatter() {}

    public static String describe(Fault fault) {
        String node = "node " + fault.getNodeId();
        String traffic = "traffic from %s to node %d".formatted(node, fault.getPeerId());
        String disk = fault.getDirectory().isEmpty()
                ? "the disk of " + node
                : "%s on %s".formatted(fault.getDirectory(), node);
        String share = Math.round(100 * fault.getShare()) + "% of ";
        String time = HumanFormat.duration(Math.abs(fault.getMillis()));
        String replica = "%s on %s".formatted(nameOf(fault.getPartition()), node);
        return switch (fault.getKind()) {
            case CUT -> traffic + " is cut";
            case DELAY -> traffic + " is delayed by " + time;
            case DROP -> share + "the replication " + traffic + " is dropped";
            case DELAY_ANSWERS -> "the answers of %s to clients are delayed by %s".formatted(node, time);
            case DROP_ANSWERS -> share + "the answers of " + node + " to clients are dropped";
            case SLOW_DISK -> "each fsync of %s takes %s longer".formatted(disk, time);
            case FAIL_DISK -> disk + " fails";
            case FILL_DISK -> disk + " is full";
            case SKEW -> "the clock of %s is %s %s".formatted(node, time, fault.getMillis() < 0 ? "behind" : "ahead");
            case CORRUPT -> "a segment of " + replica + " is corrupted";
            case CORRUPT_INDEX -> "an index of " + replica + " is corrupted";
            case CRASH -> "the replica of " + replica + " crashes";
            case POWER_CUT -> node + " loses its power";
            case KILL -> node + " is down";
            case PAUSE -> node + " is paused";
            case WIPE -> node + " starts again with no data";
            case RESTART -> node + " starts again";
            case FAIL_REQUESTS ->
                "%s answers %s with %s"
                        .formatted(
                                node,
                                describe(fault.getRequests()),
                                fault.getRequests().getError());
            case LOSE_ANSWERS ->
                "%s carries out %s, and loses the %s"
                        .formatted(
                                node,
                                describe(fault.getRequests()),
                                fault.getRequests().getCount() == 1 ? "answer" : "answers");
            case UNKNOWN, UNRECOGNIZED -> node + " has a fault that only a later release of Varve knows";
        };
    }

    private static String describe(Fault.Requests requests) {
        int count = requests.getCount();
        return "the next "
                + (count == 1 ? "" : count + " ")
                + (requests.hasApi() ? requests.getApi() + " " : "")
                + (count == 1 ? "request" : "requests")
                + (requests.hasTopic() ? " for " + Text.quote(requests.getTopic()) : "")
                + (requests.hasClientId() ? " from the client " + Text.quote(requests.getClientId()) : "");
    }

    public static String nameOf(PartitionName partition) {
        return partition.getTopic() + "-" + partition.getIndex();
    }

    /** Says "not confirmed" and not "failed", because a paused node may still apply the fault when it resumes. */
    public static String unconfirmed(Fault fault, String reason) {
        return Text.oneLine("not confirmed that %s: %s".formatted(describe(fault), reason));
    }

    public static String sentence(Fault fault) {
        String words = Text.oneLine(describe(fault));
        return Character.toUpperCase(words.charAt(0)) + words.substring(1) + ".";
    }
}
