package dev.varve.node.coordinator.group;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.coordinator.ClientInfo;
import dev.varve.replication.PartitionId;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/**
 * One instance of a consumer. No protocol can stop one that is cut off from reading on, so this one stops by itself
 * when it has not been confirmed for half a session.
 */
abstract class SimulatedConsumer {
    static final int TIMEOUT_MS = 1500;
    static final ClientInfo CALLER = new ClientInfo("User:a", "client", "/127.0.0.1", (short) 9);

    final SimulatedGroup group;
    final List<String> topics;
    final @Nullable String instanceId;
    final Set<PartitionId> owned = new HashSet<>();
    String memberId = "";
    int epoch;

    private long confirmedUntilMs;
    private boolean ended;

    SimulatedConsumer(SimulatedGroup group, List<String> topics, @Nullable String instanceId) {
        this.group = group;
        this.topics = topics;
        this.instanceId = instanceId;
    }

    abstract void join();

    abstract GroupRequest<?> leaveRequest();

    final boolean reads(PartitionId partition) {
        return isRunning() && owned.contains(partition);
    }

    final boolean isRunning() {
        ended |= !owned.isEmpty() && group.replicas.nowMs() >= confirmedUntilMs;
        return !ended;
    }

    final void crash() {
        ended = true;
    }

    final void leave() {
        if (isRunning()) {
            ended = true;
            group.call(group.replicas.anyLeaderOf(0), leaveRequest(), TIMEOUT_MS, answer -> {}, error -> {});
        }
    }

    /** The coordinator has renewed the session at some time after this. */
    final void confirm(long sentAtMs) {
        confirmedUntilMs = sentAtMs + SimulatedGroup.SESSION_MS / 2;
    }

    final void acquire(Set<PartitionId> partitions) {
        owned.addAll(partitions);
        if (isRunning()) {
            partitions.forEach(partition -> group.onAcquired(this, partition));
        }
    }

    final void after(int delayMs, Runnable step) {
        group.replicas.after(delayMs, () -> ifRunning(step));
    }

    final <T> void call(
            int node, GroupRequest<T> request, int timeoutMs, Consumer<T> onAnswer, Consumer<Errors> onError) {
        group.call(
                node,
                request,
                timeoutMs,
                answer -> ifRunning(() -> onAnswer.accept(answer)),
                error -> ifRunning(() -> onError.accept(error)));
    }

    private void ifRunning(Runnable step) {
        if (isRunning()) {
            step.run();
        }
    }

    /** Tries again after a temporary error, and ends if the coordinator has dropped or replaced it. */
    final void retryOrEnd(Errors error, Runnable again) {
        if (error.exception() instanceof RetriableException) {
            after(group.random.nextInt(1, 200), again);
        } else {
            assertThat(error)
                    .isIn(
                            Errors.UNKNOWN_MEMBER_ID,
                            Errors.FENCED_MEMBER_EPOCH,
                            Errors.ILLEGAL_GENERATION,
                            Errors.FENCED_INSTANCE_ID,
                            Errors.UNRELEASED_INSTANCE_ID,
                            Errors.GROUP_ID_NOT_FOUND);
            crash();
        }
    }

    @Override
    public String toString() {
        return "%s %s in epoch %d".formatted(getClass().getSimpleName(), memberId, epoch);
    }
}
