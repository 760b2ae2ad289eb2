package dev.varve.it.groups;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Processes;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** A process of {@code group_member.py}. */
final class LibrdkafkaMember implements Member {
    private final Ownership ownership;
    private final Process process;
    private final CompletableFuture<Void> following;

    LibrdkafkaMember(Path python, Cluster cluster, Path log, Ownership ownership) throws IOException {
        this.ownership = ownership;
        process = Processes.command(
                        python,
                        Processes.ROOT.resolve("it-tests/src/test/resources/python/group_member.py"),
                        cluster.bootstrap())
                .redirectError(ProcessBuilder.Redirect.appendTo(log.toFile()))
                .start();
        following = CompletableFuture.runAsync(this::follow, task -> new Thread(task).start());
    }

    private void follow() {
        PrintWriter answers = new PrintWriter(process.outputWriter(UTF_8), true);
        process.inputReader(UTF_8).lines().forEach(line -> {
            List<Integer> values =
                    Stream.of(line.split(" ", -1)).skip(1).map(Integer::valueOf).toList();
            switch (line.split(" ", -1)[0]) {
                case "assigned" -> ownership.assigned(this, values);
                case "revoked" -> ownership.revoked(this, values);
                default -> ownership.read.add(values.get(0).toString());
            }
            answers.println();
        });
        ownership.ended(this);
    }

    /** Through its handle, which leaves its streams open. */
    @Override
    public void leave() {
        process.toHandle().destroy();
        following.join();
    }

    @Override
    public void crash() {
        process.toHandle().destroyForcibly();
        following.join();
    }

    @Override
    public String toString() {
        return "librdkafka in process " + process.pid();
    }
}
