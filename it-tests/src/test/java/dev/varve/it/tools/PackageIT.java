package dev.varve.it.tools;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Dev;
import dev.varve.it.harness.Http;
import dev.varve.it.harness.Processes;
import dev.varve.node.config.PropertiesFile;
import dev.varve.node.config.ServerConfig;
import dev.varve.node.testing.FreePorts;
import dev.varve.node.testing.Waiting;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The tarball, as an operator installs it. */
class PackageIT {
    @TempDir
    Path directory;

    @Test
    void unpackedAnywhereItRunsAsAnOrdinaryUserThroughALink() throws Exception {
        Path place = Files.createDirectory(directory.resolve("opt with spaces é"));
        Path home = Files.createDirectory(directory.resolve("home"));
        String name = "varve-" + System.getProperty("varve.version");
        Processes.run(Processes.command(
                        "tar", "-xzf", Processes.ROOT.resolve("node/target/" + name + ".tar.gz"), "-C", place))
                .lines();
        try (Stream<Path> top = Files.list(place)) {
            assertThat(top).containsExactly(place.resolve(name));
        }
        Path config = place.resolve(name + "/config");
        assertThat(config.resolve("varve.service")).content().contains("bin/varve server");
        for (String sample : List.of("single.properties", "cluster.properties")) {
            assertThat(ServerConfig.of(PropertiesFile.read(config.resolve(sample)))
                            .warnings())
                    .noneMatch(warning -> warning.contains("setting"));
        }

        // The other tests run on an archive of the whole list, which takes long to make.
        Path classList = place.resolve(name + "/lib/varve.classlist");
        assertThat(classList).hasSameTextualContentAs(Processes.ROOT.resolve("cli/target/varve.classlist"));
        Files.write(classList, Files.readAllLines(classList).subList(0, 500));

        Files.setPosixFilePermissions(directory, PosixFilePermissions.fromString("rwxr-xr-x"));
        Files.setPosixFilePermissions(home, PosixFilePermissions.fromString("rwxrwxrwx"));
        Path link = Files.createSymbolicLink(home.resolve("varve"), place.resolve(name + "/bin/varve"));
        int port = FreePorts.reserve(10);
        try (Dev dev = Dev.start(asUser(link, "dev", "--nodes", 1, "--port", port), directory)) {
            assertThat(dev.output()).contains("127.0.0.1:" + port);
            assertThat(home.resolve("varve-dev/node-1/data")).isNotEmptyDirectory();
            Http.at(port + 3)
                    .eventually(
                            "/api/v1/cluster",
                            cluster -> assertThat(cluster.get("healthy").asBoolean())
                                    .isTrue());
        }
        // The class archive is made at a low priority, beside other tests that keep the cores busy.
        eventually()
                .atMost(Waiting.TIMEOUT.multipliedBy(5))
                .pollInterval(Duration.ofMillis(500))
                .until(() -> Processes.run(Processes.command("find", directory, "-name", "*.jsa"))
                                .lines()
                                .size()
                        == 1);
        eventually()
                .until(() -> Processes.run(Processes.command("find", directory, "-name", "*.draft*"))
                        .lines()
                        .isEmpty());
        ProcessBuilder archived = asUser(link, "completion");
        archived.environment().put("VARVE_OPTS", "-XX:+PrintCommandLineFlags");
        assertThat(Processes.run(archived).output())
                .contains("-XX:SharedArchiveFile=", "complete -F", "--bootstrap-server");
    }

    private static ProcessBuilder asUser(Path link, Object... arguments) {
        ProcessBuilder builder =
                Processes.command(link, arguments).directory(link.getParent().toFile());
        if (Processes.isRoot()) {
            builder.command()
                    .addAll(
                            0,
                            List.of(
                                    Processes.installed("setpriv", "util-linux").toString(),
                                    "--reuid=65534",
                                    "--regid=65534",
                                    "--clear-groups"));
        }
        builder.environment().keySet().removeAll(List.of("VARVE_JAR", "XDG_CACHE_HOME"));
        builder.environment()
                .putAll(Map.of(
                        "HOME",
                        link.getParent().toString(),
                        "JAVA_HOME",
                        System.getProperty("java.home"),
                        "VARVE_OPTS",
                        "-XX:TieredStopAtLevel=1"));
        return builder;
    }
}
