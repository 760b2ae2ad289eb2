package dev.varve.it.harness;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** The main method of a test that is too long for {@code mvn verify}. */
@FunctionalInterface
public interface Scenario {
    /** Returns what it has shown. The cluster has three nodes, which are to run as processes, and has not started. */
    String run(Cluster cluster, Path directory) throws Exception;

    /** Exits with 0 if it passes. Otherwise it keeps the directory. */
    static void runAndExit(String name, Scenario scenario) throws IOException {
        Path directory = Files.createTempDirectory("varve-" + name + "-");
        Runtime.getRuntime()
                .addShutdownHook(
                        new Thread(() -> ProcessHandle.current().children().forEach(ProcessHandle::destroyForcibly)));
        String shown = "";
        try (Cluster cluster = new Cluster(directory, 3).withProcesses(1, 2, 3)) {
            shown = scenario.run(cluster, directory);
        } catch (Exception | AssertionError e) {
            e.printStackTrace();
            System.out.println("FAIL: the logs and data are in " + directory);
            System.exit(1);
        }
        Trees.delete(directory);
        System.out.println("PASS: " + shown);
        System.exit(0);
    }
}
