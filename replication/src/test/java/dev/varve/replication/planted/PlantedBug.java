package dev.varve.replication.planted;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.tools.ToolProvider;

/**
 * One edit from a list of planted bugs. Paths are relative to the {@code replication} module.
 *
 * @param catcher the test class that is run first, because it is the quickest to notice, or the violation to expect
 */
record PlantedBug(String name, Path source, String catcher, String original, String replacement) {
    static final Path FOR_TESTS = Path.of("src/test/resources/planted-bugs.txt");
    static final Path FOR_CHAOS = Path.of("src/test/resources/planted-chaos.txt");

    private static final Pattern ENTRY =
            Pattern.compile("(.+)\nin (\\w+), (?:first try|expect) (\\w+)\n- (.+)\n\\+ ?(.*)\n?");
    private static final Pattern TOKEN = Pattern.compile("\\w+|\\S");

    static List<PlantedBug> in(Path list) throws IOException {
        List<Path> sources = sources();
        List<PlantedBug> bugs = new ArrayList<>();
        for (String text :
                Files.readString(list).replaceAll("(?m)^#.*\n", "").strip().split("\n{2,}", -1)) {
            Matcher entry = ENTRY.matcher(text);
            if (!entry.matches()) {
                throw new IllegalStateException(list + " has a malformed entry:\n" + text);
            }
            bugs.add(new PlantedBug(
                    entry.group(1),
                    find(entry.group(2), sources),
                    list.equals(FOR_TESTS) ? className(find(entry.group(3), sources)) : entry.group(3),
                    entry.group(4),
                    entry.group(5)));
        }
        return bugs;
    }

    /** Every Java file of {@code storage} and {@code replication}, with their tests, and of the transaction coordinator. */
    static List<Path> sources() throws IOException {
        try (Stream<Path> storage = Files.walk(Path.of("../storage/src"));
                Stream<Path> replication = Files.walk(Path.of("src"));
                Stream<Path> coordinator =
                        Files.walk(Path.of("../node/src/main/java/dev/varve/node/coordinator/transaction"))) {
            return Stream.concat(Stream.concat(storage, replication), coordinator)
                    .filter(file -> file.toString().endsWith(".java"))
                    .sorted()
                    .toList();
        }
    }

    static String className(Path source) {
        return source.toString().replaceAll(".*/java/|\\.java$", "").replace('/', '.');
    }

    private static Path find(String simpleName, List<Path> sources) {
        List<Path> found = sources.stream()
                .filter(file -> file.endsWith(simpleName + ".java"))
                .toList();
        if (found.size() != 1) {
            throw new IllegalStateException(
                    "a planted bug names the class %s, and there are %d".formatted(simpleName, found.size()));
        }
        return found.get(0);
    }

    /** The source with the bug in it. White space does not matter, so that formatting makes no edit stale. */
    String apply() throws IOException {
        String text = Files.readString(source);
        String tokens = TOKEN.matcher(original)
                .results()
                .map(token -> Pattern.quote(token.group()))
                .collect(Collectors.joining("\\s*"));
        List<MatchResult> places =
                Pattern.compile(tokens).matcher(text).results().toList();
        if (places.size() != 1) {
            throw new IllegalStateException("the planted bug '%s' is stale: %s has '%s' %d times, and not once"
                    .formatted(name, source.getFileName(), original, places.size()));
        }
        return text.substring(0, places.get(0).start())
                + replacement
                + text.substring(places.get(0).end());
    }

    /** Puts the classes of the edited file into a directory. */
    void compile(String classPath, Path directory) throws IOException {
        Path copy = Files.writeString(directory.resolve(source.getFileName()), apply());
        String[] options = {"-proc:none", "-nowarn", "-cp", classPath, "-d", directory.toString(), copy.toString()};
        if (ToolProvider.getSystemJavaCompiler().run(null, null, null, options) != 0) {
            throw new IllegalStateException("the planted bug '" + name + "' is stale: it does not compile");
        }
    }

    @Override
    public String toString() {
        return name;
    }
}
