package dev.varve.cli.scenario;

import dev.varve.node.config.NameSuggester;
import dev.varve.node.config.TopicSettings;
import dev.varve.node.config.Units;
import dev.varve.node.util.Text;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The words and {@code name=value} options of one line. The parser takes each once, and what it leaves is a mistake. */
final class Line {
    private static final Pattern TOKEN = Pattern.compile("\\G\\s*(?:\"([^\"]*)\"|([^\\s\"#][^\\s\"]*))(?=\\s|$)");
    private static final Pattern OPTION = Pattern.compile("([A-Za-z][\\w.-]*)=(.*)");

    final int number;

    /** Without its comment. */
    final String text;

    private final ArrayDeque<String> words = new ArrayDeque<>();
    private final Map<String, String> options = new LinkedHashMap<>();
    private final Set<String> knownOptions = new TreeSet<>();

    Line(int number, String typed) {
        this.number = number;
        Matcher token = TOKEN.matcher(typed);
        int end = 0;
        while (token.find()) {
            end = token.end();
            Matcher option = OPTION.matcher(token.group(2) == null ? "" : token.group(2));
            if (!option.matches()) {
                words.add(token.group(token.group(2) == null ? 1 : 2));
            } else if (options.put(option.group(1), option.group(2)) != null) {
                throw mistake(Text.quote(option.group(1)) + " is given twice");
            }
        }
        String rest = typed.substring(end).strip();
        if (!rest.isEmpty() && !rest.startsWith("#")) {
            throw mistake("quotes must be in pairs, around a whole word: " + Text.quote(rest));
        }
        this.text = typed.substring(0, end).strip();
    }

    ScenarioException mistake(String message) {
        return new ScenarioException(number, message);
    }

    boolean hasWord() {
        return !words.isEmpty();
    }

    /** {@code what} names the word if it is missing. */
    String word(String what) {
        if (words.isEmpty()) {
            throw mistake(Text.quote(text) + " lacks " + what);
        }
        return words.removeFirst();
    }

    /** One or more. */
    List<String> words(String what) {
        List<String> all = new ArrayList<>(List.of(word(what)));
        all.addAll(words);
        words.clear();
        return all;
    }

    /** Takes a word, wherever it stands. */
    boolean flag(String word) {
        return words.remove(word);
    }

    /** Takes the word "none" if it is the only one left. */
    boolean none() {
        return words.size() == 1 && flag("none");
    }

    String oneOf(String what, List<String> known) {
        String word = word(what + ", such as " + known.get(0));
        if (!known.contains(word)) {
            throw mistake("%s is not %s; %s"
                    .formatted(
                            Text.quote(word),
                            what,
                            NameSuggester.closest(word, known)
                                    .map(nearest -> "the nearest is " + nearest)
                                    .orElse("use one of " + String.join(", ", known))));
        }
        return word;
    }

    Optional<String> option(String name) {
        knownOptions.add(name);
        return Optional.ofNullable(options.remove(name));
    }

    /** Takes all the options that are left. */
    Map<String, String> settings() {
        Map<String, String> settings = TopicSettings.validate(Units.expand(options));
        options.clear();
        return settings;
    }

    long number(String what, String typed, long least, long most) {
        if (!typed.matches("[0-9]{1,18}") || Long.parseLong(typed) < least || Long.parseLong(typed) > most) {
            throw mistake("%s is %s, but must be a whole number%s"
                    .formatted(
                            what, Text.quote(typed), most == Long.MAX_VALUE ? "" : " from " + least + " to " + most));
        }
        return Long.parseLong(typed);
    }

    void requireAllTaken() {
        if (!words.isEmpty()) {
            throw mistake(Text.quote(words.getFirst())
                    + " is one word too many; an option is written as name=value, with no spaces");
        }
        if (!options.isEmpty()) {
            throw mistake("this line takes no option %s%s"
                    .formatted(
                            Text.quote(options.keySet().iterator().next()),
                            knownOptions.isEmpty() ? "" : "; it takes " + String.join(", ", knownOptions)));
        }
    }
}
