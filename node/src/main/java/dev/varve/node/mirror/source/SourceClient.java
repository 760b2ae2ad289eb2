package dev.varve.node.mirror.source;

import static java.util.stream.Collectors.toMap;

import dev.varve.node.config.Address;
import dev.varve.node.security.ClientChannels;
import dev.varve.node.util.KafkaIds;
import dev.varve.node.util.Text;
import dev.varve.storage.batch.FetchedBatches;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.copy.SourceRead;
import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.apache.kafka.clients.ApiVersions;
import org.apache.kafka.clients.BootstrapConfiguration;
import org.apache.kafka.clients.ManualMetadataUpdater;
import org.apache.kafka.clients.MetadataRecoveryStrategy;
import org.apache.kafka.clients.NetworkClient;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.ListOffsetsRequestData;
import org.apache.kafka.common.metrics.Metrics;
import org.apache.kafka.common.network.Selectable;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.requests.AbstractResponse;
import org.apache.kafka.common.requests.FetchRequest;
import org.apache.kafka.common.requests.FetchResponse;
import org.apache.kafka.common.requests.ListOffsetsRequest;
import org.apache.kafka.common.requests.ListOffsetsResponse;
import org.apache.kafka.common.requests.MetadataRequest;
import org.apache.kafka.common.requests.MetadataResponse;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.common.utils.internals.LogContext;

/**
 * Fetches raw batches, which Kafka's consumer would decode and filter. It reads up to the high watermark and not the last
 * stable offset, since the marker of a decided transaction may lie beyond that. One thread uses it, and {@link #poll}
 * completes its futures.
 */
public final class SourceClient implements AutoCloseable {

    /** One larger batch cannot be copied. */
    public static final int MAX_RESPONSE_BYTES = 96 << 20;

    private static final int REQUEST_TIMEOUT_MS = 10_000;
    private static final int CONNECT_TIMEOUT_MS = 5000;
    private static final int RECONNECT_MS = 200;
    private static final short LAST_FETCH_BY_NAME = 12;

    public record Wanted(SourcePartition partition, int leaderEpoch, long offset) {}

    /** One partition's part of a Fetch response. */
    public record Fetched(FetchResponseData.PartitionData data) {

        public boolean isOutOfRange() {
            return data.errorCode() == Errors.OFFSET_OUT_OF_RANGE.code();
        }

        public boolean startsInOldFormat() {
            return FetchedBatches.startsInOldFormat(bytes());
        }

        void requireNoError() throws IOException {
            if (data.errorCode() != Errors.NONE.code()) {
                throw new IOException(describe(Errors.forCode(data.errorCode())));
            }
        }

        public SourceRead read() throws IOException {
            requireNoError();
            try {
                return new SourceRead(
                        FetchedBatches.of(bytes()), data.logStartOffset(), data.highWatermark(), ArrivalTag.in(data));
            } catch (InvalidBatchException e) {
                throw new IOException("the source has sent damaged records: " + e.getMessage(), e);
            }
        }

        private ByteBuffer bytes() {
            return data.records() instanceof MemoryRecords records ? records.buffer() : ByteBuffer.allocate(0);
        }
    }

    private final Metrics metrics = new Metrics();
    private final NetworkClient client;

    /** Metadata is asked for over connections of its own, so that it does not wait behind a fetch. */
    private final List<Node> contacts = new ArrayList<>();

    public SourceClient(Map<String, Object> settings) throws IOException {
        try {
            var config = new AdminClientConfig(settings);
            for (String server : config.getList("bootstrap.servers")) {
                Address address = Address.parse(server)
                        .orElseThrow(() -> new IOException(Text.quote(server) + " is not HOST:PORT"));
                contacts.add(new Node(-1 - contacts.size(), address.host(), address.port()));
            }

            client = new NetworkClient(
                    ClientChannels.selector(config, metrics, MAX_RESPONSE_BYTES),
                    new ManualMetadataUpdater(),
                    config.getString("client.id"),
                    1,
                    RECONNECT_MS,
                    5L * RECONNECT_MS,
                    Selectable.USE_DEFAULT_BUFFER_SIZE,
                    Selectable.USE_DEFAULT_BUFFER_SIZE,
                    REQUEST_TIMEOUT_MS,
                    CONNECT_TIMEOUT_MS,
                    CONNECT_TIMEOUT_MS,
                    Time.SYSTEM,
                    true,
                    new ApiVersions(),
                    new LogContext(),
                    MetadataRecoveryStrategy.NONE,
                    BootstrapConfiguration.DISABLED,
                    false);
        } catch (KafkaException e) {
            throw new IOException("the client settings cannot be used: " + SourceAdmin.describe(e), e);
        }
    }

    /** Blocks, and tries each broker that it knows of once. */
    public SourceLeaders leaders(Collection<String> topics) throws IOException {
        IOException failure = new IOException("no broker is named");
        for (int left = contacts.size(); left > 0; left--) {
            Node contact = contacts.get(0);
            try {
                awaitReady(contact);
                var leaders = new SourceLeaders((MetadataResponse)
                        await(send(contact, new MetadataRequest.Builder(List.copyOf(topics), false))));
                leaders.brokers().stream()
                        .filter(broker -> contacts.stream()
                                .noneMatch(
                                        known -> known.host().equals(broker.host()) && known.port() == broker.port()))
                        .toList()
                        .forEach(broker -> contacts.add(new Node(-1 - contacts.size(), broker.host(), broker.port())));
                return leaders;
            } catch (IOException e) {
                failure = e;
                Collections.rotate(contacts, -1);
            }
        }
        throw failure;
    }

    /** Whether a request can be sent now. It begins to connect, and throws while that is known to have failed. */
    public boolean isReady(Node broker) throws IOException {
        if (client.ready(broker, System.currentTimeMillis())) {
            return true;
        }
        if (client.connectionFailed(broker)) {
            throw unreachable(broker);
        }
        return false;
    }

    private IOException unreachable(Node broker) {
        String address = new Address(broker.host(), broker.port()).toString();
        var refusal = client.authenticationException(broker);
        return refusal != null
                ? new LoginException("%s refuses the login: %s".formatted(address, SourceAdmin.describe(refusal)))
                : new IOException(address + " cannot be reached, or has closed the connection");
    }

    /** Trying again would not help. */
    static final class LoginException extends IOException {
        private static final long serialVersionUID = 1L;

        LoginException(String message) {
            super(message);
        }
    }

    /** The broker must be ready. */
    public CompletableFuture<Map<Wanted, Fetched>> fetch(
            Node broker, List<Wanted> wanted, int maxBytes, int maxWaitMs) {
        FetchRequestData request =
                new FetchRequestData().setMaxBytes(maxBytes).setMinBytes(1).setMaxWaitMs(maxWaitMs);
        Map<List<?>, Wanted> byKey = new HashMap<>();
        FetchRequestData.FetchTopic topic = null;
        for (Wanted each : wanted) {
            SourcePartition partition = each.partition();
            Uuid id = KafkaIds.toKafka(partition.topicId());
            if (topic == null || !topic.topic().equals(partition.topic())) {
                topic = new FetchRequestData.FetchTopic()
                        .setTopic(partition.topic())
                        .setTopicId(id);
                request.topics().add(topic);
            }
            topic.partitions()
                    .add(new FetchRequestData.FetchPartition()
                            .setPartition(partition.index())
                            .setCurrentLeaderEpoch(each.leaderEpoch())
                            .setFetchOffset(each.offset())
                            .setPartitionMaxBytes(maxBytes));
            byKey.put(List.of(partition.topic(), partition.index()), each);
            byKey.put(List.of(id, partition.index()), each);
        }
        boolean byName =
                wanted.stream().anyMatch(each -> each.partition().topicId().equals(SourcePartition.NO_ID));
        var builder =
                new AbstractRequest.Builder<FetchRequest>(
                        ApiKeys.FETCH,
                        ApiKeys.FETCH.oldestVersion(),
                        byName ? LAST_FETCH_BY_NAME : ApiKeys.FETCH.latestVersion(false)) {
                    @Override
                    public FetchRequest build(short version) {
                        ArrivalTag.askFor(request, version);
                        return new FetchRequest(request, version);
                    }
                };
        return send(broker, builder).thenApply(answer -> {
            FetchResponseData response = ((FetchResponse) answer).data();
            Map<Wanted, Fetched> fetched = new HashMap<>();
            response.responses()
                    .forEach(each -> each.partitions()
                            .forEach(data -> fetched.put(
                                    byKey.get(List.of(
                                            each.topic().isEmpty() ? each.topicId() : each.topic(),
                                            data.partitionIndex())),
                                    new Fetched(data))));
            // A broker that throttles its client leaves partitions out.
            wanted.forEach(each -> fetched.putIfAbsent(
                    each,
                    new Fetched(new FetchResponseData.PartitionData()
                            .setErrorCode(
                                    response.errorCode() != 0
                                            ? response.errorCode()
                                            : Errors.THROTTLING_QUOTA_EXCEEDED.code()))));
            return fetched;
        });
    }

    /** The broker must be ready. A partition that it refuses is left out. */
    public CompletableFuture<Map<Wanted, Long>> logStarts(Node broker, List<Wanted> wanted) {
        Map<TopicPartition, Wanted> byName = wanted.stream()
                .collect(toMap(
                        each -> new TopicPartition(
                                each.partition().topic(), each.partition().index()),
                        each -> each));
        Map<TopicPartition, ListOffsetsRequestData.ListOffsetsPartition> asked = new HashMap<>();
        byName.forEach((partition, each) -> asked.put(
                partition,
                new ListOffsetsRequestData.ListOffsetsPartition()
                        .setPartitionIndex(partition.partition())
                        .setCurrentLeaderEpoch(each.leaderEpoch())
                        .setTimestamp(ListOffsetsRequest.EARLIEST_TIMESTAMP)));
        return send(
                        broker,
                        ListOffsetsRequest.Builder.forConsumer(true, IsolationLevel.READ_UNCOMMITTED)
                                .setTimeoutMs(REQUEST_TIMEOUT_MS)
                                .setTargetTimes(ListOffsetsRequest.toListOffsetsTopics(asked)))
                .thenApply(answer -> {
                    Map<Wanted, Long> starts = new HashMap<>();
                    ((ListOffsetsResponse) answer)
                            .topics()
                            .forEach(topic -> topic.partitions().stream()
                                    .filter(partition -> partition.errorCode() == Errors.NONE.code())
                                    .forEach(partition -> starts.put(
                                            byName.get(new TopicPartition(topic.name(), partition.partitionIndex())),
                                            partition.offset())));
                    return starts;
                });
    }

    private CompletableFuture<AbstractResponse> send(Node broker, AbstractRequest.Builder<?> request) {
        CompletableFuture<AbstractResponse> answer = new CompletableFuture<>();
        long nowMs = System.currentTimeMillis();
        client.send(
                client.newClientRequest(broker.idString(), request, nowMs, true, REQUEST_TIMEOUT_MS, response -> {
                    if (response.hasResponse()) {
                        answer.complete(response.responseBody());
                    } else {
                        answer.completeExceptionally(
                                response.versionMismatch() != null
                                        ? new IOException("the source is older than Kafka 2.1")
                                        : unreachable(broker));
                    }
                }),
                nowMs);
        return answer;
    }

    void awaitReady(Node broker) throws IOException {
        while (!isReady(broker)) {
            poll(RECONNECT_MS);
        }
    }

    <T> T await(CompletableFuture<T> answer) throws IOException {
        while (!answer.isDone()) {
            poll(RECONNECT_MS);
        }
        try {
            return answer.join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof IOException failure ? failure : new IOException(e.getCause());
        }
    }

    /** Throws if the other side does not speak Kafka's protocol. The client is of no use then. */
    public void poll(long timeoutMs) throws IOException {
        try {
            client.poll(timeoutMs, System.currentTimeMillis());
        } catch (KafkaException | IllegalStateException | BufferUnderflowException e) {
            throw new IOException("the source's answer makes no sense: " + SourceAdmin.describe(e), e);
        }
    }

    /** Ends a {@link #poll}. Any thread may call it. */
    public void wakeUp() {
        client.wakeup();
    }

    static String describe(Errors error) {
        return error == Errors.TOPIC_AUTHORIZATION_FAILED
                ? "the user may not read this topic at the source"
                : "the source answers " + error.name();
    }

    @Override
    public void close() {
        client.close();
        metrics.close();
    }
}
