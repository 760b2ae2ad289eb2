package dev.varve.node.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PropertiesFileTest {
    @TempDir
    Path directory;

    private Path write(String text, String charset) throws IOException {
        return Files.write(directory.resolve("file"), text.getBytes(Charset.forName(charset)));
    }

    @Test
    void aPasswordKeepsEveryCharacter() throws IOException {
        String password = "\u3000a\u00A0b\uFEFFé\u00A0";
        var properties = PropertiesFile.read(write("\uFEFFssl.key.password=" + password + "\r\n", "UTF-8"));

        assertThat(new NodeProperties(properties).text("ssl.key.password")).contains(password);
    }

    @ParameterizedTest
    @CsvSource({
        "ISO-8859-1, é, line 2 is not UTF-8",
        "UTF-16, e, line 1 is not UTF-8",
        "x-UTF-16LE-BOM, e, line 1 is not UTF-8",
        "UTF-16LE, e, has zero bytes"
    })
    void anotherEncodingIsRefused(String charset, String letter, String cause) throws IOException {
        Path file = write("node.id=1\nssl.key.password=hunter2" + letter, charset);

        assertThatThrownBy(() -> PropertiesFile.read(file))
                .isInstanceOf(ConfigException.class)
                .hasMessageContainingAll(file.toString(), cause, "save it as UTF-8")
                .hasMessageNotContaining("hunter2");
    }

    /** Each would otherwise pass for another setting or another directory. */
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "'\uFEFFauthorizer.class.name=x' | U+FEFF",
                "authorizer.class.name\u00A0=x | U+00A0",
                "log.dirs=/a\u00A0 | U+00A0",
                "log.dirs=/a,\u00A0/b | U+00A0",
                "ssl.truststore.location=/a\u200B | U+200B",
                "sasl.jaas.config=Module\u00A0required password=\"hunter2\"; | U+00A0"
            })
    void anInvisibleCharacterInANameOrAroundAValueIsNamed(String line, String character) throws IOException {
        Path file = write("node.id=1\n" + line, "UTF-8");

        assertThatThrownBy(() -> PropertiesFile.read(file))
                .isInstanceOf(ConfigException.class)
                .hasMessageContaining("the invisible character " + character)
                .hasMessageNotContaining("hunter2");
    }

    @Test
    void aQuotedPasswordInALoginKeepsEveryCharacter() throws IOException {
        Path file = write("sasl.jaas.config=Module required password=\"a\\\\\"\u00A0\";", "UTF-8");

        assertThat(PropertiesFile.read(file)).containsValue("Module required password=\"a\\\"\u00A0\";");
    }
}
