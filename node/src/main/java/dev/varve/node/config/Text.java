package dev.varve.node.config;

import java.util.Collection;
import java.util.Comparator;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.text.similarity.LevenshteinDistance;

/** Users' text in messages. */
public final class Text {
    private static final int MAX_QUOTED_CHARS = 260;

    private static final String INVISIBLE = "[\\p{Cf}\\p{Z}&&[^ ]]";
    private static final Pattern INVISIBLE_AT_AN_END = Pattern.compile("^" + INVISIBLE + "|" + INVISIBLE + "$");

    private Text() {}

    /** In quotes, on one line, and not too long for one. */
    public static String quote(String text) {
        String shown = text.length() > MAX_QUOTED_CHARS ? text.substring(0, MAX_QUOTED_CHARS) + "..." : text;
        return "'" + oneLine(shown) + "'";
    }

    /** Control characters could forge a log line or drive a terminal. */
    public static String oneLine(String text) {
        return text.replaceAll("[\\p{Cc}\\p{Zl}\\p{Zp}]", "?");
    }

    /** Throws {@link ConfigException} if it begins or ends with, say, a no-break space that was pasted from a web page. */
    static void refuseInvisible(String text, String what) {
        Matcher found = INVISIBLE_AT_AN_END.matcher(text);
        if (found.find()) {
            throw new ConfigException("%s has the invisible character U+%04X; type it anew"
                    .formatted(what, found.group().codePointAt(0)));
        }
    }

    /** The nearest name, unless even that is more different than alike. */
    static String suggest(String name, Collection<String> known) {
        String nearest = nearest(name, known);
        boolean near = LevenshteinDistance.getDefaultInstance()
                        .apply(
                                name.substring(0, Math.min(name.length(), MAX_QUOTED_CHARS))
                                        .toLowerCase(Locale.ROOT),
                                nearest)
                <= nearest.length() / 2;
        return near ? "the nearest is " + nearest : "docs/configuration.md lists them";
    }

    static String nearest(String name, Collection<String> known) {
        String typed =
                name.substring(0, Math.min(name.length(), MAX_QUOTED_CHARS)).toLowerCase(Locale.ROOT);
        // A name that lacks only its prefix, such as retention.hours, is nearer than its length says.
        Comparator<String> distance = Comparator.comparingInt(candidate -> candidate.equals("log." + typed)
                ? 0
                : LevenshteinDistance.getDefaultInstance().apply(typed, candidate));
        return known.stream()
                .min(distance.thenComparing(Comparator.naturalOrder()))
                .orElseThrow();
    }
}
