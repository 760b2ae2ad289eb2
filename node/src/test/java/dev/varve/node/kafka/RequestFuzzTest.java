package dev.varve.node.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.kafka.net.RequestDecoder;
import dev.varve.storage.testing.Fuzzing;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import org.apache.kafka.common.errors.InvalidRequestException;
import org.apache.kafka.common.message.AlterClientQuotasRequestData;
import org.apache.kafka.common.message.ApiMessageType;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.message.ListOffsetsRequestData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.requests.RequestHeader;
import org.apache.kafka.common.requests.RequestUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A request is refused as invalid, or decoded; and neither takes more memory than its size accounts for. */
public class RequestFuzzTest {
    private static final com.sun.management.ThreadMXBean THREADS =
            (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
    private static final List<ApiKeys> KEYS = Stream.of(ApiKeys.values())
            .filter(key -> key.hasValidVersion() && key.inScope(ApiMessageType.ListenerType.BROKER))
            .toList();

    public static void fuzzerTestOneInput(byte[] input) {
        if (input.length < RequestContext.MIN_REQUEST_BYTES) {
            return;
        }
        ApiKeys key =
                KEYS.stream().filter(known -> known.id == input[1]).findFirst().orElse(ApiKeys.PRODUCE);
        short version = (short) Math.max(key.oldestVersion(), Math.min(key.latestVersion(), input[3]));
        decode(input, key, version); // The first time may load classes.
        long before = THREADS.getCurrentThreadAllocatedBytes();
        decode(input, key, version);
        assertThat(THREADS.getCurrentThreadAllocatedBytes() - before).isLessThan(200_000 + 400L * input.length);
    }

    private static void decode(byte[] input, ApiKeys key, short version) {
        try {
            assertThat(RequestDecoder.decode(ByteBuffer.wrap(input), key, version)
                            .entries())
                    .isBetween(0, input.length);
        } catch (InvalidRequestException refused) {
            assertThat(refused.getMessage()).contains(key.name);
        }
    }

    private static byte[] encode(ApiMessage request, int version) {
        RequestHeader header = new RequestHeader(ApiKeys.forId(request.apiKey()), (short) version, "client", 1);
        return Fuzzing.bytesOf(RequestUtils.serialize(header.data(), header.headerVersion(), request, (short) version));
    }

    private static ListOffsetsRequestData listOffsets(int topics, int partitions) {
        return new ListOffsetsRequestData()
                .setTopics(Collections.nCopies(
                        topics,
                        new ListOffsetsRequestData.ListOffsetsTopic()
                                .setName("orders")
                                .setPartitions(Collections.nCopies(
                                        partitions,
                                        new ListOffsetsRequestData.ListOffsetsPartition().setPartitionIndex(9999)))));
    }

    @Test
    void mutatedRequestsAreRefusedOrDecodedCheaply() throws Exception {
        List<byte[]> valid = new ArrayList<>(List.of(encode(listOffsets(2, 2), 1), encode(listOffsets(2, 2), 7)));
        var quota = new AlterClientQuotasRequestData.EntryData()
                .setEntity(List.of(new AlterClientQuotasRequestData.EntityData().setEntityType("user")))
                .setOps(List.of(new AlterClientQuotasRequestData.OpData()
                        .setKey("producer_byte_rate")
                        .setValue(1)));
        valid.add(encode(new AlterClientQuotasRequestData().setEntries(List.of(quota)), 1));
        for (ApiKeys key : KEYS) {
            key.allVersions().forEach(version -> valid.add(encode(key.messageType.newRequest(), version)));
        }
        Fuzzing.run("request", valid, 30_000, RequestFuzzTest::fuzzerTestOneInput);
    }

    @ParameterizedTest
    @ValueSource(shorts = {1, 7})
    void theEntriesOfNestedArraysAreCountedExactlyAndLimitedTogether(short version) {
        assertThat(RequestDecoder.decode(
                                ByteBuffer.wrap(encode(listOffsets(1000, 119), version)), ApiKeys.LIST_OFFSETS, version)
                        .entries())
                .isEqualTo(RequestDecoder.MAX_ENTRIES);
        assertThatThrownBy(() -> RequestDecoder.decode(
                        ByteBuffer.wrap(encode(listOffsets(1000, 120), version)), ApiKeys.LIST_OFFSETS, version))
                .hasMessageContaining("more than 120000 entries");
    }

    @ParameterizedTest
    @ValueSource(shorts = {3, 9})
    void bytesAndRecordsAreNoEntries(short version) {
        ProduceRequestData produce = new ProduceRequestData();
        produce.topicData()
                .add(new ProduceRequestData.TopicProduceData()
                        .setName("t")
                        .setPartitionData(List.of(new ProduceRequestData.PartitionProduceData()
                                .setRecords(MemoryRecords.readableRecords(ByteBuffer.allocate(1 << 20))))));
        JoinGroupRequestData join = new JoinGroupRequestData();
        join.protocols().add(new JoinGroupRequestData.JoinGroupRequestProtocol().setMetadata(new byte[1 << 20]));
        assertThat(RequestDecoder.decode(ByteBuffer.wrap(encode(produce, version)), ApiKeys.PRODUCE, version)
                        .entries())
                .isEqualTo(2);
        assertThat(RequestDecoder.decode(ByteBuffer.wrap(encode(join, version)), ApiKeys.JOIN_GROUP, version)
                        .entries())
                .isEqualTo(1);
    }
}
