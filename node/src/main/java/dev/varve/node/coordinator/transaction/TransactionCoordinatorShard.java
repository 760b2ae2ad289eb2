package dev.varve.node.coordinator.transaction;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.varve.node.config.TransactionPolicy;
import dev.varve.node.coordinator.CoordinatorMemory;
import dev.varve.node.coordinator.CoordinatorShard;
import dev.varve.node.coordinator.ShardContext;
import dev.varve.node.limit.Limit;
import dev.varve.node.util.Text;
import dev.varve.replication.PartitionId;
import dev.varve.replication.RateLimitedLogger;
import dev.varve.replication.replica.transaction.MarkerResult;
import dev.varve.storage.retention.SaturatingTime;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.common.protocol.Errors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The transactional ids of one partition of {@code __transaction_state}; Kafka's TransactionCoordinator. It applies each
 * {@link TransactionChange}, stores the result, and then has the markers of a decided transaction written.
 *
 * <p>The decision is the committed Prepare record, and EndTxn is answered then. The producer's next request waits here
 * for the markers, because clients that are told CONCURRENT_TRANSACTIONS sleep for longer than markers take.
 *
 * <p>Every answer but a successful {@link TransactionChange.Verify} follows a write, even if nothing has changed. So a
 * deposed coordinator can tell no client that it has committed, or is fenced. A partition checks a verification itself,
 * by its coordinator epoch.
 */
public final class TransactionCoordinatorShard implements CoordinatorShard {
    /** How long a request waits for markers before it is told CONCURRENT_TRANSACTIONS. */
    static final long MAX_WAIT_MS = 2000;

    static final int MAX_WAITING_PER_ID = 256;

    private static final Logger LOG = LoggerFactory.getLogger(TransactionCoordinatorShard.class);

    /** What all of a node's shards share. */
    public record Services(
            TransactionPolicy policy,
            CoordinatorMemory memory,
            MarkerSender markers,
            TransactionCounters counters,
            Limit sizeLimit) {}

    private final ShardContext<TransactionCoordinatorShard> context;
    private final Services services;
    private final Map<String, TransactionalId> ids = new LinkedHashMap<>();
    private final NavigableSet<TransactionalId> timers = new TreeSet<>(
            Comparator.<TransactionalId>comparingLong(id -> id.scheduledMs).thenComparing(TransactionalId::name));
    private final RateLimitedLogger timeouts;
    private long lastDelivery;
    private long expireIdsAtMs;

    /** Takes over replayed ids, and resumes the transactions that were prepared. */
    TransactionCoordinatorShard(
            ShardContext<TransactionCoordinatorShard> context,
            Services services,
            Collection<TransactionMetadata> stored) {
        this.context = context;
        this.services = services;
        timeouts = new RateLimitedLogger(LOG, RateLimitedLogger.Policy.EVENTS, context::monotonicMs);
        expireIdsAtMs = context.monotonicMs() + services.policy().expiryCheckMs();
        for (TransactionMetadata metadata : stored) {
            TransactionalId id = new TransactionalId(metadata);
            ids.put(id.name(), id);
            id.enrolledOverMs = metadata.state() == TransactionState.ONGOING ? context.monotonicMs() : Long.MIN_VALUE;
            adopt(id, metadata);
            schedule(id);
        }
    }

    CompletableFuture<TransactionChange.Granted> change(TransactionChange change) {
        var request =
                new TransactionalId.Waiting(change, new CompletableFuture<>(), context.monotonicMs() + MAX_WAIT_MS);
        TransactionalId id = ids.get(change.transactionalId());
        if (id == null) {
            return create(change);
        }
        if (attempt(id, request)) {
            store(id);
        }
        schedule(id);
        return request.result();
    }

    private CompletableFuture<TransactionChange.Granted> create(TransactionChange change) {
        if (!(change instanceof TransactionChange.Init)) {
            confirmLeadership();
        }
        TransactionalId id = new TransactionalId(change.applyToUnknownId(context.wallClockMs()));
        assignOwner(id, change);
        // Waiting would not help, since ids stay for days.
        services.memory().requireRoom(id, id.bytesWith(id.metadata), Errors.POLICY_VIOLATION);
        if (ids.isEmpty()) {
            expireIdsAtMs = context.monotonicMs() + services.policy().expiryCheckMs();
        }
        ids.put(id.name(), id);
        adopt(id, id.metadata);
        store(id);
        return completedFuture(granted(id));
    }

    /** Answers a request or lets it wait, and returns whether the id must be stored. */
    private boolean attempt(TransactionalId id, TransactionalId.Waiting request) {
        TransactionChange change = request.change();
        if (id.metadata.state().isPrepared() && change.waitsFor(id.metadata)) {
            await(id, request);
            return false;
        }
        try {
            apply(id, change);
        } catch (ApiException refusal) {
            request.result().completeExceptionally(refusal);
            return true;
        }
        if (change instanceof TransactionChange.Init && id.metadata.state() != TransactionState.EMPTY) {
            attempt(id, request);
        } else {
            request.result().complete(granted(id));
        }
        return !(change instanceof TransactionChange.Verify);
    }

    private void await(TransactionalId id, TransactionalId.Waiting request) {
        if (id.waiting.size() < MAX_WAITING_PER_ID) {
            id.waiting.addLast(request);
        } else {
            request.result().completeExceptionally(Errors.CONCURRENT_TRANSACTIONS.exception());
        }
    }

    private void apply(TransactionalId id, TransactionChange change) {
        TransactionMetadata next;
        try {
            next = change.apply(id.metadata, context.wallClockMs());
        } catch (PolicyViolationException tooLarge) {
            services.sizeLimit()
                    .reached("the transaction of %s has %d partitions, and is refused more"
                            .formatted(
                                    Text.quote(id.name()),
                                    id.metadata.partitions().size()));
            throw tooLarge;
        }
        if (change instanceof TransactionChange.AddPartitions add) {
            services.memory().requireRoom(id, id.bytesWith(next) - id.bytesWith(id.metadata));
            id.enrolledOverMs = Math.max(id.enrolledOverMs, add.connectedAtMs());
        }
        boolean ends =
                id.metadata.state() == TransactionState.ONGOING && next.state().isPrepared();
        // A client has one connection to its coordinator at a time. So this request was sent before the client
        // reconnected, and may be for an earlier transaction (KAFKA-17754).
        if (ends && change instanceof TransactionChange.EndInSameEpoch end && end.connectedAtMs() < id.enrolledOverMs) {
            throw Errors.NETWORK_EXCEPTION.exception(
                    "its EndTxn may be meant for an earlier transaction, and is to be sent again");
        }
        if (ends) {
            services.counters()
                    .count(
                            next.state().isDecidedAs(true)
                                    ? TransactionCounters.Outcome.COMMITTED
                                    : TransactionCounters.Outcome.ABORTED);
        }
        assignOwner(id, change);
        adopt(id, next);
    }

    private void assignOwner(TransactionalId id, TransactionChange change) {
        if (change instanceof TransactionChange.Init init) {
            services.memory().assignOwner(id, init.caller());
        }
    }

    /** Makes this the id's state in memory, and starts what follows from it. The caller stores it. */
    private void adopt(TransactionalId id, TransactionMetadata next) {
        id.metadata =
                next.state().isPrepared() && next.partitions().isEmpty() ? next.completed(context.wallClockMs()) : next;
        services.memory().add(id, id.bytesWith(id.metadata) - id.heldBytes());
        if (id.metadata.state() != TransactionState.ONGOING) {
            id.timeoutAtMs = SaturatingTime.NEVER;
            id.enrolledOverMs = Long.MIN_VALUE;
        } else if (id.timeoutAtMs == SaturatingTime.NEVER) {
            // The start may be by another node's clock.
            long elapsedMs = Math.max(0, context.wallClockMs() - next.startMs());
            id.timeoutAtMs = context.monotonicMs() + Math.max(0, next.timeoutMs() - elapsedMs);
        }
        if (!id.metadata.state().isPrepared()) {
            id.delivery = null;
        } else if (id.delivery == null) {
            id.delivery =
                    new MarkerDelivery(++lastDelivery, next, context.logEnd().epoch());
            context.postWhenCommitted(new TransactionRequest.Prepared(id.name(), lastDelivery));
        }
    }

    private TransactionChange.Granted granted(TransactionalId id) {
        return new TransactionChange.Granted(
                id.metadata.granted(), context.logEnd().epoch());
    }

    void onPrepared(String name, long delivery) {
        advanceDelivery(name, delivery, markers -> markers.start(context.monotonicMs()));
    }

    void onMarkersAnswered(String name, long delivery, Map<TransactionPartition, MarkerResult> results) {
        advanceDelivery(name, delivery, markers -> markers.onResults(results, context.monotonicMs()));
    }

    private void advanceDelivery(String name, long serial, Consumer<MarkerDelivery> event) {
        TransactionalId id = ids.get(name);
        MarkerDelivery delivery = id == null ? null : id.delivery;
        if (id == null || delivery == null || delivery.serial != serial) {
            return;
        }
        event.accept(delivery);
        if (delivery.isDone()) {
            complete(id);
        } else {
            sendDueMarkers(id);
        }
        schedule(id);
    }

    private void sendDueMarkers(TransactionalId id) {
        MarkerDelivery delivery = id.delivery;
        if (delivery != null && delivery.sendAtMs() <= context.monotonicMs()) {
            String name = id.name();
            services.markers()
                    .send(
                            delivery.takeUnsent(),
                            results -> context.post(
                                    new TransactionRequest.MarkersAnswered(name, delivery.serial, results)));
        }
    }

    /** One record does for the completion and for all that has waited, since each record holds the whole state. */
    private void complete(TransactionalId id) {
        adopt(id, id.metadata.completed(context.wallClockMs()));
        List<TransactionalId.Waiting> waited = List.copyOf(id.waiting);
        id.waiting.clear();
        waited.forEach(request -> attempt(id, request));
        store(id);
    }

    Optional<TransactionState> abortProducer(long producerId, PartitionId partition) {
        Optional<TransactionalId> found = ids.values().stream()
                .filter(id -> id.metadata.producer().producerId() == producerId
                        && id.metadata.partitions().stream()
                                .anyMatch(each -> each.id().equals(partition)))
                .findFirst();
        if (found.isPresent() && found.get().metadata.state() == TransactionState.ONGOING) {
            abort(found.get(), TransactionCounters.Outcome.ABORTED);
        } else {
            confirmLeadership();
        }
        return found.map(id -> id.metadata.state());
    }

    /** The producer is not fenced: it can ask for the new epoch, and go on. */
    private void abort(TransactionalId id, TransactionCounters.Outcome outcome) {
        services.counters().count(outcome);
        adopt(id, id.metadata.preparedWithBump(false, /* fence= */ false, -1, context.wallClockMs()));
        store(id);
        schedule(id);
    }

    Optional<TransactionMetadata> describe(String name) {
        return Optional.ofNullable(ids.get(name)).map(id -> id.metadata);
    }

    List<TransactionMetadata> list() {
        return ids.values().stream().map(id -> id.metadata).toList();
    }

    @Override
    public long deadlineMs() {
        return Math.min(
                ids.isEmpty() ? SaturatingTime.NEVER : expireIdsAtMs,
                timers.isEmpty() ? SaturatingTime.NEVER : timers.first().scheduledMs);
    }

    @Override
    public void tick() {
        long nowMs = context.monotonicMs();
        for (TransactionalId id :
                timers.stream().takeWhile(each -> each.scheduledMs <= nowMs).toList()) {
            if (id.timeoutAtMs <= nowMs) {
                timeouts.warn(
                        "the transaction of %s is aborted, because it has been open for its transaction.timeout.ms of %d"
                                .formatted(Text.quote(id.name()), id.metadata.timeoutMs()));
                abort(id, TransactionCounters.Outcome.TIMED_OUT);
            }
            while (!id.waiting.isEmpty() && id.waiting.getFirst().deadlineMs() <= nowMs) {
                id.waiting.removeFirst().result().completeExceptionally(Errors.CONCURRENT_TRANSACTIONS.exception());
            }
            sendDueMarkers(id);
            schedule(id);
        }
        if (nowMs >= expireIdsAtMs) {
            expireIdsAtMs = nowMs + services.policy().expiryCheckMs();
            List.copyOf(ids.values()).forEach(this::expireIfUnused);
        }
    }

    private void expireIfUnused(TransactionalId id) {
        if (!id.metadata.state().isOpen()
                && context.wallClockMs() - id.metadata.updateMs()
                        >= services.policy().idExpiryMs()) {
            ids.remove(id.name());
            services.memory().add(id, -id.heldBytes());
            context.write(TransactionRecords.deleted(id.name(), context.wallClockMs()));
        }
    }

    private void store(TransactionalId id) {
        context.write(TransactionRecords.of(id.metadata, context.wallClockMs()));
    }

    /** Holds the answer until a write has committed. No client may use the empty id. */
    private void confirmLeadership() {
        context.write(TransactionRecords.deleted("", context.wallClockMs()));
    }

    private void schedule(TransactionalId id) {
        timers.remove(id);
        id.scheduledMs = id.deadlineMs();
        if (id.scheduledMs != SaturatingTime.NEVER) {
            timers.add(id);
        }
    }

    @Override
    public void close() {
        ids.values().forEach(id -> services.memory().add(id, -id.heldBytes()));
    }
}
