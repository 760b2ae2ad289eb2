package dev.varve.replication.replica.budget;

import java.util.LinkedHashSet;
import java.util.Set;

/** Lets one of a node's replicas compact at a time, so that the node holds one key map. Thread-safe. */
public final class CleanerPermit {
    /** At most one for each replica. The first has the turn. */
    private final Set<Runnable> line = new LinkedHashSet<>();

    /** Returns whether it is this one's turn. If not, it is run when that comes. */
    public synchronized boolean take(Runnable wake) {
        line.add(wake);
        return line.iterator().next().equals(wake);
    }

    /** Ends a turn, or the wait for one. */
    public synchronized void leave(Runnable wake) {
        boolean hadTurn = !line.isEmpty() && line.iterator().next().equals(wake);
        line.remove(wake);
        if (hadTurn && !line.isEmpty()) {
            line.iterator().next().run();
        }
    }
}
