package dev.varve.node.report.history;

import dev.varve.node.fault.FaultFormatter;
import dev.varve.node.report.history.Story.Kind;
import dev.varve.node.util.HumanFormat;
import dev.varve.node.util.Text;
import dev.varve.proto.history.HistoryEvent;
import dev.varve.proto.history.NodeHistory;
import dev.varve.proto.operations.Fault;
import dev.varve.storage.retention.DeletionReason;
import dev.varve.storage.segment.RollReason;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/** Puts one node's events into words, in their order. It remembers what earlier ones say about later ones. */
final class Narrator {
    private final String topic;
    private final NodeHistory node;
    private final List<NodeHistory> all;
    private final Map<Integer, Past> pasts = new HashMap<>();

    /** What is known of one replica so far. */
    private static final class Past {
        final Set<Integer> ledEpochs = new HashSet<>();
        final Set<Integer> answeredEarlyIn = new HashSet<>();

        /** The epochs that it led before it was last opened. It has forgotten which of their records it answered. */
        final Set<Integer> forgottenEpochs = new HashSet<>();

        boolean running;
    }

    private record Told(
            Kind kind,
            String text,
            @Nullable Long fromOffset,
            @Nullable Long toOffset) {
        Told(Kind kind, String text) {
            this(kind, text, null, null);
        }
    }

    Narrator(String topic, NodeHistory node, List<NodeHistory> all) {
        this.all = all;
        this.topic = topic;
        this.node = node;
    }

    List<Story.Entry> tell(HistoryEvent event) {
        if (!event.hasPartition()) {
            return tellFault(event);
        }
        int partition = event.getPartition().getIndex();
        Past past = pasts.computeIfAbsent(partition, index -> new Past());
        List<Told> told = tell(event, past);
        past.running = !event.hasStopped();
        return told.stream().map(each -> entry(event, partition, each)).toList();
    }

    private Story.Entry entry(HistoryEvent event, @Nullable Integer partition, Told told) {
        return new Story.Entry(
                event.getAtMs() - node.getClockAheadMs(),
                partition,
                List.of(node.getNodeId()),
                told.kind(),
                Text.oneLine(told.text()),
                event.hasPartition() ? event.getTerm() : null,
                told.fromOffset(),
                told.toOffset());
    }

    private List<Story.Entry> tellFault(HistoryEvent event) {
        Fault fault = event.hasFaultHealed() ? event.getFaultHealed() : event.getFaultInjected();
        if ((!event.hasFaultHealed() && !event.hasFaultInjected())
                || (fault.hasPartition() && !fault.getPartition().getTopic().equals(topic))) {
            return List.of();
        }
        String text = FaultFormatter.describe(fault);
        if (hasReverse(event, fault)) {
            text = text.replace(
                    "from node %d to node %d".formatted(fault.getNodeId(), fault.getPeerId()),
                    "between nodes %d and %d"
                            .formatted(
                                    Math.min(fault.getNodeId(), fault.getPeerId()),
                                    Math.max(fault.getNodeId(), fault.getPeerId())));
        }
        return List.of(entry(
                event,
                fault.hasPartition() ? fault.getPartition().getIndex() : null,
                new Told(Kind.FAULT, (event.hasFaultHealed() ? "Healed: " : "Injected: ") + text + ".")));
    }

    /** Each direction of a network fault is injected on its own node. Two that belong together get one text, and so one entry. */
    private boolean hasReverse(HistoryEvent event, Fault fault) {
        Fault reverse = fault.toBuilder()
                .setNodeId(fault.getPeerId())
                .setPeerId(fault.getNodeId())
                .build();
        return all.stream()
                .filter(other -> other.getNodeId() == fault.getPeerId())
                .anyMatch(peer -> peer.getEventsList().stream()
                        .anyMatch(other -> reverse.equals(
                                        event.hasFaultHealed() ? other.getFaultHealed() : other.getFaultInjected())
                                && Math.abs((other.getAtMs() - peer.getClockAheadMs())
                                                - (event.getAtMs() - node.getClockAheadMs()))
                                        <= Story.SAME_MS));
    }

    private List<Told> tell(HistoryEvent event, Past past) {
        int term = event.getTerm();
        return switch (event.getKindCase()) {
            case OPENED -> List.of(opened(event.getOpened(), past));
            case STOPPED -> List.of(stopped(event.getStopped()));
            case CAMPAIGN -> List.of(new Told(Kind.ELECTION, campaign(event.getCampaign())));
            case VOTE -> List.of(new Told(Kind.VOTE, vote(event.getVote(), term)));
            case WON -> {
                past.ledEpochs.add(term);
                yield won(event.getWon(), term);
            }
            case RESIGNED -> List.of(new Told(Kind.LEADER, resigned(event.getResigned(), term)));
            case TRUNCATED -> List.of(truncated(event.getTruncated(), term, past));
            case ANSWERED_EARLY -> {
                past.ledEpochs.add(term);
                past.answeredEarlyIn.add(term);
                yield List.of();
            }
            case IN_DOUBT ->
                List.of(new Told(
                        Kind.DOUBT,
                        event.getInDoubt()
                                ? "May have lost the end of its log, and is in doubt until it has caught up."
                                : "Has caught up, and is no longer in doubt."));
            case DAMAGED -> List.of(damaged(event.getDamaged()));
            case REPAIRED ->
                List.of(new Told(
                        Kind.REPAIR,
                        "Has repaired the segment at offset %d.".formatted(event.getRepaired()),
                        event.getRepaired(),
                        event.getRepaired() + 1));
            case ROLLED -> List.of(rolled(event.getRolled()));
            case DELETED -> List.of(deleted(event.getDeleted()));
            case COMPACTED -> List.of(compacted(event.getCompacted()));
            case FAULT_INJECTED, FAULT_HEALED, KIND_NOT_SET -> List.of();
        };
    }

    static String offsets(long from, long to) {
        return to - from == 1 ? "offset " + from : "offsets %d to %d".formatted(from, to - 1);
    }

    private static Told opened(HistoryEvent.Opened opened, Past past) {
        past.forgottenEpochs.addAll(past.ledEpochs);
        if (opened.getIsNew()) {
            return new Told(
                    Kind.REBUILD, "Begins a new, empty replica, which copies the leader's log before it may vote.");
        }
        return new Told(
                Kind.RESTART,
                "Starts again%s, with a log that ends at offset %d.%s"
                        .formatted(
                                past.running ? " after a crash" : "",
                                opened.getEndOffset(),
                                opened.getNotesCount() == 0
                                        ? ""
                                        : " Recovery: " + String.join("; ", opened.getNotesList()) + "."));
    }

    private static Told stopped(HistoryEvent.Stopped stopped) {
        return stopped.getLost()
                ? new Told(Kind.REBUILD, "Has lost its replica: " + stopped.getProblem() + ".")
                : new Told(
                        Kind.RESTART,
                        stopped.getProblem().isEmpty() ? "Stops cleanly." : "Fails: " + stopped.getProblem() + ".");
    }

    private String campaign(HistoryEvent.Campaign campaign) {
        String leader = "node " + campaign.getFormerLeader();
        return switch (campaign.getCause()) {
            case LEADER_UNREACHABLE -> "Asks for votes, because it cannot reach the leader, %s.".formatted(leader);
            case HANDED_OVER ->
                "Asks for votes, because %s hands over to it."
                        .formatted(campaign.hasFormerLeader() ? leader : "the leader");
            case VOTER_CHANGE -> "Asks for votes, to change the voters.";
            case FORCED -> "Is made the only voter by an operator.";
            case NO_LEADER, UNRECOGNIZED ->
                campaign.hasFormerLeader() && campaign.getFormerLeader() != node.getNodeId()
                        ? "Asks for votes, because %s no longer leads.".formatted(leader)
                        : "Asks for votes, because it knows of no leader.";
        };
    }

    private static String vote(HistoryEvent.Vote vote, int term) {
        String candidate = "node " + vote.getCandidate();
        String grant = vote.getPreVote()
                ? "Would vote for " + candidate
                : "Votes for %s in epoch %d".formatted(candidate, term);
        String refusal = "Refuses %s its %s, because ".formatted(candidate, vote.getPreVote() ? "pre-vote" : "vote");
        return switch (vote.getAnswer()) {
            case GRANTED -> grant + ".";
            case UNRECOGNIZED -> "Answers %s in a way that only a later release knows.".formatted(candidate);
            case GRANTED_IN_DOUBT -> grant + ". It is in doubt, so that counts only if every voter agrees.";
            case LOG_IS_BEHIND ->
                refusal
                        + "that log ends at offset %d of epoch %d, and its own at offset %d of epoch %d."
                                .formatted(
                                        vote.getCandidateOffset(),
                                        vote.getCandidateEpoch(),
                                        vote.getOwnOffset(),
                                        vote.getOwnEpoch());
            case HAS_LEADER -> refusal + "it still has a leader.";
            case VOTED_FOR_ANOTHER -> refusal + "it has voted for another in epoch %d.".formatted(term);
        };
    }

    private static List<Told> won(HistoryEvent.Won won, int term) {
        Told leads = new Told(
                Kind.LEADER,
                "Leads epoch %d from offset %d%s."
                        .formatted(
                                term,
                                won.getStartOffset(),
                                won.getGrantedCount() == 0
                                        ? ""
                                        : ", with the vote%s of %s"
                                                .formatted(
                                                        won.getGrantedCount() == 1 ? "" : "s",
                                                        HumanFormat.nodes(won.getGrantedList()))),
                won.getStartOffset(),
                null);
        return won.getFormerVotersCount() == 0
                ? List.of(leads)
                : List.of(
                        leads,
                        new Told(
                                Kind.VOTERS,
                                "Changes the voters from %s to %s."
                                                .formatted(
                                                        HumanFormat.nodes(won.getFormerVotersList()),
                                                        HumanFormat.nodes(won.getVotersList()))
                                        + (Set.copyOf(won.getVotersList()).size() < won.getVotersCount()
                                                ? " A node's new replica joins before its lost one leaves."
                                                : "")));
    }

    private static String resigned(HistoryEvent.Resigned resigned, int term) {
        return switch (resigned.getCause()) {
            case LATER_TERM, UNRECOGNIZED ->
                "Stops leading epoch %d, because it has heard of a later one.".formatted(term);
            case NO_MAJORITY -> "Stops leading epoch %d, because it cannot reach a majority.".formatted(term);
            case INELIGIBLE -> "Stops leading epoch %d, because its disk hangs or its log is damaged.".formatted(term);
            case SHUTDOWN -> "Gives up its leadership, because its node is stopping.";
            case PREFERRED_LEADER -> "Offers its leadership to the preferred replica.";
            case DISK_FULL -> "Offers its leadership to another, because its disk takes no records.";
            case NO_VOTER -> "Offers its leadership to another, because it is no longer a voter.";
        };
    }

    private static Told truncated(HistoryEvent.Truncated cut, int term, Past past) {
        if (cut.hasRestartsAt()) {
            return new Told(
                    Kind.TRUNCATION,
                    "Empties its log, which ended at offset %d, and goes on at offset %d, because node %d has deleted all before that."
                            .formatted(cut.getToOffset(), cut.getRestartsAt(), cut.getLeader()),
                    cut.getRestartsAt(),
                    null);
        }
        long records = cut.getToOffset() - cut.getFromOffset();
        return new Told(
                Kind.TRUNCATION,
                "Loses %s, %s of epoch %s, because no majority had %s when node %d began to lead epoch %d.%s"
                        .formatted(
                                HumanFormat.count(records, "record"),
                                offsets(cut.getFromOffset(), cut.getToOffset()),
                                cut.getFirstEpoch() == cut.getLastEpoch()
                                        ? cut.getFirstEpoch()
                                        : cut.getFirstEpoch() + " to " + cut.getLastEpoch(),
                                records == 1 ? "it" : "them",
                                cut.getLeader(),
                                term,
                                whetherAnswered(cut, past)),
                cut.getFromOffset(),
                cut.getToOffset());
    }

    /** Only their leader can know, so a follower says nothing. */
    private static String whetherAnswered(HistoryEvent.Truncated cut, Past past) {
        IntPredicate isLost = epoch -> epoch >= cut.getFirstEpoch() && epoch <= cut.getLastEpoch();
        boolean forgotten = past.answeredEarlyIn.stream()
                .anyMatch(epoch -> isLost.test(epoch) && past.forgottenEpochs.contains(epoch));
        long answered = cut.getAnsweredRecords();
        if (answered > 0) {
            return " It had acknowledged %s with acks=1 or 0."
                    .formatted(
                            answered == cut.getToOffset() - cut.getFromOffset()
                                    ? (answered == 1 ? "it" : "all of them")
                                    : (forgotten ? "at least " : "") + answered + " of them");
        }
        return forgotten
                ? " Producers used acks=1 or 0 then, so it may have acknowledged some before it stopped."
                : past.ledEpochs.stream().anyMatch(isLost::test) ? " It had acknowledged none." : "";
    }

    private static Told damaged(HistoryEvent.Damaged damaged) {
        return damaged.getToOffset() == 0
                ? new Told(
                        Kind.REPAIR,
                        "Finds damage, and rebuilds the segment's indexes: %s.".formatted(damaged.getProblem()))
                : new Told(
                        Kind.REPAIR,
                        "Finds %s damaged, and asks the other replicas for a copy: %s."
                                .formatted(
                                        offsets(damaged.getFromOffset(), damaged.getToOffset()), damaged.getProblem()),
                        damaged.getFromOffset(),
                        damaged.getToOffset());
    }

    private static Told rolled(HistoryEvent.Rolled rolled) {
        return new Told(
                Kind.ROLL,
                "Rolls the segment of %s, %s (%s)."
                        .formatted(
                                offsets(rolled.getFromOffset(), rolled.getToOffset()),
                                HumanFormat.size(rolled.getBytes()),
                                RollReason.ofCode(rolled.getReason()).label()),
                rolled.getFromOffset(),
                rolled.getToOffset());
    }

    private static Told deleted(HistoryEvent.Deleted deleted) {
        String time = deleted.getLimit() < 0 ? "" : ", " + HumanFormat.duration(deleted.getLimit());
        String why = switch (DeletionReason.ofCode(deleted.getCause())) {
            case AGE -> "they are older than retention.ms" + time;
            case CONSUMED -> "their groups have read them, and they are older than retention.ms" + time;
            case SIZE ->
                "the log has outgrown retention.bytes"
                        + (deleted.getLimit() < 0 ? "" : ", " + HumanFormat.size(deleted.getLimit()));
            case DISK_BUDGET -> "node %d has reached its disk budget".formatted(deleted.getLimit());
            case REQUEST -> "a client asked for that";
            case UNKNOWN -> "they are below the log start";
        };
        return new Told(
                Kind.DELETION,
                "Deletes %s, %s, because %s."
                        .formatted(
                                offsets(deleted.getFromOffset(), deleted.getToOffset()),
                                HumanFormat.size(deleted.getBytes()),
                                why),
                deleted.getFromOffset(),
                deleted.getToOffset());
    }

    private static Told compacted(HistoryEvent.Compacted pass) {
        return new Told(
                Kind.COMPACTION,
                "Compacts %s from %s to %s."
                        .formatted(
                                offsets(pass.getFromOffset(), pass.getToOffset()),
                                HumanFormat.size(pass.getBytesBefore()),
                                HumanFormat.size(pass.getBytesAfter())),
                pass.getFromOffset(),
                pass.getToOffset());
    }
}
