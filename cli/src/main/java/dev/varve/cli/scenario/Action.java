package dev.varve.cli.scenario;

import dev.varve.node.report.history.Story;
import dev.varve.node.util.HumanFormat;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** What a step does. */
sealed interface Action {
    record Begin() implements Action {}

    /** A value, or {@code key:value}, or {@code key:} for a tombstone. */
    record Item(@Nullable String key, @Nullable String value) {
        static Item of(String text) {
            int colon = text.indexOf(':');
            return colon < 0
                    ? new Item(null, text)
                    : new Item(text.substring(0, colon), colon == text.length() - 1 ? null : text.substring(colon + 1));
        }

        String text() {
            return (key == null ? "" : key + ":") + (value == null ? "" : value);
        }
    }

    /** Each record is a batch. Its value is padded with spaces to {@code valueBytes}, and {@code everyMs} is from one to the next. */
    record Write(
            List<Item> records,
            int valueBytes,
            long everyMs,
            boolean acksAll,
            NodeChoice node,
            @Nullable String transaction)
            implements Action {}

    record EndTransaction(String transaction, boolean commit) implements Action {}

    record Configure(Map<String, String> settings) implements Action {}

    record Reassign(List<Integer> nodes) implements Action {}

    record Wait(long ms) implements Action {}

    record Read(NodeChoice node) implements Action {}

    record Show() implements Action {}

    record Explain(OptionalLong offset) implements Action {}

    sealed interface Fault extends Action {}

    /** {@code replicationOnly} lets heartbeats pass. */
    record Cut(NodeChoice node, NodeChoice other, boolean oneWay, boolean replicationOnly) implements Fault {}

    record Heal() implements Fault {}

    record OnNodes(NodeFault fault, List<NodeChoice> nodes) implements Fault {}

    enum NodeFault {
        KILL,
        STOP,
        START,
        PAUSE,
        RESUME,
        POWER_CUT,
        TORN_POWER_CUT,
        WIPE,
        SCRUB
    }

    record Corrupt(NodeChoice node, long offset) implements Fault {}

    record Skew(NodeChoice node, long ms) implements Fault {}

    sealed interface Expectation extends Action {}

    /** One of these nodes leads, or with none, no node does. */
    record ExpectLeader(List<Integer> nodes) implements Expectation {}

    record ExpectDoubt(List<Integer> nodes) implements Expectation {}

    record ExpectRecords(NodeChoice node, List<String> records) implements Expectation {}

    record ExpectLost(List<String> records) implements Expectation {}

    /** About the last write. */
    record ExpectAcknowledged(boolean acknowledged) implements Expectation {}

    /** With no node, any node's entry counts. */
    record ExpectHistory(
            Story.Kind kind,
            boolean present,
            String words,
            @Nullable NodeChoice node) implements Expectation {}

    record ExpectFigure(Figure figure, Comparison comparison, long value, NodeChoice node) implements Expectation {}

    enum Figure {
        LOG_START,
        COMMIT,
        END,
        EPOCH,
        SEGMENTS,
        HOLES,
        BYTES,
        OLDEST;

        String word() {
            return HumanFormat.id(this).replace('_', '-');
        }
    }

    enum Comparison {
        EQUAL("="),
        BELOW("<"),
        AT_MOST("<="),
        ABOVE(">"),
        AT_LEAST(">=");

        final String symbol;

        Comparison(String symbol) {
            this.symbol = symbol;
        }

        boolean holds(long actual, long expected) {
            return switch (this) {
                case EQUAL -> actual == expected;
                case BELOW -> actual < expected;
                case AT_MOST -> actual <= expected;
                case ABOVE -> actual > expected;
                case AT_LEAST -> actual >= expected;
            };
        }
    }
}
