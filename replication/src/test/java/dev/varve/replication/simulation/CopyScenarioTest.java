package dev.varve.replication.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.replication.replica.ConfigFreshness;
import dev.varve.replication.replica.ReplicaError;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.Request;
import dev.varve.replication.replica.WriteMode;
import org.junit.jupiter.api.Test;

/** Scripted scenarios of a partition that is copied from another cluster. */
class CopyScenarioTest {

    private final SimulatedCluster cluster =
            SimulatedCluster.started(3, SimulatedCluster.durable().asCopy(WriteMode.COPYING, 0));

    @Test
    void aNewLeaderCopiesOnlyOnceItKnowsThatTheTopicHasNotBeenPromoted() {
        assertThat(beginCopy()).isInstanceOf(ReplicaResult.Done.class);
        cluster.leader().kill();
        SimulatedNode next = cluster.leader();
        cluster.scheduler.advance(100);

        assertRefused("a confirmation may date from before the election");
        next.knowSettings(false);
        cluster.scheduler.advance(2 * ConfigFreshness.VALID_MS);
        assertRefused("the node cannot confirm its settings");

        next.knowSettings(true);
        assertThat(beginCopy()).isInstanceOf(ReplicaResult.Done.class);
    }

    private void assertRefused(String reason) {
        assertThat(beginCopy()).as(reason).isEqualTo(new ReplicaResult.Refused<Long>(ReplicaError.WRONG_MODE));
    }

    private ReplicaResult<Long> beginCopy() {
        return cluster.ask(cluster.leader(), 0, Request.BeginCopy::new);
    }
}
