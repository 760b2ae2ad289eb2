package dev.varve.node.util;

import static java.util.stream.Collectors.joining;

import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Locale;

/** Formats sizes, times and counts for people to read. */
public final class HumanFormat {
    private static final DateTimeFormatter TIME =
            DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss'Z'", Locale.ROOT).withZone(ZoneOffset.UTC);
    private static final List<String> SIZE_UNITS = List.of("B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB");
    private static final long[] UNIT_MS = {86_400_000, 3_600_000, 60_000, 1000};
    private static final String UNIT_NAMES = "dhms";

    private HumanFormat() {}

    public static String count(long number, String noun) {
        return number + " " + noun + (number == 1 ? "" : noun.endsWith("ch") ? "es" : "s");
    }

    /** As "node 2" or "nodes 2, 3". */
    public static String nodes(List<Integer> ids) {
        return (ids.size() == 1 ? "node " : "nodes ")
                + ids.stream().map(String::valueOf).collect(joining(", "));
    }

    public static String size(long bytes) {
        int unit = 0;
        double scaled = (double) bytes;
        for (; Math.abs(scaled) >= 1024 && unit < SIZE_UNITS.size() - 1; unit++) {
            scaled /= 1024;
        }
        return oneDecimal(scaled) + " " + SIZE_UNITS.get(unit);
    }

    /** In its two largest units. */
    public static String duration(long ms) {
        if (ms < 60_000) {
            return ms < 1000 ? ms + "ms" : oneDecimal(ms / 1000.0) + "s";
        }
        int unit = 0;
        while (ms < UNIT_MS[unit]) {
            unit++;
        }
        long rest = ms % UNIT_MS[unit] / UNIT_MS[unit + 1];
        return Long.toString(ms / UNIT_MS[unit])
                + UNIT_NAMES.charAt(unit)
                + (rest == 0 ? "" : " " + rest + UNIT_NAMES.charAt(unit + 1));
    }

    public static String time(long epochMs) {
        return TIME.format(Instant.ofEpochMilli(epochMs));
    }

    /** As "at ... (in 5m)", or "now" if it is not ahead. */
    public static String when(long atMs, long nowMs) {
        return atMs <= nowMs ? "now" : "at %s (in %s)".formatted(time(atMs), duration(atMs - nowMs));
    }

    public static String ago(long atMs, long nowMs) {
        return "%s (%s ago)".formatted(time(atMs), duration(Math.max(0, nowMs - atMs)));
    }

    /** An enum's constant as JSON names it. */
    public static String id(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT);
    }

    private static String oneDecimal(double number) {
        return String.format(Locale.ROOT, "%.1f", number).replaceFirst("\\.0$", "");
    }
}
