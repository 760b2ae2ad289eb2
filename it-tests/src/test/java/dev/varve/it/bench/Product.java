package dev.varve.it.bench;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** All that differs between the two systems: how a node is prepared and started. */
enum Product {
    VARVE {
        @Override
        List<String> ownSettings(int firstFreePort) {
            return List.of("cluster.port=" + firstFreePort, "http.port=" + (firstFreePort + 1));
        }

        @Override
        ProcessBuilder server(Path file) {
            return new ProcessBuilder(Path.of("bin/varve").toAbsolutePath().toString(), "server", file.toString());
        }
    },
    KAFKA {
        @Override
        void format(Path file, String clusterId) throws IOException, InterruptedException {
            Process tool = java(
                            List.of("-XX:TieredStopAtLevel=1"),
                            "kafka.tools.StorageTool",
                            "format",
                            "--cluster-id=" + clusterId,
                            "--config",
                            file.toString())
                    .redirectErrorStream(true)
                    .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                    .start();
            if (tool.waitFor() != 0) {
                throw new IOException("Kafka could not format the log directory of " + file);
            }
        }

        /** With the flags of Kafka's start scripts. */
        @Override
        ProcessBuilder server(Path file) {
            return java(
                    List.of(
                            "-Xms1G",
                            "-Xmx1G",
                            "-XX:+UseG1GC",
                            "-XX:MaxGCPauseMillis=20",
                            "-XX:InitiatingHeapOccupancyPercent=35",
                            "-XX:+ExplicitGCInvokesConcurrent",
                            "-XX:MaxInlineLevel=15"),
                    "kafka.Kafka",
                    file.toString());
        }
    };

    List<String> ownSettings(int firstFreePort) {
        return List.of();
    }

    void format(Path file, String clusterId) throws IOException, InterruptedException {}

    abstract ProcessBuilder server(Path file);

    private static ProcessBuilder java(List<String> flags, String... arguments) {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Dorg.slf4j.simpleLogger.log.org.apache.kafka=warn",
                "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
                "-cp",
                System.getProperty("java.class.path")));
        command.addAll(flags);
        command.addAll(List.of(arguments));
        return new ProcessBuilder(command);
    }
}
