package dev.varve.node.config;

import static java.util.Objects.requireNonNull;

import dev.varve.node.util.Text;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.time.temporal.TemporalAccessor;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Parses durations, sizes and times such as 90s, 10GiB and "2h ago". Ambiguous input is refused. */
public final class Units {
    private static final String NUMBER = "([0-9]+(?:\\.[0-9]+)?)";
    private static final Pattern DURATION_PART = Pattern.compile("\\G\\s*" + NUMBER + "\\s*(ms|[sSmhHdDwW])");
    private static final Pattern SIZE = Pattern.compile(NUMBER + "\\s*(?:([kmgtp])(i?))?b", Pattern.CASE_INSENSITIVE);
    private static final Pattern WHOLE = Pattern.compile("[+-]?[0-9]+");
    private static final Map<String, Long> UNIT_MS =
            Map.of("ms", 1L, "s", 1000L, "m", 60_000L, "h", 3_600_000L, "d", 86_400_000L, "w", 604_800_000L);

    private Units() {}

    /** Converts the durations and sizes among these settings to plain milliseconds and bytes. */
    public static Map<String, String> expand(Map<String, String> settings) {
        Map<String, String> plain = new LinkedHashMap<>();
        settings.forEach((key, typed) -> {
            String value = tidy(typed);
            boolean hasUnit =
                    TopicSetting.named(key).isPresent() && !WHOLE.matcher(value).matches();
            plain.put(
                    key,
                    hasUnit && key.endsWith(".ms")
                            ? Long.toString(duration(key, value))
                            : hasUnit && (key.endsWith(".bytes") || key.endsWith(".size"))
                                    ? Long.toString(size(key, value))
                                    : value);
        });
        return plain;
    }

    public static long duration(String name, String typed) {
        String text = tidy(typed);
        Matcher part = DURATION_PART.matcher(text);
        BigDecimal ms = BigDecimal.ZERO;
        int end = 0;
        while (part.find()) {
            ms = ms.add(new BigDecimal(part.group(1))
                    .multiply(BigDecimal.valueOf(
                            requireNonNull(UNIT_MS.get(part.group(2).toLowerCase(Locale.ROOT))))));
            end = part.end();
        }
        if (end == 0 || end < text.length()) {
            throw bad(name, typed, "must be a duration with its unit, such as 250ms, 90s, 1h30m or 7d");
        }
        return whole(name, typed, ms);
    }

    /** A duration with an optional sign. */
    public static long signedDuration(String name, String typed) {
        return (tidy(typed).startsWith("-") ? -1 : 1)
                * duration(name, tidy(typed).replaceFirst("^[+-]", ""));
    }

    public static long size(String name, String typed) {
        String text = tidy(typed);
        Matcher parts = SIZE.matcher(text.matches("[0-9]+") ? text + "B" : text);
        // "Mb" and "Gib" mean bits, so they are refused.
        if (!parts.matches() || text.matches(".*[A-Z]i?b")) {
            throw bad(name, typed, "must be bytes, or a size such as 512KiB, 10GiB or 10GB");
        }
        int power = parts.group(2) == null ? 0 : "kmgtp".indexOf(parts.group(2).toLowerCase(Locale.ROOT)) + 1;
        return whole(
                name,
                typed,
                new BigDecimal(parts.group(1))
                        .multiply(BigDecimal.valueOf(power > 0 && parts.group(3).isEmpty() ? 1000 : 1024)
                                .pow(power)));
    }

    /** Bytes a second, from a size with an optional time: 20MiB, 20MiB/s or 1TB/d. */
    public static double rate(String name, String typed) {
        String[] parts = typed.split("/", 2);
        long perMs = parts.length == 1
                ? 1000
                : duration(
                        "the time of " + name, parts[1].strip().matches("[0-9].*") ? parts[1] : "1" + parts[1].strip());
        return 1000.0 * size(name, parts[0]) / Math.max(1, perMs);
    }

    /** Milliseconds since 1970, a date and time (in UTC unless it names its zone), or a duration and "ago". */
    public static long time(String name, String typed, long nowMs) {
        String text = tidy(typed);
        if (text.matches("[0-9]{1,18}")) {
            return Long.parseLong(text);
        }
        if (text.endsWith("ago")) {
            return nowMs - duration(name, text.substring(0, text.length() - "ago".length()));
        }
        String iso = text.matches("[0-9-]{10}") ? text + "T00:00" : text.replaceFirst(" ", "T");
        try {
            TemporalAccessor parsed =
                    DateTimeFormatter.ISO_DATE_TIME.parseBest(iso, ZonedDateTime::from, LocalDateTime::from);
            return (parsed instanceof LocalDateTime local ? local.toInstant(ZoneOffset.UTC) : Instant.from(parsed))
                    .toEpochMilli();
        } catch (DateTimeException | ArithmeticException e) {
            throw bad(
                    name, typed, "must be milliseconds since 1970, a time such as 2026-03-01T12:00:00Z, or '10m ago'");
        }
    }

    private static String tidy(String typed) {
        return typed.replace('\u00A0', ' ').strip();
    }

    private static long whole(String name, String typed, BigDecimal number) {
        try {
            return number.setScale(0, RoundingMode.HALF_UP).longValueExact();
        } catch (ArithmeticException e) {
            throw bad(name, typed, "that is too large");
        }
    }

    private static ConfigException bad(String name, String typed, String expectation) {
        return new ConfigException("%s is %s, but %s".formatted(name, Text.quote(typed), expectation));
    }
}
