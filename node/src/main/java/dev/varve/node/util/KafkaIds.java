package dev.varve.node.util;

import java.util.UUID;
import org.apache.kafka.common.Uuid;

/** Converts between Kafka's ids and the JDK's. */
public final class KafkaIds {
    private KafkaIds() {}

    public static Uuid toKafka(UUID id) {
        return new Uuid(id.getMostSignificantBits(), id.getLeastSignificantBits());
    }

    public static UUID fromKafka(Uuid id) {
        return new UUID(id.getMostSignificantBits(), id.getLeastSignificantBits());
    }
}
