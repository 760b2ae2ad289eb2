package dev.varve.it.clients;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Processes;
import dev.varve.it.harness.SharedCluster;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Clients that share no code with Kafka's. */
@ExtendWith(SharedCluster.class)
class OtherClientsIT {
    private final Cluster cluster;

    OtherClientsIT(Cluster cluster) {
        this.cluster = cluster;
    }

    @Test
    void kcatProducesListsQueriesConsumesAndJoinsAGroup() throws Exception {
        cluster.createTopic("cat", 1, Map.of());
        Processes.run(kcat("-P", "-t", "cat", "-K", ":", "-H", "h=1"), "a:1\nb:2\nc:3\n")
                .lines();

        assertThat(Processes.run(kcat("-L", "-t", "cat")).output())
                .contains("3 brokers", "topic \"cat\" with 1 partitions");
        assertThat(Processes.run(kcat("-Q", "-t", "cat:0:-1")).lines()).containsExactly("cat [0] offset 3");
        assertThat(Processes.run(kcat("-C", "-t", "cat", "-o", -2, "-e", "-q", "-f", "%k=%s %h\\n"))
                        .lines())
                .containsExactly("b=2 h=1", "c=3 h=1");
        assertThat(Processes.run(kcat("-G", "cats", "-X", "auto.offset.reset=earliest", "-e", "-q", "cat"))
                        .lines())
                .containsExactly("1", "2", "3");

        cluster.write("cat", List.of("4"), Map.of());
        assertThat(Processes.run(kcat(
                                "-G",
                                "cats",
                                "-X",
                                "auto.offset.reset=earliest",
                                "-X",
                                "partition.assignment.strategy=cooperative-sticky",
                                "-c",
                                1,
                                "-q",
                                "cat"))
                        .lines())
                .containsExactly("4");
    }

    /** Each script writes ten records, and reads five with each of two consumers of one group. */
    @ParameterizedTest
    @CsvSource({"kafka, python3-kafka", "confluent_kafka, python3-confluent-kafka"})
    void pythonGoesOnFromItsGroupsOffsets(String module, String debianPackage) throws Exception {
        Path python = Processes.pythonWith(module, debianPackage);
        cluster.createTopic(debianPackage, 1, Map.of());

        Path script = Processes.ROOT.resolve("it-tests/src/test/resources/python/with_" + module + ".py");
        assertThat(Processes.run(Processes.command(python, script, cluster.bootstrap(), debianPackage))
                        .lines())
                .containsExactly("0 1 2 3 4", "5 6 7 8 9");
    }

    private ProcessBuilder kcat(Object... arguments) {
        return Processes.kcat(Stream.concat(Stream.of("-b", cluster.bootstrap()), Stream.of(arguments))
                .toArray());
    }
}
