package dev.varve.replication.replica;

import dev.varve.replication.raft.ReplicaId;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * Decides where a partition's copy has ended, from what its replicas say after the promotion was committed to the metadata.
 *
 * <p>A leader that has answered {@link Request.EndCopy} copies no more, but it may have been deposed by one that still does.
 * So a majority of its voters must be at no later epoch, as in Raft's ReadIndex. Any later leader is then elected after the
 * promotion, and sees it before it copies.
 */
public final class PromotionQuorum {

    /**
     * One replica's answer.
     *
     * @param epoch negative if it is not open
     * @param endOffset present if it has answered {@link Request.EndCopy}, as the leader of that epoch and of those voters
     */
    public record Report(long replicaId, int epoch, OptionalLong endOffset, List<Long> voters) {

        /** {@code before} and {@code after} are its status around the request. */
        public static Report of(ReplicaId self, ReplicaStatus before, Optional<Long> answer, ReplicaStatus after) {
            return new Report(
                    self.id(),
                    after.epoch(),
                    answer.isPresent() && before.epoch() == after.epoch()
                            ? OptionalLong.of(answer.get())
                            : OptionalLong.empty(),
                    after.epochHistory().last().voters().stream()
                            .map(ReplicaId::id)
                            .toList());
        }
    }

    private PromotionQuorum() {}

    public static OptionalLong endOffset(List<Report> reports) {
        return reports.stream()
                .filter(leader -> leader.endOffset().isPresent() && isConfirmed(leader, reports))
                .mapToLong(leader -> leader.endOffset().getAsLong())
                .max();
    }

    private static boolean isConfirmed(Report leader, List<Report> reports) {
        long confirming = reports.stream()
                .filter(report -> leader.voters().contains(report.replicaId())
                        && report.epoch() >= 0
                        && report.epoch() <= leader.epoch())
                .count();
        return confirming > leader.voters().size() / 2;
    }
}
