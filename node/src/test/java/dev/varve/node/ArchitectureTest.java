package dev.varve.node;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.importer.ImportOption;
import com.tngtech.archunit.junit.AnalyzeClasses;
import com.tngtech.archunit.junit.ArchTest;
import com.tngtech.archunit.lang.ArchRule;
import dev.varve.replication.raft.Raft;
import dev.varve.replication.replica.driver.ReplicaDriver;
import dev.varve.replication.state.StateLog;
import dev.varve.storage.log.Log;
import org.junit.jupiter.api.Test;

@AnalyzeClasses(packages = "dev.varve.node", importOptions = ImportOption.DoNotIncludeTests.class)
class ArchitectureTest {
    @ArchTest
    static final ArchRule confinesKafkasInternals = noClasses()
            .that()
            .resideOutsideOfPackages("..node.kafka..", "..controller..", "..coordinator..", "..security..")
            .should()
            .dependOnClassesThat()
            .resideInAnyPackage(
                    "org.apache.kafka.common.message..",
                    "org.apache.kafka.common.protocol..",
                    "org.apache.kafka..internal..",
                    "org.apache.kafka..internals..");

    @ArchTest
    static final ArchRule isNoKafkaClient =
            noClasses().should().dependOnClassesThat().resideInAPackage("org.apache.kafka.clients..");

    @ArchTest
    static final ArchRule handlersReachLogsOnlyThroughReplicas = noClasses()
            .that()
            .resideInAnyPackage("..node.kafka..", "..controller..", "..coordinator..", "..metadata..")
            .should()
            .dependOnClassesThat()
            .belongToAnyOf(Log.class, ReplicaDriver.class, Raft.class, StateLog.class);

    @Test
    void noKafkaServerIsOnTheClassPath() {
        assertThat(getClass().getClassLoader().getResource("kafka/server")).isNull();
        assertThat(getClass().getClassLoader().getResource("org/apache/kafka/storage"))
                .isNull();
    }
}
