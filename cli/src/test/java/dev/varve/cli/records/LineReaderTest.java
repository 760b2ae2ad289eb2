package dev.varve.cli.records;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LineReaderTest {
    @ParameterizedTest
    @ValueSource(strings = {"a \n\nü\n", "a \r\n\r\nü\r\n", "a \r\rü"})
    void lineEndsAreNotPartOfAnyRecord(String text) throws IOException {
        assertThat(lines(text.getBytes(UTF_8))).containsExactly("a ", "", "ü");
    }

    @Test
    void aCarriageReturnAndALineFeedInDifferentReadsAreOneLineEnd() throws IOException {
        String first = "x".repeat((64 << 10) - 1);

        assertThat(lines((first + "\r\nb").getBytes(UTF_8))).containsExactly(first, "b");
    }

    @ParameterizedTest
    @ValueSource(strings = {"efbbbf61", "efbbbf", "fffe6100", "feff0061", "61006200", "00610062", "e9ff80"})
    void bytesThatLookLikeAnEncodingStayAsTheyAre(String hex) throws IOException {
        LineReader lines =
                new LineReader(new ByteArrayInputStream(HexFormat.of().parseHex(hex + "0a" + hex)), 100);

        assertThat(lines.next()).asHexString().isEqualToIgnoringCase(hex);
        assertThat(lines.next()).asHexString().isEqualToIgnoringCase(hex);
        assertThat(lines.next()).isNull();
    }

    @Test
    void refusesAnEndlessLine() {
        assertThatThrownBy(() -> lines(("a\n" + "b".repeat(100_001)).getBytes(UTF_8)))
                .hasMessage("line 2 is longer than 100000 bytes");
    }

    private static List<String> lines(byte[] input) throws IOException {
        LineReader lines = new LineReader(new ByteArrayInputStream(input), 100_000);
        List<String> all = new ArrayList<>();
        for (byte[] line = lines.next(); line != null; line = lines.next()) {
            all.add(new String(line, UTF_8));
        }
        return all;
    }
}
