package dev.varve.node.config;

import java.util.Collection;
import java.util.Comparator;
import java.util.Locale;
import org.apache.commons.text.similarity.LevenshteinDistance;

/** Finds typing mistakes in settings. */
final class NameSuggester {
    private static final int MAX_COMPARED_CHARS = 260;

    private NameSuggester() {}

    /** The nearest name, unless even that is more different than alike. */
    static String suggest(String name, Collection<String> known) {
        String nearest = nearest(name, known);
        boolean near = LevenshteinDistance.getDefaultInstance()
                        .apply(
                                name.substring(0, Math.min(name.length(), MAX_COMPARED_CHARS))
                                        .toLowerCase(Locale.ROOT),
                                nearest)
                <= nearest.length() / 2;
        return near ? "the nearest is " + nearest : "docs/configuration.md lists them";
    }

    static String nearest(String name, Collection<String> known) {
        String typed =
                name.substring(0, Math.min(name.length(), MAX_COMPARED_CHARS)).toLowerCase(Locale.ROOT);
        // A name that lacks only its prefix, such as retention.hours, is nearer than its length says.
        Comparator<String> distance = Comparator.comparingInt(candidate -> candidate.equals("log." + typed)
                ? 0
                : LevenshteinDistance.getDefaultInstance().apply(typed, candidate));
        return known.stream()
                .min(distance.thenComparing(Comparator.naturalOrder()))
                .orElseThrow();
    }
}
