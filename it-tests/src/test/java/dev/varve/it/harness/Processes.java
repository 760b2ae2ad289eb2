package dev.varve.it.harness;

import static dev.varve.node.testing.Waiting.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.testing.Waiting;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assumptions;

/** Runs other programs as processes, Varve's launcher among them. {@link Commands} is far cheaper. */
public final class Processes {
    public static final Path ROOT = Path.of(System.getProperty("varve.root"));

    public record Result(int status, String output, String errors) {
        public List<String> lines() {
            assertThat(status).as(errors).isZero();
            return output.lines().toList();
        }

        /** The program failed, and said why in one line. */
        public void assertRefused(String reason) {
            assertThat(status).as(errors).isEqualTo(1);
            assertThat(errors.lines())
                    .singleElement()
                    .asString()
                    .startsWith("varve: ")
                    .contains(reason);
        }
    }

    private static boolean archived;

    private Processes() {}

    /** The jar that this build has made, through the launcher. */
    public static ProcessBuilder varve(Object... arguments) {
        awaitClassArchive();
        return launcher(arguments);
    }

    /**
     * Waits for the launcher's class archive. It is made at the lowest priority, which takes minutes once tests keep
     * the cores busy.
     */
    private static synchronized void awaitClassArchive() {
        if (!archived) {
            run(launcher("--version")).lines();
            eventually()
                    .until(() -> ProcessHandle.allProcesses()
                            .map(process -> process.info().commandLine().orElse(""))
                            .noneMatch(line -> line.contains("-Xshare:dump") && line.contains(ROOT.toString())));
            archived = true;
        }
    }

    private static ProcessBuilder launcher(Object... arguments) {
        ProcessBuilder builder = command(ROOT.resolve("bin/varve"), arguments);
        builder.environment()
                .put("VARVE_JAR", ROOT.resolve("cli/target/varve.jar").toString());
        builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
        // These processes live for seconds, and Netty is to report every buffer that they leak.
        builder.environment()
                .put(
                        "VARVE_OPTS",
                        "-XX:TieredStopAtLevel=1 -Dio.netty.leakDetection.level=paranoid -Dio.netty.leakDetection.targetRecords=0");
        return builder;
    }

    public static ProcessBuilder kcat(Object... arguments) {
        return command(installed("kcat"), arguments);
    }

    public static ProcessBuilder command(Object program, Object... arguments) {
        return new ProcessBuilder(new ArrayList<>(Stream.concat(Stream.of(program), Stream.of(arguments))
                .map(String::valueOf)
                .toList()));
    }

    public static boolean isRoot() {
        return System.getProperty("user.name").equals("root");
    }

    public static Path pythonWith(String module, String debianPackage) {
        // Debian's packages are for its own interpreter, which may not be the first on the path.
        Path python = Path.of("/usr/bin/python3");
        require(
                Files.isExecutable(python)
                        && run(command(python, "-c", "import " + module)).status() == 0,
                debianPackage);
        return python;
    }

    public static Path installed(String name) {
        return installed(name, name);
    }

    public static Path installed(String name, String debianPackage) {
        Optional<Path> found = Pattern.compile(File.pathSeparator)
                .splitAsStream(System.getenv("PATH"))
                .map(directory -> Path.of(directory, name))
                .filter(Files::isExecutable)
                .findFirst();
        require(found.isPresent(), debianPackage);
        return found.orElseThrow();
    }

    /** Skips the test for someone who lacks a program, and fails it in CI. */
    public static void require(boolean installed, String debianPackage) {
        skipUnless(installed, debianPackage + " is not installed; on Debian: apt-get install " + debianPackage);
    }

    /** Runs a command that only root may run, and otherwise does as {@link #require} does. */
    public static void runAsRoot(Object program, Object... arguments) {
        Result result = run(command(program, arguments));
        skipUnless(result.status() == 0, "this test needs root: " + result.errors());
    }

    private static void skipUnless(boolean possible, String message) {
        if ("true".equals(System.getenv("CI"))) {
            assertThat(possible).as(message).isTrue();
        }
        Assumptions.assumeTrue(possible, message);
    }

    public static Result run(ProcessBuilder builder) {
        return run(builder, "");
    }

    public static Result run(ProcessBuilder builder, String input) {
        try {
            Process process = builder.start();
            try {
                CompletableFuture<String> output = readAll(process.getInputStream());
                CompletableFuture<String> errors = readAll(process.getErrorStream());
                try (OutputStream stdin = process.getOutputStream()) {
                    stdin.write(input.getBytes(UTF_8));
                }
                assertThat(process.waitFor(3 * Waiting.TIMEOUT.toSeconds(), SECONDS))
                        .as("%s ends", builder.command())
                        .isTrue();
                return new Result(process.exitValue(), output.join(), errors.join());
            } finally {
                process.destroyForcibly();
            }
        } catch (IOException | InterruptedException e) {
            throw new AssertionError(builder.command() + " could not be run", e);
        }
    }

    private static CompletableFuture<String> readAll(InputStream stream) {
        return CompletableFuture.supplyAsync(
                () -> {
                    try (stream) {
                        return new String(stream.readAllBytes(), UTF_8);
                    } catch (IOException e) {
                        throw new UncheckedIOException(e);
                    }
                },
                task -> new Thread(task).start());
    }
}
