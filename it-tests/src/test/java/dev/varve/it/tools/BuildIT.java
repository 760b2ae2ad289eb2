package dev.varve.it.tools;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Processes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The build, as a user runs it. */
class BuildIT {
    @Test
    void skipTestsSkipsTheIntegrationTestsUnderAnyCollector() {
        ProcessBuilder maven = Processes.command(
                        Processes.installed("mvn", "maven"),
                        "-B",
                        "--offline",
                        "--non-recursive",
                        "-DskipTests",
                        "org.apache.maven.plugins:maven-failsafe-plugin:integration-test")
                .directory(Processes.ROOT.toFile());
        maven.environment().put("MAVEN_OPTS", "-XX:+UseSerialGC");

        assertThat(Processes.run(maven).lines()).contains("[INFO] Tests are skipped.");
    }

    @Test
    void aPipeFromTheFirstCommandEndsWhileTheClassArchiveIsStillBeingMade(@TempDir Path directory) throws IOException {
        Path dumping = Files.createFile(directory.resolve("dumping"));
        Path java = Files.createDirectory(directory.resolve("bin")).resolve("java");
        Files.writeString(java, """
                #!/bin/bash
                while [[ $1 == -Xshare:dump && -e $JAVA_HOME/dumping ]]; do sleep 0.1; done
                echo answered
                """);
        Files.setPosixFilePermissions(java, PosixFilePermissions.fromString("rwx------"));
        Files.createFile(directory.resolve("varve.classlist"));
        ProcessBuilder pipe =
                Processes.command("bash", "-c", "\"$0\" --version 2>&1 | cat", Processes.ROOT.resolve("bin/varve"));
        pipe.environment().put("JAVA_HOME", directory.toString());
        pipe.environment()
                .put(
                        "VARVE_JAR",
                        Files.createFile(directory.resolve("varve.jar")).toString());

        try {
            assertThat(Processes.run(pipe).lines()).containsExactly("answered");
            eventually().untilAsserted(() -> assertThat(directory).isDirectoryContaining("glob:**.draft"));
        } finally {
            Files.delete(dumping);
        }
    }
}
