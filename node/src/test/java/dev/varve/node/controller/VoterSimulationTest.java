package dev.varve.node.controller;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.varve.node.metadata.ImageVersion;
import dev.varve.node.metadata.ReadQuorum;
import dev.varve.proto.admin.ImageProgress;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.storage.testing.TestSeed;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

/** Runs {@link VoterSimulation} from {@link TestSeed} on. {@code -Dvarve.seeds=N} sets how many seeds. */
class VoterSimulationTest {
    private static final String STALE = "approves a deletion on stale settings";

    /** A broken barrier ends the runs at its first failure, which comes long before this. */
    private static final int SEEDS_TO_CATCH_A_BUG = 2000;

    @Test
    void noEventIsLostAndNoDeletionIsApprovedOnStaleSettings() {
        int seeds = Integer.getInteger("varve.seeds", 50);

        Map<VoterSimulation.Seen, Integer> seen =
                run(seeds, (bootstrap, own, answers) -> ReadQuorum.imageToReach(own, answers));

        System.out.println("Voter simulation: " + seen);
        if (seeds >= 50) {
            assertThat(seen).containsOnlyKeys(VoterSimulation.Seen.values());
            assertThat(seen.get(VoterSimulation.Seen.RECOVERED)).isGreaterThan(seeds / 2);
        }
    }

    @Test
    void itCatchesABarrierThatAsksTheFounders() {
        assertCaught((bootstrap, own, answers) -> {
            List<Long> founders = answers.entrySet().stream()
                    .filter(answer -> answer.getKey().nodeId() < bootstrap.getVotersCount())
                    .map(answer -> answer.getValue().getSequenceNr())
                    .toList();
            return founders.size() > bootstrap.getVotersCount() / 2
                    ? founders.stream().max(Long::compare).map(newest -> new ImageVersion(0, newest))
                    : Optional.empty();
        });
    }

    @Test
    void itCatchesABarrierThatIgnoresLaterVoters() {
        assertCaught(withAnswers(ImageProgress.Replica.Builder::clearLastLeaderChange));
    }

    @Test
    void itCatchesABarrierThatCountsEventsNotYetApplied() {
        assertCaught(withAnswers(replica -> replica.setFullyApplied(true)));
    }

    private static VoterSimulation.Barrier withAnswers(Consumer<ImageProgress.Replica.Builder> falsify) {
        return (bootstrap, own, answers) -> {
            Map<ReplicaId, ImageProgress> falsified = new HashMap<>();
            answers.forEach((replica, answer) -> {
                ImageProgress.Builder changed = answer.toBuilder();
                falsify.accept(changed.getReplicaBuilder());
                falsified.put(replica, changed.build());
            });
            return ReadQuorum.imageToReach(own, falsified);
        };
    }

    private static void assertCaught(VoterSimulation.Barrier broken) {
        assertThatThrownBy(() -> run(SEEDS_TO_CATCH_A_BUG, broken)).hasMessageContaining(STALE);
    }

    private static Map<VoterSimulation.Seen, Integer> run(int seeds, VoterSimulation.Barrier barrier) {
        Map<VoterSimulation.Seen, Integer> seen = new EnumMap<>(VoterSimulation.Seen.class);
        for (int index = 0; index < seeds; index++) {
            long seed = TestSeed.get() + index;
            VoterSimulation simulation = new VoterSimulation(seed, barrier);
            try {
                simulation.run();
            } catch (AssertionError | RuntimeException e) {
                throw new AssertionError("%s; replay it with -Dvarve.seed=%d".formatted(e.getMessage(), seed), e);
            }
            simulation.seen.forEach((event, count) -> seen.merge(event, count, Integer::sum));
        }
        return seen;
    }
}
