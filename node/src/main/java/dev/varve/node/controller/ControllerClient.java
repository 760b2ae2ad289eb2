package dev.varve.node.controller;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.varve.node.metadata.MetadataView;
import dev.varve.node.rpc.RpcClient;
import dev.varve.node.rpc.RpcMethods;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.ControllerReply;
import dev.varve.replication.PartitionId;
import dev.varve.replication.peer.LeaderRegistry;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.protocol.Errors;
import org.apache.pekko.actor.typed.ActorRef;
import org.jspecify.annotations.Nullable;

/** Forwards commands to the active controller, and retries them during a failover. Thread-safe. */
public final class ControllerClient {
    private static final long RETRY_MS = 25;
    private static final long ATTEMPT_MS = 5000;

    /** Further commands queue here, so that they flood neither the controller's stash nor the peer link. */
    private static final int MAX_IN_FLIGHT = 64;

    private static final ControllerReply TIMED_OUT = ControllerReply.newBuilder()
            .setErrorCode(Errors.REQUEST_TIMED_OUT.code())
            .setErrorMessage(
                    "The controller did not answer in time, and may still act. Is a majority of the voters running?")
            .build();

    private record Call(ControllerCommand command, long deadlineNanos, CompletableFuture<ControllerReply> reply) {
        long leftMs() {
            return (deadlineNanos - System.nanoTime()) / 1_000_000;
        }
    }

    private final int nodeId;
    private final LeaderRegistry leaders;
    private final RpcClient peers;
    private final MetadataView metadata;

    /** Bounded by the size of the clients' requests. */
    private final ArrayDeque<Call> waiting = new ArrayDeque<>();

    private int inFlight;
    private volatile @Nullable ActorRef<ControllerHost.Command> localHost;

    public ControllerClient(int nodeId, LeaderRegistry leaders, RpcClient peers, MetadataView metadata) {
        this.nodeId = nodeId;
        this.leaders = leaders;
        this.peers = peers;
        this.metadata = metadata;
    }

    public void useLocalHost(ActorRef<ControllerHost.Command> host) {
        localHost = host;
    }

    /** Never fails: errors are in the reply. It completes once this node's image shows the result. */
    public CompletableFuture<ControllerReply> execute(ControllerCommand command, long timeoutMs) {
        Call call = new Call(command, System.nanoTime() + timeoutMs * 1_000_000, new CompletableFuture<>());
        synchronized (this) {
            waiting.addLast(call);
        }
        startWaiting(0);
        return call.reply()
                .completeOnTimeout(TIMED_OUT, timeoutMs, MILLISECONDS)
                .thenCompose(reply ->
                        metadata.reached(reply.getSequenceNr(), call.leftMs()).thenApply(reached -> reply));
    }

    private void startWaiting(int finished) {
        List<Call> starting = new ArrayList<>();
        synchronized (this) {
            inFlight -= finished;
            while (inFlight < MAX_IN_FLIGHT && !waiting.isEmpty()) {
                Call next = waiting.removeFirst();
                if (!next.reply().isDone()) {
                    inFlight++;
                    starting.add(next);
                }
            }
        }
        for (Call call : starting) {
            var unused = call.reply().thenRunAsync(() -> startWaiting(1));
            attempt(call, false);
        }
    }

    private void attempt(Call call, boolean repeated) {
        if (call.reply().isDone()) {
            return;
        }
        Optional<Integer> leader = leaders.leaderOf(PartitionId.METADATA)
                .map(announcement -> announcement.leader().nodeId());
        ControllerCommand command =
                call.command().toBuilder().setRepeated(repeated).build();
        var unused = leader.map(node ->
                        node == nodeId ? askLocally(command) : peers.call(node, RpcMethods.CONTROLLER_COMMAND, command))
                .orElseGet(() -> completedFuture(ControllerHost.NOT_CONTROLLER))
                .whenComplete((reply, failure) -> {
                    boolean mayHaveActed = failure != null || reply.equals(ControllerHost.INTERRUPTED);
                    if (!mayHaveActed && !reply.equals(ControllerHost.NOT_CONTROLLER)) {
                        call.reply().complete(reply);
                    } else {
                        CompletableFuture.delayedExecutor(RETRY_MS, MILLISECONDS, Runnable::run)
                                .execute(() -> attempt(call, repeated || mayHaveActed));
                    }
                });
    }

    /** Gives a command to this node's controller, once. Other nodes' commands arrive here too. */
    public CompletableFuture<ControllerReply> askLocally(ControllerCommand command) {
        ActorRef<ControllerHost.Command> host = localHost;
        if (host == null) {
            return completedFuture(ControllerHost.NOT_CONTROLLER);
        }
        CompletableFuture<ControllerReply> reply = new CompletableFuture<>();
        host.tell(new ControllerHost.Execute(command, reply));
        return reply.orTimeout(ATTEMPT_MS, MILLISECONDS);
    }

    /** Whether the same command may succeed if it is retried. */
    public static boolean isTransient(ControllerReply refusal) {
        return Errors.forCode((short) refusal.getErrorCode()).exception() instanceof RetriableException;
    }
}
