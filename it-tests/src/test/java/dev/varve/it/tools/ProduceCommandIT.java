package dev.varve.it.tools;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.SharedCluster;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** What {@code varve produce} makes of its input. */
@ExtendWith(SharedCluster.class)
class ProduceCommandIT {
    @Test
    void linesKeepTheirBytesAndAFailureSaysHowManyWereWritten(Cluster cluster) throws Exception {
        cluster.createTopic("produce-lines", 1, Map.of());

        cluster.varve("\uFEFFa:1\r\nb:2\nno key\nc:3\n", "produce", "produce-lines", "--key-separator", ":")
                .assertRefused("line 3 has no key separator ':' (2 other lines acknowledged)");

        assertThat(cluster.readAll("produce-lines", 0))
                .extracting(record -> record.key() + "=" + record.value())
                .containsExactly("\uFEFFa=1", "b=2");
    }
}
