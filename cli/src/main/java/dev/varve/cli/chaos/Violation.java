package dev.varve.cli.chaos;

import dev.varve.node.util.HumanFormat;

/** A guarantee that a chaos run found to be broken. */
public record Violation(Kind kind, String partition, String detail) {
    public enum Kind {
        LOST,
        DUPLICATED,
        REORDERED,
        UNWRITTEN,
        WENT_BACK,
        DIVERGED,
        DELETED_EARLY,
        KEPT_TOO_LONG,
        KEY_CAME_BACK,
        ABORTED_READ,
        TORN_TRANSACTION,
        LOST_TRANSACTION,
        REPEATED_TRANSACTION,
        STABLE_OFFSET_WENT_BACK,
        STUCK
    }

    @Override
    public String toString() {
        return "%s in %s: %s".formatted(HumanFormat.id(kind).replace('_', ' '), partition, detail);
    }
}
