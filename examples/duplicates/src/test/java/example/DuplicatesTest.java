package example;

import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.varve.testkit.Requests;
import dev.varve.testkit.VarveCluster;
import dev.varve.testkit.WithVarve;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A producer that gets no answer cannot know whether its record was written, so it sends the record again. */
@WithVarve
class DuplicatesTest {
    @Test
    void withoutIdempotenceTheRetryIsWrittenToo(VarveCluster cluster) throws Exception {
        cluster.createTopic("orders", 1);
        cluster.leaderOf("orders", 0).loseAnswers(Requests.next(1).ofApi("Produce"));

        Clients.send(cluster.bootstrapServers(), "orders", "paid", false);

        assertEquals(List.of("paid", "paid"), Clients.readAll(cluster.bootstrapServers(), "orders"));
    }

    @Test
    void withIdempotenceTheRetryIsRecognized(VarveCluster cluster) throws Exception {
        cluster.createTopic("payments", 1);
        cluster.leaderOf("payments", 0).loseAnswers(Requests.next(1).ofApi("Produce"));

        Clients.send(cluster.bootstrapServers(), "payments", "paid", true);

        cluster.awaitRequestFaults();
        assertEquals(List.of("paid"), Clients.readAll(cluster.bootstrapServers(), "payments"));
    }
}
