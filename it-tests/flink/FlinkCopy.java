import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.kafka.sink.KafkaRecordSerializationSchema;
import org.apache.flink.connector.kafka.sink.KafkaSink;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Copies the topic "input" to "flink" exactly once. The arguments are the servers and a directory for checkpoints. */
public final class FlinkCopy {
    private FlinkCopy() {}

    public static void main(String[] arguments) throws Exception {
        String servers = arguments[0];
        Path checkpoints = Files.createDirectories(Path.of(arguments[1]));
        Configuration settings = new Configuration();
        settings.setString("execution.checkpointing.interval", "300 ms");
        settings.setString("execution.checkpointing.dir", "file://" + checkpoints);
        settings.setString("execution.checkpointing.externalized-checkpoint-retention", "RETAIN_ON_CANCELLATION");
        settings.setString("rest.bind-address", "127.0.0.1");
        latestIn(checkpoints).ifPresent(latest -> settings.setString("execution.state-recovery.path", "file://" + latest));

        var source = KafkaSource.<String>builder()
                .setBootstrapServers(servers)
                .setTopics("input")
                .setValueOnlyDeserializer(new SimpleStringSchema())
                .build();
        var sink = KafkaSink.<String>builder()
                .setBootstrapServers(servers)
                .setDeliveryGuarantee(DeliveryGuarantee.EXACTLY_ONCE)
                .setTransactionalIdPrefix("flink")
                // Flink asks for an hour, and Kafka's and Varve's default limit is 15 minutes.
                .setProperty("transaction.timeout.ms", "900000")
                .setRecordSerializer(KafkaRecordSerializationSchema.builder()
                        .setTopic("flink")
                        .setValueSerializationSchema(new SimpleStringSchema())
                        .build())
                .build();
        var job = StreamExecutionEnvironment.createLocalEnvironment(2, settings);
        job.fromSource(source, WatermarkStrategy.noWatermarks(), "input").rebalance().sinkTo(sink).uid("sink");
        job.execute();
    }

    /** A restored job numbers its checkpoints on from the one that it has restored. */
    private static Optional<Path> latestIn(Path checkpoints) throws IOException {
        try (Stream<Path> files = Files.walk(checkpoints)) {
            return files.filter(file -> file.endsWith("_metadata"))
                    .map(Path::getParent)
                    .max(Comparator.comparingLong(
                            directory -> Long.parseLong(directory.getFileName().toString().substring("chk-".length()))));
        }
    }
}
