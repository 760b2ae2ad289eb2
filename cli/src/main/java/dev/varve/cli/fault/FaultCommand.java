package dev.varve.cli.fault;

import dev.varve.cli.client.CommandException;
import dev.varve.cli.client.PartitionArgument;
import dev.varve.node.config.Units;
import dev.varve.node.fault.FaultFormatter;
import dev.varve.node.fault.TrafficFaults;
import dev.varve.node.util.HumanFormat;
import dev.varve.proto.operations.Fault;
import dev.varve.proto.operations.FaultRequest;
import dev.varve.proto.operations.PartitionName;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code varve fault}: one subcommand for each kind of fault, and {@code list} and {@code heal}. */
@Command(
        name = "fault",
        description =
                "Makes a cluster fail, to test what depends on it. Its nodes need faults.enable=true, which 'varve dev' sets.",
        footer = "%nExample: varve fault cut 1 2 --one-way")
public final class FaultCommand {
    private static final String NODE = "Its node.id.";
    private static final String BY = "A duration, such as 250ms or 2s.";
    private static final String SHARE = "From 0 to 1 (default: 1).";

    /** The node that a fault applies to. */
    static class NodeArgument {
        @Mixin
        final FaultTargets targets = new FaultTargets();

        @Parameters(index = "0", paramLabel = "NODE", description = NODE)
        int node;

        Fault.Builder fault(Fault.Kind kind) {
            return Fault.newBuilder().setKind(kind).setNodeId(node);
        }

        int inject(Fault.Builder fault) {
            return targets.injectAll(List.of(fault.build()));
        }
    }

    /** The traffic between one node and another, or all others. */
    static final class TrafficArguments extends NodeArgument {
        @Parameters(
                index = "1",
                arity = "0..1",
                paramLabel = "OTHER",
                description = "The node at the other end (default: all).")
        private @Nullable Integer other;

        @Option(names = "--one-way", description = "Only what NODE sends.")
        private boolean oneWay;

        @Override
        int inject(Fault.Builder fault) {
            List<Integer> others = other != null
                    ? List.of(other)
                    : targets.nodeIds().stream().filter(id -> id != node).toList();
            targets.require(node);
            others.forEach(targets::require);
            if (others.isEmpty() || others.contains(node)) {
                throw new CommandException("traffic needs two different nodes");
            }
            return targets.injectAll(TrafficFaults.between(fault.build(), others, oneWay));
        }
    }

    /** A node's disks. */
    static final class DiskArguments extends NodeArgument {
        @Option(
                names = "--log-dir",
                paramLabel = "PATH",
                description = "One of the node's log.dirs, as an absolute path (default: all).")
        private String directory = "";

        @Override
        Fault.Builder fault(Fault.Kind kind) {
            return super.fault(kind).setDirectory(directory);
        }
    }

    /** A node's replica of one partition. */
    static final class ReplicaArguments extends NodeArgument {
        @Parameters(
                index = "1",
                paramLabel = "PARTITION",
                converter = PartitionArgument.class,
                description = PartitionArgument.HELP)
        private PartitionName partition = PartitionName.getDefaultInstance();

        @Override
        Fault.Builder fault(Fault.Kind kind) {
            return super.fault(kind).setPartition(partition);
        }
    }

    /** The next requests that a node gets, of those that match. */
    static final class RequestArguments extends NodeArgument {
        @Option(names = "--count", paramLabel = "N", description = "How many requests (default: 1).")
        private int count = 1;

        @Option(
                names = "--api",
                paramLabel = "NAME",
                description = "Only those of this API, such as Produce or OffsetCommit (default: all but Metadata).")
        private @Nullable String api;

        @Option(names = "--topic", paramLabel = "TOPIC", description = "Only those for this topic.")
        private @Nullable String topic;

        @Option(names = "--client-id", paramLabel = "ID", description = "Only those with this client.id.")
        private @Nullable String clientId;

        @Override
        Fault.Builder fault(Fault.Kind kind) {
            Fault.Requests.Builder requests = Fault.Requests.newBuilder().setCount(count);
            Optional.ofNullable(api).ifPresent(requests::setApi);
            Optional.ofNullable(topic).ifPresent(requests::setTopic);
            Optional.ofNullable(clientId).ifPresent(requests::setClientId);
            return super.fault(kind).setRequests(requests);
        }
    }

    static final class DurationOption {
        @Option(names = "--by", required = true, paramLabel = "TIME", description = BY)
        private String typed = "";

        long millis() {
            return Units.duration("--by", typed);
        }
    }

    static final class ShareOption {
        @Option(names = "--share", paramLabel = "RATIO", description = SHARE)
        private double ratio = 1;
    }

    @Command(
            name = "cut",
            description = "Lets no traffic through between nodes.",
            footer = "%nExample: varve fault cut 1 2 --one-way")
    int cut(@Mixin TrafficArguments traffic) {
        return traffic.inject(traffic.fault(Fault.Kind.CUT));
    }

    @Command(
            name = "delay",
            description = "Delays the traffic between nodes.",
            footer = "%nExample: varve fault delay 1 --by 200ms")
    int delay(@Mixin TrafficArguments traffic, @Mixin DurationOption by) {
        return traffic.inject(traffic.fault(Fault.Kind.DELAY).setMillis(by.millis()));
    }

    @Command(
            name = "drop",
            description = "Drops messages between replicas, while the nodes still see each other.",
            footer = "%nExample: varve fault drop 1 2 --share 0.3")
    int drop(@Mixin TrafficArguments traffic, @Mixin ShareOption share) {
        return traffic.inject(traffic.fault(Fault.Kind.DROP).setShare(share.ratio));
    }

    @Command(
            name = "delay-answers",
            description = "Does what clients ask, and answers late.",
            footer = "%nExample: varve fault delay-answers 1 --by 2s")
    int delayAnswers(@Mixin NodeArgument target, @Mixin DurationOption by) {
        return target.inject(target.fault(Fault.Kind.DELAY_ANSWERS).setMillis(by.millis()));
    }

    @Command(
            name = "drop-answers",
            description = "Does what clients ask, and closes the connection without an answer.",
            footer = "%nExample: varve fault drop-answers 1 --share 0.1")
    int dropAnswers(@Mixin NodeArgument target, @Mixin ShareOption share) {
        return target.inject(target.fault(Fault.Kind.DROP_ANSWERS).setShare(share.ratio));
    }

    @Command(
            name = "fail-requests",
            description = "Answers the next requests with an error, and does not carry them out.",
            footer = "%nExample: varve fault fail-requests 1 --api Produce --count 3 --error NOT_ENOUGH_REPLICAS")
    int failRequests(
            @Mixin RequestArguments requests,
            @Option(
                            names = "--error",
                            required = true,
                            paramLabel = "ERROR",
                            description = "Kafka's name of the error, or its number.")
                    String error) {
        Fault.Builder fault = requests.fault(Fault.Kind.FAIL_REQUESTS);
        fault.getRequestsBuilder().setError(error);
        return requests.inject(fault);
    }

    @Command(
            name = "lose-answers",
            description = "Carries out the next requests, and closes their connections without an answer.",
            footer = "%nExample: varve fault lose-answers 1 --api Produce --topic orders")
    int loseAnswers(@Mixin RequestArguments requests) {
        return requests.inject(requests.fault(Fault.Kind.LOSE_ANSWERS));
    }

    @Command(
            name = "slow-disk",
            description = "Makes each fsync take longer. Past disk.timeout.ms the disk counts as hung.",
            footer = "%nExample: varve fault slow-disk 2 --by 50ms")
    int slowDisk(@Mixin DiskArguments disks, @Mixin DurationOption by) {
        return disks.inject(disks.fault(Fault.Kind.SLOW_DISK).setMillis(by.millis()));
    }

    @Command(
            name = "fail-disk",
            description = "Makes every use of the disk fail.",
            footer = "%nExample: varve fault fail-disk 2")
    int failDisk(@Mixin DiskArguments disks) {
        return disks.inject(disks.fault(Fault.Kind.FAIL_DISK));
    }

    @Command(
            name = "fill-disk",
            description = "Leaves the disk no room but what is deleted from now on.",
            footer = "%nExample: varve fault fill-disk 2")
    int fillDisk(@Mixin DiskArguments disks) {
        return disks.inject(disks.fault(Fault.Kind.FILL_DISK));
    }

    @Command(
            name = "corrupt",
            description = "Flips a bit in a segment, for good.",
            footer = "%nExample: varve fault corrupt 3 orders-0 --offset 100")
    int corrupt(
            @Mixin ReplicaArguments replica,
            @Option(
                            names = "--offset",
                            paramLabel = "N",
                            description = "In the batch that holds this offset (default: the oldest).")
                    @Nullable
                    Long offset,
            @Option(names = "--index", description = "In that segment's index.") boolean index) {
        Fault.Builder fault = replica.fault(index ? Fault.Kind.CORRUPT_INDEX : Fault.Kind.CORRUPT);
        return replica.inject(offset == null ? fault : fault.setOffset(offset));
    }

    @Command(
            name = "crash",
            description = "Makes one replica fail, so that it is opened again through recovery.",
            footer = "%nExample: varve fault crash 3 orders-0")
    int crash(@Mixin ReplicaArguments replica) {
        return replica.inject(replica.fault(Fault.Kind.CRASH));
    }

    @Command(
            name = "power-cut",
            description = "Ends the process, and discards all that it has not synced.",
            footer = "%nExample: varve fault power-cut 1 2 3")
    int powerCut(
            @Mixin FaultTargets targets,
            @Parameters(arity = "1..*", paramLabel = "NODE", description = "One or more.") List<Integer> nodes) {
        nodes.forEach(targets::require);
        return targets.injectAll(nodes.stream()
                .distinct()
                .map(node -> Fault.newBuilder()
                        .setKind(Fault.Kind.POWER_CUT)
                        .setNodeId(node)
                        .build())
                .toList());
    }

    @Command(
            name = "skew",
            description = "Sets a node's wall clock ahead, or with a minus sign back.",
            footer = "%nExample: varve fault skew 1 --by=-2h")
    int skew(@Mixin NodeArgument target, @Mixin DurationOption by) {
        return target.inject(target.fault(Fault.Kind.SKEW).setMillis(Units.signedDuration("--by", by.typed)));
    }

    @Command(name = "kill", description = "Under 'varve dev': sends SIGKILL.", footer = "%nExample: varve fault kill 3")
    int kill(@Mixin NodeArgument target) {
        return target.inject(target.fault(Fault.Kind.KILL));
    }

    @Command(
            name = "pause",
            description = "Under 'varve dev': sends SIGSTOP.",
            footer = "%nExample: varve fault pause 3")
    int pause(@Mixin NodeArgument target) {
        return target.inject(target.fault(Fault.Kind.PAUSE));
    }

    @Command(
            name = "wipe",
            description = "Under 'varve dev': kills a node, deletes its data and starts it again.",
            footer = "%nExample: varve fault wipe 3")
    int wipe(@Mixin NodeArgument target) {
        return target.inject(target.fault(Fault.Kind.WIPE));
    }

    @Command(
            name = "restart",
            description = "Under 'varve dev': stops a node cleanly if it runs, and starts it.",
            footer = "%nExample: varve fault restart 3")
    int restart(@Mixin NodeArgument target) {
        return target.inject(target.fault(Fault.Kind.RESTART));
    }

    @Command(name = "list", description = "Lists the faults in force.", footer = "%nExample: varve fault list")
    int list(@Mixin FaultTargets targets) {
        FaultTargets.Answers answers =
                targets.askAll(FaultRequest.newBuilder().setList(true).build());
        targets.output.print(answers.toJson(), () -> {
            answers.faults().forEach(fault -> System.out.println(FaultFormatter.sentence(fault)));
            if (answers.faults().isEmpty()) {
                System.out.println(
                        answers.unanswered().isEmpty()
                                ? "No fault is in force."
                                : "No fault is in force on the nodes that answered.");
            }
        });
        return answers.reportUnanswered();
    }

    @Command(
            name = "heal",
            description = "Ends every fault. Under 'varve dev' it also wakes and starts nodes.",
            footer = "%nExample: varve fault heal")
    int heal(@Mixin FaultTargets targets) {
        FaultTargets.Answers answers =
                targets.askAll(FaultRequest.newBuilder().setHeal(true).build());
        targets.output.print(
                answers.toJson(),
                "Healed " + HumanFormat.count(answers.faults().size(), "fault")
                        + (answers.unanswered().isEmpty() ? "." : " on the nodes that answered."));
        return answers.reportUnanswered();
    }
}
