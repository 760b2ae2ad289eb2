package dev.varve.architecture;

import static com.tngtech.archunit.base.DescribedPredicate.not;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.equivalentTo;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideOutsideOfPackages;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.lang.syntax.elements.ClassesShould;
import dev.varve.node.admin.AdminProtocol;
import dev.varve.replication.raft.Raft;
import dev.varve.replication.replica.driver.ReplicaDriver;
import dev.varve.replication.state.StateLog;
import dev.varve.storage.log.Log;
import dev.varve.storage.retention.DeletionReason;
import java.io.File;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import java.util.random.RandomGenerator;
import org.junit.jupiter.api.Test;

/** What each part may use of the JDK and of libraries. Most rules keep the code that the simulator runs deterministic. */
class DependenciesTest {
    private static final String STORAGE = "dev.varve.storage..";

    private static ClassesShould nothingIn(String... packages) {
        return noClasses().that().resideInAnyPackage(packages).should();
    }

    @Test
    void storageUsesNoActorsNetworkOrProtobuf() {
        nothingIn(STORAGE)
                .dependOnClassesThat()
                .resideInAnyPackage("org.apache.pekko..", "io.netty..", "java.net..", "dev.varve.proto..")
                .check(Product.CLASSES);
    }

    @Test
    void storageHasNoClock() {
        nothingIn(STORAGE)
                .callMethod(System.class, "currentTimeMillis")
                .orShould()
                .callMethod(System.class, "nanoTime")
                .orShould()
                .dependOnClassesThat()
                .resideInAPackage("java.time..")
                .check(Product.CLASSES);
    }

    @Test
    void storageHasNoThreadsOrRandomness() {
        for (Class<?> type : new Class<?>[] {Thread.class, Executor.class, RandomGenerator.class}) {
            noClasses()
                    .that()
                    .resideInAPackage(STORAGE)
                    .and()
                    .resideOutsideOfPackage("..storage.simulator")
                    .should()
                    .dependOnClassesThat()
                    .areAssignableTo(type)
                    .check(Product.CLASSES);
        }
    }

    /** Its only randomness is the generator that the seed starts. */
    @Test
    void theSimulatorHasNoClockThreadSocketOrFile() {
        nothingIn("..simulator", "..cli.scenario")
                .dependOnClassesThat()
                .belongToAnyOf(
                        System.class, Thread.class, Executors.class, Random.class, ThreadLocalRandom.class, Files.class)
                .orShould()
                .dependOnClassesThat()
                .resideInAnyPackage("org.apache.pekko..", "io.netty..", "java.time..", "java.net..")
                .check(Product.CLASSES);
    }

    @Test
    void storageReachesFilesOnlyThroughItsDiskPackage() {
        noClasses()
                .that()
                .resideInAPackage(STORAGE)
                .and()
                .resideOutsideOfPackage("..storage.disk")
                .should()
                .dependOnClassesThat()
                .belongToAnyOf(Files.class, FileChannel.class, File.class)
                .check(Product.CLASSES);
    }

    @Test
    void theRaftCoreDoesNoIo() {
        nothingIn("..replication.raft")
                .dependOnClassesThat(not(equivalentTo(DeletionReason.class))
                        .and(resideOutsideOfPackages(
                                "..replication.raft",
                                "java.lang",
                                "java.lang.invoke",
                                "java.lang.runtime",
                                "java.nio",
                                "java.util",
                                "java.util.function",
                                "java.util.random",
                                "java.util.stream",
                                "org.jspecify..")))
                .check(Product.CLASSES);
    }

    @Test
    void theReplicaHasNoClockThreadOrRandomnessOfItsOwn() {
        nothingIn("..replication.raft", "..replication.replica..", "..replication.state")
                .dependOnClassesThat()
                .belongToAnyOf(
                        System.class,
                        Thread.class,
                        Executors.class,
                        Random.class,
                        SplittableRandom.class,
                        ThreadLocalRandom.class,
                        Files.class,
                        FileChannel.class)
                .orShould()
                .dependOnClassesThat()
                .resideInAnyPackage("org.apache.pekko..", "io.netty..", "java.time..", "java.net..")
                .check(Product.CLASSES);
    }

    @Test
    void thePeerLinkUsesNoActors() {
        nothingIn("..replication.peer", "..replication.net")
                .dependOnClassesThat()
                .resideInAPackage("org.apache.pekko..")
                .check(Product.CLASSES);
    }

    @Test
    void handlersReachLogsOnlyThroughReplicaActors() {
        nothingIn("..node.kafka..", "..node.controller", "..node.coordinator..", "..node.metadata")
                .dependOnClassesThat()
                .belongToAnyOf(Log.class, ReplicaDriver.class, Raft.class, StateLog.class)
                .check(Product.CLASSES);
    }

    @Test
    void storageAndReplicationUseKafkasLibraryInThreePackagesOnly() {
        noClasses()
                .that()
                .resideInAnyPackage(STORAGE, "dev.varve.replication..")
                .and()
                .resideOutsideOfPackages("..storage.batch", "..storage.disk", "..replication.journal")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("org.apache.kafka..")
                .check(Product.CLASSES);
    }

    /** These classes are no stable API, so an upgrade of kafka-clients should touch few packages. */
    @Test
    void kafkasInternalsStayInThePackagesThatSpeakItsProtocol() {
        noClasses()
                .that()
                .resideInAnyPackage("dev.varve.node..", "dev.varve.cli..")
                .and()
                .resideOutsideOfPackages(
                        "..node.kafka..",
                        "..node.controller",
                        "..node.coordinator..",
                        "..node.transaction",
                        "..node.mirror.source",
                        "..node.security")
                .and()
                .doNotBelongToAnyOf(AdminProtocol.class)
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(
                        "org.apache.kafka.common.message..",
                        "org.apache.kafka.common.protocol..",
                        "org.apache.kafka..internal..",
                        "org.apache.kafka..internals..")
                .check(Product.CLASSES);
    }

    @Test
    void aNodeIsAKafkaClientOnlyOfAMirrorsSource() {
        noClasses()
                .that()
                .resideInAPackage("dev.varve.node..")
                .and()
                .resideOutsideOfPackage("..node.mirror.source")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("org.apache.kafka.clients..")
                .check(Product.CLASSES);
    }

    @Test
    void noKafkaServerIsOnTheClassPath() {
        ClassLoader loader = getClass().getClassLoader();
        assertThat(loader.getResource("kafka/server")).isNull();
        assertThat(loader.getResource("org/apache/kafka/storage")).isNull();
    }
}
