package dev.varve.node.config;

import dev.varve.node.util.Text;
import java.net.URI;
import java.nio.file.Path;
import java.security.NoSuchAlgorithmException;
import java.security.URIParameter;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.security.auth.login.AppConfigurationEntry;
import javax.security.auth.login.Configuration;

/** The file that {@code java.security.auth.login.config} names. The JDK parses it, as it does for Kafka. */
record JaasFile(Path path, Configuration sections) {
    static final String KEY = "java.security.auth.login.config";
    static final String SECTION = "KafkaServer";

    private static final Pattern QUOTED_OR_COMMENT =
            Pattern.compile("\"(?:[^\"\\\\\\n]|\\\\.)*+\"|'(?:[^'\\\\\\n]|\\\\.)*+'|/\\*(?s:.*?)\\*/|//.*");
    private static final Pattern LINE = Pattern.compile("\\A[^\\[]*?Line ([0-9]+)");

    /** {@code where} names it in an error. */
    record Section(String where, List<AppConfigurationEntry> modules) {}

    /** The node's file can name it too, and then overrides the JVM's flag. */
    static Optional<JaasFile> namedBy(NodeProperties file) {
        return pathOf(file.text(KEY)).map(JaasFile::read);
    }

    static Optional<Path> pathOf(Optional<String> inNodeFile) {
        return inNodeFile
                .or(() -> Optional.ofNullable(System.getProperty(KEY)).filter(name -> !name.isBlank()))
                .map(JaasFile::parsePath);
    }

    /** To the JDK, a leading "=" means that no other file counts. */
    private static Path parsePath(String name) {
        String bare = name.replaceFirst("^=", "");
        try {
            return bare.startsWith("file:/") ? Path.of(URI.create(bare)) : Path.of(bare);
        } catch (IllegalArgumentException e) {
            throw ConfigException.badValue(KEY, name, "must be the path of a file");
        }
    }

    private static JaasFile read(Path path) {
        // The parser would take a byte order mark or a no-break space for part of a name.
        String text = PropertiesFile.decode(path);
        if (text.startsWith("\uFEFF")) {
            throw new ConfigException(
                    "the JAAS file " + path + " begins with a byte order mark; save it as UTF-8 without one");
        }
        PropertiesFile.refuseInvisible(QUOTED_OR_COMMENT.matcher(text).replaceAll(""), "the JAAS file " + path);
        try {
            return new JaasFile(path, Configuration.getInstance("JavaLoginConfig", new URIParameter(path.toUri())));
        } catch (NoSuchAlgorithmException e) {
            // The parser's message may quote a password.
            Matcher line = LINE.matcher(String.valueOf(e.getCause()));
            throw new ConfigException(
                    "the JAAS file %s cannot be parsed%s; each section must appear once, and read: NAME { MODULE required OPTION=\"VALUE\" ...; }; comments begin with //, and ${...} in a value must be a Java system property"
                            .formatted(path, line.find() ? " at line " + line.group(1) : ""));
        }
    }

    Section sectionFor(String listener) {
        return findSection(listener)
                .orElseThrow(() -> new ConfigException("the JAAS file %s has neither the section %s nor %s"
                        .formatted(path, SECTION, Text.oneLine(ownSectionOf(listener)))));
    }

    /** As in Kafka, a listener's own section replaces the shared one. */
    Optional<Section> findSection(String listener) {
        return Stream.of(ownSectionOf(listener), SECTION)
                .flatMap(name -> Stream.ofNullable(sections.getAppConfigurationEntry(name))
                        .map(modules -> new Section("the section " + name + " of " + path, List.of(modules))))
                .findFirst();
    }

    private static String ownSectionOf(String listener) {
        return listener.toLowerCase(Locale.ROOT) + "." + SECTION;
    }
}
