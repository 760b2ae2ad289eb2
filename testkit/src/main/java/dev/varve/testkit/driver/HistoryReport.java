package dev.varve.testkit.driver;

import java.util.List;

record HistoryReport(ClusterView view, List<Faults.Action> actions) {
    String text() {
        return actions.toString();
    }
}
