package dev.varve.node.coordinator.group;

import static java.util.concurrent.CompletableFuture.supplyAsync;

import dev.varve.node.config.ConsumerGroupPolicy;
import dev.varve.node.config.GroupSetting;
import dev.varve.node.coordinator.group.assignor.Assignor;
import dev.varve.node.coordinator.group.assignor.Subscriber;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.replication.PartitionId;
import dev.varve.storage.retention.SaturatingTime;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Stream;

/** Keeps a {@link ConsumerGroup}'s epoch in step with its topics, and its target assignment with its epoch. */
record TargetAssigner(ShardHost host, ConsumerGroupPolicy policy) {
    /** With more partitions and subscriptions than this, the assignor would hold up the shard's other groups. */
    static final int MAX_WORK_IN_PLACE = 10_000;

    /** Call it when members or subscriptions have changed. */
    void raiseEpoch(ConsumerGroup group) {
        MetadataImage image = host.image();
        group.checkedTopics = group.size() == 0 ? null : image.topics();
        group.topicsHash = hashOf(group, image);
        group.epoch++;
        group.epochSinceMs = host.wallClockMs();
        host.write(ConsumerGroupRecords.epoch(group));
    }

    /** Call it for each heartbeat. It costs next to nothing unless something has changed. */
    @SuppressWarnings("ReferenceEquality") // Images share what has not changed.
    void refresh(ConsumerGroup group) {
        MetadataImage image = host.image();
        if (group.checkedTopics != image.topics()) {
            group.checkedTopics = image.topics();
            if (hashOf(group, image) != group.topicsHash) {
                raiseEpoch(group);
            }
        }
        if (group.targetEpoch < group.epoch && host.monotonicMs() >= group.nextAssignmentMs && !group.awaitsRegex()) {
            assign(group, image);
        }
    }

    static long hashOf(ConsumerGroup group, MetadataImage image) {
        return group.knownTopics().stream()
                .flatMap(name -> image.topic(name).stream())
                .mapToLong(topic ->
                        (topic.id().getMostSignificantBits() ^ topic.id().getLeastSignificantBits())
                                * (2L * topic.partitions().size() + 1))
                .sum();
    }

    private void assign(ConsumerGroup group, MetadataImage image) {
        List<ConsumerMember> members = List.copyOf(group.members());
        Map<UUID, Integer> sizes = new HashMap<>();
        Map<List<Object>, Set<UUID>> bySubscription = new HashMap<>();
        List<Subscriber> subscribers = members.stream()
                .map(member -> new Subscriber(
                        Objects.requireNonNullElse(member.metadata.instanceId(), member.id),
                        bySubscription.computeIfAbsent(
                                List.of(member.metadata.topics(), member.metadata.regex()),
                                same -> topicsOf(group.topicsOf(member.metadata), image, sizes)),
                        member.target))
                .toList();
        long partitions = sizes.values().stream().mapToLong(size -> size).sum();
        long pauseMs = policy.valueOf(GroupSetting.ASSIGNMENT_INTERVAL_MS, image.settingsOfGroup(group.id));
        group.nextAssignmentMs = host.monotonicMs() + pauseMs;
        // Each is in one member's target, and then in its assignment. Without room, members keep what they have.
        long added = partitions
                - members.stream().mapToLong(member -> member.target.size()).sum();
        if (!host.memory().hasRoom(group.account, 2 * added * ConsumerMember.PARTITION_BYTES)) {
            return;
        }
        int epoch = group.epoch;
        Assignor assignor = Assignor.named(group.assignorAmong(policy.assignors()));
        if (partitions
                        + subscribers.stream()
                                .mapToLong(each -> each.topics().size())
                                .sum()
                <= MAX_WORK_IN_PLACE) {
            adopt(group, epoch, members, assignor.assign(subscribers, sizes));
            return;
        }
        group.nextAssignmentMs = SaturatingTime.NEVER;
        host.finish(group, supplyAsync(() -> assignor.assign(subscribers, sizes), host.background()), targets -> {
            group.nextAssignmentMs = host.monotonicMs() + pauseMs;
            adopt(group, epoch, members, targets);
        });
    }

    private static Set<UUID> topicsOf(Stream<String> names, MetadataImage image, Map<UUID, Integer> sizes) {
        Set<UUID> ids = new HashSet<>();
        names.flatMap(name -> image.topic(name).stream()).forEach(topic -> {
            ids.add(topic.id());
            sizes.put(topic.id(), topic.partitions().size());
        });
        return ids;
    }

    /** A member that has left meanwhile is passed over. The group then has a later epoch, which gets a target of its own. */
    private void adopt(ConsumerGroup group, int epoch, List<ConsumerMember> members, List<Set<PartitionId>> targets) {
        for (int index = 0; index < members.size(); index++) {
            ConsumerMember member = members.get(index);
            if (group.member(member.id).filter(member::equals).isPresent()
                    && !member.target.equals(targets.get(index))) {
                group.setTarget(member, targets.get(index));
                host.write(ConsumerGroupRecords.target(group, member, host.wallClockMs()));
            }
        }
        group.targetEpoch = epoch;
        host.write(ConsumerGroupRecords.targetEpoch(group, host.wallClockMs()));
    }
}
