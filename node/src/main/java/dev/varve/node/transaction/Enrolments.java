package dev.varve.node.transaction;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.varve.node.coordinator.CoordinatorTopic;
import dev.varve.node.coordinator.transaction.ProducerEpoch;
import dev.varve.node.coordinator.transaction.TransactionPartition;
import dev.varve.node.coordinator.transaction.TransactionsTopic;
import dev.varve.node.metadata.MetadataView;
import dev.varve.node.rpc.RpcClient;
import dev.varve.node.rpc.RpcMethods;
import dev.varve.proto.transactions.EnrolReply;
import dev.varve.proto.transactions.EnrolRequest;
import dev.varve.replication.peer.LeaderRegistry;
import dev.varve.replication.replica.transaction.Enrolment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/**
 * Asks transaction coordinators on behalf of this node's leaders; Kafka's AddPartitionsToTxnManager. It waits out a
 * coordinator's failover, which is shorter than a client's pause after an error. Thread-safe.
 */
public final class Enrolments {
    private static final long MAX_RETRY_NANOS = SECONDS.toNanos(2);
    private static final long RETRY_PAUSE_MS = 10;

    /** Further partitions of a transaction share its next call, so that no producer can use up the calls to a node. */
    private static final int MAX_CALLS_PER_PRODUCER = 4;

    /** A check names its partition, so that a refusal for one fails no other. */
    private record Producer(
            String transactionalId,
            ProducerEpoch epoch,
            @Nullable TransactionPartition checked) {}

    private record Question(TransactionPartition partition, Consumer<Enrolment.Answer> replyTo) {}

    private static final class Calls {
        final List<Question> waiting = new ArrayList<>();
        int running;
    }

    private final MetadataView metadata;
    private final LeaderRegistry leaders;
    private final RpcClient rpc;
    private final Map<Producer, Calls> calls = new HashMap<>();

    public Enrolments(MetadataView metadata, LeaderRegistry leaders, RpcClient rpc) {
        this.metadata = metadata;
        this.leaders = leaders;
        this.rpc = rpc;
    }

    /** With {@code add} the coordinator adds the partition. Otherwise it checks that the client has. */
    public Enrolment of(String transactionalId, ProducerEpoch epoch, boolean add, TransactionPartition partition) {
        Producer producer = new Producer(transactionalId, epoch, add ? null : partition);
        return replyTo -> ask(producer, new Question(partition, replyTo));
    }

    private void ask(Producer producer, Question question) {
        synchronized (this) {
            Calls own = calls.computeIfAbsent(producer, absent -> new Calls());
            if (own.running == MAX_CALLS_PER_PRODUCER) {
                own.waiting.add(question);
                return;
            }
            own.running++;
        }
        start(producer, List.of(question));
    }

    private void start(Producer producer, List<Question> questions) {
        EnrolRequest.Builder request = EnrolRequest.newBuilder()
                .setTransactionalId(producer.transactionalId())
                .setProducerId(producer.epoch().producerId())
                .setProducerEpoch(producer.epoch().epoch())
                .setAdd(producer.checked() == null);
        questions.forEach(question -> request.addPartitions(TransactionProtos.toProto(question.partition())));
        var unused = call(request.build(), System.nanoTime() + MAX_RETRY_NANOS).thenAccept(reply -> {
            Enrolment.Answer answer = answerOf(
                    Errors.forCode((short) reply.getErrorCode()), reply.getErrorMessage(), reply.getCoordinatorEpoch());
            questions.forEach(question -> question.replyTo().accept(answer));
            List<Question> next = takeWaiting(producer);
            if (!next.isEmpty()) {
                start(producer, next);
            }
        });
    }

    private synchronized List<Question> takeWaiting(Producer producer) {
        Calls own = requireNonNull(calls.get(producer));
        List<Question> next = List.copyOf(own.waiting);
        own.waiting.clear();
        if (next.isEmpty() && --own.running == 0) {
            calls.remove(producer);
        }
        return next;
    }

    /** Never fails. */
    private CompletableFuture<EnrolReply> call(EnrolRequest request, long deadlineNanos) {
        return metadata.image()
                .topic(TransactionsTopic.NAME)
                .flatMap(topic -> leaders.leaderOf(CoordinatorTopic.partitionOf(request.getTransactionalId(), topic)))
                .map(found -> rpc.call(found.leader().nodeId(), RpcMethods.ENROL, request))
                .orElseGet(() -> failedFuture(Errors.COORDINATOR_NOT_AVAILABLE.exception()))
                .exceptionally(failure -> TransactionProtos.refusal(Errors.COORDINATOR_NOT_AVAILABLE.exception()))
                .thenCompose(reply ->
                        Errors.forCode((short) reply.getErrorCode()).exception() instanceof RetriableException
                                        && System.nanoTime() - deadlineNanos < 0
                                ? CompletableFuture.supplyAsync(
                                                () -> request,
                                                CompletableFuture.delayedExecutor(
                                                        RETRY_PAUSE_MS, MILLISECONDS, Runnable::run))
                                        .thenCompose(again -> call(again, deadlineNanos))
                                : completedFuture(reply));
    }

    /** Only what the coordinator has decided is a definite refusal. */
    public static Enrolment.Answer answerOf(Errors error, String message, int coordinatorEpoch) {
        return switch (error) {
            case NONE -> new Enrolment.Enrolled(coordinatorEpoch);
            case TRANSACTION_ABORTABLE -> new Enrolment.Refused(Enrolment.Reason.NOT_IN_TRANSACTION, message);
            case INVALID_PRODUCER_ID_MAPPING -> new Enrolment.Refused(Enrolment.Reason.WRONG_PRODUCER_ID, message);
            case PRODUCER_FENCED -> new Enrolment.Refused(Enrolment.Reason.FENCED, message);
            case POLICY_VIOLATION -> new Enrolment.Refused(Enrolment.Reason.TOO_LARGE, message);
            default ->
                new Enrolment.Refused(
                        Enrolment.Reason.UNAVAILABLE,
                        "The transaction's coordinator cannot take the partition now. " + message);
        };
    }
}
