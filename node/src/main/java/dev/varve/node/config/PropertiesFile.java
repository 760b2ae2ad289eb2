package dev.varve.node.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.varve.node.util.Text;
import dev.varve.replication.Failures;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringReader;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Properties;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Reads a Java properties file in UTF-8, which may begin with a byte order mark. */
public final class PropertiesFile {
    private static final int MAX_BYTES = 1 << 20;

    private PropertiesFile() {}

    public static Map<String, String> read(Path file) {
        Properties properties = new Properties();
        try (InputStream input = Files.newInputStream(file)) {
            byte[] bytes = input.readNBytes(MAX_BYTES + 1);
            if (bytes.length > MAX_BYTES) {
                throw new ConfigException(file + " is not a properties file, for it is larger than 1 MiB");
            }
            String text = decode(file, bytes);
            if (text.indexOf(0) >= 0) {
                throw new ConfigException(file + " has zero bytes; if it is a properties file, save it as UTF-8");
            }
            properties.load(new StringReader(text.replaceFirst("^\uFEFF", "")));
        } catch (IOException e) {
            throw new ConfigException(
                    "cannot read " + (e instanceof FileSystemException ? "" : file + ": ") + Failures.describe(e));
        } catch (IllegalArgumentException e) {
            throw new ConfigException(file + " has a backslash before a 'u'; write a backslash as two");
        }
        if (properties.isEmpty()) {
            // More likely a failed copy than a wish for a new node with every default.
            throw new ConfigException(file + " holds no settings");
        }
        for (String key : properties.stringPropertyNames()) {
            // The setting would be ignored as unknown, though it looks right.
            Spelling.refuseInvisible(key, "the name %s in %s".formatted(Text.quote(key), file));
            String value = properties.getProperty(key);
            // The other lines would pass for settings' names, which warnings quote.
            if (value.lastIndexOf("-----BEGIN") > value.lastIndexOf("-----END")) {
                throw new ConfigException(
                        "%s in %s is cut short; end each line of a PEM text but the last with a backslash"
                                .formatted(Text.quote(key), file));
            }
        }
        return properties.stringPropertyNames().stream().collect(Collectors.toMap(key -> key, properties::getProperty));
    }

    private static String decode(Path file, byte[] bytes) {
        ByteBuffer input = ByteBuffer.wrap(bytes);
        try {
            return UTF_8.newDecoder().decode(input).toString();
        } catch (CharacterCodingException e) {
            long line = 1
                    + IntStream.range(0, input.position())
                            .filter(at -> bytes[at] == '\n')
                            .count();
            throw new ConfigException("in %s, line %d is not UTF-8; save it as UTF-8".formatted(file, line));
        }
    }
}
