package dev.varve.it.formats;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Commands;
import dev.varve.it.harness.Processes;
import dev.varve.it.harness.SharedCluster;
import dev.varve.it.harness.Trees;
import dev.varve.node.metadata.FeatureLevel;
import dev.varve.node.testing.Waiting;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.FeatureMetadata;
import org.apache.kafka.common.errors.UnsupportedVersionException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Finalizing a feature level, with Varve's commands and with kafka-features.sh. */
class FeatureLevelIT {
    private static final int NEWEST = FeatureLevel.NEWEST.number();

    @Test
    void theFirstReleasesClusterStaysAtItsLevelUntilThatIsFinalizedAndThenNeverGoesBack(@TempDir Path directory)
            throws Exception {
        try (Cluster cluster = new Cluster(directory, 1)) {
            cluster.node(1).settings.putAll(ReleasedData.NODE_SETTINGS);
            Trees.copy(ReleasedDataIT.FIXTURE, cluster.node(1).data);
            cluster.start().awaitHealth();
            assertThat(cluster.varve("", "cluster", "status").output())
                    .contains("at feature level 1,", "run 'varve cluster upgrade'");
            assertThat(features(cluster, "describe").output())
                    .containsPattern("varve.version\\s+SupportedMinVersion: 1\\s+SupportedMaxVersion: " + NEWEST
                            + "\\s+FinalizedVersionLevel: 1\\s");
            assertTransactionalProducersAreToldWhyAndDoNotTimeOut(cluster);
            try (var consumer = cluster.consumer(Map.of("group.id", "new", "group.protocol", "consumer"))) {
                consumer.subscribe(List.of("any"));
                assertThatThrownBy(() -> consumer.poll(Waiting.TIMEOUT))
                        .isInstanceOf(UnsupportedVersionException.class)
                        .hasMessageContaining("until the cluster is upgraded");
            }
            cluster.varve("", "mirror", "start", "--from", cluster.bootstrap())
                    .assertRefused("run 'varve cluster upgrade'");
            long epochBefore = described(cluster).finalizedFeaturesEpoch().orElseThrow();

            assertThat(cluster.varve("", "cluster", "upgrade", "--dry-run", "--json")
                            .lines())
                    .containsExactly("{\"from\":1,\"to\":%d,\"changed\":false,\"dryRun\":true,\"nodesInTheWay\":[]}"
                            .formatted(NEWEST));
            assertRefused(features(cluster, "upgrade", "--release-version", "4.0"), "--feature varve.version=");
            assertRefused(features(cluster, "upgrade", "--feature", "varve.version=99"), "on node 1");
            assertThat(levelOf(cluster)).isEqualTo(1);
            cluster.node(1).awaitLog("has joined the management plane");

            features(cluster, "upgrade", "--feature", "varve.version=" + NEWEST).lines();
            assertThat(described(cluster).finalizedFeaturesEpoch().orElseThrow())
                    .isGreaterThan(epochBefore);
            cluster.node(1).awaitLog("leaves the management plane");
            assertRefused(features(cluster, "downgrade", "--feature", "varve.version=1", "--unsafe"), "cannot go down");
            assertRefused(features(cluster, "disable", "--feature", "varve.version"), "cannot go down");
            assertThat(levelOf(cluster)).isEqualTo(NEWEST);
            assertThat(cluster.varve("", "cluster", "status").output()).doesNotContain("varve cluster upgrade");
            try (var producer = cluster.producer(Map.of("transactional.id", "payments"))) {
                producer.initTransactions();
            }
        }
    }

    @Test
    @ExtendWith(SharedCluster.class)
    void aNewClusterStartsAtTheNewestLevel(Cluster cluster) {
        assertThat(cluster.varve("", "cluster", "upgrade").lines())
                .containsExactly("The cluster is already at feature level %d, the newest.".formatted(NEWEST));
    }

    private static void assertTransactionalProducersAreToldWhyAndDoNotTimeOut(Cluster cluster) {
        try (var producer = cluster.producer(Map.of("transactional.id", "payments"))) {
            assertThatThrownBy(producer::initTransactions).hasStackTraceContaining("run 'varve cluster upgrade'");
        }
        Processes.Result kcat = Processes.run(
                Processes.kcat("-P", "-b", cluster.bootstrap(), "-t", "any", "-X", "transactional.id=payments"));
        assertThat(kcat.status()).isNotZero();
        assertThat(kcat.errors()).contains("run 'varve cluster upgrade'").doesNotContainIgnoringCase("timed out");
    }

    private static void assertRefused(Processes.Result result, String reason) {
        assertThat(result.status()).isEqualTo(1);
        assertThat(result.output() + result.errors()).contains(reason);
    }

    private static int levelOf(Cluster cluster) throws Exception {
        return described(cluster).finalizedFeatures().get("varve.version").maxVersionLevel();
    }

    private static FeatureMetadata described(Cluster cluster) throws Exception {
        return cluster.admin().describeFeatures().featureMetadata().get();
    }

    private static Processes.Result features(Cluster cluster, Object... arguments) {
        return Commands.kafkaTool(
                "FeatureCommand",
                Stream.concat(Stream.of("--bootstrap-server", cluster.bootstrap()), Stream.of(arguments))
                        .toArray());
    }
}
