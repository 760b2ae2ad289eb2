package dev.varve.node.disk;

import dev.varve.proto.common.Endpoint;
import dev.varve.proto.common.NodeAddresses;
import dev.varve.proto.state.DirectoryIdentity;
import dev.varve.replication.state.StateLog;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the registered nodes' addresses, and which of them vote, in every log directory's state log. A node shows no
 * metadata until it has reached a leader, and its settings may name only nodes that are gone, so it starts from these.
 * Thread-safe.
 */
public final class LastKnownNodes {
    private final List<StateLog> stateLogs;
    private final StateLog home;

    /** One write at a time to each, so that nothing queues for a hung disk. */
    private final Set<StateLog> beingWritten = new HashSet<>();

    private @Nullable NodeAddresses addresses;
    private List<Integer> voters = List.of();

    public LastKnownNodes(DataDirectories directories) {
        stateLogs = directories.byId().values().stream()
                .map(directory -> directory.stateLog())
                .toList();
        home = directories.metadataHome().stateLog();
    }

    /** A directory that was away for a while has older addresses, so the metadata's directory decides. */
    public Map<Integer, Endpoint> addresses() {
        Map<Integer, Endpoint> all = new HashMap<>();
        stateLogs.forEach(
                log -> all.putAll(log.identity().getLastKnownAddresses().getByNodeMap()));
        all.putAll(home.identity().getLastKnownAddresses().getByNodeMap());
        return all;
    }

    /** Does not wait for the disks. Call it only once the node has joined its cluster. */
    public synchronized void store(Map<Integer, Endpoint> byNode, List<Integer> voterNodes) {
        addresses = NodeAddresses.newBuilder().putAllByNode(byNode).build();
        voters = voterNodes;
        stateLogs.forEach(this::update);
    }

    private void update(StateLog log) {
        if (addresses == null) {
            return;
        }
        DirectoryIdentity updated = log.identity().toBuilder()
                .setLastKnownAddresses(addresses)
                .clearLastKnownVoters()
                .addAllLastKnownVoters(voters)
                .build();
        if (!updated.equals(log.identity()) && beingWritten.add(log)) {
            // A state log keeps a change that has failed, and writes it with the next.
            var unused = log.updateIdentity(identity -> identity.setLastKnownAddresses(updated.getLastKnownAddresses())
                            .clearLastKnownVoters()
                            .addAllLastKnownVoters(updated.getLastKnownVotersList()))
                    .whenComplete((done, failure) -> onWritten(log));
        }
    }

    private synchronized void onWritten(StateLog log) {
        beingWritten.remove(log);
        update(log);
    }
}
