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

/**
 * One edit from {@code planted-bugs.txt}. Paths are relative to the {@code replication} module.
 *
 * @param firstTest the test class that is run first, because it is the quickest to notice
 */
record PlantedBug(String name, Path source, String firstTest, String original, String replacement) {
    private static final Path LIST = Path.of("src/test/resources/planted-bugs.txt");
    private static final Pattern ENTRY = Pattern.compile("(.+)\nin (\\w+), first try (\\w+)\n- (.+)\n\\+ ?(.*)\n?");
    private static final Pattern TOKEN = Pattern.compile("\\w+|\\S");

    static List<PlantedBug> all() throws IOException {
        List<Path> sources = sources();
        List<PlantedBug> bugs = new ArrayList<>();
        for (String text :
                Files.readString(LIST).replaceAll("(?m)^#.*\n", "").strip().split("\n{2,}", -1)) {
            Matcher entry = ENTRY.matcher(text);
            if (!entry.matches()) {
                throw new IllegalStateException(LIST + " has a malformed entry:\n" + text);
            }
            bugs.add(new PlantedBug(
                    entry.group(1),
                    find(entry.group(2), sources),
                    className(find(entry.group(3), sources)),
                    entry.group(4),
                    entry.group(5)));
        }
        return bugs;
    }

    /** Every Java file of {@code storage} and {@code replication}, with their tests. */
    static List<Path> sources() throws IOException {
        try (Stream<Path> storage = Files.walk(Path.of("../storage/src"));
                Stream<Path> replication = Files.walk(Path.of("src"))) {
            return Stream.concat(storage, replication)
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
                    "%s names the class %s, and there are %d".formatted(LIST, simpleName, found.size()));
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

    @Override
    public String toString() {
        return name;
    }
}
