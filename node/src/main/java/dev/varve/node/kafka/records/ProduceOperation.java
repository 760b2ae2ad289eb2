package dev.varve.node.kafka.records;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.varve.node.coordinator.transaction.ProducerEpoch;
import dev.varve.node.coordinator.transaction.TransactionPartition;
import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.common.KafkaErrors;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.metadata.QuotaType;
import dev.varve.node.metadata.TopicImage;
import dev.varve.replication.PartitionId;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.net.WriteQueueBudget;
import dev.varve.replication.raft.Payload;
import dev.varve.replication.replica.ReplicaError;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.Request;
import dev.varve.replication.replica.WriteMode;
import dev.varve.replication.replica.transaction.Enrolment;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.BatchError;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.producer.AppendInfo;
import dev.varve.storage.transaction.OpenTransactions;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Consumer;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceRequestData.PartitionProduceData;
import org.apache.kafka.common.message.ProduceRequestData.TopicProduceData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.message.ProduceResponseData.BatchIndexAndErrorMessage;
import org.apache.kafka.common.message.ProduceResponseData.NodeEndpoint;
import org.apache.kafka.common.message.ProduceResponseData.PartitionProduceResponse;
import org.apache.kafka.common.message.ProduceResponseData.TopicProduceResponse;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.CompressionType;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.resource.ResourceType;
import org.jspecify.annotations.Nullable;

/**
 * One Produce request, on its connection's event loop. Each partition's batch goes through {@link #findLeader}, then
 * {@link PartitionWrite}'s {@code validate}, {@code reserveQueueRoom}, {@code sendToReplica} and {@code onReplicaResult}.
 * The response is sent once every replica has answered, as with Kafka's DelayedProduce.
 */
final class ProduceOperation {
    private static final short ACKS_ALL = -1;
    private static final int FIRST_WITH_ZSTD = 7;
    private static final int FIRST_WITH_LEADER_HINT = 10;
    private static final int FIRST_WITH_ABORTABLE = 11;
    private static final int FIRST_THAT_ENROLS = 12;

    /** Record errors share their messages, so several count as one entry against the heap limit. */
    private static final int RECORD_ERRORS_PER_ENTRY = 4;

    /** By then a client with default settings has given up on the request. */
    private static final long MAX_QUEUE_WAIT_NANOS = SECONDS.toNanos(30);

    /** One partition of the request, and its place in the response. */
    private record Entry(TopicProduceData topic, PartitionProduceData partition, PartitionProduceResponse answer) {}

    private final ProduceHandler handler;
    private final ProduceRequestData request;
    private final RequestContext context;
    private final ProduceResponseData response = new ProduceResponseData();
    private final LeaderHints leaderHints;
    private final ArrayDeque<Entry> unstarted = new ArrayDeque<>();
    private final long startNanos = System.nanoTime();
    private @Nullable String failure;
    private boolean paused;

    /** The replicas that have yet to answer, plus one until every batch has been sent to its replica. */
    private int outstanding = 1;

    ProduceOperation(ProduceHandler handler, ProduceRequestData request, RequestContext context) {
        this.handler = handler;
        this.request = request;
        this.context = context;
        leaderHints = new LeaderHints(handler.cluster(), context.connection().listener());
    }

    void start() {
        for (TopicProduceData topic : request.topicData()) {
            TopicProduceResponse topicResponse =
                    new TopicProduceResponse().setName(topic.name()).setTopicId(topic.topicId());
            response.responses().add(topicResponse);
            for (PartitionProduceData partition : topic.partitionData()) {
                PartitionProduceResponse answer = new PartitionProduceResponse()
                        .setIndex(partition.index())
                        .setBaseOffset(-1);
                topicResponse.partitionResponses().add(answer);
                unstarted.add(new Entry(topic, partition, answer));
            }
        }
        applyQuota();
        startWrites();
    }

    /** A client that is further over its quota than a pause makes up for must retry. One with acks=0 has waited instead. */
    private void applyQuota() {
        boolean refused = request.acks() != 0 && context.throttle().owesMoreThanAPause(QuotaType.PRODUCE);
        context.throttle().charge(QuotaType.PRODUCE, refused ? 0 : context.requestBytes());
        if (refused) {
            // Not THROTTLING_QUOTA_EXCEEDED, which only some producers retry.
            unstarted.forEach(entry ->
                    fail(entry.answer(), Errors.REQUEST_TIMED_OUT, "The client is far over its producer_byte_rate."));
            unstarted.clear();
            // Or a request that was sent behind this one could be written before its retry.
            context.connection().closeAfterPause();
        }
    }

    private void cancelOnAbort(CompletableFuture<?> awaited) {
        context.onAbandoned(() -> {
            // A producer with acks=0 may close as soon as it has sent, and its records still count.
            if (context.connection().isAborted()) {
                awaited.cancel(false);
            }
        });
    }

    /** Batches reach their replicas in order, so one that waits for a validation thread or for room pauses the rest. */
    private void startWrites() {
        while (!paused && !unstarted.isEmpty()) {
            PartitionWrite write = findLeader(unstarted.removeFirst());
            if (write != null) {
                write.validate();
            }
        }
        if (paused) {
            context.chargeWaitingFrame();
        } else {
            context.handOver();
            onPartitionDone();
        }
    }

    /** Returns null if it has answered the partition with an error. The checks come in Kafka's order. */
    private @Nullable PartitionWrite findLeader(Entry entry) {
        ClusterState.Lookup found = handler.cluster()
                .authorizeAndFindLeader(
                        context.access(),
                        AclOperation.WRITE,
                        entry.topic().name(),
                        entry.topic().topicId(),
                        entry.partition().index(),
                        ClusterState.NO_EPOCH);
        ReplicaHandle replica = found.replica();
        PartitionProduceResponse answer = entry.answer();
        ByteBuffer bytes = entry.partition().records() instanceof MemoryRecords records
                ? records.buffer()
                : ByteBuffer.allocate(0);
        // A copy is refused here, before a transaction can enrol it and so have a marker written to it.
        Optional<TopicImage> copy = replica == null || replica.config().mode() == WriteMode.CLIENTS
                ? Optional.empty()
                : handler.cluster()
                        .image()
                        .topic(replica.spec().partition().topicId())
                        .filter(topic -> topic.mode() != WriteMode.CLIENTS);
        if (isTransactional(bytes) && !mayWriteTransaction()) {
            fail(answer, Errors.TRANSACTIONAL_ID_AUTHORIZATION_FAILED, null);
        } else if (found.partition() != null && context.version() < FIRST_WITH_ZSTD && isZstd(bytes)) {
            fail(answer, Errors.UNSUPPORTED_COMPRESSION_TYPE, null);
        } else if (found.partition() != null && (request.acks() < ACKS_ALL || request.acks() > 1)) {
            fail(answer, Errors.INVALID_REQUIRED_ACKS, null);
        } else if (copy.isPresent()) {
            fail(
                    answer,
                    copy.get().mode() == WriteMode.COPYING
                            ? Errors.POLICY_VIOLATION
                            : KafkaErrors.of(ReplicaError.WRONG_MODE),
                    copy.get().whyReadOnly());
        } else if (replica == null) {
            failWithLeaderHint(answer, found.error(), found.partition());
        } else if (replica.spec().isInternal()) {
            fail(
                    answer,
                    Errors.INVALID_TOPIC_EXCEPTION,
                    "Only its coordinators write to " + replica.spec().topic());
        } else {
            return new PartitionWrite(replica, bytes, answer);
        }
        return null;
    }

    private static boolean isTransactional(ByteBuffer bytes) {
        return bytes.remaining() >= Batch.HEADER_BYTES
                && Batch.first(bytes).hasPlausibleHeader()
                && Batch.first(bytes).isTransactional();
    }

    private boolean mayWriteTransaction() {
        return request.transactionalId() != null
                && context.access()
                        .allowsOrLogs(AclOperation.WRITE, ResourceType.TRANSACTIONAL_ID, request.transactionalId());
    }

    private static boolean isZstd(ByteBuffer bytes) {
        return bytes.remaining() >= Batch.HEADER_BYTES && Batch.first(bytes).codec() == CompressionType.ZSTD.id;
    }

    /** One batch on its way to the replica that leads its partition. */
    private final class PartitionWrite {
        private final ReplicaHandle replica;
        private final ByteBuffer bytes;
        private final PartitionProduceResponse answer;

        /** Null unless the topic has another codec than the producer used. */
        private @Nullable Batch recompressed;

        PartitionWrite(ReplicaHandle replica, ByteBuffer bytes, PartitionProduceResponse answer) {
            this.replica = replica;
            this.bytes = bytes;
            this.answer = answer;
        }

        void validate() {
            continueAfter(
                    handler.validator()
                            .check(
                                    replica.config().rules(),
                                    bytes,
                                    () -> !context.connection().isAborted()),
                    this::onValidated);
        }

        private void onValidated(CompletableFuture<Optional<Batch>> validation) {
            try {
                recompressed = validation.join().orElse(null);
            } catch (CompletionException e) {
                if (!(e.getCause() instanceof InvalidBatchException invalid)) {
                    throw e;
                }
                reject(invalid);
                return;
            }
            continueAfter(reserveQueueRoom(), this::sendToReplica);
        }

        private void reject(InvalidBatchException invalid) {
            if (invalid.error() == BatchError.INVALID || invalid.error() == BatchError.TIMESTAMP_OUT_OF_RANGE) {
                answer.setLogStartOffset(replica.status().logStart());
            }
            fail(answer, KafkaErrors.of(invalid.error()), invalid.getMessage());
            context.chargeEntries(invalid.recordErrors().size() / RECORD_ERRORS_PER_ENTRY);
            answer.setRecordErrors(invalid.recordErrors().stream()
                    .map(error -> new BatchIndexAndErrorMessage()
                            .setBatchIndex(error.index())
                            .setBatchIndexErrorMessage(error.message()))
                    .toList());
        }

        /** Completes with the action that gives the room back, or fails if the wait is too long. */
        private CompletableFuture<Runnable> reserveQueueRoom() {
            CompletableFuture<Runnable> room = handler.queues()
                    .reserve(new WriteQueueBudget.Batch(
                            replica.directoryId(),
                            replica.spec().partition(),
                            recompressed != null ? recompressed : context,
                            recompressed != null ? recompressed.sizeInBytes() : context.pinnedBytes()));
            if (room.isDone()) {
                return room;
            }
            handler.queueLimit()
                    .reached("%s has its share of the writes that wait for its disk, so its producers have to wait"
                            .formatted(replica.spec().name()));
            cancelOnAbort(room);
            return room.orTimeout(startNanos + MAX_QUEUE_WAIT_NANOS - System.nanoTime(), NANOSECONDS);
        }

        private void sendToReplica(CompletableFuture<Runnable> room) {
            if (room.isCompletedExceptionally()) {
                fail(answer, Errors.REQUEST_TIMED_OUT, "The leader has too many writes waiting for its disk.");
                return;
            }
            outstanding++;
            Payload payload = recompressed != null ? Payload.of(recompressed.bytes()) : context.payloadOf(bytes);
            recompressed = null; // Or its bytes would stay on the heap until the write commits.
            Batch batch = Batch.first(payload.bytes());
            var produce = new Request.Produce(
                    payload,
                    // A transaction could otherwise commit without a batch that a failover has lost.
                    request.acks() == ACKS_ALL || batch.isTransactional(),
                    request.timeoutMs(),
                    OptionalLong.empty(),
                    context.onLoop(this::onReplicaResult),
                    room.join());
            replica.send(batch.isTransactional() ? inTransaction(produce, batch) : produce);
        }

        private Request inTransaction(Request.Produce produce, Batch batch) {
            PartitionId partition = replica.spec().partition();
            boolean enrols = context.version() >= FIRST_THAT_ENROLS;
            Enrolment enrolment = handler.cluster()
                    .image()
                    .topic(partition.topicId())
                    .map(topic -> handler.enrolments()
                            .of(
                                    request.transactionalId(),
                                    new ProducerEpoch(batch.producerId(), batch.producerEpoch()),
                                    enrols,
                                    TransactionPartition.of(topic, partition.index())))
                    .orElse(replyTo -> replyTo.accept(
                            new Enrolment.Refused(Enrolment.Reason.UNAVAILABLE, "The topic has been deleted.")));
            return new Request.ProduceInTransaction(produce, enrols, enrolment);
        }

        private void onReplicaResult(ReplicaResult<AppendInfo> result) {
            answer.setLogStartOffset(replica.status().logStart());
            if (result instanceof ReplicaResult.Done<AppendInfo> done) {
                answer.setBaseOffset(done.value().baseOffset());
                if (replica.config().rules().logAppendTime()) {
                    answer.setLogAppendTimeMs(done.value().maxTimestamp());
                }
            } else if (result instanceof ReplicaResult.Refused<AppendInfo> refused) {
                failWithLeaderHint(
                        answer, KafkaErrors.of(refused.reason()), replica.spec().partition());
                answer.setErrorMessage(KafkaErrors.messageOf(refused.reason()));
                if (refused.reason() == ReplicaError.TOO_MANY_TRANSACTIONS) {
                    handler.transactionLimit()
                            .reached("%s has %d open transactions, so new ones have to wait"
                                    .formatted(replica.spec().name(), OpenTransactions.MAX));
                }
            } else if (result instanceof ReplicaResult.NotEnrolled<AppendInfo> outside) {
                answer.setLogStartOffset(-1);
                fail(
                        answer,
                        KafkaErrors.of(
                                outside.refusal().reason(),
                                context.version() >= FIRST_WITH_ABORTABLE,
                                Errors.NOT_ENOUGH_REPLICAS),
                        outside.refusal().message());
            } else if (result instanceof ReplicaResult.Invalid<AppendInfo> invalid) {
                fail(
                        answer,
                        KafkaErrors.of(invalid.cause().error()),
                        invalid.cause().getMessage());
            }
            onPartitionDone();
        }
    }

    /** Runs the next step at once if the future is done, and otherwise pauses the request. Cancelling the future ends the request. */
    private <T> void continueAfter(CompletableFuture<T> awaited, Consumer<CompletableFuture<T>> next) {
        if (awaited.isDone() && !awaited.isCancelled()) {
            next.accept(awaited);
            return;
        }
        paused = true;
        // Queued even from this loop, where it could otherwise run before the request has finished pausing.
        var unused = awaited.whenCompleteAsync(
                (value, error) -> context.guard(() -> resume(awaited, next)),
                context.connection().loop());
    }

    private <T> void resume(CompletableFuture<T> awaited, Consumer<CompletableFuture<T>> next) {
        paused = false;
        if (awaited.isCancelled()) {
            context.finishSilently();
        } else {
            next.accept(awaited);
            startWrites();
        }
    }

    private void failWithLeaderHint(PartitionProduceResponse answer, Errors error, @Nullable PartitionId partition) {
        fail(answer, error, null);
        if (error == Errors.NOT_LEADER_OR_FOLLOWER
                && partition != null
                && context.version() >= FIRST_WITH_LEADER_HINT) {
            leaderHints
                    .add(partition)
                    .ifPresent(leader ->
                            answer.currentLeader().setLeaderId(leader.id()).setLeaderEpoch(leader.epoch()));
        }
    }

    private void fail(PartitionProduceResponse answer, Errors error, @Nullable String message) {
        answer.setErrorCode(error.code()).setErrorMessage(message);
        failure = message != null ? message : error.name();
    }

    private void onPartitionDone() {
        if (--outstanding > 0) {
            return;
        }
        if (request.acks() != 0) {
            reply();
        } else if (failure != null) {
            // A closed connection is the only signal that such a producer gets.
            context.abort("a write with acks=0 has failed: " + failure);
        } else {
            context.finishSilently();
        }
    }

    private void reply() {
        for (ClusterState.Broker leader : leaderHints.brokers()) {
            response.nodeEndpoints()
                    .add(new NodeEndpoint()
                            .setNodeId(leader.id())
                            .setHost(leader.host())
                            .setPort(leader.port())
                            .setRack(leader.rack()));
        }
        context.reply(response);
    }
}
