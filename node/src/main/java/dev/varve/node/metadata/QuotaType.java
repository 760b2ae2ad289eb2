package dev.varve.node.metadata;

import java.util.Optional;
import java.util.stream.Stream;

/** The kinds of client quota, each of which holds for one node. */
public enum QuotaType {
    PRODUCE("producer_byte_rate", 1),
    FETCH("consumer_byte_rate", 1),
    /** A share of one thread's time, which is counted in nanoseconds. */
    REQUEST("request_percentage", 1e7);

    private final String key;
    private final double unitsPerValue;

    QuotaType(String key, double unitsPerValue) {
        this.key = key;
        this.unitsPerValue = unitsPerValue;
    }

    public static Optional<QuotaType> withKey(String key) {
        return Stream.of(values()).filter(type -> type.key.equals(key)).findFirst();
    }

    /** Kafka's name. */
    public String key() {
        return key;
    }

    /** The bytes or nanoseconds that a quota of this value allows each second. */
    public double unitsPerSecond(double value) {
        return value * unitsPerValue;
    }
}
