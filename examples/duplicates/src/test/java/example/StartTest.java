package example;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import dev.varve.testkit.VarveCluster;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** A cluster without the annotation. */
class StartTest {
    @Test
    void oneNodeServesAsSoonAsItHasStarted() throws Exception {
        long startNanos = System.nanoTime();
        try (VarveCluster cluster = VarveCluster.start(1, Map.of())) {
            System.out.printf("One node was ready after %d ms.%n", (System.nanoTime() - startNanos) / 1_000_000);

            Clients.send(cluster.bootstrapServers(), "orders", "created", true);
            assertEquals(List.of("created"), Clients.readAll(cluster.bootstrapServers(), "orders"));
        }
    }

    @Test
    void varvesLibrariesAreNotOnTheClassPath() {
        for (String name :
                List.of("dev/varve/node/Node", "org/apache/pekko/actor/Actor", "io/netty/channel/IoHandler")) {
            assertNull(ClassLoader.getSystemResource(name + ".class"), name);
        }
    }
}
