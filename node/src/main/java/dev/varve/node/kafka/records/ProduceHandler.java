package dev.varve.node.kafka.records;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.varve.node.coordinator.group.OffsetsTopic;
import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.common.KafkaErrors;
import dev.varve.node.kafka.net.ApiHandler;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.limit.Limit;
import dev.varve.replication.PartitionId;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.net.WriteQueueBudget;
import dev.varve.replication.raft.Payload;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.Request;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.BatchError;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.producer.AppendInfo;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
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
import org.jspecify.annotations.Nullable;

/** Checks each partition's batch where it lies in the request, and hands that same memory to its replica. */
public record ProduceHandler(
        ClusterState cluster, ProduceValidator validator, WriteQueueBudget queues, Limit queueLimit)
        implements ApiHandler<ProduceRequestData> {
    private static final short ACKS_ALL = -1;
    private static final int FIRST_WITH_ZSTD = 7;
    private static final int FIRST_WITH_LEADER_HINT = 10;
    /** They share their messages, so each takes little of the heap. */
    private static final int RECORD_ERRORS_PER_ENTRY = 4;
    /** By then a client with the usual settings has given the request up. */
    private static final long MAX_QUEUE_WAIT_NANOS = SECONDS.toNanos(30);

    @Override
    public void handle(ProduceRequestData request, RequestContext context) {
        new ProduceOperation(request, context).start();
    }

    private final class ProduceOperation {
        private final ProduceRequestData request;
        private final RequestContext context;
        private final ProduceResponseData response = new ProduceResponseData();
        private final ArrayDeque<Runnable> unchecked = new ArrayDeque<>();
        private final long startNanos = System.nanoTime();
        private @Nullable String failure;
        private boolean paused;

        /** One more than the partitions that have yet to answer, until all have been asked. */
        private int outstanding = 1;

        ProduceOperation(ProduceRequestData request, RequestContext context) {
            this.request = request;
            this.context = context;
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
                    unchecked.add(() -> produce(topic, partition, answer));
                }
            }
            goOn();
        }

        /** Batches are handed over in order, so one that is checked on another thread or waits for room holds up those behind it. */
        private void goOn() {
            while (!paused && !unchecked.isEmpty()) {
                unchecked.removeFirst().run();
            }
            if (paused) {
                context.linger();
            } else {
                context.handOver();
                onPartitionDone();
            }
        }

        private void produce(TopicProduceData topic, PartitionProduceData partition, PartitionProduceResponse answer) {
            ClusterState.Lookup found = cluster.leaderHere(
                    context.access(),
                    AclOperation.WRITE,
                    topic.name(),
                    topic.topicId(),
                    partition.index(),
                    ClusterState.NO_EPOCH);
            ReplicaHandle replica = found.replica();
            ByteBuffer bytes =
                    partition.records() instanceof MemoryRecords records ? records.buffer() : ByteBuffer.allocate(0);
            if (found.partition() != null
                    && context.version() < FIRST_WITH_ZSTD
                    && bytes.remaining() >= Batch.HEADER_BYTES
                    && Batch.first(bytes).codec() == CompressionType.ZSTD.id) {
                fail(answer, Errors.UNSUPPORTED_COMPRESSION_TYPE, null);
                return;
            }
            if (found.partition() != null && (request.acks() < ACKS_ALL || request.acks() > 1)) {
                fail(answer, Errors.INVALID_REQUIRED_ACKS, null);
                return;
            }
            if (replica == null) {
                refuse(answer, found.error(), found.partition());
                return;
            }
            if (replica.spec().topic().equals(OffsetsTopic.NAME)) {
                fail(
                        answer,
                        Errors.INVALID_TOPIC_EXCEPTION,
                        "Only the group coordinators write to " + OffsetsTopic.NAME);
                return;
            }

            CompletableFuture<Optional<Batch>> checked = validator.check(
                    replica.config().rules(), bytes, () -> !context.connection().isAborted());
            after(checked, () -> onChecked(checked, replica, bytes, answer));
        }

        /** Runs the next step at once if it can, and otherwise pauses the request. Cancelling the future ends that. */
        private void after(CompletableFuture<?> awaited, Runnable next) {
            if (awaited.isDone() && !awaited.isCancelled()) {
                next.run();
                return;
            }
            paused = true;
            // Queued even from this loop, where it could otherwise run before this request has been set aside.
            var unused = awaited.whenCompleteAsync(
                    (result, refusal) -> context.guard(() -> {
                        paused = false;
                        if (awaited.isCancelled()) {
                            context.finishSilently();
                        } else {
                            next.run();
                            goOn();
                        }
                    }),
                    context.connection().loop());
        }

        private void onChecked(
                CompletableFuture<Optional<Batch>> checked,
                ReplicaHandle replica,
                ByteBuffer bytes,
                PartitionProduceResponse answer) {
            Optional<Batch> recompressed;
            try {
                recompressed = checked.join();
            } catch (CompletionException e) {
                if (!(e.getCause() instanceof InvalidBatchException invalid)) {
                    throw e;
                }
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
                return;
            }
            CompletableFuture<Runnable> room = roomFor(replica, recompressed);
            after(room, () -> {
                if (room.isCompletedExceptionally()) {
                    fail(answer, Errors.REQUEST_TIMED_OUT, "The leader has too many writes waiting for its disk.");
                    return;
                }
                outstanding++;
                replica.ask(new Request.Produce(
                        recompressed.map(batch -> Payload.of(batch.bytes())).orElseGet(() -> context.payloadOf(bytes)),
                        request.acks() == ACKS_ALL,
                        request.timeoutMs(),
                        OptionalLong.empty(),
                        outcome -> context.later(() -> onOutcome(outcome, replica, answer)),
                        room.join()));
            });
        }

        private CompletableFuture<Runnable> roomFor(ReplicaHandle replica, Optional<Batch> recompressed) {
            CompletableFuture<Runnable> room = queues.reserve(new WriteQueueBudget.Batch(
                    replica.directoryId(),
                    replica.spec().partition(),
                    recompressed.isPresent() ? recompressed.get() : context,
                    recompressed.isPresent() ? recompressed.get().sizeInBytes() : context.pinnedBytes()));
            if (room.isDone()) {
                return room;
            }
            queueLimit.reached("%s has its share of the writes that wait for its disk, so its producers have to wait"
                    .formatted(replica.spec().name()));
            context.onAbandoned(() -> {
                // A producer with acks=0 may close as soon as it has sent, and its records still count.
                if (context.connection().isAborted()) {
                    room.cancel(false);
                }
            });
            return room.orTimeout(startNanos + MAX_QUEUE_WAIT_NANOS - System.nanoTime(), NANOSECONDS);
        }

        private void onOutcome(
                ReplicaResult<AppendInfo> outcome, ReplicaHandle replica, PartitionProduceResponse answer) {
            answer.setLogStartOffset(replica.status().logStart());
            if (outcome instanceof ReplicaResult.Done<AppendInfo> done) {
                answer.setBaseOffset(done.value().baseOffset());
                if (replica.config().rules().logAppendTime()) {
                    answer.setLogAppendTimeMs(done.value().maxTimestamp());
                }
            } else if (outcome instanceof ReplicaResult.Refused<AppendInfo> refused) {
                refuse(answer, KafkaErrors.of(refused.reason()), replica.spec().partition());
                answer.setErrorMessage(KafkaErrors.messageOf(refused.reason()));
            } else if (outcome instanceof ReplicaResult.Invalid<AppendInfo> invalid) {
                fail(
                        answer,
                        KafkaErrors.of(invalid.cause().error()),
                        invalid.cause().getMessage());
            }
            onPartitionDone();
        }

        /** Names the new leader where it can, which saves the client its back-off and a Metadata request. */
        private void refuse(PartitionProduceResponse answer, Errors error, @Nullable PartitionId partition) {
            fail(answer, error, null);
            if (error != Errors.NOT_LEADER_OR_FOLLOWER
                    || partition == null
                    || context.version() < FIRST_WITH_LEADER_HINT) {
                return;
            }
            cluster.pointToLeader(partition, context, (broker, epoch) -> {
                answer.currentLeader().setLeaderId(broker.id()).setLeaderEpoch(epoch);
                // The Java client fails on a node that is named twice.
                if (response.nodeEndpoints().find(broker.id()) == null) {
                    response.nodeEndpoints()
                            .add(new NodeEndpoint()
                                    .setNodeId(broker.id())
                                    .setHost(broker.host())
                                    .setPort(broker.port())
                                    .setRack(broker.rack()));
                }
            });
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
                context.reply(response);
            } else if (failure != null) {
                context.abort(
                        "a write with acks=0 has failed: " + failure); // The only signal that such a producer gets.
            } else {
                context.finishSilently();
            }
        }
    }
}
