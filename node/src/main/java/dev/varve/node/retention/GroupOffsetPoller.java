package dev.varve.node.retention;

import static java.util.stream.Collectors.toSet;

import dev.varve.proto.operations.GroupOffsetsReply;
import dev.varve.replication.actor.LocalReplicas;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.replica.GroupOffsetCache;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** Keeps the {@link GroupOffsetCache} current for this node's replicas, and wakes those for which it has changed. With no {@code retention.groups} it sends nothing. */
public record GroupOffsetPoller(
        LocalReplicas replicas, GroupOffsetCache cache, GroupOffsetsClient coordinators, Executor thread) {
    /** Call it twice a second, on {@code thread}. The calls' timeout bounds how many are under way. */
    public void tick() {
        List<ReplicaHandle> held = replicas.all().stream()
                .filter(replica -> !groupsOf(replica).isEmpty())
                .toList();
        Map<String, Set<UUID>> topicsByGroup = new HashMap<>();
        held.forEach(replica -> groupsOf(replica)
                .forEach(group -> topicsByGroup
                        .computeIfAbsent(group, none -> new HashSet<>())
                        .add(replica.spec().partition().topicId())));
        cache.retain(
                topicsByGroup.keySet(),
                held.stream().map(replica -> replica.spec().partition()).collect(toSet()));
        if (held.isEmpty()) {
            return;
        }
        wakeForNews(held); // An answer that has grown too old is news too.
        long askedAtMs = cache.nowMs();
        for (CompletableFuture<List<GroupOffsetsReply.Group>> answer : coordinators.ask(topicsByGroup)) {
            var unused = answer.thenAcceptAsync(
                    groups -> {
                        groups.forEach(group -> cache.put(
                                group.getId(),
                                new GroupOffsetCache.Answer(
                                        askedAtMs, group.getExists(), GroupOffsetsClient.offsetsOf(group))));
                        wakeForNews(held);
                    },
                    thread);
        }
    }

    private void wakeForNews(List<ReplicaHandle> held) {
        held.stream()
                .filter(replica -> cache.hasNewsFor(replica.spec().partition(), groupsOf(replica)))
                .forEach(ReplicaHandle::wake);
    }

    private static List<String> groupsOf(ReplicaHandle replica) {
        return replica.config().log().retention().hold().groups();
    }
}
