package dev.varve.node.config;

import java.util.Collection;
import java.util.Comparator;
import java.util.Locale;
import java.util.Optional;
import org.apache.commons.text.similarity.LevenshteinDistance;

/** Suggests the known name that is nearest to a misspelt one. */
public final class NameSuggester {
    private static final int MAX_COMPARED_CHARS = 260;

    private NameSuggester() {}

    /** Advice that names the nearest setting, or the manual if none is close. */
    static String suggest(String name, Collection<String> known) {
        return closest(name, known)
                .map(nearest -> "the nearest is " + nearest)
                .orElse("docs/configuration.md lists them");
    }

    /** Empty if none is close. */
    public static Optional<String> closest(String name, Collection<String> known) {
        if (known.isEmpty()) {
            return Optional.empty();
        }
        String nearest = nearest(name, known);
        boolean near = LevenshteinDistance.getDefaultInstance()
                        .apply(
                                name.substring(0, Math.min(name.length(), MAX_COMPARED_CHARS))
                                        .toLowerCase(Locale.ROOT),
                                nearest)
                <= nearest.length() / 2;
        return near ? Optional.of(nearest) : Optional.empty();
    }

    static String nearest(String name, Collection<String> known) {
        String typed =
                name.substring(0, Math.min(name.length(), MAX_COMPARED_CHARS)).toLowerCase(Locale.ROOT);
        // A name that lacks only the prefix "log.", such as retention.hours, is the best match whatever its edit
        // distance.
        Comparator<String> distance = Comparator.comparingInt(candidate -> candidate.equals("log." + typed)
                ? 0
                : LevenshteinDistance.getDefaultInstance().apply(typed, candidate));
        return known.stream()
                .min(distance.thenComparing(Comparator.naturalOrder()))
                .orElseThrow();
    }
}
