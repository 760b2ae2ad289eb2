package dev.varve.cli.inspect;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.storage.standalone.Limits;
import dev.varve.storage.standalone.RecordLog;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import picocli.CommandLine;

class DumpCommandTest {
    private static final int RECORDS = 5000;

    @TempDir
    Path directory;

    @Test
    void itStopsOnceItsOutputPipeIsClosed() throws IOException {
        try (RecordLog log = RecordLog.open(directory, Limits.NONE, System::currentTimeMillis)) {
            for (int index = 0; index < RECORDS; index++) {
                log.append(null, new byte[] {'x'});
            }
        }
        ClosedPipe pipe = new ClosedPipe();
        PrintStream original = System.out;
        System.setOut(new PrintStream(pipe, false, UTF_8));
        try {
            CommandLine.populateCommand(new DumpCommand(), directory.toString(), "--records")
                    .call();
        } finally {
            System.setOut(original);
        }

        assertThat(pipe.linesOffered).isPositive().isLessThan(RECORDS);
    }

    private static final class ClosedPipe extends OutputStream {
        long linesOffered;

        @Override
        public void write(int value) throws IOException {
            write(new byte[] {(byte) value}, 0, 1);
        }

        @Override
        public void write(byte[] bytes, int from, int length) throws IOException {
            linesOffered += IntStream.range(from, from + length)
                    .filter(at -> bytes[at] == '\n')
                    .count();
            throw new IOException("Broken pipe");
        }
    }
}
