package dev.varve.node.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.varve.replication.Failures;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringReader;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Properties;
import java.util.stream.Collectors;

/** Reads a Java properties file as editors save it: UTF-8 or UTF-16 with or without a mark, or Latin-1 as Kafka does. */
public final class PropertiesFile {
    private static final int MAX_BYTES = 1 << 20;

    private PropertiesFile() {}

    public static Map<String, String> read(Path file) {
        Properties properties = new Properties();
        try (InputStream input = Files.newInputStream(file)) {
            byte[] bytes = input.readNBytes(MAX_BYTES + 1);
            String text = decode(bytes);
            if (bytes.length > MAX_BYTES || text.indexOf(0) >= 0) {
                throw new ConfigException(file + " is not a properties file");
            }
            // Spaces pasted from a web page look like any other.
            properties.load(new StringReader(text.replace("\uFEFF", "").replace('\u00A0', ' ')));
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

    private static String decode(byte[] bytes) {
        int mark = bytes.length < 2 ? 0 : ByteBuffer.wrap(bytes).getChar();
        if (mark == 0xFEFF || mark == 0xFFFE) {
            return new String(bytes, StandardCharsets.UTF_16);
        }
        try {
            return UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
        } catch (CharacterCodingException e) {
            return new String(bytes, StandardCharsets.ISO_8859_1);
        }
    }
}
