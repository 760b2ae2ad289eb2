package dev.varve.replication;

import static com.tngtech.archunit.base.DescribedPredicate.not;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.equivalentTo;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideOutsideOfPackages;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

import com.tngtech.archunit.core.importer.ImportOption;
import com.tngtech.archunit.junit.AnalyzeClasses;
import com.tngtech.archunit.junit.ArchTest;
import com.tngtech.archunit.lang.ArchRule;
import dev.varve.storage.retention.DeletionReason;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;

@AnalyzeClasses(packages = "dev.varve.replication", importOptions = ImportOption.DoNotIncludeTests.class)
class ArchitectureTest {
    @ArchTest
    static final ArchRule theCoreDoesNoIo = noClasses()
            .that()
            .resideInAPackage("..raft..")
            .should()
            .dependOnClassesThat(not(equivalentTo(DeletionReason.class))
                    .and(resideOutsideOfPackages(
                            "..raft..",
                            "java.lang",
                            "java.lang.invoke",
                            "java.lang.runtime",
                            "java.nio",
                            "java.util",
                            "java.util.function",
                            "java.util.random",
                            "java.util.stream",
                            "org.jspecify..")));

    @ArchTest
    static final ArchRule whatTheSimulatorRunsHasNoClockThreadOrDiceOfItsOwn = noClasses()
            .that()
            .resideInAnyPackage("..raft..", "..replica..", "..state..")
            .should()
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
            .resideInAnyPackage("org.apache.pekko..", "io.netty..", "java.time..", "java.net..");

    @ArchTest
    static final ArchRule thePeerLinkKnowsNoActors = noClasses()
            .that()
            .resideInAnyPackage("..peer..", "dev.varve.replication.net")
            .should()
            .dependOnClassesThat()
            .resideInAnyPackage("org.apache.pekko..", "dev.varve.replication.actor");

    @ArchTest
    static final ArchRule confinesKafkasInternals = noClasses()
            .that()
            .resideOutsideOfPackage("..persistence..")
            .should()
            .dependOnClassesThat()
            .resideInAPackage("org.apache.kafka..");
}
