package dev.varve.node.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.varve.node.util.Text;
import dev.varve.replication.Failures;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringReader;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Properties;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Reads a Java properties file in UTF-8, which may begin with a byte order mark. */
public final class PropertiesFile {
    private static final int MAX_BYTES = 1 << 20;
    private static final Pattern SECRET = Pattern.compile(
            ".*(password|passphrase|secret|\\.jaas\\.config|keystore\\.key|certificate\\.chain|certificates)");
    private static final Pattern QUOTED = Pattern.compile("\"(?:[^\"\\\\]|\\\\.)*+\"|'(?:[^'\\\\]|\\\\.)*+'");

    /** Such as a no-break space that was pasted from a web page. */
    private static final Pattern INVISIBLE = Pattern.compile("[\\p{Cf}\\p{Z}&&[^ ]]");

    private static final Pattern INVISIBLE_AT_AN_END = Pattern.compile("^" + INVISIBLE + "|" + INVISIBLE + "$");

    private PropertiesFile() {}

    public static Map<String, String> read(Path file) {
        Properties properties = new Properties();
        try {
            properties.load(new StringReader(textOf(file)));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } catch (IllegalArgumentException e) {
            throw new ConfigException(file + " has a backslash before a 'u'; write a backslash as two");
        }
        if (properties.isEmpty()) {
            // More likely a failed copy than a wish for a new node with every default.
            throw new ConfigException(file + " holds no settings");
        }
        for (String key : properties.stringPropertyNames()) {
            String value = properties.getProperty(key);
            refuseInvisible(file, key, value);
            // The PEM text's later lines would be read as setting names, and a warning would print them.
            if (value.lastIndexOf("-----BEGIN") > value.lastIndexOf("-----END")) {
                throw new ConfigException(
                        "%s in %s is cut short; end each line of a PEM text but the last with a backslash"
                                .formatted(Text.quote(key), file));
            }
        }
        return properties.stringPropertyNames().stream().collect(Collectors.toMap(key -> key, properties::getProperty));
    }

    /** Without its byte order mark. */
    public static String textOf(Path file) {
        return decode(file).replaceFirst("^\uFEFF", "");
    }

    /** The text of any file of settings. Throws {@link ConfigException}. */
    static String decode(Path file) {
        try (InputStream input = Files.newInputStream(file)) {
            byte[] bytes = input.readNBytes(MAX_BYTES + 1);
            if (bytes.length > MAX_BYTES) {
                throw new ConfigException(file + " is not a file of settings, for it is larger than 1 MiB");
            }
            String text = decode(file, bytes);
            if (text.indexOf(0) >= 0) {
                throw new ConfigException(file + " has zero bytes; if it is a file of settings, save it as UTF-8");
            }
            return text;
        } catch (IOException e) {
            throw new ConfigException(
                    "cannot read " + (e instanceof FileSystemException ? "" : file + ": ") + Failures.describe(e));
        }
    }

    /** Whether this setting's value must never be printed, and may hold any character. */
    static boolean isSecret(String key) {
        return SECRET.matcher(key).matches();
    }

    /** The setting would look right, yet be ignored as unknown, name another file, or fail with a baffling message. */
    private static void refuseInvisible(Path file, String key, String value) {
        String setting = Text.quote(key) + " in " + file;
        refuse(INVISIBLE_AT_AN_END.matcher(key), "the name " + setting);
        if (key.endsWith(".jaas.config")) {
            // Only the quoted parts are user names and passwords.
            refuseInvisible(QUOTED.matcher(value).replaceAll(""), "the value of " + setting);
        } else if (!isSecret(key)) {
            for (String entry : value.split("[,;]", -1)) {
                refuse(INVISIBLE_AT_AN_END.matcher(entry.trim()), "the value of " + setting);
            }
        }
    }

    static void refuseInvisible(String text, String where) {
        refuse(INVISIBLE.matcher(text), where);
    }

    private static void refuse(Matcher invisible, String where) {
        if (invisible.find()) {
            throw new ConfigException("%s has the invisible character U+%04X; type it anew"
                    .formatted(where, invisible.group().codePointAt(0)));
        }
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
