package dev.varve.node.config;

import java.math.BigInteger;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;

/** The values that a setting can take. */
@FunctionalInterface
interface ValueType {
    ValueType BOOLEAN = oneOf("true", "false");

    /** Returns the value in its one stored spelling, or throws {@link ConfigException}. */
    String normalise(String name, String value);

    static ValueType atLeast(long least) {
        return between(least, Long.MAX_VALUE);
    }

    static ValueType intAtLeast(int least) {
        return between(least, Integer.MAX_VALUE);
    }

    static ValueType between(long least, long most) {
        return (name, value) -> {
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
        };
    }

    /** From 0 to 1, and -1 too if that turns the setting off. */
    static ValueType ratio(boolean mayBeOff) {
        return (name, value) -> {
            double ratio = value.matches("-?[0-9]*\\.?[0-9]+([eE]-?[0-9]+)?") ? Double.parseDouble(value) : Double.NaN;
            if ((ratio >= 0 && ratio <= 1) || (mayBeOff && ratio == -1)) {
                return value;
            }
            throw ConfigException.badValue(name, value, "must be a number from 0 to 1" + (mayBeOff ? ", or -1" : ""));
        };
    }

    static ValueType oneOf(String... choices) {
        return (name, value) -> Arrays.stream(choices)
                .filter(value::equalsIgnoreCase)
                .findFirst()
                .orElseThrow(() -> ConfigException.badValue(name, value, "must be " + String.join(" or ", choices)));
    }

    static ValueType listOf(ValueType element) {
        return (name, value) -> split(value).stream()
                .map(each -> element.normalise(name, each))
                .distinct()
                .collect(Collectors.joining(","));
    }

    static List<String> split(String list) {
        return Arrays.stream(list.split(",", -1))
                .map(String::strip)
                .filter(each -> !each.isEmpty())
                .toList();
    }
}
