package dev.varve.it.formats;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.ScramCredentialInfo;
import org.apache.kafka.clients.admin.ScramMechanism;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.jspecify.annotations.Nullable;

/** What {@link ReleasedDataWriter} stores and {@link ReleasedDataIT} expects. Nothing in it expires with time. */
final class ReleasedData {
    static final Map<String, Object> NODE_SETTINGS = Map.of(
            "authorizer.class.name",
            "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users",
            "User:ANONYMOUS",
            "offsets.topic.num.partitions",
            1,
            "offsets.retention.minutes",
            Integer.MAX_VALUE);

    static final Map<String, Map<String, String>> TOPICS = Map.of(
            "orders", Map.of("retention.ms", "-1", "segment.bytes", "1024", "index.interval.bytes", "100"),
            "payments", Map.of("retention.ms", "-1", "segment.ms", "1000"),
            "latest",
                    Map.of(
                            "cleanup.policy",
                            "compact",
                            "max.compaction.lag.ms",
                            "1000",
                            "delete.retention.ms",
                            "9000000000000"),
            "expired", Map.of("retention.ms", "1000"));

    static final ConfigResource CLUSTER_DEFAULTS = new ConfigResource(ConfigResource.Type.BROKER, "");
    static final Map.Entry<String, String> CLUSTER_DEFAULT = Map.entry("message.max.bytes", "500000");

    static final TopicPartition ORDERS = new TopicPartition("orders", 0);
    static final int ORDER_COUNT = 200;

    /** Inside a batch of the second segment. */
    static final int ORDERS_START = 45;

    /** The first id that a cluster issues. */
    static final long PRODUCER_ID = 0;

    /** Half in each of two leader epochs. Only version 2 of the producer table keeps more than five. */
    static final int PAYMENT_BATCHES = 8;

    /** Compaction removes the first two, and keeps the tombstone. */
    static final List<SimpleRecord> UPDATES = List.of(
            record(0, "a", "old"),
            record(1, "b", "old"),
            record(2, "c", "kept"),
            record(3, "a", "new"),
            record(4, "b", null));

    static final int EXPIRED_COUNT = 3;

    static final String GROUP = "billing";
    static final String GROUP_INSTANCE = "billing-1";
    static final OffsetAndMetadata COMMITTED = new OffsetAndMetadata(50, "a note");

    /** Each one's password is {@link #passwordOf} its name. */
    static final Map<String, ScramCredentialInfo> USERS = Map.of(
            "ann", new ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096),
            "bob", new ScramCredentialInfo(ScramMechanism.SCRAM_SHA_256, 5000));

    static final AclBinding ANN_READS_ORDERS = new AclBinding(
            new ResourcePattern(ResourceType.TOPIC, "orders", PatternType.LITERAL),
            new AccessControlEntry("User:ann", "*", AclOperation.READ, AclPermissionType.ALLOW));
    static final AclBinding BOB_WRITES_PAYMENTS = new AclBinding(
            new ResourcePattern(ResourceType.TOPIC, "pay", PatternType.PREFIXED),
            new AccessControlEntry("User:bob", "127.0.0.1", AclOperation.WRITE, AclPermissionType.ALLOW));

    private ReleasedData() {}

    static String passwordOf(String user) {
        return user + "-secret";
    }

    static List<SimpleRecord> numbered(String prefix, int from, int to) {
        return IntStream.range(from, to)
                .mapToObj(i -> record(i, "key-" + i, prefix + "-" + i))
                .toList();
    }

    /** A batch of one record, whose offset is its sequence number. */
    static ByteBuffer payment(int sequence) {
        return MemoryRecords.withIdempotentRecords(
                        Compression.NONE,
                        PRODUCER_ID,
                        (short) 0,
                        sequence,
                        numbered("payment", sequence, sequence + 1).get(0))
                .buffer();
    }

    private static SimpleRecord record(int number, String key, @Nullable String value) {
        return new SimpleRecord(
                1_700_000_000_000L + 1000L * number,
                key.getBytes(UTF_8),
                value == null ? null : value.getBytes(UTF_8),
                new Header[] {new RecordHeader("number", new byte[] {(byte) number})});
    }
}
