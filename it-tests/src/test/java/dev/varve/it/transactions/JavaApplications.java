package dev.varve.it.transactions;

import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.internals.Exit;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.state.Stores;
import org.apache.kafka.tools.TransactionalMessageCopier;

/** Two applications in one process, which runs until it is killed. Both read the topic "input". */
public final class JavaApplications {
    private JavaApplications() {}

    /** The arguments are the servers, the Streams application's id and state directory, and the copier's transactional id. */
    public static void main(String[] arguments) throws Exception {
        countByKey(arguments[0], arguments[1], arguments[2]);
        // The copier reads its offsets before it fences its predecessor, and so would wait out that one's timeout.
        try (Admin admin = Admin.create(Map.of("bootstrap.servers", arguments[0]))) {
            admin.fenceProducers(List.of(arguments[3])).all().get();
        }
        // The copier ends when it has caught up.
        Exit.setExitProcedure((status, message) -> {});
        Exit.setShutdownHookAdder((name, hook) -> {});
        while (true) {
            TransactionalMessageCopier.main(new String[] {
                "--broker-list",
                arguments[0],
                "--input-topic",
                "input",
                "--input-partition",
                "0",
                "--output-topic",
                "copier",
                "--consumer-group",
                "copier",
                "--transactional-id",
                arguments[3],
                "--transaction-size",
                "100",
                "--enable-random-aborts"
            });
        }
    }

    /** Through a repartition topic and a store, which a new instance must restore from the changelog. */
    private static void countByKey(String servers, String application, String stateDirectory) {
        StreamsBuilder topology = new StreamsBuilder();
        topology.stream("input", Consumed.with(Serdes.String(), Serdes.String()))
                .groupBy((key, value) -> key, Grouped.with(Serdes.String(), Serdes.String()))
                .count(Materialized.as(Stores.inMemoryKeyValueStore("counts")))
                .toStream()
                .mapValues((key, count) -> key + "=" + count)
                .to("streams", Produced.with(Serdes.String(), Serdes.String()));
        new KafkaStreams(
                        topology.build(),
                        new StreamsConfig(Map.of(
                                "application.id",
                                application,
                                "bootstrap.servers",
                                servers,
                                "processing.guarantee",
                                "exactly_once_v2",
                                "statestore.cache.max.bytes",
                                0,
                                "state.dir",
                                stateDirectory,
                                "main.consumer.group.instance.id",
                                "only",
                                "default.key.serde",
                                Serdes.StringSerde.class,
                                "reconnect.backoff.max.ms",
                                100)))
                .start();
    }
}
