package dev.varve.it.bench;

import java.math.BigDecimal;
import java.math.MathContext;
import java.text.NumberFormat;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.ObjDoubleConsumer;

/** Figures by row and column. A cell is the median of its runs. */
final class ResultTable {
    /** Runs differ by far more than a third digit would suggest. */
    private static final MathContext TWO_DIGITS = new MathContext(2);

    private final Map<String, Map<String, List<Double>>> rows = new LinkedHashMap<>();

    ObjDoubleConsumer<String> column(String column) {
        return (row, figure) -> {
            System.err.printf("%s: %s: %s%n", column, row, shown(figure));
            rows.computeIfAbsent(row, name -> new LinkedHashMap<>())
                    .computeIfAbsent(column, name -> new ArrayList<>())
                    .add(figure);
        };
    }

    /** Prints Markdown. If there are two columns, a third shows their ratio. */
    void print() {
        List<String> columns = rows.values().stream()
                .flatMap(row -> row.keySet().stream())
                .distinct()
                .toList();
        boolean pair = columns.size() == 2;
        System.out.println("| Figure | " + String.join(" | ", columns) + (pair ? " | Ratio |" : " |"));
        System.out.println("| --- |" + " ---: |".repeat(columns.size() + (pair ? 1 : 0)));
        rows.forEach((name, row) -> {
            List<Double> cells = new ArrayList<>(columns.stream()
                    .map(column -> median(row.getOrDefault(column, List.of())))
                    .toList());
            if (pair) {
                cells.add(cells.get(0) / cells.get(1));
            }
            System.out.println("| " + name + " | "
                    + String.join(" | ", cells.stream().map(ResultTable::shown).toList()) + " |");
        });
    }

    private static double median(List<Double> runs) {
        List<Double> sorted = runs.stream().sorted().toList();
        return runs.isEmpty() ? Double.NaN : (sorted.get((runs.size() - 1) / 2) + sorted.get(runs.size() / 2)) / 2;
    }

    private static String shown(double figure) {
        NumberFormat format = NumberFormat.getInstance(Locale.ROOT);
        return Double.isFinite(figure) ? format.format(new BigDecimal(figure, TWO_DIGITS)) : "-";
    }
}
