package dev.varve.node.util;

import com.google.re2j.Pattern;
import com.google.re2j.PatternSyntaxException;
import org.apache.kafka.common.errors.InvalidRegularExpression;

/** Compiles a client's regular expression in RE2's syntax, as Kafka does. Matching takes time in proportion to the text. */
public final class ClientRegex {
    private static final int MAX_CHARS = 10_000;

    /** RE2/J writes each counted repeat out, and has no limit of its own on the result. */
    private static final double MAX_EXPANDED_CHARS = 250_000;

    private static final Pattern REPEAT = Pattern.compile("(\\))?\\{(?:[0-9]+,)?([0-9]+),?\\}");

    private ClientRegex() {}

    /** Throws {@link InvalidRegularExpression}. */
    public static Pattern compile(String regex) {
        if (regex.length() > MAX_CHARS || expandedChars(regex) > MAX_EXPANDED_CHARS) {
            throw new InvalidRegularExpression("The regular expression is too long, or has too many counted repeats.");
        }
        try {
            return Pattern.compile(regex);
        } catch (PatternSyntaxException e) {
            throw new InvalidRegularExpression(
                    "The regular expression %s is not valid: %s.".formatted(Text.quote(regex), e.getDescription()));
        }
    }

    /** An upper bound: a repeat of a group is taken to apply to all that precedes it. */
    private static double expandedChars(String regex) {
        double chars = 0;
        int counted = 0;
        for (var repeat = REPEAT.matcher(regex); repeat.find(); counted = repeat.end()) {
            double times = Math.max(1, Double.parseDouble(repeat.group(2)));
            chars += repeat.end() - counted;
            chars = repeat.group(1) == null ? chars + times : chars * times;
        }
        return chars;
    }
}
