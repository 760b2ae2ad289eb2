package dev.varve.it.tools;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Processes;
import org.junit.jupiter.api.Test;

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
}
