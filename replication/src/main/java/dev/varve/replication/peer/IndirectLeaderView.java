package dev.varve.replication.peer;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.stream.Collectors.toMap;

import dev.varve.proto.peer.PeerLeaderReport;
import dev.varve.replication.PartitionId;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/**
 * Adds to the {@link LeaderRegistry} the leaders that peers report on nodes which this one cannot reach. In a partial
 * network partition, a client that keeps asking this node would otherwise be told for ever that there is no leader. It
 * only directs clients, and has no part in elections. One thread refreshes it, and any may read it.
 */
public final class IndirectLeaderView {
    public interface PeerQuery {
        CompletableFuture<PeerLeaderReport> ask(int reporter, Set<Integer> about);
    }

    private final LeaderRegistry leaders;
    private final PeerQuery reporters;
    private volatile Map<Integer, Map<PartitionId, LeaderAnnouncement>> reported = Map.of();
    private Set<Integer> unreachableBefore = Set.of();
    private CompletableFuture<?> round = completedFuture(null);

    public IndirectLeaderView(LeaderRegistry leaders, PeerQuery reporters) {
        this.leaders = leaders;
        this.reporters = reporters;
    }

    /** Asks the linked peers about the nodes that were unreachable at the previous call too. */
    public void refresh(Set<Integer> otherNodes) {
        if (!round.isDone()) {
            return;
        }
        Set<Integer> live = leaders.livePeers();
        Set<Integer> unreachable = new HashSet<>(otherNodes);
        unreachable.removeAll(live);
        // Waiting a round lets the peers notice a node that is really down, so that they do not report it as alive.
        Set<Integer> about = new HashSet<>(unreachable);
        about.retainAll(unreachableBefore);
        unreachableBefore = unreachable;
        List<CompletableFuture<PeerLeaderReport>> answers = live.stream()
                .filter(reporter -> !about.isEmpty())
                .map(reporter ->
                        reporters.ask(reporter, about).exceptionally(failure -> PeerLeaderReport.getDefaultInstance()))
                .toList();
        round = CompletableFuture.allOf(answers.toArray(CompletableFuture<?>[]::new))
                .thenRunAsync(() -> adopt(answers));
    }

    private void adopt(List<CompletableFuture<PeerLeaderReport>> answers) {
        Map<Integer, Map<PartitionId, LeaderAnnouncement>> nodes = new HashMap<>();
        answers.forEach(answer -> answer.join()
                .getByNodeMap()
                .forEach((node, announcements) -> nodes.computeIfAbsent(
                        node,
                        absent -> announcements.getLedList().stream()
                                .map(announcement -> LeaderAnnouncement.fromProto(node, announcement))
                                .collect(toMap(
                                        LeaderAnnouncement::partition,
                                        announcement -> announcement,
                                        (first, second) -> second)))));
        reported = nodes;
    }

    /** Whether this node or one of its peers is linked to that other node. */
    public boolean isHeard(int nodeId) {
        return leaders.livePeers().contains(nodeId) || reported.containsKey(nodeId);
    }

    /** The serving leader with the highest epoch. Reports about a node are ignored once it is linked directly. */
    public Optional<LeaderAnnouncement> leaderOf(PartitionId partition) {
        Optional<LeaderAnnouncement> direct = leaders.leaderOf(partition);
        if (reported.isEmpty()) {
            return direct;
        }
        Stream<LeaderAnnouncement> announcements = reported.entrySet().stream()
                .filter(node -> !leaders.livePeers().contains(node.getKey()))
                .map(node -> node.getValue().get(partition))
                .filter(Objects::nonNull)
                .filter(LeaderAnnouncement::serving);
        return Stream.concat(direct.stream(), announcements).max(Comparator.comparingInt(LeaderAnnouncement::epoch));
    }
}
