package dev.varve.cli.chaos;

import static java.util.stream.Collectors.joining;

import dev.varve.cli.client.AdminConnection;
import dev.varve.cli.client.ClusterOptions;
import dev.varve.cli.client.CommandException;
import dev.varve.cli.dev.DevCluster;
import dev.varve.cli.dev.DevNode;
import dev.varve.node.fault.DevClusterClient;
import dev.varve.node.fault.FaultFormatter;
import dev.varve.node.report.status.StatusReport;
import dev.varve.node.util.HumanFormat;
import dev.varve.proto.admin.AdminRequest;
import dev.varve.proto.operations.Fault;
import dev.varve.proto.operations.FaultRequest;
import dev.varve.proto.operations.StatusRequest;
import dev.varve.replication.Failures;
import java.io.IOException;
import java.io.PrintStream;
import java.net.ConnectException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import org.apache.kafka.clients.admin.NewPartitionReassignment;

/**
 * Injects a seeded series of faults, like a Jepsen nemesis. It never destroys more data at once than a cluster promises
 * to survive.
 */
final class ChaosFaults {
    private static final int ANSWER_MS = 5000;
    private static final long RECOVERY_MS = 90_000;

    enum Kind {
        KILL,
        KILL_ALL,
        PAUSE,
        RESTART,
        WIPE,
        POWER_CUT,
        CUT,
        DELAY,
        DROP,
        DELAY_ANSWERS,
        DROP_ANSWERS,
        SLOW_DISK,
        FAIL_DISK,
        FILL_DISK,
        CORRUPT,
        CRASH,
        SKEW,
        MOVE;

        /**
         * Whether this may destroy a replica's data. The replica then cannot vote until it has caught up, so the next
         * fault waits for that.
         */
        boolean destroysData() {
            return this == WIPE || this == POWER_CUT || this == CORRUPT || this == FAIL_DISK;
        }

        @Override
        public String toString() {
            return HumanFormat.id(this).replace('_', '-');
        }
    }

    final List<TimelinePage.FaultRound> rounds = new ArrayList<>();

    private final DevCluster cluster;
    private final ChaosWorkload workload;
    private final List<Kind> kinds;
    private final SplittableRandom schedule;

    /**
     * The only node whose clock is ever skewed. Two wrong clocks would be a majority, and could delete records early.
     */
    private final int skewedNode;

    ChaosFaults(DevCluster cluster, ChaosWorkload workload, List<Kind> kinds, long seed) {
        this.cluster = cluster;
        this.workload = workload;
        this.kinds = kinds;
        this.schedule = new SplittableRandom(seed);
        this.skewedNode = 1 + schedule.nextInt(cluster.nodes.size());
    }

    /**
     * Injects and heals faults until this time. Returns the remaining problem if the cluster does not recover from one.
     */
    Optional<String> run(long untilMs, PrintStream progress) throws IOException, InterruptedException {
        List<Kind> remaining = new ArrayList<>();
        while (workload.nowMs() < untilMs) {
            if (remaining.isEmpty()) {
                remaining.addAll(kinds);
            }
            // Each round has its own random generator, so that what happens in it does not change the later rounds.
            RandomGenerator random = schedule.split();
            List<Kind> together = new ArrayList<>(List.of(remaining.remove(random.nextInt(remaining.size()))));
            Kind second = kinds.get(random.nextInt(kinds.size()));
            if (random.nextInt(3) == 0 && !second.destroysData() && second != together.get(0)) {
                together.add(second);
            }
            together.sort(Comparator.reverseOrder()); // Those that end a process come last.
            boolean destroysData = together.stream().anyMatch(Kind::destroysData);
            Thread.sleep(random.nextInt(200, 1200));
            Optional<String> problem = destroysData ? awaitHealth() : Optional.empty();
            if (problem.isPresent()) {
                return problem;
            }
            runRound(together, random, progress);
            problem = destroysData ? awaitHealth() : Optional.empty();
            if (problem.isPresent()) {
                return problem;
            }
        }
        return awaitHealth();
    }

    private void runRound(List<Kind> together, RandomGenerator random, PrintStream progress)
            throws IOException, InterruptedException {
        List<TimelinePage.FaultRound> begun = new ArrayList<>();
        for (Kind kind : together) {
            ChaosWorkload.TrackedPartition tracked =
                    workload.trackedPartitions.get(random.nextInt(workload.trackedPartitions.size()));
            int any = 1 + random.nextInt(cluster.nodes.size());
            int leader;
            synchronized (tracked) {
                leader = tracked.leader;
            }
            int target = kind == Kind.SKEW ? skewedNode : random.nextInt(3) > 0 && leader > 0 ? leader : any;
            long fromMs = workload.nowMs();
            String description = inject(kind, target, tracked, new SplittableRandom(random.nextLong()));
            progress.printf("%6.1f s  %s%n", fromMs / 1e3, description);
            begun.add(new TimelinePage.FaultRound(
                    kind.toString(), description, kind == Kind.KILL_ALL || kind == Kind.MOVE ? 0 : target, fromMs, 0));
        }
        Thread.sleep(random.nextInt(1000, 3500));
        heal();
        begun.forEach(fault -> rounds.add(new TimelinePage.FaultRound(
                fault.name(), fault.description(), fault.node(), fault.fromMs(), workload.nowMs())));
    }

    private String inject(Kind kind, int target, ChaosWorkload.TrackedPartition tracked, RandomGenerator random)
            throws IOException, InterruptedException {
        List<Integer> ids =
                new ArrayList<>(cluster.nodes.stream().map(DevNode::id).toList());
        Collections.shuffle(ids, new Random(random.nextLong()));
        if (kind == Kind.MOVE) {
            workload.admin.alterPartitionReassignments(
                    Map.of(tracked.partition, Optional.of(new NewPartitionReassignment(ids.subList(0, 3)))));
            return "%s moves to the nodes %s".formatted(tracked.partition, ids.subList(0, 3));
        }
        Fault.Builder fault = Fault.newBuilder()
                .setNodeId(target)
                .setKind(kind == Kind.KILL_ALL ? Fault.Kind.KILL : Fault.Kind.valueOf(kind.name()))
                .setShare(random.nextInt(1, 7) / 10.0);
        fault.getPartitionBuilder().setTopic(tracked.partition.topic()).setIndex(tracked.partition.partition());
        fault.setMillis(
                kind == Kind.SKEW
                        ? random.nextLong(-600_000, 600_000)
                        : kind == Kind.SLOW_DISK && random.nextBoolean() ? 60_000 : random.nextLong(20, 400));
        List<Fault> faults = new ArrayList<>();
        if (kind == Kind.CUT || kind == Kind.DELAY || kind == Kind.DROP) {
            boolean bothWays = random.nextBoolean();
            ids.remove(Integer.valueOf(target));
            for (int peer : random.nextBoolean() ? ids : ids.subList(0, 1)) {
                faults.add(fault.setNodeId(target).setPeerId(peer).build());
                faults.addAll(
                        bothWays
                                ? List.of(
                                        fault.setNodeId(peer).setPeerId(target).build())
                                : List.of());
            }
        } else {
            (kind == Kind.KILL_ALL ? ids : List.of(target))
                    .forEach(node -> faults.add(fault.setNodeId(node).build()));
        }
        List<String> done = new ArrayList<>();
        for (Fault each : faults) {
            done.add(FaultFormatter.describe(each)
                    + send(each).map(refusal -> " (refused: " + refusal + ")").orElse(""));
        }
        return String.join("; ", done);
    }

    /** Returns the reason if it could not be done, as when another fault has taken the replica away. */
    private Optional<String> send(Fault fault) throws IOException, InterruptedException {
        FaultRequest request = FaultRequest.newBuilder().setInject(fault).build();
        if (DevClusterClient.FAULTS.contains(fault.getKind())) {
            cluster.handle(request);
            return Optional.empty();
        }
        try {
            AdminConnection.PLAIN.call(
                    cluster.nodes.get(fault.getNodeId() - 1).address(),
                    AdminRequest.newBuilder().setFault(request).build(),
                    ANSWER_MS);
            return Optional.empty();
        } catch (CommandException e) {
            return Optional.of(String.valueOf(e.getMessage()));
        }
    }

    private void heal() throws IOException, InterruptedException {
        FaultRequest heal = FaultRequest.newBuilder().setHeal(true).build();
        cluster.handle(heal);
        for (DevNode node : cluster.nodes) {
            try {
                AdminConnection.require(AdminConnection.PLAIN.ask(
                        node.address(), AdminRequest.newBuilder().setFault(heal).build(), ClusterOptions.TIMEOUT_MS));
            } catch (ConnectException notRejoinedYet) {
                // A wiped node opens its port only once the others are healed, and a new process has no faults.
            }
        }
    }

    /**
     * Waits for a healthy status. It reads the files too, because damage that the scrub has not reached yet shows only
     * there.
     */
    private Optional<String> awaitHealth() throws InterruptedException {
        long deadlineMs = workload.nowMs() + RECOVERY_MS;
        while (true) {
            String problem;
            try {

                problem = StatusReport.of(AdminConnection.PLAIN.status(
                                cluster.nodes.get(0).address(), StatusRequest.getDefaultInstance()))
                        .problems()
                        .stream()
                        .map(StatusReport.Problem::text)
                        .limit(3)
                        .collect(joining("; "));
                for (ChaosWorkload.TrackedPartition tracked :
                        problem.isEmpty() ? workload.trackedPartitions : List.<ChaosWorkload.TrackedPartition>of()) {
                    FinalHistories.readReplicas(cluster.dataDirectories(), tracked);
                }
            } catch (IOException | CommandException e) {
                problem = Failures.describe(e);
            }
            if (problem.isEmpty() || workload.nowMs() > deadlineMs) {
                return Optional.of(problem).filter(text -> !text.isEmpty());
            }
            Thread.sleep(200);
        }
    }
}
