package dev.varve.node.cluster;

import dev.varve.node.metadata.TopicImage;
import dev.varve.replication.peer.LeaderAnnouncement;
import dev.varve.replication.peer.LeaderRegistry;
import java.util.Optional;
import java.util.stream.IntStream;

/** Counts a topic's leaderless, under-replicated and reassigning partitions, from the leader announcements. */
public record TopicHealth(int leaderless, int underReplicated, int moving) {
    public static TopicHealth of(TopicImage topic, LeaderRegistry leaders, OfflineReplicas offline) {
        return IntStream.range(0, topic.partitions().size())
                .mapToObj(index -> of(topic, index, leaders, offline))
                .reduce(new TopicHealth(0, 0, 0), TopicHealth::plus);
    }

    /** A partition that is moving is expected to have replicas that lag. */
    static TopicHealth of(TopicImage topic, int index, LeaderRegistry leaders, OfflineReplicas offline) {
        Optional<LeaderAnnouncement> announcement = leaders.leaderOf(topic.partitionId(index));
        boolean moving = topic.partitions().get(index).getPending();
        boolean lagging = !moving
                && announcement.isPresent()
                && !offline.inSyncNodes(topic.name(), index, announcement.get()).containsAll(topic.nodesOf(index));
        return new TopicHealth(announcement.isEmpty() ? 1 : 0, lagging ? 1 : 0, moving ? 1 : 0);
    }

    private TopicHealth plus(TopicHealth other) {
        return new TopicHealth(
                leaderless + other.leaderless, underReplicated + other.underReplicated, moving + other.moving);
    }
}
