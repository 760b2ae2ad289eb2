package dev.varve.architecture;

import static com.tngtech.archunit.library.Architectures.layeredArchitecture;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.library.Architectures.LayeredArchitecture;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.NullMarked;
import org.junit.jupiter.api.Test;

/** Which package may use which. A new package must be given a layer here. */
class LayersTest {
    /** From the bottom up. A package may use its own layer and those before it. */
    private static final List<Layer> LAYERS = List.of(
            layer("files and batches", "storage.disk", "storage.batch", "storage.simulator"),
            layer("segments", "storage.segment", "storage.producer", "storage.transaction"),
            layer("cleanup policies", "storage.retention", "storage.compaction"),
            layer("the log", "storage.directory", "storage.recovery", "storage.log", "storage.wal"),
            layer("the log without a node", "storage.inspect", "storage.standalone", "storage.copy"),
            layer("the Raft core", "replication.raft"),
            layer("Raft state and sockets", "replication", "replication.state", "replication.net"),
            layer("the replica", "replication.replica.."),
            layer("the peer link", "replication.peer"),
            layer("the simulator", "replication.simulator"),
            layer("actors", "replication.actor", "replication.journal"),
            layer("a node's settings", "node.util", "node.limit", "node.config", "node.rpc"),
            layer("a node's state", "node.metadata", "node.security", "node.quota", "node.fault", "node.disk"),
            layer("controller and coordinators", "node.controller", "node.coordinator.."),
            layer(
                    "cluster management",
                    "node.cluster",
                    "node.management",
                    "node.transaction",
                    "node.mirror..",
                    "node.retention"),
            layer("reports", "node.report..", "node.metrics", "node.admin"),
            layer("client ports", "node.kafka..", "node.http"),
            layer("the node", "node", "node.embedded"),
            layer("the command line", "cli.."));

    private record Layer(String name, List<String> packages) {}

    private static Layer layer(String name, String... packages) {
        return new Layer(name, Stream.of(packages).map("dev.varve."::concat).toList());
    }

    @Test
    void aPackageUsesOnlyItsOwnLayerAndLowerOnes() {
        LayeredArchitecture rule = layeredArchitecture().consideringOnlyDependenciesInLayers();
        for (Layer layer : LAYERS) {
            rule = rule.layer(layer.name()).definedBy(layer.packages().toArray(String[]::new));
        }
        for (int i = 0; i < LAYERS.size(); i++) {
            String[] sameOrHigher = LAYERS.stream().skip(i).map(Layer::name).toArray(String[]::new);
            rule = rule.whereLayer(LAYERS.get(i).name()).mayOnlyBeAccessedByLayers(sameOrHigher);
        }
        rule.ensureAllClassesAreContainedInArchitecture().check(Product.CLASSES);
    }

    @Test
    void packagesFormNoCycle() {
        slices().matching("dev.varve.(**)").should().beFreeOfCycles().check(Product.CLASSES);
    }

    /** NullAway checks only packages that are marked. */
    @Test
    void everyPackageIsNullMarked() {
        assertThat(Product.CLASSES.stream()
                        .filter(type -> !type.getPackage().isAnnotatedWith(NullMarked.class))
                        .map(JavaClass::getPackageName))
                .isEmpty();
    }
}
