package dev.varve.node.util;

import com.google.re2j.Pattern;
import com.google.re2j.PatternSyntaxException;
import org.apache.kafka.common.errors.InvalidRegularExpression;

/** Compiles a client's regular expression in RE2's syntax, as Kafka does. Matching takes time in proportion to the text. */
public final class ClientRegex {
    private static final int MAX_CHARS = 10_000;

    /** RE2/J writes each counted repeat out, and has no limit of its own on the result. */
    private static final double MAX_EXPANDED_CHARS = 250_000;

    /** A repeat after an empty quotation applies to the repeat before it, so the end of one counts as a group's. */
    private static final Pattern REPEAT = Pattern.compile("(\\)|\\\\E)?\\{(?:[0-9]+,)?([0-9]+),?\\}");

    /** RE2/J recurses into groups as it compiles, and along instructions as it matches. These bound its stack. */
    private static final int MAX_GROUPS = 100;

    private static final int MAX_INSTRUCTIONS = 4000;

    private static final Pattern IGNORES_CASE = Pattern.compile("\\(\\?[msU]*i");

    /** RE2/J folds the case of each character of a range in turn, and never finishes with U+1C80 to U+1C88. */
    private static final Pattern HARD_TO_FOLD = Pattern.compile("[^\\x00-\\x{7ff}]|\\\\x\\{");

    private ClientRegex() {}

    /** Throws {@link InvalidRegularExpression}. */
    public static Pattern compile(String regex) {
        if (regex.length() > MAX_CHARS || expandedChars(regex) > MAX_EXPANDED_CHARS) {
            throw tooLarge();
        }
        if (regex.chars().filter(each -> each == '(').count() > MAX_GROUPS) {
            throw new InvalidRegularExpression("The regular expression has more than " + MAX_GROUPS + " groups.");
        }
        if (IGNORES_CASE.matcher(regex).find() && HARD_TO_FOLD.matcher(regex).find()) {
            throw new InvalidRegularExpression(
                    "A regular expression that ignores case may have neither \\x{...} nor a character above U+07FF.");
        }
        try {
            Pattern pattern = Pattern.compile(regex);
            if (pattern.programSize() > MAX_INSTRUCTIONS) {
                throw tooLarge();
            }
            return pattern;
        } catch (StackOverflowError repeatsOfRepeats) {
            throw tooLarge();
        } catch (PatternSyntaxException e) {
            throw new InvalidRegularExpression(
                    "The regular expression %s is not valid: %s.".formatted(Text.quote(regex), e.getDescription()));
        }
    }

    private static InvalidRegularExpression tooLarge() {
        return new InvalidRegularExpression("The regular expression is too long, or has too many counted repeats.");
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
