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
 * Adds to {@link LeaderRegistry} what peers say of the nodes that this one cannot hear. A client may keep to one node, which
 * in a partial partition would otherwise tell it for ever that there is no leader. It only directs clients, and has no
 * part in elections. One thread refreshes it, and any may read it.
 */
public final class IndirectLeaderView {
    public interface PeerQuery {
        CompletableFuture<PeerLeaderReport> ask(int reporter, Set<Integer> about);
    }

    private final LeaderRegistry leaders;
    private final PeerQuery reporters;
    private volatile Map<Integer, Map<PartitionId, LeaderAnnouncement>> reported = Map.of();
    private Set<Integer> unheardBefore = Set.of();
    private CompletableFuture<?> round = completedFuture(null);

    public IndirectLeaderView(LeaderRegistry leaders, PeerQuery reporters) {
        this.leaders = leaders;
        this.reporters = reporters;
    }

    /** Asks about those of the cluster's other nodes that were unheard the last time too. */
    public void refresh(Set<Integer> otherNodes) {
        if (!round.isDone()) {
            return;
        }
        Set<Integer> live = leaders.livePeers();
        Set<Integer> unheard = new HashSet<>(otherNodes);
        unheard.removeAll(live);
        // Waiting a round lets the witnesses notice a node that is really gone, so they do not prolong its life.
        Set<Integer> about = new HashSet<>(unheard);
        about.retainAll(unheardBefore);
        unheardBefore = unheard;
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

    /** Whether this node or one of its peers hears that other node. */
    public boolean isHeard(int nodeId) {
        return leaders.livePeers().contains(nodeId) || reported.containsKey(nodeId);
    }

    /** The serving claim with the highest epoch. A node's own word replaces what others said of it. */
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
