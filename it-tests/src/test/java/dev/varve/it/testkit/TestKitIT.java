package dev.varve.it.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectClass;

import dev.varve.cli.dev.DevNode;
import dev.varve.node.testing.ThreadStreams;
import dev.varve.testkit.Requests;
import dev.varve.testkit.VarveCluster;
import dev.varve.testkit.VarveException;
import dev.varve.testkit.WithVarve;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;

/** The JUnit extension, around tests of which one fails. {@code it-tests/test-kit} runs it beside other libraries. */
class TestKitIT {
    /** Only {@link #aFailedTestPrintsTheHistoryAndTheNextGetsAHealedCluster} runs these. */
    @WithVarve(settings = "log.retention.hours = 5")
    @TestMethodOrder(MethodOrderer.OrderAnnotation.class)
    static class Application {
        @Test
        @Order(1)
        void fails(VarveCluster cluster) {
            cluster.createTopic("orders", 1);
            cluster.leaderOf("orders", 0).loseAnswers(Requests.next(2).ofApi("produce"));
            throw new AssertionError("on purpose");
        }

        @Test
        @Order(2)
        void passes(VarveCluster cluster) {
            assertThat(cluster.faults()).isEmpty();
            assertThat(cluster.leaderOf("orders", 0)).isEqualTo(cluster.coordinatorOf("billing"));
            assertThat(cluster.getClass().getClassLoader().getParent()).isSameAs(ClassLoader.getPlatformClassLoader());
            assertThatThrownBy(() -> cluster.createTopic("orders", 1))
                    .isInstanceOf(VarveException.class)
                    .hasMessageContaining("exists");
        }
    }

    @Test
    void aFailedTestPrintsTheHistoryAndTheNextGetsAHealedCluster() throws IOException {
        SummaryGeneratingListener results = new SummaryGeneratingListener();
        ByteArrayOutputStream output = new ByteArrayOutputStream();
        new ThreadStreams(InputStream.nullInputStream(), output, output)
                .start(() -> {
                    LauncherFactory.create()
                            .execute(
                                    LauncherDiscoveryRequestBuilder.request()
                                            .selectors(selectClass(Application.class))
                                            .build(),
                                    results);
                    return 0;
                })
                .join();

        assertThat(results.getSummary().getFailures())
                .extracting(failure -> failure.getException().getMessage())
                .containsExactly("on purpose");
        assertThat(results.getSummary().getTestsSucceededCount()).isOne();
        String printed = output.toString(UTF_8);
        assertThat(printed)
                .containsSubsequence(
                        "after fails(VarveCluster) failed",
                        "orders-0",
                        "Node 1 carries out the next 2 Produce requests",
                        "Healed 1 fault.");
        Path kept = Path.of(printed.replaceFirst("(?s).*are kept in ", "").strip());
        assertThat(kept.resolve("node-1/server.properties")).content().contains("log.retention.hours=5");
        DevNode.deleteTree(kept);
    }

    @ParameterizedTest
    @CsvSource({
        "0, num.partitions, 1, 1 to 15 nodes",
        "1, num.partitions, many, num.partitions is 'many'",
        "1, log.dirs, here, sets log.dirs itself"
    })
    void aClusterThatCannotWorkIsRefused(int nodes, String key, String value, String reason) {
        assertThatThrownBy(() -> VarveCluster.start(nodes, Map.of(key, value)))
                .isInstanceOf(VarveException.class)
                .hasMessageContaining(reason);
    }
}
