package dev.varve.node.config;

import java.math.BigInteger;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;

/**
 * The type and range of a setting, like a type and a validator in Kafka's ConfigDef.
 *
 * @param range the range in words, for the manual
 */
public record ValueType(Kind kind, String range, Check check) {
    static final ValueType BOOLEAN = new ValueType(Kind.BOOLEAN, "`true`, `false`", oneOf("true", "false").check);

    /** As DescribeConfigs names them. */
    public enum Kind {
        BOOLEAN,
        STRING,
        INT,
        LONG,
        DOUBLE,
        LIST
    }

    @FunctionalInterface
    interface Check {
        String normalise(String name, String value);
    }

    /** Returns the value in its canonical form, or throws {@link ConfigException}. */
    String normalise(String name, String value) {
        return check.normalise(name, value);
    }

    static ValueType atLeast(long least) {
        return between(least, Long.MAX_VALUE);
    }

    static ValueType intAtLeast(int least) {
        return between(least, Integer.MAX_VALUE);
    }

    static ValueType between(long least, long most) {
        String range = most >= Integer.MAX_VALUE ? least + " or more" : least + " to " + most;
        return new ValueType(most > Integer.MAX_VALUE ? Kind.LONG : Kind.INT, range, (name, value) -> {
            if (!value.matches("[+-]?[0-9]{1,40}")) {
                throw ConfigException.badValue(name, value, "must be a whole number");
            }
            BigInteger number = new BigInteger(value);
            if (number.compareTo(BigInteger.valueOf(least)) < 0) {
                throw ConfigException.badValue(name, value, "must be at least " + least);
            }
            if (number.compareTo(BigInteger.valueOf(most)) > 0) {
                throw ConfigException.badValue(name, value, "must be at most " + most);
            }
            return number.toString();
        });
    }

    /** From {@code least} to 1. */
    static ValueType ratio(String least) {
        return new ValueType(Kind.DOUBLE, least + " to 1", (name, value) -> {
            double ratio = value.matches("[0-9]*\\.?[0-9]+([eE]-?[0-9]+)?") ? Double.parseDouble(value) : Double.NaN;
            if (ratio >= Double.parseDouble(least) && ratio <= 1) {
                return value;
            }
            throw ConfigException.badValue(name, value, "must be a number from " + least + " to 1");
        });
    }

    /** These values, or -1. */
    ValueType orOff() {
        return new ValueType(kind, range + ", or -1", (name, value) -> {
            try {
                return value.matches("-1(\\.0*)?") ? "-1" : normalise(name, value);
            } catch (ConfigException e) {
                throw new ConfigException(e.getMessage() + ", or -1");
            }
        });
    }

    static ValueType oneOf(String... choices) {
        return new ValueType(
                Kind.STRING,
                "`" + String.join("`, `", choices) + "`",
                (name, value) -> Arrays.stream(choices)
                        .filter(value::equalsIgnoreCase)
                        .findFirst()
                        .orElseThrow(() ->
                                ConfigException.badValue(name, value, "must be " + String.join(" or ", choices))));
    }

    /**
     * A boolean setting of Kafka's of which Varve supports one value only. The other is refused, because ignoring it
     * would be unsafe.
     */
    static ValueType only(boolean allowed, String reason) {
        String word = Boolean.toString(allowed);
        return new ValueType(Kind.BOOLEAN, "`" + word + "`", (name, value) -> {
            if (!value.equalsIgnoreCase(word)) {
                throw ConfigException.badValue(name, value, "must be " + word + ", because " + reason);
            }
            return word;
        });
    }

    static ValueType matching(String pattern, String form) {
        return new ValueType(Kind.STRING, form, (name, value) -> {
            if (!value.matches(pattern)) {
                throw ConfigException.badValue(name, value, "must be " + form);
            }
            return value;
        });
    }

    static ValueType listOf(ValueType element) {
        return new ValueType(
                Kind.LIST,
                "a list of " + element.range,
                (name, value) -> split(value).stream()
                        .map(each -> element.normalise(name, each))
                        .distinct()
                        .collect(Collectors.joining(",")));
    }

    public static List<String> split(String list) {
        return Arrays.stream(list.split(",", -1))
                .map(String::strip)
                .filter(each -> !each.isEmpty())
                .toList();
    }
}
