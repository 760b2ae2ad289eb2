package dev.varve.node.limit;

import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.LongSupplier;

/** All limits of one node. Thread-safe. */
public final class LimitMonitor {
    private final LongSupplier nanoClock;
    private final Map<String, Limit> limits = new ConcurrentSkipListMap<>();

    public LimitMonitor() {
        this(System::nanoTime);
    }

    LimitMonitor(LongSupplier nanoClock) {
        this.nanoClock = nanoClock;
    }

    /**
     * The limit of this name, which is a constant in snake case and becomes a metric's label. Ask for it at the start,
     * so that its series exists before it is first reached.
     */
    public Limit named(String name) {
        return limits.computeIfAbsent(name, key -> new Limit(name, nanoClock));
    }

    /** In the order of their names. */
    public List<Limit> all() {
        return List.copyOf(limits.values());
    }
}
