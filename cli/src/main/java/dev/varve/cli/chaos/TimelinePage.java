package dev.varve.cli.chaos;

import static java.util.stream.Collectors.joining;

import dev.varve.node.util.HumanFormat;
import java.util.List;
import java.util.stream.LongStream;

/** Draws a run's faults, leaders and latency against time, as a self-contained HTML page. */
public record TimelinePage(
        String title,
        String verdict,
        List<Violation> violations,
        List<FaultRound> faults,
        List<Leader> leaders,
        List<PartitionHistory> histories,
        int nodes,
        long endMs) {
    private static final int LEFT = 120;
    private static final int WIDTH = 1000;
    private static final int ROW = 26;
    private static final int CHART = 160;
    private static final int BUCKETS = 400;
    private static final double DECADES = 5;
    private static final List<String> COLOURS = List.of("#0072b2", "#009e73", "#b8650a", "#8f5bb5", "#6b7280");

    /** {@code node} is 0 for a fault on all nodes. */
    public record FaultRound(String name, String description, int node, long fromMs, long toMs) {}

    /** A change of leader. {@code node} is negative if there is none. */
    public record Leader(String partition, int node, long atMs) {}

    public String html() {
        StringBuilder svg = new StringBuilder();
        int y = drawLatency(svg, drawLeaders(svg, drawFaults(svg, 0)));
        long stepMs = LongStream.of(1, 2, 5, 10, 30, 60, 300, 600)
                .map(seconds -> 1000 * seconds)
                .filter(step -> endMs / step <= 15)
                .findFirst()
                .orElse(1_800_000);
        for (long atMs = 0; atMs <= endMs; atMs += stepMs) {
            svg.insert(
                    0,
                    "<path class='grid' d='M%.1f 24V%d'/><text x='%.1f' y='%d' text-anchor='middle'>%d s</text>\n"
                            .formatted(x(atMs), y, x(atMs), y + 16, atMs / 1000));
        }
        return """
        <!doctype html>
        <html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>%s</title>
        <style>
        :root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
        body { max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
        svg { width: 100%%; min-width: 48rem; font-size: 12px; fill: currentColor } figure { margin: 0; overflow-x: auto }
        .head { font-weight: 600; font-size: 14px } .on { fill: white; pointer-events: none }
        .grid { stroke: #8884 } .fault { fill: #c0392b } .bar { fill: #0072b2 }
        td, th { text-align: left; padding: 0 1.5rem 0 0 }
        </style>
        <h1>%s</h1><p><strong>%s</strong></p>
        <ul>%s</ul>
        <figure><svg viewBox="0 0 %d %d" role="img" aria-label="Faults, leaders and latency against time">
        %s</svg></figure>
        <h2>Faults</h2><table><tr><th>From<th>To<th>Fault
        %s</table></html>
        """.formatted(
                escape(title),
                escape(title),
                escape(verdict),
                violations.stream()
                        .map(violation -> "<li>" + escape(violation.toString()))
                        .collect(joining()),
                LEFT + WIDTH + 30,
                y + 24,
                svg,
                faults.stream()
                        .map(fault -> "<tr><td>%.1f s<td>%.1f s<td>%s\n"
                                .formatted(fault.fromMs() / 1e3, fault.toMs() / 1e3, escape(fault.description())))
                        .collect(joining()));
    }

    private int drawFaults(StringBuilder svg, int top) {
        int y = heading(svg, "Faults", top);
        for (int node = 1; node <= nodes; node++, y += ROW) {
            label(svg, "node " + node, y);
            for (FaultRound fault : faults) {
                if (fault.node() == node || fault.node() == 0) {
                    bar(svg, "class='fault'", fault.fromMs(), fault.toMs(), y, fault.name(), fault.description());
                }
            }
        }
        return y;
    }

    private int drawLeaders(StringBuilder svg, int top) {
        int y = heading(svg, "Leaders, by node", top);
        for (PartitionHistory history : histories) {
            label(svg, history.partition(), y);
            List<Leader> own = leaders.stream()
                    .filter(leader -> leader.partition().equals(history.partition()))
                    .toList();
            for (int i = 0; i < own.size(); i++) {
                int node = own.get(i).node();
                if (node > 0) {
                    bar(
                            svg,
                            "fill='" + COLOURS.get((node - 1) % COLOURS.size()) + "'",
                            own.get(i).atMs(),
                            i + 1 < own.size() ? own.get(i + 1).atMs() : endMs,
                            y,
                            Integer.toString(node),
                            "node " + node + " leads");
                }
            }
            y += ROW;
        }
        return y;
    }

    private int drawLatency(StringBuilder svg, int top) {
        int bottom = heading(svg, "The longest wait for an acknowledgement, by the time of sending", top) + CHART;
        long[] worst = new long[BUCKETS + 1];
        for (PartitionHistory history : histories) {
            for (PartitionHistory.Write write : history.writes()) {
                int bucket = (int) Math.min(BUCKETS, write.sentAtMs() * BUCKETS / endMs);
                worst[bucket] = Math.max(
                        worst[bucket],
                        (write.offset() == PartitionHistory.Write.UNACKNOWLEDGED ? endMs : write.answeredAtMs())
                                - write.sentAtMs());
            }
        }
        for (long ms = 1; ms <= 10_000; ms *= 10) {
            svg.append("<path class='grid' d='M%d %.1fh%d'/><text x='%d' y='%.1f' text-anchor='end'>%s</text>\n"
                    .formatted(
                            LEFT,
                            bottom - height(ms),
                            WIDTH,
                            LEFT - 8,
                            bottom - height(ms) + 4,
                            HumanFormat.duration(ms)));
        }
        for (int bucket = 0; bucket <= BUCKETS; bucket++) {
            if (worst[bucket] > 0) {
                svg.append("<rect class='bar' x='%.1f' y='%.1f' width='2.5' height='%.1f'><title>%d ms</title></rect>\n"
                        .formatted(
                                x(bucket * endMs / BUCKETS),
                                bottom - height(worst[bucket]),
                                height(worst[bucket]),
                                worst[bucket]));
            }
        }
        return bottom;
    }

    private static double height(long ms) {
        return Math.min(1, Math.log10((double) ms) / DECADES) * CHART;
    }

    private double x(long atMs) {
        return LEFT + (double) atMs * WIDTH / endMs;
    }

    private static int heading(StringBuilder svg, String text, int top) {
        svg.append("<text class='head' y='%d'>%s</text>\n".formatted(top + 18, text));
        return top + ROW;
    }

    private static void label(StringBuilder svg, String text, int y) {
        svg.append("<text x='%d' y='%d' text-anchor='end'>%s</text>\n".formatted(LEFT - 8, y + 15, escape(text)));
    }

    private void bar(StringBuilder svg, String style, long fromMs, long toMs, int y, String text, String tip) {
        double width = Math.max(2, x(toMs) - x(fromMs));
        svg.append("<rect %s x='%.1f' y='%d' width='%.1f' height='%d' rx='2'><title>%s</title></rect>\n"
                .formatted(style, x(fromMs), y, width, ROW - 5, escape(tip)));
        if (width > 6.5 * text.length() + 6) {
            svg.append("<text class='on' x='%.1f' y='%d'>%s</text>\n".formatted(x(fromMs) + 4, y + 15, escape(text)));
        }
    }

    private static String escape(String text) {
        return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;");
    }
}
