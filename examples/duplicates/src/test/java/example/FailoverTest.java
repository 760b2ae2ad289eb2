package example;

import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.varve.testkit.VarveCluster;
import dev.varve.testkit.VarveNode;
import dev.varve.testkit.WithVarve;
import java.util.List;
import org.junit.jupiter.api.Test;

class FailoverTest {
    @Test
    @WithVarve(nodes = 3)
    void anAcknowledgedRecordOutlivesItsLeader(VarveCluster cluster) throws Exception {
        cluster.createTopic("orders", 1);
        Clients.send(cluster.bootstrapServers(), "orders", "created", true);

        VarveNode leader = cluster.leaderOf("orders", 0);
        leader.kill();
        cluster.awaitNewLeader("orders", 0, leader);
        Clients.send(cluster.bootstrapServers(), "orders", "paid", true);

        assertEquals(List.of("created", "paid"), Clients.readAll(cluster.bootstrapServers(), "orders"));
    }
}
