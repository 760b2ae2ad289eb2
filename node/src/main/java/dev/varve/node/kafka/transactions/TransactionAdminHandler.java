package dev.varve.node.kafka.transactions;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import com.google.re2j.Pattern;
import dev.varve.node.coordinator.CoordinatorClient;
import dev.varve.node.coordinator.transaction.TransactionCoordinatorShard;
import dev.varve.node.coordinator.transaction.TransactionMetadata;
import dev.varve.node.coordinator.transaction.TransactionPartition;
import dev.varve.node.coordinator.transaction.TransactionRequest;
import dev.varve.node.coordinator.transaction.TransactionState;
import dev.varve.node.kafka.common.DuplicateEntries;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.security.Access;
import dev.varve.node.util.ClientRegex;
import dev.varve.node.util.Futures;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ForkJoinPool;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.errors.NotCoordinatorException;
import org.apache.kafka.common.message.DescribeTransactionsRequestData;
import org.apache.kafka.common.message.DescribeTransactionsResponseData;
import org.apache.kafka.common.message.DescribeTransactionsResponseData.TopicData;
import org.apache.kafka.common.message.ListTransactionsRequestData;
import org.apache.kafka.common.message.ListTransactionsResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.resource.ResourceType;

/** DescribeTransactions and ListTransactions. */
public record TransactionAdminHandler(CoordinatorClient<TransactionCoordinatorShard> coordinator) {
    /** States that Kafka has and Varve never shows. A filter may name them. */
    private static final Set<String> UNUSED_STATES = Set.of("Dead", "PrepareEpochFence");

    public void describe(DescribeTransactionsRequestData request, RequestContext context) {
        DuplicateEntries.requireFew(request.transactionalIds().stream());
        Access access = context.access();
        context.replyWhen(Futures.all(request.transactionalIds().stream()
                        .map(id -> describe(id, access))
                        .toList())
                .thenApply(all -> new DescribeTransactionsResponseData().setTransactionStates(all)));
    }

    private CompletableFuture<DescribeTransactionsResponseData.TransactionState> describe(String id, Access access) {
        var answer = new DescribeTransactionsResponseData.TransactionState().setTransactionalId(id);
        if (!access.allowsOrLogs(AclOperation.DESCRIBE, ResourceType.TRANSACTIONAL_ID, id)) {
            return completedFuture(answer.setErrorCode(Errors.TRANSACTIONAL_ID_AUTHORIZATION_FAILED.code()));
        }
        if (id.isEmpty()) {
            return completedFuture(answer.setErrorCode(Errors.INVALID_REQUEST.code()));
        }
        return coordinator
                .ask(id, new TransactionRequest.Describe(id))
                .thenApply(found -> found.map(metadata -> fill(answer, metadata, access))
                        .orElseGet(() -> answer.setErrorCode(Errors.TRANSACTIONAL_ID_NOT_FOUND.code())))
                .exceptionally(refusal ->
                        answer.setErrorCode(Errors.forException(refusal).code()));
    }

    private static DescribeTransactionsResponseData.TransactionState fill(
            DescribeTransactionsResponseData.TransactionState answer, TransactionMetadata metadata, Access access) {
        metadata.partitions().stream()
                .collect(groupingBy(TransactionPartition::topic, TreeMap::new, toList()))
                .forEach((topic, partitions) -> {
                    if (access.mayDescribe(ResourceType.TOPIC, topic)) {
                        answer.topics()
                                .add(new TopicData()
                                        .setTopic(topic)
                                        .setPartitions(partitions.stream()
                                                .map(each -> each.id().index())
                                                .distinct()
                                                .sorted()
                                                .toList()));
                    }
                });
        return answer.setTransactionState(metadata.state().label())
                .setTransactionTimeoutMs(metadata.timeoutMs())
                .setTransactionStartTimeMs(metadata.startMs())
                .setProducerId(metadata.producer().producerId())
                .setProducerEpoch(metadata.producer().epoch());
    }

    /** Lists what this node coordinates. A client asks every node. */
    public void list(ListTransactionsRequestData request, RequestContext context) {
        // Compiling an expression and filtering a long list are too slow for an event loop or a coordinator's thread.
        Executor background = ForkJoinPool.commonPool();
        context.replyWhen(filterOf(request, context.access(), background)
                .thenCompose(wanted -> listAll()
                        .thenApplyAsync(
                                all -> listing(
                                        request,
                                        all.stream().flatMap(List::stream).filter(wanted)),
                                background))
                .exceptionally(refusal -> new ListTransactionsResponseData()
                        .setErrorCode(Errors.forException(refusal).code())));
    }

    private CompletableFuture<List<List<TransactionMetadata>>> listAll() {
        return Futures.all(coordinator.askAll(new TransactionRequest.ListAll()).stream()
                .map(shard -> shard.exceptionallyCompose(refusal -> refusal instanceof NotCoordinatorException
                        ? completedFuture(List.of())
                        : failedFuture(refusal)))
                .toList());
    }

    /** Fails if the request's regular expression is invalid. */
    static CompletableFuture<Predicate<TransactionMetadata>> filterOf(
            ListTransactionsRequestData request, Access access, Executor background) {
        return CompletableFuture.supplyAsync(() -> compileFilter(request, access), background);
    }

    private static Predicate<TransactionMetadata> compileFilter(ListTransactionsRequestData request, Access access) {
        Set<String> states = Set.copyOf(request.stateFilters());
        Set<Long> producers = Set.copyOf(request.producerIdFilters());
        String regex = Objects.requireNonNullElse(request.transactionalIdPattern(), "");
        Pattern pattern = regex.isEmpty() ? null : ClientRegex.compile(regex);
        long nowMs = System.currentTimeMillis();
        return metadata -> (states.isEmpty() || states.contains(metadata.state().label()))
                && (producers.isEmpty()
                        || producers.contains(metadata.producer().producerId()))
                && (request.durationFilter() < 0 || nowMs - metadata.startMs() > request.durationFilter())
                && access.mayDescribe(ResourceType.TRANSACTIONAL_ID, metadata.transactionalId())
                && (pattern == null || pattern.matches(metadata.transactionalId()));
    }

    private static ListTransactionsResponseData listing(
            ListTransactionsRequestData request, Stream<TransactionMetadata> found) {
        return new ListTransactionsResponseData()
                .setUnknownStateFilters(request.stateFilters().stream()
                        .filter(name -> !UNUSED_STATES.contains(name)
                                && Arrays.stream(TransactionState.values())
                                        .noneMatch(state -> state.label().equals(name)))
                        .distinct()
                        .toList())
                .setTransactionStates(found.map(metadata -> new ListTransactionsResponseData.TransactionState()
                                .setTransactionalId(metadata.transactionalId())
                                .setProducerId(metadata.producer().producerId())
                                .setTransactionState(metadata.state().label()))
                        .toList());
    }
}
