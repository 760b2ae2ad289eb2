package dev.varve.it.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.varve.cli.Main;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.util.Set;
import java.util.stream.Stream;

/** Runs Varve's commands, in this JVM where they allow it, because starting one costs more than most tests do. */
final class Commands {
    /** The others handle signals, or write to the process's own standard output. */
    private static final Set<String> IN_PROCESS =
            Set.of("cluster", "topic", "group", "fault", "explain", "segments", "locate", "verify", "plan");

    private Commands() {}

    static Processes.Result run(String input, Object... arguments) {
        String[] words = Stream.of(arguments).map(String::valueOf).toArray(String[]::new);
        return IN_PROCESS.contains(words[0]) ? runHere(input, words) : Processes.run(Processes.varve(arguments), input);
    }

    private static synchronized Processes.Result runHere(String input, String[] words) {
        InputStream in = System.in;
        Capture output = new Capture(System.out);
        Capture errors = new Capture(System.err);
        System.setIn(new ByteArrayInputStream(input.getBytes(UTF_8)));
        System.setOut(new PrintStream(output, true, UTF_8));
        System.setErr(new PrintStream(errors, true, UTF_8));
        try {
            return new Processes.Result(Main.run(words), output.text(), errors.text());
        } finally {
            System.setIn(in);
            System.setOut(output.original);
            System.setErr(errors.original);
        }
    }

    /** Takes what this thread prints, and passes on what the test's clients log meanwhile. */
    private static final class Capture extends OutputStream {
        final PrintStream original;
        private final Thread owner = Thread.currentThread();
        private final ByteArrayOutputStream captured = new ByteArrayOutputStream();

        Capture(PrintStream original) {
            this.original = original;
        }

        @Override
        public void write(int value) {
            write(new byte[] {(byte) value}, 0, 1);
        }

        @Override
        public void write(byte[] bytes, int from, int length) {
            if (Thread.currentThread().equals(owner)) {
                captured.write(bytes, from, length);
            } else {
                original.write(bytes, from, length);
            }
        }

        String text() {
            return captured.toString(UTF_8);
        }
    }
}
