package dev.varve.replication.replica;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;

class PromotionQuorumTest {

    private static final List<Long> VOTERS = List.of(1L, 2L, 3L);
    private final PromotionQuorum.Report leader = new PromotionQuorum.Report(1, 4, OptionalLong.of(100), VOTERS);

    private static PromotionQuorum.Report follower(long id, int epoch) {
        return new PromotionQuorum.Report(id, epoch, OptionalLong.empty(), VOTERS);
    }

    @Test
    void aLeadersEndCountsOnlyIfAMajorityOfItsVotersKnowsOfNoLaterEpoch() {
        assertThat(PromotionQuorum.endOffset(List.of(leader, follower(2, 4)))).hasValue(100);
        assertThat(PromotionQuorum.endOffset(List.of(leader, follower(2, 3), follower(3, 5))))
                .hasValue(100);

        assertThat(PromotionQuorum.endOffset(List.of(leader, follower(2, 5), follower(3, 5))))
                .as("deposed")
                .isEmpty();
        assertThat(PromotionQuorum.endOffset(List.of(leader, follower(2, -1))))
                .as("not open")
                .isEmpty();
        assertThat(PromotionQuorum.endOffset(List.of(leader, follower(9, 4))))
                .as("a learner")
                .isEmpty();
    }
}
