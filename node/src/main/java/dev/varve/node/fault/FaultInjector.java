package dev.varve.node.fault;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.varve.node.config.ServerConfig;
import dev.varve.node.util.Text;
import dev.varve.proto.history.HistoryEvent;
import dev.varve.proto.operations.Fault;
import dev.varve.proto.operations.FaultRequest;
import dev.varve.proto.operations.FaultResponse;
import dev.varve.replication.Failures;
import dev.varve.replication.actor.LocalReplicas;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.net.NetworkFault;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.state.HistoryLog;
import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.LocalDisk;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Holds the faults in force on this node, and supplies the disk, clock and network hooks that apply them. Thread-safe.
 */
public final class FaultInjector {
    private static final Logger LOG = LoggerFactory.getLogger(FaultInjector.class);
    private static final int MAX_FAULTS = 256;
    private static final long MAX_DELAY_MS = 86_400_000;
    private static final long MAX_SKEW_MS = 10 * 366 * MAX_DELAY_MS;

    /** Lets the response go out before the process halts. */
    private static final long POWER_CUT_DELAY_MS = 100;

    private static final int KILLED = 137;

    private final ServerConfig config;
    private final LocalReplicas replicas;
    private final Map<Path, FaultyDisk> disks = new ConcurrentHashMap<>();
    private final RequestFaults requestFaults = new RequestFaults();
    private volatile List<Fault> active = List.of();
    private volatile Consumer<HistoryEvent.Builder> history = event -> {};

    public FaultInjector(ServerConfig config, LocalReplicas replicas) {
        this.config = config;
        this.replicas = replicas;
    }

    public boolean isEnabled() {
        return config.faultsEnabled();
    }

    /** The directories, and so their history, are opened through this injector. */
    public void recordIn(HistoryLog log) {
        history = log::add;
    }

    public Disk diskFor(Path directory) {
        return isEnabled()
                ? disks.computeIfAbsent(directory, path -> new FaultyDisk(new LocalDisk(), this::skewMs))
                : new LocalDisk();
    }

    public LongSupplier wallClock() {
        return isEnabled() ? () -> System.currentTimeMillis() + skewMs() : System::currentTimeMillis;
    }

    public NetworkFault towards(int peer) {
        return active.isEmpty()
                ? NetworkFault.NONE
                : new NetworkFault(
                        find(Fault.Kind.CUT, peer).isPresent(),
                        find(Fault.Kind.DELAY, peer).map(Fault::getMillis).orElse(0L),
                        find(Fault.Kind.DROP, peer).map(Fault::getShare).orElse(0.0));
    }

    public RequestFaults requestFaults() {
        return requestFaults;
    }

    public long answerDelayMs() {
        return find(Fault.Kind.DELAY_ANSWERS, 0).map(Fault::getMillis).orElse(0L);
    }

    public boolean dropsAnswer() {
        return find(Fault.Kind.DROP_ANSWERS, 0)
                .filter(fault -> ThreadLocalRandom.current().nextDouble() < fault.getShare())
                .isPresent();
    }

    private long skewMs() {
        return find(Fault.Kind.SKEW, 0).map(Fault::getMillis).orElse(0L);
    }

    private Optional<Fault> find(Fault.Kind kind, int peer) {
        for (Fault fault : active) {
            if (fault.getKind() == kind && fault.getPeerId() == peer) {
                return Optional.of(fault);
            }
        }
        return Optional.empty();
    }

    /** Injects, lists or heals. The future fails with the reason if the request is refused. */
    public CompletableFuture<FaultResponse> handle(FaultRequest request) {
        if (!isEnabled()) {
            return refuse("injects no faults, for it was not started with faults.enable=true");
        }
        return switch (request.getKindCase()) {
            case INJECT -> {
                try {
                    yield inject(requestFaults.validate(request.getInject()));
                } catch (IllegalArgumentException refusal) {
                    yield refuse(String.valueOf(refusal.getMessage()));
                }
            }
            case RECORD -> {
                history.accept(HistoryEvent.newBuilder().setFaultInjected(request.getRecord()));
                yield completedFuture(FaultResponse.getDefaultInstance());
            }
            case HEAL ->
                completedFuture(FaultResponse.newBuilder().addAllFaults(heal()).build());
            case LIST, KIND_NOT_SET ->
                completedFuture(
                        FaultResponse.newBuilder().addAllFaults(inForce()).build());
        };
    }

    private CompletableFuture<FaultResponse> inject(Fault fault) {
        boolean skew = fault.getKind() == Fault.Kind.SKEW;
        if (fault.getNodeId() != config.nodeId()) {
            return refuse("answers at the address of node " + fault.getNodeId());
        }
        if (fault.getMillis() > (skew ? MAX_SKEW_MS : MAX_DELAY_MS)
                || fault.getMillis() < (skew ? -MAX_SKEW_MS : 0)
                || !(fault.getShare() >= 0 && fault.getShare() <= 1)) {
            return refuse("takes delays of up to a day, skews of up to ten years, and shares from 0 to 1");
        }
        if (!fault.getDirectory().isEmpty()
                && disks.keySet().stream().noneMatch(path -> path.toString().equals(fault.getDirectory()))) {
            return refuse("has no data directory %s; it has %s"
                    .formatted(Text.quote(fault.getDirectory()), config.dataDirectories()));
        }
        CompletableFuture<String> note = switch (fault.getKind()) {
            case CUT, DELAY, DROP, DELAY_ANSWERS, DROP_ANSWERS, SLOW_DISK, FAIL_DISK, FILL_DISK, SKEW -> add(fault);
            case CORRUPT, CORRUPT_INDEX, CRASH -> corruptReplica(fault);
            case FAIL_REQUESTS, LOSE_ANSWERS -> arm(fault);
            case POWER_CUT -> {
                CompletableFuture.delayedExecutor(POWER_CUT_DELAY_MS, MILLISECONDS)
                        .execute(this::cutPower);
                yield completedFuture("");
            }
            case KILL, PAUSE, WIPE, RESTART, UNKNOWN, UNRECOGNIZED -> refuse("cannot inject that fault");
        };
        return note.thenApply(text -> {
            LOG.warn("injected a fault: {}", FaultFormatter.describe(fault));
            history.accept(HistoryEvent.newBuilder().setFaultInjected(fault));
            return FaultResponse.newBuilder()
                    .addAllFaults(inForce())
                    .setNote(text)
                    .build();
        });
    }

    /** Replaces any earlier fault of the same kind on the same peer or directory. */
    private synchronized CompletableFuture<String> add(Fault fault) {
        Fault identity = fault.toBuilder().clearMillis().clearShare().build();
        List<Fault> next = new ArrayList<>(active);
        next.removeIf(
                other -> other.toBuilder().clearMillis().clearShare().build().equals(identity));
        if (next.size() >= MAX_FAULTS) {
            return refuse("has " + MAX_FAULTS + " faults in force already");
        }
        next.add(fault);
        use(List.copyOf(next));
        return completedFuture("");
    }

    private CompletableFuture<String> arm(Fault fault) {
        return requestFaults.arm(fault)
                ? completedFuture(FaultFormatter.sentence(fault))
                : refuse("has " + RequestFaults.MAX_FAULTS + " faults on requests in force already");
    }

    private List<Fault> inForce() {
        return Stream.concat(active.stream(), requestFaults.armed().stream()).toList();
    }

    private synchronized List<Fault> heal() {
        List<Fault> ended =
                Stream.concat(active.stream(), requestFaults.heal().stream()).toList();
        use(List.of());
        ended.forEach(fault -> history.accept(HistoryEvent.newBuilder().setFaultHealed(fault)));
        ended.forEach(fault -> LOG.info("healed a fault: {}", FaultFormatter.describe(fault)));
        return ended;
    }

    private void use(List<Fault> faults) {
        active = faults;
        disks.forEach((path, disk) -> disk.inject(faults.stream()
                .filter(fault ->
                        fault.getDirectory().isEmpty() || fault.getDirectory().equals(path.toString()))
                .toList()));
    }

    private CompletableFuture<String> corruptReplica(Fault fault) {
        String name = FaultFormatter.nameOf(fault.getPartition());
        ReplicaHandle replica = replicas.all().stream()
                .filter(each -> each.spec().name().equals(name))
                .findFirst()
                .orElse(null);
        if (replica == null || replica.status().equals(ReplicaStatus.OFFLINE)) {
            return refuse("runs no replica of " + Text.quote(name));
        }
        if (fault.getKind() == Fault.Kind.CRASH) {
            replica.fail(new IOException("an injected crash"));
            return completedFuture("");
        }
        return Corruption.apply(replica, fault);
    }

    private void cutPower() {
        try {
            // Stop every disk before truncating any file, as a real power cut would.
            disks.values().forEach(FaultyDisk::blockForever);
            for (Map.Entry<Path, FaultyDisk> disk : disks.entrySet()) {
                BootId.simulateReboot(disk.getKey());
                LOG.warn(
                        "the power cut discards {} unsynced bytes in {}",
                        disk.getValue().discardUnsynced(),
                        disk.getKey());
            }
        } catch (IOException e) {
            LOG.error("the power cut is incomplete: {}", Failures.describe(e));
        }
        Runtime.getRuntime().halt(KILLED);
    }

    private <T> CompletableFuture<T> refuse(String reason) {
        return failedFuture(new IOException("node " + config.nodeId() + " " + reason));
    }
}
