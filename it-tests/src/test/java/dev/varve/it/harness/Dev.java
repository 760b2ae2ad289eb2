package dev.varve.it.harness;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** A running {@code varve dev}. Closing kills it, and its nodes follow. */
public record Dev(Process process, String output) implements AutoCloseable {
    /** Returns once it has printed its guide. */
    public static Dev start(ProcessBuilder command, Path scratch) throws IOException {
        Path output = Files.createTempFile(scratch, "dev", ".out");
        Process process = command.redirectErrorStream(true)
                .redirectOutput(output.toFile())
                .start();
        try {
            eventually()
                    .until(() -> !process.isAlive() || Files.readString(output).contains("Ctrl-C"));
            assertThat(output).content().contains("Varve is ready");
            return new Dev(process, Files.readString(output));
        } catch (RuntimeException | AssertionError e) {
            process.destroyForcibly();
            throw e;
        }
    }

    @Override
    public void close() {
        List<ProcessHandle> nodes = process.children().toList();
        process.destroyForcibly();
        nodes.forEach(ProcessHandle::destroyForcibly);
        eventually()
                .until(() ->
                        nodes.stream().noneMatch(node -> node.info().command().isPresent()));
    }
}
