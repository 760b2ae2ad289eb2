package dev.varve.replication.replica.history;

import dev.varve.proto.history.HistoryEvent;
import dev.varve.replication.raft.RaftEvent;
import dev.varve.replication.raft.ReplicaId;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Turns the core's events into those of the history. Enums go by name, so both sides must list the same. */
final class RaftEventCodec {
    private RaftEventCodec() {}

    static HistoryEvent.Builder toProto(RaftEvent event) {
        HistoryEvent.Builder proto = HistoryEvent.newBuilder().setTerm(event.term());
        if (event instanceof RaftEvent.Campaign campaign) {
            HistoryEvent.Campaign.Builder began = proto.getCampaignBuilder()
                    .setCause(
                            HistoryEvent.Campaign.Cause.valueOf(campaign.cause().name()));
            Optional.ofNullable(campaign.formerLeader()).ifPresent(leader -> began.setFormerLeader(leader.nodeId()));
        } else if (event instanceof RaftEvent.Vote vote) {
            proto.getVoteBuilder()
                    .setCandidate(vote.candidate().nodeId())
                    .setPreVote(vote.preVote())
                    .setAnswer(HistoryEvent.Vote.Answer.valueOf(vote.answer().name()))
                    .setOwnEpoch(vote.ownEnd().epoch())
                    .setOwnOffset(vote.ownEnd().offset())
                    .setCandidateEpoch(vote.candidatesEnd().epoch())
                    .setCandidateOffset(vote.candidatesEnd().offset());
        } else if (event instanceof RaftEvent.Won won) {
            proto.getWonBuilder()
                    .setStartOffset(won.entry().startOffset())
                    .addAllGranted(nodesOf(won.granted()))
                    .addAllVoters(nodesOf(won.entry().voters()))
                    .addAllFormerVoters(
                            Set.copyOf(won.formerVoters())
                                            .equals(Set.copyOf(won.entry().voters()))
                                    ? List.of()
                                    : nodesOf(won.formerVoters()));
        } else if (event instanceof RaftEvent.Resigned resigned) {
            proto.getResignedBuilder()
                    .setCause(
                            HistoryEvent.Resigned.Cause.valueOf(resigned.cause().name()));
        } else if (event instanceof RaftEvent.Truncated cut) {
            proto.getTruncatedBuilder()
                    .setLeader(cut.leader().nodeId())
                    .setFromOffset(cut.from().offset())
                    .setToOffset(cut.to().offset())
                    .setFirstEpoch(cut.from().epoch())
                    .setLastEpoch(cut.to().epoch());
        } else if (event instanceof RaftEvent.Restarted restarted) {
            proto.getTruncatedBuilder()
                    .setLeader(restarted.leader().nodeId())
                    .setToOffset(restarted.endOffset())
                    .setRestartsAt(restarted.logStart());
        } else {
            throw new IllegalArgumentException("no form for " + event);
        }
        return proto;
    }

    private static List<Integer> nodesOf(List<ReplicaId> replicas) {
        return replicas.stream().map(ReplicaId::nodeId).sorted().toList();
    }
}
