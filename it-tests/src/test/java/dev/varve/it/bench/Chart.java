package dev.varve.it.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** Draws a bar for each ratio in the Speed section of the manual's page, so that chart and table always agree. */
final class Chart {
    private static final Pattern ROW =
            Pattern.compile("(?m)^\\| ([^|<&]+) \\| [0-9.,]+ \\| [0-9.,]+ \\| ([0-9.]+) \\|$");
    private static final int ROW_HEIGHT = 20;
    private static final int TOP = 40;
    private static final int LABELS_END = 400;
    private static final int EVEN = 540;
    private static final int PIXELS_FOR_DOUBLE = 60;

    private Chart() {}

    static void draw(Path page, Path image) throws IOException {
        List<MatchResult> rows = ROW.matcher(speedSection(Files.readString(page)))
                .results()
                .filter(row -> !row.group(1).contains(" share of "))
                .toList();
        int height = TOP + ROW_HEIGHT * rows.size() + 10;
        StringBuilder svg = new StringBuilder("""
                <svg xmlns="http://www.w3.org/2000/svg" width="900" height="%d" font-family="sans-serif" font-size="12">
                <rect width="100%%" height="100%%" fill="white"/>
                <text x="%d" y="24" text-anchor="end" fill="#b4541a">Kafka is better</text>
                <text x="%d" y="24" fill="#0f7564">Varve is better, by this factor</text>
                """.formatted(height, EVEN - 8, EVEN + 8));
        int y = TOP;
        for (MatchResult row : rows) {
            double ratio = Double.parseDouble(row.group(2));
            double advantage = row.group(1).matches(".*(records|MB)/s") ? ratio : 1 / ratio;
            int length = (int) Math.round(Math.log(advantage) / Math.log(2) * PIXELS_FOR_DOUBLE);
            svg.append("""
                    <text x="%d" y="%d" text-anchor="end">%s</text><rect x="%d" y="%d" width="%d" height="14" fill="%s"/><text x="%d" y="%d">%.1f</text>
                    """.formatted(
                            LABELS_END,
                            y + 11,
                            row.group(1),
                            EVEN + Math.min(0, length),
                            y,
                            Math.abs(length),
                            length < 0 ? "#b4541a" : "#0f7564",
                            EVEN + Math.max(0, length) + 6,
                            y + 11,
                            Math.max(advantage, 1 / advantage)));
            y += ROW_HEIGHT;
        }
        Files.writeString(image, svg + "<path d=\"M%d 10V%d\" stroke=\"#555\"/>\n</svg>\n".formatted(EVEN, height - 6));
    }

    private static String speedSection(String page) {
        int start = page.indexOf("\n## Speed\n");
        return page.substring(start, page.indexOf("\n## ", start + 1));
    }
}
