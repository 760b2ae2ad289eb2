package dev.varve.replication.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.replication.replica.ReplicaEvent;
import dev.varve.replication.simulator.SimulatedNode;
import dev.varve.replication.state.DataDirectory;
import dev.varve.storage.retention.BudgetConsent;
import dev.varve.storage.retention.GroupHold;
import dev.varve.storage.retention.RetentionPolicy;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Scripted scenarios of the disk budget. */
class BudgetScenarioTest {

    private static final long MINIMUM_MS = 60_000;

    @Test
    void whatOneNodeAsksForGoesOnlyOnceAMajorityFindsItOldEnough() {
        RetentionPolicy consenting = RetentionPolicy.KEEP_ALL.with(GroupHold.NONE, BudgetConsent.after(MINIMUM_MS));
        SimulatedCluster cluster = new SimulatedCluster(41, 3, 1, SimulatedCluster.with(consenting, 2048, 0));
        Map<SimulatedNode, DataDirectory> directories = new HashMap<>();
        cluster.onDirectoryOpened = directories::put;
        cluster.nodes.forEach(SimulatedNode::start);
        cluster.produceAcknowledged(5);
        SimulatedNode hasty = cluster.leader();

        cluster.histories.get(0).onLogStartAsked(5);
        hasty.clockSkewMs = 10 * MINIMUM_MS;
        directories
                .get(hasty)
                .budget()
                .request(Long.MAX_VALUE, Long.MIN_VALUE, Map.of(SimulatedCluster.partitionId(0), 5L));
        hasty.run(() -> hasty.driverOf(0).orElseThrow().submit(new ReplicaEvent.Maintain()));

        cluster.scheduler.advance(MINIMUM_MS - 1000);
        assertThat(cluster.nodes).map(node -> node.status(0).logStart()).containsOnly(0L);
        cluster.scheduler.advance(MINIMUM_MS / 2);
        assertThat(cluster.nodes).map(node -> node.status(0).logStart()).containsOnly(5L);
    }
}
