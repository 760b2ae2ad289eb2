package dev.varve.node.util;

/** Makes text from users safe to put into a log line or a message. */
public final class Text {
    private static final int MAX_QUOTED_CHARS = 260;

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
}
